//! The OTLP that the binary exports, decoded.

use std::net::TcpListener;

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, Span};
use prost::Message;
use serde_json::json;

use super::sink::Sink;
use crate::support::{
    Backend, Instance, Port, Process, Redis, Request, Scratch, TestApp, at_once, data, eventually,
};

const CALLER: &str = "b7ad6b7169203331";
const STEPS: [&str; 5] = ["lock", "queue", "check", "insert", "commit"];

async fn sale(backend: Backend, endpoint: &str, env: &[(&str, &str)]) -> TestApp {
    let mut builder = TestApp::builder(backend).env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint);
    for (name, value) in env {
        builder = builder.env(name, *value);
    }
    let app = builder.start().await;
    let unlimited = data::activity_with_coupon(json!({"stock": null}));
    app.create_activity("sale", unlimited).await;
    app
}

/// A claim within the caller's trace number `trace`.
fn claim(app: &TestApp, user: &str, trace: u128, sampled: bool) -> Request {
    let traceparent = format!("00-{trace:032x}-{CALLER}-{:02x}", u8::from(sampled));
    let claim = app.api().claim(user, "sale", "five");
    claim.header("traceparent", traceparent)
}

fn exports(collector: &Sink) -> Vec<ResourceSpans> {
    let decode = |body| ExportTraceServiceRequest::decode(body).unwrap();
    let requests = collector.bodies("/v1/traces").into_iter().map(decode);
    requests.flat_map(|request| request.resource_spans).collect()
}

fn spans(collector: &Sink) -> Vec<Span> {
    let scopes = exports(collector).into_iter().flat_map(|e| e.scope_spans);
    scopes.flat_map(|scope| scope.spans).collect()
}

/// The root span of a trace, and the others in time order, all of which are its children.
fn tree(collector: &Sink, trace: u128) -> (Span, Vec<Span>) {
    let mut spans = spans(collector);
    spans.retain(|span| span.trace_id == trace.to_be_bytes());
    spans.sort_by_key(|span| span.start_time_unix_nano);
    let is_root = |span: &Span| matches!(span.kind(), SpanKind::Server | SpanKind::Consumer);
    let root = spans.iter().position(is_root);
    let root = spans.remove(root.expect("a root span"));
    for child in &spans {
        assert_eq!(child.parent_span_id, root.span_id, "{}", child.name);
    }
    (root, spans)
}

fn names(spans: &[Span]) -> Vec<&str> {
    spans.iter().map(|span| span.name.as_str()).collect()
}

fn attribute(attributes: &[KeyValue], key: &str) -> serde_json::Value {
    let found = attributes.iter().find(|attribute| attribute.key == key);
    match found.and_then(|attribute| attribute.value.clone()?.value) {
        Some(Value::StringValue(text)) => json!(text),
        Some(Value::IntValue(number)) => json!(number),
        None => json!(null),
        Some(other) => panic!("{key} is {other:?}"),
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_claims_trace_shows_each_step_under_the_callers_span() {
    let collector = Sink::start().await;
    let app = sale(Backend::Postgres, &collector.url(""), &[]).await;
    claim(&app, "ann", 1, true).await.expect(201);
    claim(&app, "ann", 2, true).await.expect(200);
    app.instances[0].stop().await;

    let (root, steps) = tree(&collector, 1);
    assert_eq!(root.name, "POST /v1/claims");
    assert_eq!(hex::encode(&root.parent_span_id), CALLER);
    for (key, value) in [
        ("http.request.method", json!("POST")),
        ("http.route", json!("/v1/claims")),
        ("url.path", json!("/v1/claims")),
        ("url.scheme", json!("http")),
        ("http.response.status_code", json!(201)),
        ("couponce.outcome", json!("claimed")),
        ("couponce.duplicate_layer", json!(null)),
    ] {
        assert_eq!(attribute(&root.attributes, key), value, "{key}");
    }
    assert_eq!(names(&steps), STEPS);
    let mut times = vec![root.start_time_unix_nano];
    for step in &steps {
        times.extend([step.start_time_unix_nano, step.end_time_unix_nano]);
    }
    times.push(root.end_time_unix_nano);
    assert!(times.is_sorted(), "steps overlap or stick out: {times:?}");
    for step in &steps[2..] {
        assert_eq!(step.kind(), SpanKind::Client);
        assert_eq!(attribute(&step.attributes, "db.system.name"), "postgresql");
        assert!(attribute(&step.attributes, "db.operation.name").is_string());
        assert_eq!(attribute(&step.attributes, "couponce.batch_size"), 1);
    }
    let resource = exports(&collector).remove(0).resource.unwrap();
    assert_eq!(attribute(&resource.attributes, "service.name"), "couponce");

    let (duplicate, steps) = tree(&collector, 2);
    let of_duplicate = |key| attribute(&duplicate.attributes, key);
    assert_eq!(of_duplicate("couponce.outcome"), "already_claimed");
    assert_eq!(of_duplicate("couponce.duplicate_layer"), "record");
    assert_eq!(names(&steps), STEPS[..3]);
}

#[tokio::test]
async fn claims_that_share_transactions_each_have_a_whole_trace_flushed_at_shutdown() {
    let collector = Sink::start().await;
    let env = [("OTEL_BSP_SCHEDULE_DELAY", "3600000")];
    let app = sale(Backend::Sqlite, &collector.url(""), &env).await;
    at_once((1..=50).map(|n| claim(&app, &n.to_string(), n, true))).await;
    assert_eq!(spans(&collector), []);

    assert!(app.instances[0].stop().await.success());
    for trace in 1..=50 {
        assert_eq!(names(&tree(&collector, trace).1), STEPS);
    }
}

#[tokio::test]
async fn the_callers_decision_comes_before_the_sampling_ratio() {
    let collector = Sink::start().await;
    let env =
        [("OTEL_TRACES_SAMPLER", "parentbased_traceidratio"), ("OTEL_TRACES_SAMPLER_ARG", "0")];
    let app = sale(Backend::Sqlite, &collector.url(""), &env).await;
    claim(&app, "ann", 1, true).await.expect(201);
    claim(&app, "bob", 2, false).await.expect(201);
    app.claimed("cy", "sale", "five").await;
    app.instances[0].stop().await;

    assert_eq!(names(&tree(&collector, 1).1), STEPS);
    assert_eq!(spans(&collector).len(), 1 + STEPS.len());
}

#[tokio::test]
async fn a_malformed_traceparent_starts_a_new_trace_which_the_log_line_names() {
    let collector = Sink::start().await;
    let app = sale(Backend::Sqlite, &collector.url(""), &[]).await;
    // W3C forbids the trace id zero.
    claim(&app, "ann", 0, true).await.expect(201);
    app.instances[0].stop().await;

    let line = app.instances[0].logged("write").pop().unwrap();
    let trace = u128::from_str_radix(line["trace_id"].as_str().unwrap(), 16).unwrap();
    assert_ne!(trace, 0);
    let (root, steps) = tree(&collector, trace);
    assert!(root.parent_span_id.is_empty());
    assert_eq!(names(&steps), STEPS);
}

#[tokio::test]
async fn the_standard_variables_choose_protocol_and_name() {
    let collector = Sink::start().await;
    let env = [("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json"), ("OTEL_SERVICE_NAME", "shop-coupons")];
    let app = sale(Backend::Sqlite, &collector.url(""), &env).await;
    app.instances[0].stop().await;

    let export = collector.bodies("/v1/traces").remove(0);
    let export: serde_json::Value = serde_json::from_slice(&export).unwrap();
    let resource = &export["resourceSpans"][0]["resource"];
    assert!(resource.to_string().contains("shop-coupons"), "{export}");
}

#[tokio::test]
async fn a_disabled_sdk_exports_nothing() {
    let collector = Sink::start().await;
    let env = [("OTEL_SDK_DISABLED", "true")];
    let app = sale(Backend::Sqlite, &collector.url(""), &env).await;
    claim(&app, "ann", 1, true).await.expect(201);
    app.instances[0].stop().await;
    assert_eq!(spans(&collector), []);
}

#[tokio::test]
async fn a_collector_that_is_gone_or_frozen_holds_up_neither_claims_nor_shutdown() {
    let gone = Port::reserve();
    let frozen = TcpListener::bind("127.0.0.1:0").unwrap();
    for address in [gone.address(), frozen.local_addr().unwrap()] {
        for protocol in ["http/protobuf", "grpc"] {
            // An export would wait for an hour, and the queue behind it is full after a few claims.
            let env = [
                ("OTEL_EXPORTER_OTLP_PROTOCOL", protocol),
                ("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000"),
                ("OTEL_BSP_MAX_QUEUE_SIZE", "16"),
            ];
            let app = sale(Backend::Sqlite, &format!("http://{address}"), &env).await;
            for user in 0..50 {
                app.claimed(&user.to_string(), "sale", "five").await;
            }
            assert!(app.instances[0].stop().await.success(), "{protocol}");
        }
    }
}

#[tokio::test]
async fn the_log_says_once_that_spans_are_being_lost() {
    let gone = Port::reserve();
    let (endpoint, env) =
        (format!("http://{}", gone.address()), [("OTEL_BSP_SCHEDULE_DELAY", "10")]);
    let app = sale(Backend::Sqlite, &endpoint, &env).await;
    let warnings = || app.instances[0].logged("spans are not reaching the collector").len();
    eventually("it warns", async || warnings() > 0).await;
    app.claimed("ann", "sale", "five").await;
    app.instances[0].stop().await;
    assert_eq!(warnings(), 1);
}

#[tokio::test]
async fn a_misspelt_protocol_stops_the_start() {
    let (collector, files) = (Sink::start().await, Scratch::new());
    let server = Process::spawn(
        Instance::command()
            .current_dir(files.path())
            .env("COUPONCE_LISTEN", "127.0.0.1:0")
            .env("COUPONCE_METRICS_LISTEN", "127.0.0.1:0")
            .env("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url(""))
            .env("OTEL_EXPORTER_OTLP_PROTOCOL", "http"),
    );
    assert!(!server.wait().success());
    assert!(server.stderr().contains("`http` is not http/protobuf"));
}

#[tokio::test]
#[ignore = "needs Redis"]
async fn a_stream_message_has_a_span_under_its_producers() {
    let (collector, redis) = (Sink::start().await, Redis::start());
    let stream = [("COUPONCE_ORDER_STREAM_URL", &*redis.url())];
    let app = sale(Backend::Sqlite, &collector.url(""), &stream).await;
    let order = data::order("a", "ann", "30.00", "paid");
    let parent = format!("00-{:032x}-{CALLER}-01", 1);
    let add =
        format!("XADD couponce:orders * message_id m type order body {order} traceparent {parent}");
    redis.command::<String>(&add.split(' ').collect::<Vec<_>>());
    let handled = async || app.metrics().await.count("stream_messages_total") == 1;
    eventually("the message is handled", handled).await;
    app.instances[0].stop().await;

    let (root, steps) = tree(&collector, 1);
    assert_eq!(root.name, "process couponce:orders");
    assert_eq!(root.kind(), SpanKind::Consumer);
    assert_eq!(hex::encode(&root.parent_span_id), CALLER);
    assert_eq!(attribute(&root.attributes, "messaging.message.id"), "m");
    assert_eq!(names(&steps), STEPS[1..]);
}
