//! The `Idempotency-Key` header.

use serde_json::json;

use crate::support::{Backend, TestApp, at_once, data, eventually};

on_every_database!(
    a_key_binds_the_parsed_request_and_nothing_else,
    keys_that_look_alike_stay_apart,
    a_stored_answer_holds_no_secret,
    expired_records_go_but_natural_keys_stay,
);

async fn a_key_binds_the_parsed_request_and_nothing_else(backend: Backend) {
    let app = TestApp::builder(backend).instances(2).start().await;
    app.create_activity("sale", data::activity(json!({}))).await;
    let first = app.on(0).claim("7", "sale", "five").key("k").await.expect(201);
    assert!(!first.replayed());

    for instance in 0..2 {
        let api = app.on(instance);
        let respelt = r#"{ "coupon_id": "five", "activity_id": "s\u0061le", "user_id": 7 }"#;
        let retry = api.post_raw("/v1/claims", "application/json", respelt);
        let retry = retry.key("\"k\"").header("x-request-id", "retry-1").await.expect(201);
        assert!(retry.replayed());
        assert_eq!(retry.body, first.body);
        assert_eq!(retry.header("x-request-id"), Some("retry-1"));

        let other_body = api.claim("8", "sale", "five");
        let other_path = api.post("/v1/activities/sale/pause", json!({}));
        for request in [other_body, other_path] {
            request.key("k").await.problem(422, "idempotency_key_reused");
        }
    }

    assert_eq!(app.activity("sale").await["paused"], false);
    assert_eq!(app.claims("sale").await.len(), 1);
    let metrics = app.metrics().await;
    assert_eq!(metrics.count(r#"duplicates_total{layer="cache"}"#), 1);
    assert_eq!(metrics.count(r#"duplicates_total{layer="key"}"#), 1);
    assert_eq!(metrics.count(r#"conflicts_total{kind="key_mismatch"}"#), 4);
}

async fn keys_that_look_alike_stay_apart(backend: Backend) {
    let app = TestApp::start(backend).await;
    let repeatable = json!({"per_user": {"total": 9}, "debounce_seconds": 0});
    app.create_activity("sale", data::activity_with_coupon(repeatable)).await;
    let long = "k".repeat(254);

    for key in ["key", "KEY", "\"key \"", &format!("{long}a"), &format!("{long}b")] {
        let claim = app.api().claim("ann", "sale", "five").key(key);
        let answer = claim.header("x-request-id", "the-same").await.expect(201);
        assert!(!answer.replayed(), "{key}");
    }
}

async fn a_stored_answer_holds_no_secret(backend: Backend) {
    let app = TestApp::start(backend).await;
    let body = json!({"name": "shop", "role": "service", "require_signature": true});
    let create = || app.api().post("/v1/api-keys", body.clone()).key("k");
    let first = create().await.expect(201);

    let from_cache = create().await;
    app.instances[0].restart().await;
    let from_database = create().await;

    for replay in [from_cache, from_database] {
        assert!(replay.replayed());
        assert_eq!(replay["id"], first["id"]);
        assert!(!replay.text.contains(&first.string("/key")));
        assert!(!replay.text.contains(&first.string("/signing_secret")));
    }
}

async fn expired_records_go_but_natural_keys_stay(backend: Backend) {
    let app = TestApp::builder(backend).instances(2).start().await;
    app.create_activity("sale", data::activity_with_coupon(json!({"stock": null}))).await;
    for round in 0..12 {
        let users = (0..100).map(|i| format!("user{}", round * 100 + i));
        let claims = users.map(|user| app.api().claim(&user, "sale", "five").key(&user));
        at_once(claims).await;
    }
    let aged = app.database.execute("UPDATE idempotency_records SET expires_at = 1").await;
    assert_eq!(aged, 1200);
    let fresh = || app.on(1).claim("ann", "sale", "five").key("fresh");
    fresh().await.expect(201);

    // An instance sweeps as it starts.
    tokio::join!(app.instances[0].restart(), app.instances[1].restart());
    eventually("the expired records are deleted", async || {
        app.database.count("idempotency_records").await == 1
    })
    .await;

    assert!(fresh().await.expect(201).replayed());
    let old = app.api().claim("user0", "sale", "five").key("user0").await;
    assert_eq!((old.outcome(), old.replayed()), ("already_claimed", false));
    assert!(app.metrics().await.count("retention_deleted_total") > 0);
}
