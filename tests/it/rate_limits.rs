//! Rate limits for users, API keys and addresses that fail to authenticate.

use serde_json::json;

use crate::support::{Answer, Backend, Request, TestApp, at_once, data, eventually};

#[tokio::test]
async fn one_users_flood_is_limited_and_spares_everyone_else() {
    let builder = TestApp::builder(Backend::Sqlite).env("COUPONCE_USER_RATE", "1");
    let app = builder.start().await;
    app.create_activity("sale", data::activity(json!({}))).await;
    let claim = || app.api().claim("ann", "sale", "five");

    flood_until_limited(|_| claim()).await;

    app.claimed("bob", "sale", "five").await;
    let order = data::order("o1", "ann", "10.00", "paid");
    app.api().post("/v1/orders", order).await.expect(201);
    eventually("the bucket refills", async || claim().await.status == 200).await;
    assert!(app.metrics().await.count(r#"rate_limited_total{scope="user"}"#) > 0);
}

#[tokio::test]
async fn a_key_is_limited_only_if_it_has_a_rate() {
    let app = TestApp::start(Backend::Sqlite).await;
    let key = json!({"name": "slow", "role": "viewer", "rate": 1});
    let created = app.api().post("/v1/api-keys", key).await.expect(201);
    let slow = app.api().with_key(&created.string("/key"));

    flood_until_limited(|_| slow.get("/v1/me")).await;

    let unlimited = at_once((0..200).map(|_| app.api().get("/v1/me"))).await;
    assert!(unlimited.iter().all(|answer| answer.status == 200));
    assert!(app.metrics().await.count(r#"rate_limited_total{scope="key"}"#) > 0);
}

#[tokio::test]
async fn guessing_keys_is_limited_whatever_address_it_claims_but_locks_nobody_out() {
    let app = TestApp::start(Backend::Sqlite).await;

    flood_until_limited(|i| wrong_key(&app, &format!("192.0.2.{i}"))).await;

    app.api().get("/v1/me").await.expect(200);
    let newcomer = app.client_with_role("viewer").await;
    newcomer.get("/v1/me").await.expect(200);
    assert!(app.metrics().await.count(r#"rate_limited_total{scope="address"}"#) > 0);
}

#[tokio::test]
async fn behind_a_trusted_proxy_the_address_is_the_one_that_the_proxy_saw() {
    let builder = TestApp::builder(Backend::Sqlite).env("COUPONCE_TRUSTED_PROXIES", "127.0.0.0/8");
    let app = builder.start().await;

    // The client writes the left of the header, and the proxy appends to it.
    flood_until_limited(|i| wrong_key(&app, &format!("198.51.100.{i}, 192.0.2.1"))).await;

    wrong_key(&app, "192.0.2.2").await.problem(401, "unauthenticated");
}

fn wrong_key(app: &TestApp, forwarded_for: &str) -> Request {
    let request = app.api().with_key("wrong").get("/v1/me");
    request.header("x-forwarded-for", forwarded_for)
}

async fn flood_until_limited(request: impl Fn(u8) -> Request) {
    let answers = at_once((1..=200).map(request)).await;
    let is_limited = |answer: &Answer| answer.outcome() == "rate_limited";
    let limited = answers.into_iter().find(is_limited).expect("no request was limited");
    let seconds: u32 = limited.header("retry-after").unwrap().parse().unwrap();
    assert!(seconds >= 1);
    limited.problem(429, "rate_limited");
}
