//! Traces. Sampling is decided before any span is made, so an unsampled request costs only an id.
//! A batch's stages are added to each sampled request afterwards, with the times they really had.

use std::{
    borrow::Cow,
    collections::HashMap,
    env,
    sync::{Arc, OnceLock},
    time::{Instant, SystemTime},
};

use opentelemetry::{
    Context, KeyValue,
    propagation::TextMapPropagator,
    trace::{Span as _, SpanKind, Status, TraceContextExt, TraceId, Tracer, TracerProvider},
};
use opentelemetry_sdk::{
    Resource,
    propagation::TraceContextPropagator,
    trace::{Config, Sampler, SamplingDecision, SdkTracer, SdkTracerProvider, ShouldSample},
};
use tracing::Subscriber;
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::{Layer, filter::filter_fn, registry::LookupSpan};
use uuid::Uuid;

use super::{Verdict, collector::Collector};

struct Export {
    sampler: Box<dyn ShouldSample>,
    tracer: SdkTracer,
}

static EXPORT: OnceLock<Export> = OnceLock::new();

fn setting(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// The layer that exports spans, if the `OTEL_*` variables ask for one.
pub(super) fn layer<S>() -> anyhow::Result<Option<(impl Layer<S>, SdkTracerProvider)>>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
{
    let is = |name, word: &str| setting(name).is_some_and(|value| value.eq_ignore_ascii_case(word));
    let wanted = setting("OTEL_EXPORTER_OTLP_ENDPOINT").is_some()
        || setting("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").is_some()
        || is("OTEL_TRACES_EXPORTER", "otlp");
    if !wanted || is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none") {
        return Ok(None);
    }

    let mut resource = Resource::builder()
        .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
    let named =
        setting("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|list| list.contains("service.name="));
    if !named && setting("OTEL_SERVICE_NAME").is_none() {
        resource = resource.with_service_name("couponce");
    }
    let protocol = setting("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL")
        .or_else(|| setting("OTEL_EXPORTER_OTLP_PROTOCOL"));
    let provider = SdkTracerProvider::builder()
        .with_batch_exporter(Collector::new(protocol.as_deref())?)
        // The configured sampler has spoken by the time a span is made.
        .with_sampler(Sampler::AlwaysOn)
        .with_resource(resource.build())
        .build();
    let tracer = provider.tracer("couponce");
    let layer = tracing_opentelemetry::layer()
        .with_tracer(tracer.clone())
        .with_location(false)
        .with_threads(false)
        .with_target(false)
        .with_tracked_inactivity(false)
        .with_filter(filter_fn(|meta| meta.is_span() && meta.target() == module_path!()));
    let _ = EXPORT.set(Export { sampler: Config::default().sampler, tracer });
    Ok(Some((layer, provider)))
}

/// One request's trace. Its span ends when the last clone is dropped.
#[derive(Clone)]
pub struct Trace {
    id: TraceId,
    sampled: Option<Arc<Sampled>>,
}

struct Sampled {
    span: tracing::Span,
    /// One moment on both clocks. Every stage is dated from it, so that none overlaps the next.
    began: (SystemTime, Instant),
}

impl Trace {
    /// Starts a trace, or joins the one that W3C `traceparent` and `tracestate` headers name.
    pub fn start(kind: &SpanKind, name: impl Fn() -> String, parent: Option<(&str, &str)>) -> Self {
        let parent = parent.map(|(traceparent, tracestate)| {
            let headers = [("traceparent", traceparent), ("tracestate", tracestate)];
            let headers =
                HashMap::from(headers.map(|(name, value)| (name.to_owned(), value.to_owned())));
            TraceContextPropagator::new().extract_with_context(&Context::new(), &headers)
        });
        let parent = parent.filter(TraceContextExt::has_active_span);
        let id = (parent.as_ref()).map_or_else(
            || TraceId::from(rand::random::<u128>()),
            |cx| cx.span().span_context().trace_id(),
        );
        let sampled = EXPORT.get().is_some_and(|export| {
            let choice = export.sampler.should_sample(parent.as_ref(), id, "", kind, &[], &[]);
            choice.decision == SamplingDecision::RecordAndSample
        });
        if !sampled {
            return Self { id, sampled: None };
        }

        let span =
            tracing::info_span!(parent: None, "request", otel.name = name(), otel.kind = ?kind);
        if let Some(parent) = parent {
            let _ = span.set_parent(parent);
        }
        let id = span.context().span().span_context().trace_id();
        let began = (SystemTime::now(), Instant::now());
        Self { id, sampled: Some(Arc::new(Sampled { span, began })) }
    }

    /// For work that Couponce starts by itself.
    pub fn internal(name: &'static str) -> Self {
        Self::start(&SpanKind::Internal, || name.into(), None)
    }

    pub fn id(&self) -> Uuid {
        Uuid::from_bytes(self.id.to_bytes())
    }

    pub fn is_sampled(&self) -> bool {
        self.sampled.is_some()
    }

    pub fn set(&self, key: &'static str, value: impl Into<opentelemetry::Value>) {
        if let Some(sampled) = &self.sampled {
            sampled.span.set_attribute(key, value);
        }
    }

    pub fn conclude(&self, verdict: Verdict) {
        self.set("couponce.outcome", verdict.outcome);
        if let Some(layer) = verdict.layer {
            self.set("couponce.duplicate_layer", layer.as_str());
        }
        if verdict.reason.is_some_and(|reason| reason.status() >= 500) {
            self.fail(verdict.outcome, verdict.outcome);
        }
    }

    pub fn fail(&self, kind: &'static str, description: impl Into<Cow<'static, str>>) {
        if let Some(sampled) = &self.sampled {
            self.set("error.type", kind);
            sampled.span.set_status(Status::error(description));
        }
    }

    /// Adds a stage that is over. One with attributes was a call to the database.
    pub fn stage(&self, name: &'static str, start: Instant, end: Instant, attributes: &[KeyValue]) {
        let (Some(sampled), Some(export)) = (&self.sampled, EXPORT.get()) else {
            return;
        };
        let (wall, instant) = sampled.began;
        let kind = if attributes.is_empty() { SpanKind::Internal } else { SpanKind::Client };
        (export.tracer.span_builder(name))
            .with_kind(kind)
            .with_start_time(wall + (start - instant))
            .with_attributes(attributes.to_vec())
            .start_with_context(&export.tracer, &sampled.span.context())
            .end_with_timestamp(wall + (end - instant));
    }
}
