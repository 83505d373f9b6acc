//! Probes for an orchestrator, and the page for Prometheus.

use std::{sync::Arc, time::Duration};

use axum::{Router, extract::State, http::header, routing::get};
use utoipa_axum::routes;

use super::Routes;
use crate::{
    domain::{Problem, Reason},
    engine::Engine,
    http::App,
    telemetry::Scraper,
    wire::ProblemView,
};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(check_health)).routes(routes!(check_readiness))
}

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", tag = "Health", responses((status = 200, description = "It is.", body = String)))]
async fn check_health() -> &'static str {
    "ok\n"
}

/// Whether this instance should get traffic
///
/// Redis plays no part in it, since claims go on without Redis.
#[utoipa::path(get, path = "/readyz", tag = "Health", responses(
    (status = 200, description = "It should.", body = String),
    (status = 503, description = "The database is down, or the process is stopping.", body = ProblemView, content_type = "application/problem+json"),
))]
async fn check_readiness(State(app): State<Arc<App>>) -> Result<&'static str, Problem> {
    if app.stopping.is_cancelled() {
        return Err(Reason::Unavailable.because("The process is stopping."));
    }
    if !app.engine.database_is_up() {
        return Err(Reason::Unavailable.because("The database is not answering."));
    }
    Ok("ok\n")
}

/// Served on a port of its own, so that it stays off the public one.
pub fn metrics_router(engine: Arc<Engine>, scraper: Scraper) -> Router {
    let scrape = async move || {
        // A database in trouble is when the other metrics matter most.
        let running = engine.store().running_activities(engine.now(), Scraper::MAX_SERIES as u64);
        let running =
            tokio::time::timeout(Duration::from_secs(1), running).await.ok().and_then(Result::ok);
        let page = scraper.render(
            engine.queue_depth(),
            engine.store().connections(),
            &running.unwrap_or_default(),
        );
        ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], page)
    };
    Router::new().route("/metrics", get(scrape))
}
