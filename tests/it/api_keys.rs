//! API keys: who may do what, rotation and deletion.

use std::time::Duration;

use reqwest::Method;
use serde_json::json;

use crate::support::{Backend, Client, TestApp, data, eventually_within};

on_every_database!(
    a_rotated_key_keeps_its_identity_and_its_idempotency_keys,
    a_deleted_key_stops_working_on_every_instance,
);

/// Each kind of write, and the one role beside `admin` that may make it.
const WRITES: &[(&str, &str, &str)] = &[
    ("PUT", "/v1/activities/a", "operator"),
    ("POST", "/v1/activities/a/pause", "operator"),
    ("POST", "/v1/activities/a/resume", "operator"),
    ("POST", "/v1/activities/a/coupons/c/codes", "operator"),
    ("POST", "/v1/activities/a/coupons/c/revoke", "operator"),
    ("POST", "/v1/grants", "operator"),
    ("POST", "/v1/claims/CLAIM/revoke", "operator"),
    ("POST", "/v1/claims", "service"),
    ("POST", "/v1/tokens", "service"),
    ("POST", "/v1/claims/CLAIM/hold", "service"),
    ("POST", "/v1/claims/CLAIM/redeem", "service"),
    ("POST", "/v1/claims/CLAIM/release", "service"),
    ("POST", "/v1/claims/CLAIM/refund", "service"),
    ("POST", "/v1/orders", "service"),
    ("POST", "/v1/orders/o/refunds", "service"),
    ("POST", "/v1/rewards", "finance"),
    ("POST", "/v1/users/u/payouts", "finance"),
    ("POST", "/v1/users/u/adjustments", "finance"),
    ("POST", "/v1/api-keys", "admin"),
    ("POST", "/v1/token-secrets/rotate", "admin"),
];

#[tokio::test]
async fn each_role_may_make_only_its_own_writes() {
    let app = TestApp::start(Backend::Sqlite).await;
    app.create_activity("sale", data::activity(json!({}))).await;
    let claim = app.claimed("ann", "sale", "five").await;

    for role in ["admin", "operator", "service", "finance", "viewer"] {
        let client = app.client_with_role(role).await;
        assert_eq!(client.get("/v1/me").await.expect(200)["role"], role);
        client.get("/v1/activities/sale").await.expect(200);
        for &(method, path, owner) in WRITES {
            let request = client.request(method.parse().unwrap(), &path.replace("CLAIM", &claim));
            let answer = request.body("application/json", "{}").await;
            let allowed = role == owner || role == "admin";
            assert_eq!(answer.status != 403, allowed, "{role} {path}: {}", answer.text);
        }
    }
}

#[tokio::test]
async fn every_documented_route_refuses_a_caller_without_a_valid_key() {
    let app = TestApp::start(Backend::Sqlite).await;
    let document = app.api().anonymous().get("/openapi.json").await.expect(200);
    let paths = document["paths"].as_object().unwrap();
    assert!(paths.contains_key("/v1/claims"));

    for (path, operations) in paths.iter().filter(|(path, _)| path.starts_with("/v1/")) {
        for method in operations.as_object().unwrap().keys() {
            let method: Method = method.to_uppercase().parse().unwrap();
            for client in [app.api().anonymous(), app.api().with_key("wrong")] {
                let answer = client.request(method.clone(), &path.replace(['{', '}'], "")).await;
                // So many failures from one address are also rate limited.
                let refused = matches!(answer.outcome(), "unauthenticated" | "rate_limited");
                assert!(refused, "{method} {path}: {}", answer.text);
            }
        }
    }
}

async fn a_rotated_key_keeps_its_identity_and_its_idempotency_keys(backend: Backend) {
    let app = TestApp::builder(backend).instances(2).start().await;
    app.create_activity("sale", data::activity(json!({}))).await;
    let create = || app.api().post("/v1/api-keys", json!({"name": "shop", "role": "service"}));
    let created = create().await.expect(201);
    assert_eq!(create().await.status, 409, "the name is taken");
    let old = app.on(1).with_key(&created.string("/key"));
    let first = old.claim("ann", "sale", "five").key("k").await.expect(201);

    let path = format!("/v1/api-keys/{}/rotate", created.string("/id"));
    let rotated = app.api().post(&path, json!({})).await.expect(200);

    let new = app.on(1).with_key(&rotated.string("/key"));
    let retry = new.claim("ann", "sale", "five").key("k").await.expect(201);
    assert!(retry.replayed());
    assert_eq!(retry.body, first.body);
    stops_working(&old).await;
    let listed = app.api().get("/v1/api-keys").await.expect(200);
    assert!(listed.data().iter().any(|key| key["id"] == created["id"]));
    assert!(!listed.text.contains(&rotated.string("/key")));
}

async fn a_deleted_key_stops_working_on_every_instance(backend: Backend) {
    let app = TestApp::builder(backend).instances(2).start().await;
    app.create_activity("sale", data::activity(json!({}))).await;
    let create = app.api().post("/v1/api-keys", json!({"name": "shop", "role": "service"}));
    let created = create.await.expect(201);
    let clients = [0, 1].map(|i| app.on(i).with_key(&created.string("/key")));
    for client in &clients {
        client.claim("ann", "sale", "five").key("k").await.expect(201);
    }

    let path = format!("/v1/api-keys/{}", created.string("/id"));
    assert!(app.api().delete(&path).await.status < 300);

    for client in &clients {
        stops_working(client).await;
        let retry = client.claim("ann", "sale", "five").key("k").await;
        retry.problem(401, "unauthenticated");
    }
}

async fn stops_working(client: &Client) {
    eventually_within(Duration::from_secs(5), "the key is refused", async || {
        client.get("/v1/me").await.status == 401
    })
    .await;
}
