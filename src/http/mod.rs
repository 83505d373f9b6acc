//! The HTTP API. A handler parses, calls the engine and maps the outcome: it holds no rule and no SQL.

mod answer;
mod bulk;
mod call;
mod incoming;
mod observe;
mod openapi;
mod query;
mod routes;
mod server;

use std::sync::Arc;

use axum::{Router, middleware};
use ipnet::IpNet;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

pub use self::{
    bulk::{BulkPlaces, SUMMARY_HEADER},
    routes::metrics_router,
    server::serve,
};
use crate::{
    domain::{Problem, Reason},
    engine::Engine,
    guard::{Destinations, RateLimits, Turns},
    store::OrderStream,
    telemetry::Outcomes,
};

/// What every handler shares.
pub struct App {
    pub engine: Arc<Engine>,
    pub limits: RateLimits,
    pub order_stream: Option<OrderStream>,
    pub trusted_proxies: Vec<IpNet>,
    /// Where webhooks may be sent.
    pub destinations: Destinations,
    /// Cancelled once the process has been told to stop.
    pub stopping: CancellationToken,
    /// Makes a duplicate of a bulk call wait for the first.
    pub bulk_turns: Turns<Uuid>,
    pub outcomes: Outcomes,
    pub bulk_places: BulkPlaces,
}

pub fn router(app: Arc<App>) -> Router {
    let (api, document) = routes::all().split_for_parts();
    api.merge(openapi::routes(&document))
        .fallback(async || Problem::from(Reason::NotFound))
        .method_not_allowed_fallback(async || Problem::from(Reason::MethodNotAllowed))
        .layer(middleware::from_fn(observe::observe))
        .with_state(app)
}
