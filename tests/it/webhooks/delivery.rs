//! At least once, signed, and without one receiver delaying anything else.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Hook, Receiver, allowing_loopback, claim_for, with_sale};
use crate::support::{Backend, TestApp, eventually};

on_every_database!(
    two_instances_send_each_event_once,
    none_is_missing_after_a_kill_in_mid_delivery,
    a_refused_delivery_is_retried_then_fails_and_can_be_replayed,
    a_silent_receiver_delays_nobody_and_its_deliveries_go_with_it,
);

async fn claim_events(app: &TestApp) -> BTreeSet<String> {
    let events = app.api().list("/v1/events?type=claim.created").await;
    events.iter().map(|event| event["id"].as_str().unwrap().to_owned()).collect()
}

async fn outbox_empties(app: &TestApp) {
    let empty = async || app.database.count("webhook_deliveries").await == 0;
    eventually("the outbox is empty", empty).await;
}

async fn two_instances_send_each_event_once(backend: Backend) {
    let app = with_sale(allowing_loopback(backend).instances(2)).await;
    let receiver = Receiver::answering(204).await;
    let hook = Hook::create(&app, &receiver.url()).await;
    claim_for(&app, 0..300).await;
    app.api().post("/v1/activities/sale/pause", json!({})).await.expect(200);
    outbox_empties(&app).await;

    let requests = receiver.verified(&hook.secret);
    assert_eq!(requests.len(), 300);
    assert_eq!(receiver.acknowledged(), claim_events(&app).await);
    let payload = requests[0].json();
    assert_eq!(payload["type"], "claim.created");
    assert_eq!(payload["data"]["id"], requests[0].id());
    assert_eq!(payload["data"]["claim"]["id"], payload["data"]["claim_id"]);
    let metrics = app.metrics().await;
    assert_eq!(metrics.count(r#"webhook_deliveries_total{outcome="delivered"}"#), 300);
    assert_eq!(metrics.count("webhook_duration_seconds_count"), 300);
}

async fn none_is_missing_after_a_kill_in_mid_delivery(backend: Backend) {
    let app = with_sale(allowing_loopback(backend)).await;
    let receiver = Receiver::answering(200).await;
    let hook = Hook::create(&app, &receiver.url()).await;
    claim_for(&app, 0..20).await;
    eventually("the first arrive", async || receiver.count() >= 20).await;
    receiver.answer(None);
    // More than the sender reads at a time.
    claim_for(&app, 20..1200).await;
    eventually("some are under way", async || receiver.count() > 20).await;

    app.instances[0].kill();
    receiver.answer(200);
    app.instances[0].restart().await;
    outbox_empties(&app).await;
    // The ones that were cut off came again under the same id.
    assert!(receiver.verified(&hook.secret).len() > 1200);
    assert_eq!(receiver.acknowledged(), claim_events(&app).await);
    assert_eq!(receiver.acknowledged().len(), 1200);
}

async fn a_refused_delivery_is_retried_then_fails_and_can_be_replayed(backend: Backend) {
    let app = with_sale(allowing_loopback(backend)).await;
    let receiver = Receiver::answering(500).await;
    let hook = Hook::create(&app, &receiver.url()).await;
    claim_for(&app, 0..1).await;
    let pending = hook.refused_delivery(&app).await;
    assert_eq!(pending["last_error"], "answered 500 Internal Server Error");
    assert_eq!(pending["payload"]["data"]["user_id"], "user-0");

    // Three days pass, a pause at a time.
    let mut pauses = 0;
    for attempts in 2..=11 {
        let skip = "UPDATE webhook_deliveries SET due_at = 0 WHERE attempts =";
        app.database.execute(&format!("{skip} {}", attempts - 1)).await;
        let tried = format!("webhook_deliveries WHERE attempts >= {attempts}");
        eventually("it is tried again", async || app.database.count(&tried).await == 1).await;
        let due = app.database.rows::<i64>("SELECT due_at FROM webhook_deliveries").await[0];
        pauses += (due / 1_000_000 - jiff::Timestamp::now().as_second()).max(0);
    }
    assert!((64..80).contains(&(pauses / 3600)), "{pauses} s");
    let failed = hook.deliveries(&app, "failed").await;
    assert_eq!((failed.len(), &failed[0]["id"]), (1, &pending["id"]));
    assert_eq!(failed[0]["next_attempt_at"], Value::Null);
    assert!(hook.deliveries(&app, "pending").await.is_empty());
    let metrics = app.metrics().await;
    assert_eq!(metrics.count(r#"webhook_deliveries_total{outcome="retried"}"#), 10);
    assert_eq!(metrics.count(r#"webhook_deliveries_total{outcome="failed"}"#), 1);

    receiver.answer(200);
    let replay = || app.api().post(&format!("{}/replay", hook.path), json!({}));
    assert_eq!(replay().key("k").await.expect(200)["replayed"], 1);
    assert!(replay().key("k").await.expect(200).replayed());
    assert_eq!(replay().await.expect(200)["replayed"], 0);
    outbox_empties(&app).await;
    let requests = receiver.verified(&hook.secret);
    assert_eq!(requests.len(), 12);
    assert!(requests.iter().all(|each| pending["id"] == each.id()));
}

async fn a_silent_receiver_delays_nobody_and_its_deliveries_go_with_it(backend: Backend) {
    let app = with_sale(allowing_loopback(backend)).await;
    let (silent, prompt) = (Receiver::answering(None).await, Receiver::answering(200).await);
    let stuck = Hook::create(&app, &silent.url()).await;
    Hook::create(&app, &prompt.url()).await;
    claim_for(&app, 0..600).await;
    eventually("the prompt one has all", async || prompt.acknowledged().len() == 600).await;
    let backlog = async || app.metrics().await.count("webhook_backlog");
    eventually("only the silent one's wait", async || backlog().await == 600).await;
    assert!((1..600).contains(&silent.count()));

    app.api().delete(&stuck.path).await.expect(204);
    outbox_empties(&app).await;
    eventually("the backlog is gone", async || backlog().await == 0).await;
    let deliveries = format!("{}/deliveries", stuck.path);
    app.api().get(&deliveries).await.problem(404, "not_found");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stop_keeps_what_is_pending_and_frees_the_lease() {
    let app = with_sale(allowing_loopback(Backend::Sqlite)).await;
    let receiver = Receiver::answering(None).await;
    Hook::create(&app, &receiver.url()).await;
    claim_for(&app, 0..3).await;
    eventually("they are under way", async || receiver.count() == 3).await;
    assert!(app.instances[0].stop().await.success());
    assert_eq!(app.database.count("webhook_deliveries").await, 3);
    assert_eq!(app.database.count("leases").await, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_receiver_that_never_answers_is_given_up_on() {
    let app = with_sale(allowing_loopback(Backend::Sqlite)).await;
    let receiver = Receiver::answering(None).await;
    let hook = Hook::create(&app, &receiver.url()).await;
    claim_for(&app, 0..1).await;
    assert_eq!(hook.refused_delivery(&app).await["last_error"], "no answer within 15s");
}

#[tokio::test(flavor = "multi_thread")]
async fn neither_a_redirect_nor_a_proxy_is_followed() {
    let (receiver, proxy) = (Receiver::answering(307).await, Receiver::answering(200).await);
    let builder = allowing_loopback(Backend::Sqlite).env("no_proxy", "").env("NO_PROXY", "");
    let app =
        with_sale(builder.env("http_proxy", proxy.url()).env("HTTP_PROXY", proxy.url())).await;
    let hook = Hook::create(&app, &receiver.url()).await;
    claim_for(&app, 0..1).await;
    assert_eq!(
        hook.refused_delivery(&app).await["last_error"],
        "answered 307 Temporary Redirect, and redirects are not followed"
    );
    assert_eq!(proxy.count(), 0);
}
