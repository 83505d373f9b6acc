//! Each rule that can refuse a claim, and that the refusal ends when its cause does.

use jiff::{Timestamp, ToSpan};
use serde_json::json;

use crate::support::{Backend, TestApp, at_once, data, eventually, tally};

on_every_database!(
    a_claim_carries_its_terms_and_can_be_read_back,
    a_restock_reopens_a_sold_out_coupon_at_once,
    daily_stock_runs_out_until_local_midnight,
    a_periodic_limit_says_when_the_user_may_claim_again,
    a_repeatable_coupon_needs_a_key_and_stops_at_its_limit,
    a_quick_repeat_is_debounced_even_under_a_fresh_key,
    a_percentage_charges_the_budget_its_cap,
    the_window_opens_and_closes,
    a_pause_reaches_every_instance_and_ends_on_resume,
    what_cannot_be_claimed_is_refused_by_name,
);

async fn a_claim_carries_its_terms_and_can_be_read_back(backend: Backend) {
    let app = TestApp::start(backend).await;
    let zone = zone_near_noon();
    let coupon = data::coupon("five", json!({"min_spend": "30", "valid_days": 7, "stock": null}));
    let definition = data::activity(json!({"time_zone": zone, "coupons": [coupon]}));
    app.create_activity("sale", definition).await;

    let answer = app.api().claim("ann", "sale", "five").await.expect(201);

    let claim = &answer["claim"];
    assert_eq!(claim["state"], "available");
    assert_eq!(claim["discount"], json!({"kind": "amount", "amount": "5.00"}));
    assert_eq!(claim["min_spend"], "30.00");
    assert_eq!(claim["currency"], "USD");
    assert_eq!(answer.time("/claim/valid_until"), midnight_in(&zone, 7));
    let path = format!("/v1/claims/{}", answer.string("/claim/id"));
    assert_eq!(&app.api().get(&path).await.expect(200).body, claim);
    let wallet = app.api().list("/v1/users/ann/claims?state=available").await;
    assert_eq!(wallet, std::slice::from_ref(claim));
    assert!(app.api().list("/v1/users/ann/claims?state=redeemed").await.is_empty());
    assert!(app.activity("sale").await["coupons"][0]["remaining"].is_null());
    let events = app.api().list("/v1/events?user_id=ann").await;
    assert_eq!(events.len(), 1);
    assert_eq!(events[0]["type"], "claim.created");
    assert_eq!(events[0]["claim_id"], claim["id"]);
}

async fn a_restock_reopens_a_sold_out_coupon_at_once(backend: Backend) {
    let app = TestApp::builder(backend).instances(2).start().await;
    app.create_activity("sale", data::activity_with_coupon(json!({"stock": 1}))).await;
    app.claimed("ann", "sale", "five").await;
    let claim = || app.on(1).claim("bob", "sale", "five").key("bob");
    claim().await.problem(409, "sold_out");
    claim().await.problem(409, "sold_out");

    let restocked = json!({"coupons": [data::coupon("five", json!({"stock": 2}))]});
    app.edit_activity("sale", restocked).await.expect(200);

    assert!(!claim().await.expect(201).replayed(), "a refusal bound the key");
}

async fn daily_stock_runs_out_until_local_midnight(backend: Backend) {
    let app = TestApp::builder(backend).instances(2).start().await;
    let zone = zone_near_noon();
    let coupon = data::coupon("five", json!({"daily_stock": 3}));
    let definition = data::activity(json!({"time_zone": zone, "coupons": [coupon]}));
    app.create_activity("sale", definition).await;

    let rush = (0..30).map(|i| app.on(i).claim(&format!("user{i}"), "sale", "five"));
    let answers = at_once(rush).await;

    assert_eq!(tally(&answers), "3 × 201 claimed, 27 × 409 sold_out_today");
    let refusal = answers.iter().find(|answer| answer.status == 409).unwrap();
    assert_eq!(refusal.time("/retry_at"), midnight_in(&zone, 1));
    assert_eq!(app.activity("sale").await["coupons"][0]["claimed_today"], 3);
}

async fn a_periodic_limit_says_when_the_user_may_claim_again(backend: Backend) {
    let app = TestApp::start(backend).await;
    let zone = zone_near_noon();
    let today = Timestamp::now().in_tz(&zone).unwrap().date();
    let periods = [
        ("day", 1),
        ("week", 7 - today.weekday().to_monday_zero_offset()),
        ("month", today.days_in_month() - today.day() + 1),
    ];
    let coupons = periods.map(|(period, _)| data::coupon(period, json!({"per_user": {period: 1}})));
    let definition = data::activity(json!({"time_zone": zone, "coupons": coupons}));
    app.create_activity("sale", definition).await;

    for (period, days_left) in periods {
        let claim =
            |key: &str| app.api().claim("ann", "sale", period).key(&format!("{period}{key}"));
        let first = claim("1").await.expect(201);
        let second = claim("2").await.expect(200);
        assert_eq!(second["claim"], first["claim"]);
        assert_eq!(second.time("/next_claim_at"), midnight_in(&zone, days_left), "{period}");
    }
}

async fn a_repeatable_coupon_needs_a_key_and_stops_at_its_limit(backend: Backend) {
    let app = TestApp::start(backend).await;
    let thrice = json!({"per_user": {"total": 3}, "debounce_seconds": 0});
    app.create_activity("sale", data::activity_with_coupon(thrice)).await;
    let claim = || app.api().claim("ann", "sale", "five");

    claim().await.problem(400, "idempotency_key_required");
    claim().key("1").await.expect(201);
    claim().key("2").await.expect(201);
    let third = claim().key("3").await.expect(201);
    let fourth = claim().key("4").await.expect(200);

    assert_eq!(fourth["claim"], third["claim"]);
    assert!(fourth["next_claim_at"].is_null());
    assert_eq!(app.claims("sale").await.len(), 3);
}

async fn a_quick_repeat_is_debounced_even_under_a_fresh_key(backend: Backend) {
    let app = TestApp::builder(backend).instances(2).start().await;
    let coupons = [("slow", 600), ("quick", 1)].map(|(id, seconds)| {
        data::coupon(id, json!({"per_user": {"total": 9}, "debounce_seconds": seconds}))
    });
    app.create_activity("sale", data::activity(json!({"coupons": coupons}))).await;

    let first = app.on(0).claim("ann", "sale", "slow").key("1").await.expect(201);
    let repeat = app.on(1).claim("ann", "sale", "slow").key("2").await.expect(200);

    assert_eq!(repeat["claim"], first["claim"]);
    assert_eq!(repeat.time("/next_claim_at"), first.time("/claim/claimed_at") + 600.seconds());
    assert_eq!(app.metrics().await.count(r#"duplicates_total{layer="debounce"}"#), 1);

    app.on(0).claim("ann", "sale", "quick").key("3").await.expect(201);
    eventually("the debounce ends", async || {
        app.on(1).claim("ann", "sale", "quick").key("4").await.status == 201
    })
    .await;
}

async fn a_percentage_charges_the_budget_its_cap(backend: Backend) {
    let app = TestApp::start(backend).await;
    let quarter = json!({"discount": {"kind": "percent", "percent": "25", "cap": "20.00"}});
    let coupons = [data::coupon("quarter", quarter), data::coupon("five", json!({}))];
    let definition = data::activity(json!({"budget": "25.00", "coupons": coupons}));
    app.create_activity("sale", definition).await;

    app.claimed("ann", "sale", "quarter").await;
    app.api().claim("bob", "sale", "quarter").await.problem(409, "budget_exhausted");
    app.claimed("bob", "sale", "five").await;

    assert_eq!(app.activity("sale").await["budget_used"], "25.00");
}

async fn the_window_opens_and_closes(backend: Backend) {
    let app = TestApp::start(backend).await;
    let later = data::activity(json!({"starts_at": data::seconds_from_now(3600)}));
    let starts_at = app.create_activity("sale", later).await.time("/starts_at");
    let claim = |user| app.api().claim(user, "sale", "five");
    let early = claim("ann").await.problem(409, "not_started");
    assert_eq!(early.time("/retry_at"), starts_at);

    let soon = json!({"starts_at": data::seconds_from_now(2)});
    let starts_at = app.edit_activity("sale", soon).await.time("/starts_at");
    eventually("it opens", async || claim("ann").await.status == 201).await;
    assert!(claim("ann").await.time("/claim/claimed_at") >= starts_at);

    let closing = json!({"ends_at": starts_at.checked_add(1.second()).unwrap().to_string()});
    app.edit_activity("sale", closing).await.expect(200);
    eventually("the end has come", async || Timestamp::now() > starts_at + 1.second()).await;
    claim("bob").await.problem(409, "ended");
}

async fn a_pause_reaches_every_instance_and_ends_on_resume(backend: Backend) {
    let app = TestApp::builder(backend).instances(2).start().await;
    app.create_activity("sale", data::activity(json!({}))).await;
    let claim = |user| app.on(1).claim(user, "sale", "five");
    claim("ann").await.expect(201);

    app.on(0).post("/v1/activities/sale/pause", json!({})).await.expect(200);
    claim("bob").await.problem(409, "paused");
    claim("ann").await.expect(200);
    assert_eq!(app.activity("sale").await["paused"], true);

    app.on(0).post("/v1/activities/sale/resume", json!({})).await.expect(200);
    claim("bob").await.expect(201);
}

async fn what_cannot_be_claimed_is_refused_by_name(backend: Backend) {
    let app = TestApp::start(backend).await;
    app.create_activity("sale", data::activity_with_coupon(json!({"claimable": false}))).await;
    let api = app.api();

    api.claim("ann", "sale", "five").await.problem(409, "not_claimable");
    api.claim("ann", "sale", "Five").await.problem(404, "not_found");
    api.claim("ann", "Sale", "five").await.problem(404, "not_found");
    assert_eq!(app.database.count("claims").await, 0);
}

/// A zone far from midnight, so that no test straddles two of its days.
fn zone_near_noon() -> String {
    let hour = Timestamp::now().in_tz("UTC").unwrap().hour();
    format!("Etc/GMT{:+}", hour - 12)
}

fn midnight_in(zone: &str, days_ahead: i8) -> Timestamp {
    let today = Timestamp::now().in_tz(zone).unwrap().start_of_day().unwrap();
    (&today + days_ahead.days()).timestamp()
}
