//! A webhook receiver on the loopback interface, which verifies with the `standardwebhooks` crate.

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinHandle;

#[derive(Clone)]
pub struct Received {
    pub headers: HeaderMap,
    body: Bytes,
    /// Whether it was answered with a 2xx at once, and not kept waiting.
    pub acknowledged: bool,
}

impl Received {
    pub fn id(&self) -> String {
        self.headers["webhook-id"].to_str().unwrap().to_owned()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}

struct Shared {
    received: Mutex<Vec<Received>>,
    /// `None` keeps every request waiting.
    status: watch::Sender<Option<u16>>,
}

pub struct Receiver {
    pub port: u16,
    shared: Arc<Shared>,
    server: JoinHandle<()>,
}

impl Receiver {
    pub async fn answering(status: impl Into<Option<u16>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let shared = Arc::new(Shared {
            received: Mutex::default(),
            status: watch::Sender::new(status.into()),
        });
        let router = Router::new().fallback(receive).with_state(shared.clone());
        let server = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { port, shared, server }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/hook", self.port)
    }

    pub fn answer(&self, status: impl Into<Option<u16>>) {
        self.shared.status.send_replace(status.into());
    }

    pub fn count(&self) -> usize {
        self.shared.received.lock().len()
    }

    /// Every request so far. Fails unless `secret` has signed each.
    pub fn verified(&self, secret: &str) -> Vec<Received> {
        let verifier = standardwebhooks::Webhook::new(secret).unwrap();
        let received = self.shared.received.lock().clone();
        for each in &received {
            verifier.verify(&each.body, &each.headers).unwrap();
        }
        received
    }

    pub fn acknowledged(&self) -> BTreeSet<String> {
        let received = self.shared.received.lock();
        received.iter().filter(|each| each.acknowledged).map(Received::id).collect()
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn receive(
    State(shared): State<Arc<Shared>>,
    headers: HeaderMap,
    body: Bytes,
) -> (StatusCode, [(&'static str, &'static str); 1]) {
    let mut status = shared.status.subscribe();
    let acknowledged = status.borrow().is_some_and(|status| status < 300);
    shared.received.lock().push(Received { headers, body, acknowledged });
    let status = status.wait_for(Option::is_some).await.unwrap().unwrap();
    (StatusCode::from_u16(status).unwrap(), [("location", "/elsewhere")])
}
