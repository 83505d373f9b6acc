//! API keys that require signed requests.

use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use serde_json::json;
use sha2::Sha256;

use crate::support::{Backend, Client, Request, TestApp, data};

on_every_database!(a_captured_request_cannot_take_effect_twice);

/// Everything that a signature covers.
#[derive(Clone)]
struct Signed {
    timestamp: i64,
    method: &'static str,
    path: &'static str,
    query: &'static str,
    key: &'static str,
    body: String,
}

impl Signed {
    fn claim() -> Self {
        Self {
            timestamp: Timestamp::now().as_second(),
            method: "POST",
            path: "/v1/claims",
            query: "",
            key: "",
            body: data::claim("ann", "sale", "five").to_string(),
        }
    }

    fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut changed = self.clone();
        change(&mut changed);
        changed
    }

    fn signature(&self, secret: &str) -> String {
        let timestamp = self.timestamp.to_string();
        let parts = [&timestamp, self.method, self.path, self.query, self.key, &self.body];
        let mut mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap();
        mac.update(parts.join("\n").as_bytes());
        hex::encode(mac.finalize().into_bytes())
    }

    fn send(&self, client: &Client, signature: &str) -> Request {
        let target = format!("{}?{}", self.path, self.query);
        let request = client
            .request(self.method.parse().unwrap(), target.trim_end_matches('?'))
            .header("x-timestamp", self.timestamp.to_string())
            .header("x-signature", signature)
            .body("application/json", self.body.clone());
        match self.key {
            "" => request,
            key => request.key(key),
        }
    }
}

/// Makes a repeatable coupon and a key that must sign; returns the key and its signing secret.
async fn set_up(app: &TestApp) -> (String, String) {
    let repeatable = json!({"per_user": {"total": 9}, "debounce_seconds": 0});
    app.create_activity("sale", data::activity_with_coupon(repeatable)).await;
    let key = json!({"name": "shop", "role": "service", "require_signature": true});
    let created = app.api().post("/v1/api-keys", key).await.expect(201);
    (created.string("/key"), created.string("/signing_secret"))
}

async fn a_captured_request_cannot_take_effect_twice(backend: Backend) {
    let app = TestApp::builder(backend).instances(2).start().await;
    let (key, secret) = set_up(&app).await;
    let request = Signed::claim();
    let signature = request.signature(&secret);
    let send = |i, signature: &str| request.send(&app.on(i).with_key(&key), signature);

    let first = send(0, &signature).await.expect(201);
    let captured = send(1, &signature).await.expect(201);
    let respelt = send(1, &signature.to_uppercase()).await;

    assert!(captured.replayed());
    assert_eq!(captured.body, first.body);
    assert!(respelt.replayed() || respelt.status == 401, "{}", respelt.text);
    assert_eq!(app.claims("sale").await.len(), 1);
    assert_eq!(app.metrics().await.count(r#"duplicates_total{layer="signature"}"#), 1);
}

#[tokio::test]
async fn a_retry_signed_afresh_is_replayed_by_its_key() {
    let app = TestApp::start(Backend::Sqlite).await;
    let (key, secret) = set_up(&app).await;
    let shop = app.api().with_key(&key);
    let retry = Signed::claim().with(|request| request.key = "k");
    let first = retry.with(|request| request.timestamp -= 200);

    first.send(&shop, &first.signature(&secret)).await.expect(201);

    assert!(retry.send(&shop, &retry.signature(&secret)).await.replayed());
}

#[tokio::test]
async fn the_signature_covers_every_part_of_the_request() {
    let app = TestApp::start(Backend::Sqlite).await;
    let (key, secret) = set_up(&app).await;
    let shop = app.api().with_key(&key);
    let claim = Signed::claim();
    let read = claim.with(|request| {
        (request.method, request.path) = ("GET", "/v1/users/ann/claims");
        (request.query, request.body) = ("limit=1", String::new());
    });

    for (signed, sent) in [
        (&claim, claim.with(|request| request.timestamp += 1)),
        (&claim, claim.with(|request| request.key = "added")),
        (&claim, claim.with(|request| request.body.push(' '))),
        (&claim.with(|request| request.method = "PUT"), claim.clone()),
        (&read, read.with(|request| request.path = "/v1/users/bob/claims")),
        (&read, read.with(|request| request.query = "limit=2")),
    ] {
        sent.send(&shop, &signed.signature(&secret)).await.problem(401, "signature_invalid");
    }
    for seconds in [-400, 400] {
        let stale = claim.with(|request| request.timestamp += seconds);
        stale.send(&shop, &stale.signature(&secret)).await.problem(401, "signature_invalid");
    }
    claim.send(&shop, &claim.signature(&key)).await.problem(401, "signature_invalid");
    shop.claim("ann", "sale", "five").await.problem(401, "signature_invalid");

    let wallet = read.send(&shop, &read.signature(&secret)).await.expect(200);
    assert!(wallet.data().is_empty());
}
