//! What an operator sees: metrics, traces and logs.

mod collector;
mod json_line;
mod logs;
mod metrics;
mod outcomes;
mod scrape;
mod traces;
mod verdict;

use tracing_subscriber::{EnvFilter, Layer, layer::SubscriberExt, util::SubscriberInitExt};

pub use self::{
    logs::LogFormat,
    metrics::{Counters, Metrics, StreamGauges, metrics},
    outcomes::{Outcomes, Tally},
    scrape::Scraper,
    traces::Trace,
    verdict::{Operation, Verdict},
};

/// Keeps the exporters running.
pub struct Telemetry {
    pub scraper: Scraper,
    tracer: Option<opentelemetry_sdk::trace::SdkTracerProvider>,
    log_writer: tracing_appender::non_blocking::WorkerGuard,
}

impl Telemetry {
    /// Call it once, inside the runtime and before anything is measured.
    pub fn start(format: LogFormat, filter: EnvFilter) -> anyhow::Result<Self> {
        let (logs, log_writer, dropped) = logs::layer(format);
        let scraper = Scraper::install(dropped)?;
        let (spans, tracer) = traces::layer()?.unzip();
        tracing_subscriber::registry().with(logs.with_filter(filter)).with(spans).try_init()?;
        Ok(Self { scraper, tracer, log_writer })
    }

    /// Sends what is still buffered, but does not wait long for a dead collector or log pipe.
    pub async fn flush(self) {
        let (done, flushed) = tokio::sync::oneshot::channel();
        std::thread::spawn(move || {
            if let Some(Err(error)) = self
                .tracer
                .map(|tracer| tracer.shutdown_with_timeout(std::time::Duration::from_secs(3)))
            {
                tracing::warn!(%error, "the last spans were not exported");
            }
            drop(self.log_writer);
            let _ = done.send(());
        });
        let _ = tokio::time::timeout(std::time::Duration::from_secs(5), flushed).await;
    }
}
