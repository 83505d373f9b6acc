//! One-time tokens, and the direct claims that a browser makes with them.

use std::collections::HashSet;

use jiff::{Timestamp, ToSpan};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Answer, Backend, Client, TestApp, data, eventually, tally, until_not_busy};

const FORM: &str = "application/x-www-form-urlencoded";

on_every_database!(with_redis: one_token_sent_a_hundred_times_has_one_effect);
on_every_database!(
    a_spent_token_replays_after_it_expires_and_an_unspent_one_is_refused,
    a_second_order_under_one_token_names_the_first,
    rotating_the_secret_keeps_live_tokens_working,
);

async fn one_token_sent_a_hundred_times_has_one_effect(backend: Backend) {
    let app = TestApp::builder(backend).instances(2).redis(3).start().await;
    create_repeatable_sale(&app).await;
    let token = mint(app.api(), json!({})).await;
    let burst = || until_not_busy(100, |i| app.on(i).claim("ann", "sale", "five").token(&token));

    let mut answers = burst().await;
    for node in &app.redis {
        node.command::<()>(&["FLUSHALL"]);
    }
    app.instances[1].restart().await;
    answers.extend(burst().await);

    assert_eq!(tally(&answers), "200 × 201 claimed");
    assert_eq!(answers.iter().filter(|answer| !answer.replayed()).count(), 1);
    assert!(answers.iter().all(|answer| answer.body == answers[0].body));
    assert_eq!(app.claims("sale").await.len(), 1);
    let other_caller = app.client_with_role("service").await;
    let other_claim = other_caller.claim("bob", "sale", "five").token(&token);
    other_claim.await.problem(409, "token_used");
}

async fn a_spent_token_replays_after_it_expires_and_an_unspent_one_is_refused(backend: Backend) {
    let app = TestApp::builder(backend).instances(2).start().await;
    create_repeatable_sale(&app).await;
    let request = json!({"purpose": "claim", "count": 2, "ttl_seconds": 4});
    let minted = app.api().post("/v1/tokens", request).await.expect(201);
    let claim = |i, token| app.on(i).claim("ann", "sale", "five").token(&minted.string(token));
    let first = claim(0, "/tokens/0").await.expect(201);

    let expired = async || Timestamp::now() > minted.time("/expires_at");
    eventually("the tokens expire", expired).await;

    for instance in 0..2 {
        assert_eq!(claim(instance, "/tokens/0").await.expect(201).body, first.body);
        claim(instance, "/tokens/1").await.problem(401, "token_expired");
    }
    let metrics = app.metrics().await;
    assert_eq!(metrics.count(r#"token_validations_total{outcome="expired"}"#), 2);
}

async fn a_second_order_under_one_token_names_the_first(backend: Backend) {
    let app = TestApp::builder(backend).instances(2).start().await;
    let token = mint(app.api(), json!({"purpose": "order"})).await;
    let submit = |i, order| {
        let report = data::order(order, "ann", "10.00", "created");
        app.on(i).post("/v1/orders", report).token(&token)
    };

    submit(0, "order-one").await.expect(201);

    for instance in 0..2 {
        let second = submit(instance, "order-two").await.problem(409, "token_used");
        assert!(second.text.contains("order-one"), "{}", second.text);
    }
    app.api().get("/v1/orders/order-two").await.problem(404, "not_found");
}

async fn rotating_the_secret_keeps_live_tokens_working(backend: Backend) {
    let app = TestApp::builder(backend).instances(2).start().await;
    create_repeatable_sale(&app).await;
    let mut tokens = vec![mint(app.api(), json!({})).await];

    for _ in 0..2 {
        let rotation = app.api().post("/v1/token-secrets/rotate", json!({})).await;
        assert!(rotation.status < 300, "{}", rotation.text);
        tokens.push(mint(app.api(), json!({})).await);
    }

    for token in &tokens {
        app.on(1).claim("ann", "sale", "five").token(token).await.expect(201);
    }
}

#[tokio::test]
async fn a_forged_or_misused_token_is_refused_by_name() {
    let (app, elsewhere) =
        (TestApp::start(Backend::Sqlite).await, TestApp::start(Backend::Sqlite).await);
    create_repeatable_sale(&app).await;
    let good = mint(app.api(), json!({"user_id": "ann"})).await;
    let mut altered = good.clone().into_bytes();
    altered[good.len() / 2] = if altered[good.len() / 2] == b'A' { b'B' } else { b'A' };
    let claim = |token: &str| app.api().claim("ann", "sale", "five").token(token);

    for bad in [
        "nonsense".to_owned(),
        String::from_utf8(altered).unwrap(),
        good[..good.len() - 1].to_owned(),
        mint(elsewhere.api(), json!({})).await,
        mint(app.api(), json!({"purpose": "order"})).await,
        mint(app.api(), json!({"user_id": "bob"})).await,
        mint(app.api(), json!({"activity_id": "sale", "coupon_id": "other"})).await,
    ] {
        claim(&bad).await.problem(401, "token_invalid");
    }
    claim(&good).key("k").await.problem(400, "invalid_request");

    assert_eq!(app.database.count("claims").await, 0);
    claim(&good).await.expect(201);
}

#[tokio::test]
async fn tokens_come_up_to_a_hundred_at_a_time_and_are_not_stored() {
    let app = TestApp::start(Backend::Sqlite).await;
    let ask =
        |fields| app.api().post("/v1/tokens", data::merge(json!({"purpose": "claim"}), fields));

    let minted = ask(json!({"count": 100})).await.expect(201);

    let tokens: HashSet<_> = minted["tokens"].as_array().unwrap().iter().collect();
    assert_eq!(tokens.len(), 100);
    let lifetime = minted.time("/expires_at").duration_since(Timestamp::now());
    assert!((240..=301).contains(&lifetime.as_secs()), "{lifetime}");
    assert_eq!(app.database.count("idempotency_records").await, 0);
    ask(json!({"count": 101})).await.invalid("count");
    ask(json!({"count": 0})).await.invalid("count");
    ask(json!({"ttl_seconds": 86_401})).await.invalid("ttl_seconds");
    ask(json!({"purpose": "payout"})).await.invalid("purpose");
}

#[tokio::test]
async fn a_bound_token_makes_its_one_claim_with_no_api_key_however_it_is_sent() {
    let app = TestApp::start(Backend::Sqlite).await;
    create_repeatable_sale(&app).await;
    let browser = app.api().anonymous();
    let token = mint(app.api(), data::claim("ann", "sale", "five")).await;
    let form = serde_urlencoded::to_string([("token", &token)]).unwrap();

    let first = browser.post_raw("/v1/claims", FORM, form).await.expect(201);

    assert_eq!(first["claim"]["user_id"], "ann");
    for retry in [
        browser.request(Method::POST, "/v1/claims"),
        browser.post("/v1/claims", json!({})),
        browser.claim("ann", "sale", "five"),
    ] {
        let retry = retry.token(&token).await.expect(201);
        assert!(retry.replayed());
        assert_eq!(retry.body, first.body);
    }
}

#[tokio::test]
async fn a_token_without_an_api_key_can_do_and_read_nothing_else() {
    let app = TestApp::start(Backend::Sqlite).await;
    create_repeatable_sale(&app).await;
    let browser = app.api().anonymous();
    let bound = mint(app.api(), data::claim("ann", "sale", "five")).await;
    let loose = mint(app.api(), json!({"user_id": "ann"})).await;

    for request in [
        browser.claim("bob", "sale", "five").token(&bound),
        browser.claim("ann", "sale", "five").token(&loose),
        browser.get("/v1/users/ann/claims").token(&bound),
        browser.post("/v1/tokens", json!({"purpose": "claim"})).token(&bound),
        browser.with_key(&bound).get("/v1/users/ann/claims"),
    ] {
        request.await.expect(401);
    }
    assert_eq!(app.database.count("claims").await, 0);
}

#[tokio::test]
async fn a_bound_token_lives_from_the_start_of_its_activity() {
    let app = TestApp::start(Backend::Sqlite).await;
    let later = data::activity(json!({"starts_at": data::seconds_from_now(7200)}));
    let starts_at = app.create_activity("sale", later).await.time("/starts_at");
    let request = data::merge(data::claim("ann", "sale", "five"), json!({"purpose": "claim"}));

    let minted = app.api().post("/v1/tokens", request).await.expect(201);

    assert_eq!(minted.time("/expires_at"), starts_at + 5.minutes());
    let browser = app.api().anonymous();
    let claim = || browser.post("/v1/claims", json!({})).token(&minted.string("/tokens/0"));
    claim().await.problem(409, "not_started");
    app.edit_activity("sale", json!({"starts_at": null})).await.expect(200);
    claim().await.expect(201);
}

#[tokio::test]
async fn only_direct_claims_are_open_to_other_origins() {
    let app = TestApp::start(Backend::Sqlite).await;
    let browser = app.api().anonymous();
    let from_shop =
        |method, path| browser.request(method, path).header("origin", "https://shop.example");
    let preflight =
        |path| from_shop(Method::OPTIONS, path).header("access-control-request-method", "POST");
    let listed = |answer: &Answer, name| answer.header(name).unwrap().to_lowercase();

    let open = preflight("/v1/claims").await;
    assert!(open.status < 300);
    assert_eq!(open.header("access-control-allow-origin"), Some("*"));
    let allowed = listed(&open, "access-control-allow-headers");
    assert!(allowed.contains("x-idempotent-token") && !allowed.contains("authorization"));

    let refusal = from_shop(Method::POST, "/v1/claims").token("nonsense").await.expect(401);
    assert_eq!(refusal.header("access-control-allow-origin"), Some("*"));
    assert!(listed(&refusal, "access-control-expose-headers").contains("retry-after"));

    for path in ["/v1/tokens", "/v1/orders", "/v1/activities"] {
        assert_eq!(preflight(path).await.header("access-control-allow-origin"), None);
    }
}

/// A coupon that nothing but the token keeps a user from claiming again.
async fn create_repeatable_sale(app: &TestApp) {
    let repeatable = json!({"per_user": {"total": 100}, "debounce_seconds": 0});
    let coupons = [data::coupon("five", repeatable), data::coupon("other", json!({}))];
    app.create_activity("sale", data::activity(json!({"coupons": coupons}))).await;
}

async fn mint(api: &Client, fields: Value) -> String {
    let request = api.post("/v1/tokens", data::merge(json!({"purpose": "claim"}), fields));
    request.await.expect(201).string("/tokens/0")
}
