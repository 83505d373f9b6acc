//! Sends spans to the OTLP collector, and says in the log when that stops or starts working.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use opentelemetry_otlp::{Protocol, WithExportConfig};
use opentelemetry_sdk::{
    Resource,
    error::OTelSdkResult,
    trace::{SpanData, SpanExporter},
};

#[derive(Debug)]
pub(super) struct Collector {
    exporter: opentelemetry_otlp::SpanExporter,
    failing: AtomicBool,
}

impl Collector {
    /// Left to itself, the library would take JSON for the default, and for any misspelling.
    pub fn new(protocol: Option<&str>) -> anyhow::Result<Self> {
        let builder = opentelemetry_otlp::SpanExporter::builder();
        let exporter = match protocol.map(str::to_ascii_lowercase).as_deref() {
            None | Some("http/protobuf") => {
                builder.with_http().with_protocol(Protocol::HttpBinary).build()
            }
            Some("http/json") => builder.with_http().with_protocol(Protocol::HttpJson).build(),
            Some("grpc") => builder.with_tonic().build(),
            Some(other) => {
                anyhow::bail!("the OTLP protocol `{other}` is not http/protobuf, http/json or grpc")
            }
        }?;
        Ok(Self { exporter, failing: AtomicBool::new(false) })
    }
}

impl SpanExporter for Collector {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let exported = self.exporter.export(batch).await;
        match (self.failing.swap(exported.is_err(), Ordering::Relaxed), &exported) {
            (false, Err(error)) => tracing::warn!(%error, "spans are not reaching the collector"),
            (true, Ok(())) => tracing::info!("spans are reaching the collector again"),
            _ => {}
        }
        exported
    }

    fn shutdown_with_timeout(&self, timeout: Duration) -> OTelSdkResult {
        self.exporter.shutdown_with_timeout(timeout)
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.exporter.set_resource(resource);
    }
}
