//! An HTTP server that accepts every POST and keeps it: a webhook receiver or an OTLP collector.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::Uri;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::net::TcpListener;

pub struct Sink {
    address: SocketAddr,
    received: Arc<Mutex<Vec<(Uri, Bytes)>>>,
}

impl Sink {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let sink = Self { address: listener.local_addr().unwrap(), received: Arc::default() };
        let received = sink.received.clone();
        let keep = async move |uri: Uri, body: Bytes| received.lock().push((uri, body));
        let router = Router::new().fallback(keep);
        let router = router.layer(DefaultBodyLimit::disable());
        tokio::spawn(axum::serve(listener, router).into_future());
        sink
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn bodies(&self, path: &str) -> Vec<Bytes> {
        let received = self.received.lock();
        let matching = received.iter().filter(|(uri, _)| uri.path() == path);
        matching.map(|(_, body)| body.clone()).collect()
    }
}
