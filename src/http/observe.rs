//! Wraps every request in its trace, metrics and log line, and writes the body of a problem.

use std::{sync::Arc, time::Instant};

use axum::{
    extract::{MatchedPath, Request},
    http::{HeaderName, HeaderValue, Method, header},
    middleware::Next,
    response::Response,
};
use opentelemetry::trace::SpanKind;
use parking_lot::Mutex;
use uuid::Uuid;

use crate::{
    domain::{Problem, UserId},
    telemetry::{Operation, Trace, Verdict, metrics},
    wire::{self, ProblemView},
};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

/// Shared by this middleware and the handler.
pub(super) struct Observation {
    pub trace: Trace,
    request_id: HeaderValue,
    pub note: Mutex<Note>,
}

/// What a handler learns about a write as it goes.
#[derive(Default)]
pub(super) struct Note {
    pub operation: Option<Operation>,
    pub user_id: Option<UserId>,
    /// The idempotency key, or a digest of the token.
    pub key: Option<String>,
    pub verdict: Option<Verdict>,
    /// Whether its items were counted singly, so that the request is not counted too.
    pub itemised: bool,
}

impl Observation {
    pub fn request_id(&self) -> &str {
        self.request_id.to_str().unwrap_or_default()
    }
}

pub(super) async fn observe(mut request: Request, next: Next) -> Response {
    let started = Instant::now();
    let (method, uri) = (method_label(request.method()), request.uri().clone());
    let matched = request.extensions().get::<MatchedPath>().cloned();
    let route = matched.as_ref().map_or("unmatched", MatchedPath::as_str);
    let headers = request.headers();
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let parent =
        header("traceparent").map(|parent| (parent, header("tracestate").unwrap_or_default()));
    let trace = Trace::start(&SpanKind::Server, || format!("{method} {route}"), parent);
    let mut digits = Uuid::encode_buffer();
    let trace_id = &*trace.id().simple().encode_lower(&mut digits);
    let request_id =
        header("x-request-id").filter(|id| (1..=200).contains(&id.len())).unwrap_or(trace_id);
    let request_id =
        HeaderValue::from_str(request_id).unwrap_or(HeaderValue::from_static("unknown"));

    let seen = Arc::new(Observation { trace, request_id, note: Mutex::default() });
    request.extensions_mut().insert(seen.clone());
    let mut response = next.run(request).await;

    let note = std::mem::take(&mut *seen.note.lock());
    let problem = response.extensions_mut().remove::<Problem>();
    if let Some(problem) = &problem {
        *response.body_mut() = wire::to_bytes(&ProblemView::new(problem, seen.request_id())).into();
        response.headers_mut().remove(header::CONTENT_LENGTH);
    }
    response.headers_mut().insert(REQUEST_ID, seen.request_id.clone());

    let (status, duration) = (response.status().as_u16(), started.elapsed());
    let verdict = problem.as_ref().map(Verdict::from).or(note.verdict);
    if seen.trace.is_sampled() {
        seen.trace.set("http.request.method", method);
        seen.trace.set("http.route", route.to_owned());
        seen.trace.set("http.response.status_code", i64::from(status));
        // A code is as good as its coupon, so it stays out of traces.
        seen.trace
            .set("url.path", if route.contains("{code}") { route } else { uri.path() }.to_owned());
        seen.trace.set("url.scheme", "http");
        verdict.inspect(|verdict| seen.trace.conclude(*verdict));
    }
    metrics().time_http(route, method, status, duration);

    if let Some(operation) = note.operation {
        let verdict = verdict.unwrap_or(Verdict::APPLIED);
        if !note.itemised {
            verdict.count(operation);
        }
        if operation == Operation::Claim {
            metrics().claim_duration.record(duration);
        }
        tracing::info!(
            trace_id,
            request_id = seen.request_id(),
            operation = operation.as_str(),
            user_id = note.user_id.as_ref().map(UserId::as_str),
            path = uri.path(),
            idempotency_key = note.key,
            duplicate = verdict.layer.is_some(),
            layer = verdict.layer.map(crate::domain::Layer::as_str),
            outcome = verdict.outcome,
            status,
            duration_ms = (duration.as_secs_f64() * 1e6).round() / 1e3,
            "write"
        );
    }
    response
}

/// A caller can make up a method, and must not be able to make up a label.
fn method_label(method: &Method) -> &'static str {
    let known = ["POST", "GET", "PUT", "DELETE", "HEAD", "OPTIONS", "PATCH"];
    known.into_iter().find(|known| method == known).unwrap_or("_OTHER")
}
