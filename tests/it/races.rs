//! Races that shops have lost in the field, run on two instances: once with three Redis nodes,
//! and once with all of them stopped, since no promise may depend on the lock.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::{
    Answer, Backend, Redis, TestApp, at_once, data, eventually, tally, until_not_busy,
};

on_every_database!(with_redis: with_three_redis_nodes, with_redis_stopped);

async fn with_three_redis_nodes(backend: Backend) {
    let app = TestApp::builder(backend).instances(2).redis(3).start().await;
    eventually("both instances have a quorum", async || {
        app.metrics().await.count("redis_quorum") == 2
    })
    .await;

    every_case(&app).await;

    for node in &app.redis {
        let statistics: String = node.command(&["INFO", "commandstats"]);
        assert!(statistics.contains("cmdstat_eval"), "no lock was released");
    }
}

async fn with_redis_stopped(backend: Backend) {
    let app = TestApp::builder(backend).instances(2).redis(3).start().await;
    app.redis.iter().for_each(Redis::kill);

    every_case(&app).await;

    let metrics = app.metrics().await;
    assert_eq!(metrics.count("redis_quorum"), 0);
    assert!(metrics.count("claims_unlocked_total") > 0);
}

async fn every_case(app: &TestApp) {
    scarce_stock_goes_to_exactly_that_many_users(app).await;
    fifty_requests_of_one_user_make_one_claim(app).await;
    one_key_sent_many_times_at_once_makes_one_claim(app).await;
    a_winner_never_hears_sold_out_or_ended(app).await;
    a_user_racing_for_two_coupons_keeps_the_activity_limit(app).await;
    a_rush_never_overdraws_the_budget(app).await;
    users_that_look_alike_stay_apart(app).await;
    a_bare_end_date_includes_that_whole_local_day(app).await;
    two_callers_may_use_the_same_key(app).await;
    a_key_is_honoured_by_another_instance_after_a_restart(app).await;
}

async fn scarce_stock_goes_to_exactly_that_many_users(app: &TestApp) {
    let definition = data::activity_with_coupon(json!({"stock": 10}));
    app.create_activity("scarce", definition).await;

    let rush = (0..200).map(|i| app.on(i).claim(&format!("user{i}"), "scarce", "five"));
    let answers = at_once(rush).await;

    assert_eq!(tally(&answers), "10 × 201 claimed, 190 × 409 sold_out");
    assert_eq!(claim_ids(&answers), stored_ids(app, "scarce").await);
    let coupon = &app.activity("scarce").await["coupons"][0];
    assert_eq!((&coupon["claimed"], &coupon["remaining"]), (&json!(10), &json!(0)));
}

async fn fifty_requests_of_one_user_make_one_claim(app: &TestApp) {
    app.create_activity("eager", data::activity(json!({}))).await;

    let answers = until_not_busy(50, |i| app.on(i).claim("ann", "eager", "five")).await;

    assert_eq!(tally(&answers), "49 × 200 already_claimed, 1 × 201 claimed");
    assert_eq!(claim_ids(&answers), stored_ids(app, "eager").await);
    assert_eq!(claim_ids(&answers).len(), 1);
}

async fn one_key_sent_many_times_at_once_makes_one_claim(app: &TestApp) {
    let repeatable = json!({"per_user": {"total": 50}, "debounce_seconds": 0});
    app.create_activity("keyed", data::activity_with_coupon(repeatable)).await;

    let answers = until_not_busy(50, |i| app.on(i).claim("ann", "keyed", "five").key("once")).await;

    assert_eq!(tally(&answers), "50 × 201 claimed");
    assert_eq!(answers.iter().filter(|answer| answer.replayed()).count(), 49);
    assert!(answers.iter().all(|answer| answer.body == answers[0].body));
    assert_eq!(app.claims("keyed").await.len(), 1);
}

async fn a_winner_never_hears_sold_out_or_ended(app: &TestApp) {
    let definition = data::activity_with_coupon(json!({"stock": 1}));
    app.create_activity("last", definition).await;
    let won = app.claimed("ann", "last", "five").await;

    for refusal in ["sold_out", "ended"] {
        // Twice on each instance: the second time it has learnt that the coupon is closed.
        for i in 0..4 {
            app.on(i).claim("bob", "last", "five").await.problem(409, refusal);
            let again = app.on(i).claim("ann", "last", "five").await.expect(200);
            assert_eq!(again["claim"]["id"], won);
        }
        let over = json!({"ends_at": data::seconds_from_now(0)});
        app.edit_activity("last", over).await.expect(200);
    }
}

async fn a_user_racing_for_two_coupons_keeps_the_activity_limit(app: &TestApp) {
    let coupons = [data::coupon("a", json!({})), data::coupon("b", json!({}))];
    let definition = data::activity(json!({"per_user": {"total": 1}, "coupons": coupons}));
    app.create_activity("either", definition).await;

    let answers = until_not_busy(40, |i| {
        app.on(i).claim(&format!("user{}", i / 2), "either", ["a", "b"][i % 2])
    })
    .await;

    assert_eq!(tally(&answers), "20 × 201 claimed, 20 × 409 user_limit_reached");
    let claims = app.claims("either").await;
    let owners: BTreeSet<_> = claims.iter().map(|claim| claim["user_id"].as_str()).collect();
    assert_eq!((claims.len(), owners.len()), (20, 20));
}

async fn a_rush_never_overdraws_the_budget(app: &TestApp) {
    let coupons = [data::coupon("a", json!({})), data::coupon("b", json!({}))];
    let definition = data::activity(json!({"budget": "39.99", "coupons": coupons}));
    app.create_activity("frugal", definition).await;

    let rush = (0..60).map(|i| app.on(i).claim(&format!("user{i}"), "frugal", ["a", "b"][i / 30]));

    assert_eq!(tally(&at_once(rush).await), "7 × 201 claimed, 53 × 409 budget_exhausted");
    assert_eq!(app.activity("frugal").await["budget_used"], "35.00");
}

async fn users_that_look_alike_stay_apart(app: &TestApp) {
    app.create_activity("alike", data::activity(json!({}))).await;
    let users = [
        json!(9_007_199_254_740_992_u64),
        json!(9_007_199_254_740_993_u64),
        json!(u64::MAX),
        json!("Alice"),
        json!("alice"),
        json!("alicé"),
        json!("🍎"),
        json!("🍏"),
    ];

    for (i, user) in users.iter().enumerate() {
        let body = json!({"user_id": user, "activity_id": "alike", "coupon_id": "five"});
        let answer = app.on(i).post("/v1/claims", body).await.expect(201);
        assert_eq!(answer["claim"]["user_id"], user.to_string().trim_matches('"'));
    }

    let digits = app.api().claim("9007199254740993", "alike", "five").await;
    assert_eq!(digits.outcome(), "already_claimed");
    assert_eq!(app.api().list("/v1/users/alice/claims").await.len(), 1);
    assert_eq!(app.claims("alike").await.len(), users.len());
}

async fn a_bare_end_date_includes_that_whole_local_day(app: &TestApp) {
    let window =
        json!({"time_zone": "Asia/Shanghai", "starts_at": "2020-03-01", "ends_at": "2020-03-08"});
    app.create_activity("dated", data::activity(window)).await;

    let stored = app.on(1).get("/v1/activities/dated").await.expect(200);

    assert_eq!(stored.time("/starts_at").to_string(), "2020-02-29T16:00:00Z");
    assert_eq!(stored.time("/ends_at").to_string(), "2020-03-08T16:00:00Z");
}

async fn two_callers_may_use_the_same_key(app: &TestApp) {
    app.create_activity("shared", data::activity(json!({}))).await;
    let other = app.client_with_role("service").await;

    let first = app.on(1).claim("ann", "shared", "five").key("1").await;
    let second = other.claim("bob", "shared", "five").key("1").await;

    assert_eq!(first.expect(201)["claim"]["user_id"], "ann");
    assert!(!second.replayed());
    assert_eq!(second.expect(201)["claim"]["user_id"], "bob");
}

async fn a_key_is_honoured_by_another_instance_after_a_restart(app: &TestApp) {
    app.create_activity("durable", data::activity(json!({}))).await;
    let claim = |i, user| app.on(i).claim(user, "durable", "five").key("durable");
    let first = claim(0, "ann").await.expect(201);

    app.instances[1].restart().await;

    let retry = claim(1, "ann").await.expect(201);
    assert!(retry.replayed());
    assert_eq!(retry.body, first.body);
    claim(1, "bob").await.problem(422, "idempotency_key_reused");
    assert_eq!(app.claims("durable").await.len(), 1);
}

fn claim_ids(answers: &[Answer]) -> BTreeSet<String> {
    let successes = answers.iter().filter(|answer| answer.status < 300);
    successes.map(|answer| answer.string("/claim/id")).collect()
}

async fn stored_ids(app: &TestApp, activity: &str) -> BTreeSet<String> {
    let claims = app.claims(activity).await;
    let ids = claims.iter().map(|claim| claim["id"].as_str().unwrap());
    ids.map(str::to_owned).collect()
}
