//! Stands in for a webhook receiver or a trace collector: takes any POST, and tells a GET how many
//! it has had. Deliveries with one `webhook-id` count once.

use std::collections::HashSet;
use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::HeaderMap;
use axum::routing::get;
use parking_lot::Mutex;

use crate::load::ids;

type Seen = State<Arc<Mutex<HashSet<Vec<u8>>>>>;

pub fn router() -> Router {
    Router::new()
        .fallback(get(count).post(receive))
        .layer(DefaultBodyLimit::disable())
        .with_state(Arc::default())
}

async fn count(seen: Seen) -> String {
    seen.lock().len().to_string()
}

async fn receive(seen: Seen, headers: HeaderMap, _body: Bytes) {
    let id = headers.get("webhook-id").map(|id| id.as_bytes().to_vec());
    seen.lock().insert(id.unwrap_or_else(|| ids::uuid().to_vec()));
}
