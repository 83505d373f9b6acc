//! An HTTP client for one instance and one API key. It never retries.

use std::time::Duration;

use futures_util::future::{BoxFuture, join_all};
use reqwest::Method;
use serde_json::Value;

use super::{Answer, data};

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    base: String,
    key: Option<String>,
}

impl Client {
    /// A client with no key for `base`, such as `http://127.0.0.1:8080`.
    pub fn new(base: impl Into<String>) -> Self {
        // Fails only when an earlier client has installed it.
        #[expect(deprecated, reason = "ring is the provider that the service is built with")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let http = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .redirect(reqwest::redirect::Policy::none())
            .timeout(Duration::from_mins(1));
        Self { http: http.build().unwrap(), base: base.into(), key: None }
    }

    pub fn with_key(&self, key: &str) -> Self {
        Self { key: Some(key.to_owned()), ..self.clone() }
    }

    pub fn anonymous(&self) -> Self {
        Self { key: None, ..self.clone() }
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base)
    }

    pub fn request(&self, method: Method, path: &str) -> Request {
        let request = self.http.request(method, self.url(path));
        Request(match &self.key {
            Some(key) => request.bearer_auth(key),
            None => request,
        })
    }

    pub fn get(&self, path: &str) -> Request {
        self.request(Method::GET, path)
    }

    pub fn delete(&self, path: &str) -> Request {
        self.request(Method::DELETE, path)
    }

    pub fn post(&self, path: &str, body: impl Into<Value>) -> Request {
        self.post_raw(path, "application/json", body.into().to_string())
    }

    pub fn put(&self, path: &str, body: impl Into<Value>) -> Request {
        let request = self.request(Method::PUT, path);
        request.body("application/json", body.into().to_string())
    }

    /// Posts a file, a form, or JSON that `Value` cannot hold.
    pub fn post_raw(&self, path: &str, content_type: &str, body: impl Into<Vec<u8>>) -> Request {
        self.request(Method::POST, path).body(content_type, body)
    }

    pub fn claim(&self, user: &str, activity: &str, coupon: &str) -> Request {
        self.post("/v1/claims", data::claim(user, activity, coupon))
    }

    /// Every item of a list, through all its pages.
    pub async fn list(&self, path: &str) -> Vec<Value> {
        let (mut items, mut cursor) = (Vec::new(), None);
        loop {
            let mut request = self.get(path).query("limit", "1000");
            if let Some(cursor) = cursor.as_deref() {
                request = request.query("cursor", cursor);
            }
            let page = request.await.expect(200);
            items.extend_from_slice(page.data());
            cursor = page["next_cursor"].as_str().map(str::to_owned);
            if cursor.is_none() {
                return items;
            }
        }
    }
}

/// Await it to send it.
#[must_use]
pub struct Request(reqwest::RequestBuilder);

impl Request {
    pub fn header(self, name: &str, value: impl AsRef<[u8]>) -> Self {
        Self(self.0.header(name, value.as_ref()))
    }

    pub fn key(self, idempotency_key: &str) -> Self {
        self.header("idempotency-key", idempotency_key)
    }

    pub fn token(self, token: &str) -> Self {
        self.header("x-idempotent-token", token)
    }

    pub fn query(self, name: &str, value: &str) -> Self {
        Self(self.0.query(&[(name, value)]))
    }

    pub fn body(self, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self(self.0.body(body.into())).header("content-type", content_type)
    }

    /// Hangs up if the answer takes longer.
    pub fn timeout(self, limit: Duration) -> Self {
        Self(self.0.timeout(limit))
    }

    /// Sends it where no answer is a possible result.
    pub async fn try_send(self) -> reqwest::Result<Answer> {
        Answer::read(self.0.send().await?).await
    }
}

impl IntoFuture for Request {
    type Output = Answer;
    type IntoFuture = BoxFuture<'static, Answer>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { self.try_send().await.expect("get an answer") })
    }
}

/// Sends the requests together, and returns their answers in the same order.
pub async fn at_once(requests: impl IntoIterator<Item = Request>) -> Vec<Answer> {
    join_all(requests.into_iter().map(IntoFuture::into_future)).await
}

/// Sends `count` requests together, and sends each again for as long as it is told `busy`, which
/// on a slow machine is the right answer to one user's many requests.
pub async fn until_not_busy(count: usize, request: impl Fn(usize) -> Request) -> Vec<Answer> {
    let patient = async |i| {
        for _ in 0..20 {
            let answer = request(i).await;
            if answer.outcome() != "busy" {
                return answer;
            }
        }
        panic!("request {i} was always told busy");
    };
    join_all((0..count).map(patient)).await
}
