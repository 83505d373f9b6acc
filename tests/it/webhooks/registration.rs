//! Who may make a webhook, where it may lead, and what is shown of it.

use serde_json::json;

use super::{Hook, Receiver, allowing_loopback, claim_for, with_sale};
use crate::support::{Backend, TestApp, eventually};

on_every_database!(secrets_are_shown_once_and_never_logged);

async fn secrets_are_shown_once_and_never_logged(backend: Backend) {
    let app = with_sale(allowing_loopback(backend)).await;
    let receiver = Receiver::answering(500).await;
    let url = receiver.url().replace("//", "//shop:hunter2@");
    let create = || app.api().post("/v1/webhooks", json!({"url": url})).key("k");
    let made = create().await.expect(201);
    let secret = made.string("/secret");
    assert_eq!(made["url"], receiver.url().replace("//", "//***@"));
    let types = made["event_types"].as_array().unwrap();
    assert!(types.contains(&json!("order.updated")) && !types.contains(&json!("claim.imported")));

    let again = create().await.expect(201);
    assert!(again.replayed());
    let listed = app.api().get("/v1/webhooks").await.expect(200);
    assert_eq!(listed.data(), std::slice::from_ref(&again.body));

    let refusals = || app.instances[0].logged("deliveries were not acknowledged");
    eventually("a refusal is logged", async || !refusals().is_empty()).await;
    let first = &receiver.verified(&secret)[0];
    assert_eq!(first.headers["authorization"], "Basic c2hvcDpodW50ZXIy");
    let deliveries = format!("/v1/webhooks/{}/deliveries", made.string("/id"));
    let deliveries = app.api().get(&deliveries).await.expect(200);
    let events = app.api().get("/v1/events").await.expect(200);
    app.instances[0].stop().await;
    for text in [again.text, listed.text, deliveries.text, events.text, app.instances[0].output()] {
        assert!(!text.contains(&secret) && !text.contains("hunter2"), "{text}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn bad_input_is_refused_by_name_and_other_roles_altogether() {
    let app = allowing_loopback(Backend::Sqlite).start().await;
    let receiver = Receiver::answering(200).await;
    let (api, url) = (app.api(), receiver.url());
    for bad in
        [String::new(), "/hook".into(), url.replace("http", "ftp"), url.clone() + &"x".repeat(2000)]
    {
        api.post("/v1/webhooks", json!({"url": bad})).await.invalid("url");
    }
    for (types, field) in [
        (json!([]), "event_types"),
        (json!(["claim.imported"]), "event_types"),
        (json!(["claim.made"]), "event_types[0]"),
    ] {
        let body = json!({"url": url, "event_types": types});
        api.post("/v1/webhooks", body).await.invalid(field);
    }

    let path = Hook::create(&app, &url).await.path;
    api.get(&format!("{path}/deliveries?state=done")).await.invalid("state");
    let operator = app.client_with_role("operator").await;
    for request in [
        operator.post("/v1/webhooks", json!({"url": url})),
        operator.get("/v1/webhooks"),
        operator.get(&format!("{path}/deliveries")),
        operator.post(&format!("{path}/replay"), json!({})),
        operator.delete(&path),
    ] {
        request.await.problem(403, "forbidden");
    }
    api.delete(&path).await.expect(204);
    api.delete(&path).await.problem(404, "not_found");
    api.post(&format!("{path}/replay"), json!({})).await.problem(404, "not_found");
    assert!(api.list("/v1/webhooks").await.is_empty());
}

/// The receiver's own address, spelled in several ways.
fn spellings(receiver: &Receiver) -> [String; 4] {
    ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"]
        .map(|host| format!("http://{host}:{}/hook", receiver.port))
}

#[tokio::test(flavor = "multi_thread")]
async fn loopback_is_refused_by_default() {
    let app = TestApp::start(Backend::Sqlite).await;
    let receiver = Receiver::answering(200).await;
    for url in spellings(&receiver) {
        let answer = app.api().post("/v1/webhooks", json!({"url": url})).await;
        assert!(answer.invalid("url").string("/detail").contains("COUPONCE_WEBHOOK_ALLOW"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_address_is_checked_again_when_it_is_dialled() {
    let app = with_sale(allowing_loopback(Backend::Sqlite)).await;
    let receiver = Receiver::answering(200).await;
    let mut hooks = Vec::new();
    for url in spellings(&receiver) {
        hooks.push(Hook::create(&app, &url).await);
    }
    app.instances[0].stop().await;
    app.instances[0].set_env("COUPONCE_WEBHOOK_ALLOW", "");
    app.instances[0].restart().await;

    claim_for(&app, 0..1).await;
    for hook in &hooks {
        let error = hook.refused_delivery(&app).await["last_error"].to_string();
        assert!(error.contains("COUPONCE_WEBHOOK_ALLOW"), "{error}");
    }
    assert_eq!(receiver.count(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_allowed_name_is_reached() {
    let app = with_sale(allowing_loopback(Backend::Sqlite)).await;
    let receiver = Receiver::answering(200).await;
    let hook = Hook::create(&app, &spellings(&receiver)[1]).await;
    claim_for(&app, 0..1).await;
    eventually("it arrives", async || receiver.count() == 1).await;
    assert_eq!(receiver.verified(&hook.secret)[0].json()["data"]["user_id"], "user-0");
}
