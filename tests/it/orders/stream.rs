//! The order stream: each message takes effect once, whatever dies on the way.

use std::collections::HashMap;
use std::time::Duration;

use redis::streams::{StreamInfoGroupsReply, StreamRangeReply};
use serde_json::{Value, json};

use super::model::{self, History};
use super::{balance, five_percent, order, read, report};
use crate::support::{AppBuilder, Backend, Redis, TestApp, data, eventually, eventually_within};

const STREAM: &str = "couponce:orders";
const DEAD: &str = "couponce:orders:dead";

on_every_database!(
    with_redis: a_message_takes_effect_once_and_in_stream_order,
    a_bad_message_is_set_aside_and_can_be_replayed,
    a_failing_database_makes_no_dead_letter,
);

fn consuming(backend: Backend, redis: &Redis) -> AppBuilder {
    TestApp::builder(backend).env("COUPONCE_ORDER_STREAM_URL", redis.url())
}

async fn shop(builder: AppBuilder) -> TestApp {
    let app = builder.start().await;
    let activity = data::activity(five_percent());
    app.create_activity("sale", activity).await;
    app
}

/// Adds the messages in one step, so that they are read as one page.
fn send<'a>(redis: &Redis, messages: impl IntoIterator<Item = (&'a str, &'a str, Value)>) {
    let mut pipeline = redis::pipe();
    for (id, kind, body) in messages {
        let body = body.to_string();
        let fields = [("message_id", id), ("type", kind), ("body", &body)];
        pipeline.xadd(STREAM, "*", &fields).ignore();
    }
    let mut producer = redis::Client::open(redis.url()).unwrap();
    pipeline.atomic().exec(&mut producer).unwrap();
}

fn refund(order: &str, amount: &str) -> Value {
    json!({"order_id": order, "refund_id": "r", "amount": amount})
}

fn revised(id: &str, amount: &str) -> Value {
    data::merge(order(id, amount, "paid"), json!({"revision": 1}))
}

/// The entries not yet read, and those not yet acknowledged.
fn backlog(redis: &Redis) -> Option<(usize, usize)> {
    let reply: StreamInfoGroupsReply = redis.command(&["XINFO", "GROUPS", STREAM]);
    let group = reply.groups.first()?;
    Some((group.lag?, group.pending))
}

async fn drained(redis: &Redis) {
    let done = async || backlog(redis) == Some((0, 0));
    eventually_within(Duration::from_mins(5), "the stream is drained", done).await;
}

fn dead_letters(redis: &Redis) -> Vec<HashMap<String, String>> {
    let letters: StreamRangeReply = redis.command(&["XRANGE", DEAD, "-", "+"]);
    let text = |(name, value)| {
        let bytes: Vec<u8> = redis::from_redis_value(value).unwrap();
        (name, String::from_utf8_lossy(&bytes).into_owned())
    };
    let fields = letters.ids.into_iter().map(|letter| letter.map);
    fields.map(|map| map.into_iter().map(text).collect()).collect()
}

async fn shows(app: &TestApp, series: &str, value: u64) {
    let reached = async || app.metrics().await.count(series) == value;
    eventually(&format!("{series} is {value}"), reached).await;
}

async fn a_message_takes_effect_once_and_in_stream_order(backend: Backend) {
    let redis = Redis::start();
    let app = shop(consuming(backend, &redis)).await;
    let first = order("a", "100.00", "paid");
    send(
        &redis,
        [
            ("m1", "order", first.clone()),
            ("m1", "order", first.clone()),
            ("m2", "order", first.clone()),
            ("m3", "order", revised("a", "200.00")),
            // Refused, were it to overtake the revision.
            ("m4", "refund", refund("a", "150.00")),
        ],
    );
    drained(&redis).await;
    assert_eq!(balance(&app, "ann").await, ["2.50", "0.00"]);

    let metrics = app.metrics().await;
    for (series, count) in [
        (r#"stream_messages_total{outcome="applied"}"#, 3),
        (r#"stream_messages_total{outcome="duplicate"}"#, 2),
        (r#"duplicates_total{operation="order",layer="message"}"#, 1),
        (r#"duplicates_total{operation="order",layer="record"}"#, 1),
        (r#"requests_total{operation="order"}"#, 4),
        (r#"requests_total{operation="order_refund"}"#, 1),
    ] {
        assert_eq!(metrics.count(series), count, "{series}");
    }

    assert!(app.instances[0].stop().await.success());
    let mut lines = app.instances[0].logged("write");
    lines.retain(|line| line["path"] == STREAM);
    let keys = super::column(&lines, "idempotency_key");
    assert_eq!(keys, ["m1", "m1", "m2", "m3", "m4"]);
    assert_eq!(lines[1]["layer"], "message");

    app.instances[0].restart().await;
    send(&redis, [("m1", "order", first)]);
    shows(&app, r#"duplicates_total{layer="message"}"#, 1).await;
}

async fn a_bad_message_is_set_aside_and_can_be_replayed(backend: Backend) {
    let redis = Redis::start();
    let app = shop(consuming(backend, &redis)).await;
    send(
        &redis,
        [
            ("m1", "order", order("a", "100.00", "paid")),
            ("m1", "order", order("b", "100.00", "paid")),
            ("m2", "order", json!("not an object")),
            ("m3", "gift", json!({})),
            ("m4", "order", order("a", "99.00", "paid")),
            ("m5", "refund", refund("a", "150.00")),
            ("m6", "order", json!({"note": "x".repeat(70_000)})),
            ("m7", "order", order("c", "20.00", "paid")),
        ],
    );
    let mut producer = redis::Client::open(redis.url()).unwrap();
    let mut no_id = redis::cmd("XADD");
    no_id.arg(&[STREAM, "*", "payload"]).arg(b"\xff\xfe");
    no_id.exec(&mut producer).unwrap();
    drained(&redis).await;

    let reasons = || -> Vec<_> {
        let letters = dead_letters(&redis).into_iter();
        letters.map(|letter| letter["reason"].clone()).collect()
    };
    let mut expected = vec![
        "idempotency_key_reused",
        "invalid_request",
        "invalid_request",
        "mismatch",
        "refund_exceeds_order",
        "too_large",
        "invalid_request",
    ];
    assert_eq!(reasons(), expected);
    let letters = dead_letters(&redis);
    assert_eq!(letters[4]["message_id"], "m5");
    assert_eq!(letters[4]["body"], refund("a", "150.00").to_string());
    assert_eq!(letters[6]["detail"], "`message_id` is required.");
    assert_eq!(balance(&app, "ann").await, ["6.00", "0.00"]);
    shows(&app, r#"stream_messages_total{outcome="dead"}"#, 7).await;
    shows(&app, "stream_dead_letters", 7).await;

    // Now the refund fits, and the old amount is that of an old revision.
    report(app.api(), revised("a", "200.00")).await.expect(200);
    let (path, service) = ("/v1/order-stream/replay", app.client_with_role("service"));
    let forbidden = service.await.post(path, json!({})).await;
    forbidden.problem(403, "forbidden");
    let replay = || app.api().post(path, json!({})).key("replay");
    assert_eq!(replay().await.expect(200).body, json!({"replayed": 7}));
    assert!(replay().await.expect(200).replayed());
    drained(&redis).await;

    expected.drain(3..5);
    assert_eq!(reasons(), expected);
    assert_eq!(read(&app, "a").await["order"]["refunded"], "150.00");
    shows(&app, "stream_dead_letters", 5).await;
}

async fn a_failing_database_makes_no_dead_letter(backend: Backend) {
    let redis = Redis::start();
    let app = shop(consuming(backend, &redis).env("COUPONCE_QUEUE_LIMIT", "16")).await;
    let rename = async |from: &str, to: &str| {
        let sql = format!("ALTER TABLE {from} RENAME TO {to}");
        app.database.execute(&sql).await;
    };
    rename("ledger", "ledger_away").await;
    let ids: Vec<_> = (0..40).map(|n| format!("order-{n}")).collect();
    let paid = |id| order(id, "20.00", "paid");
    send(&redis, ids.iter().map(|id| (&**id, "order", paid(id))));

    let retried = async || app.metrics().await.count("errors_total") > 12;
    eventually("the entries have been tried again", retried).await;
    let (unread, pending) = backlog(&redis).unwrap();
    assert!(pending <= 8 && unread + pending == 40, "{unread} {pending}");
    shows(&app, "stream_lag", unread as u64).await;
    shows(&app, "stream_pending", pending as u64).await;

    rename("ledger_away", "ledger").await;
    drained(&redis).await;
    assert_eq!(dead_letters(&redis), []);
    assert_eq!(balance(&app, "ann").await, ["40.00", "0.00"]);
    assert_eq!(app.metrics().await.count("shed_total"), 0);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Redis"]
async fn the_consumer_waits_for_redis_and_finds_it_again() {
    let redis = Redis::start();
    redis.kill();
    let resp3 = format!("{}?protocol=resp3", redis.url());
    let app = shop(TestApp::builder(Backend::Sqlite).env("COUPONCE_ORDER_STREAM_URL", resp3)).await;
    for id in ["a", "b"] {
        shows(&app, "stream_up", 0).await;
        let replay = app.api().post("/v1/order-stream/replay", json!({}));
        replay.await.problem(503, "unavailable");
        redis.start_again();
        send(&redis, [(id, "order", order(id, "20.00", "paid"))]);
        drained(&redis).await;
        shows(&app, "stream_up", 1).await;
        redis.kill();
    }
    assert_eq!(balance(&app, "ann").await, ["2.00", "0.00"]);
    assert!(app.instances[0].stop().await.success());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Redis"]
async fn a_consumer_that_is_told_to_stop_leaves_nothing_pending() {
    let redis = Redis::start();
    let (app, history) = under_way(consuming(Backend::Sqlite, &redis), &redis, 10_000).await;
    assert!(app.instances[0].stop().await.success());
    assert_eq!(backlog(&redis).unwrap().1, 0);
    app.instances[0].restart().await;
    drained(&redis).await;
    history.assert_matches(&app).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Redis"]
async fn entries_from_before_the_start_are_applied_even_if_another_consumer_had_read_them() {
    let redis = Redis::start();
    let run = |line: &str| redis.command::<redis::Value>(&line.split(' ').collect::<Vec<_>>());
    let ids = ["abandoned", "unread"];
    send(&redis, ids.map(|id| (id, "order", order(id, "1", "paid"))));
    run("XGROUP CREATE couponce:orders couponce 0");
    run("XREADGROUP GROUP couponce gone COUNT 1 STREAMS couponce:orders >");

    let app = consuming(Backend::Sqlite, &redis).start().await;
    drained(&redis).await;
    for id in ids {
        read(&app, id).await;
    }
}

#[tokio::test]
async fn without_a_stream_there_is_nothing_to_replay() {
    let app = TestApp::start(Backend::Sqlite).await;
    let replay = app.api().post("/v1/order-stream/replay", json!({}));
    replay.await.problem(404, "not_found");
    assert_eq!(app.metrics().await.find("stream_up"), None);
}

on_every_database!(with_redis: a_killed_consumers_entries_are_taken_over);

async fn a_killed_consumers_entries_are_taken_over(backend: Backend) {
    let size = match backend {
        Backend::Postgres => 100_000,
        Backend::Sqlite | Backend::MySql => 6000,
    };
    let redis = Redis::start();
    let (app, history) = under_way(consuming(backend, &redis).instances(2), &redis, size).await;
    app.instances[0].kill();
    drained(&redis).await;
    history.assert_matches(&app).await;
    assert_eq!(dead_letters(&redis), []);
}

/// Sends `size` messages, and returns once a third of them is handled.
async fn under_way(builder: AppBuilder, redis: &Redis, size: usize) -> (TestApp, History) {
    let app = builder.env("COUPONCE_LOG", "warn").start().await;
    app.create_activity("sale", model::activity()).await;
    shows(&app, "stream_up", app.instances.len() as u64).await;
    let history = History::new(3, size);
    let messages = history.messages.iter();
    send(redis, messages.map(|m| (&*m.id, m.kind, m.body.clone())));
    let begun = async || app.metrics().await.count("stream_messages_total") >= size as u64 / 3;
    eventually_within(Duration::from_mins(3), "a third is handled", begun).await;
    (app, history)
}
