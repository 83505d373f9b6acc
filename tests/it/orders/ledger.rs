//! Payouts, adjustments and the period summary.

use serde_json::{Value, json};

use super::{balance, column, five_percent, order, refund, report, shop};
use crate::support::{Backend, Client, Request, TestApp, at_once, data, tally};

on_every_database!(
    payouts_never_overdraw,
    a_clawback_after_a_payout_leaves_a_debt,
    an_adjustment_corrects_a_balance_once,
    the_summary_carries_each_closing_into_the_next_period,
);

fn pay_out(api: &Client, user: &str, id: &str, amount: &str) -> Request {
    let body = json!({"payout_id": id, "amount": amount, "currency": "USD"});
    api.post(&format!("/v1/users/{user}/payouts"), body)
}

fn adjust(api: &Client, id: &str, amount: &str) -> Request {
    let body =
        json!({"adjustment_id": id, "amount": amount, "currency": "USD", "reason": "Goodwill"});
    api.post("/v1/users/ann/adjustments", body)
}

async fn payouts_never_overdraw(backend: Backend) {
    let app = TestApp::builder(backend).instances(2).start().await;
    adjust(app.api(), "start", "10.00").await.expect(201);
    let same = at_once((0..10).map(|i| pay_out(app.on(i), "ann", "first", "1.00"))).await;
    assert_eq!(tally(&same), "9 × 200 already_processed, 1 × 201 applied");
    let many = at_once((0..20).map(|i| pay_out(app.on(i), "ann", &i.to_string(), "3.00"))).await;
    assert_eq!(tally(&many), "3 × 201 applied, 17 × 409 insufficient_balance");
    assert_eq!(balance(&app, "ann").await, ["0.00", "0.00"]);

    let api = app.api();
    pay_out(api, "ann", "first", "1.00").await.expect(200);
    pay_out(api, "ann", "first", "2.00").await.problem(409, "mismatch");
    pay_out(api, "bob", "first", "1.00").await.problem(409, "mismatch");
    pay_out(api, "ann", "backwards", "-1.00").await.invalid("amount");
}

async fn a_clawback_after_a_payout_leaves_a_debt(backend: Backend) {
    let app = shop(backend, five_percent()).await;
    let api = app.api();
    report(api, order("a", "100.00", "paid")).await.expect(201);
    pay_out(api, "ann", "p", "5.00").await.problem(409, "insufficient_balance");
    report(api, order("a", "100.00", "settled")).await.expect(200);
    pay_out(api, "ann", "p", "5.00").await.expect(201);
    refund(api, "a", "r", "100.00").await.expect(200);

    assert_eq!(balance(&app, "ann").await, ["0.00", "-5.00"]);
    let entries = api.list("/v1/users/ann/ledger").await;
    assert_eq!(column(&entries, "kind"), ["clawback", "payout", "settlement", "rebate"]);
    assert_eq!(column(&entries, "amount"), ["-5.00", "-5.00", "0.00", "5.00"]);
}

async fn an_adjustment_corrects_a_balance_once(backend: Backend) {
    let app = TestApp::start(backend).await;
    let finance = app.client_with_role("finance").await;
    adjust(&finance, "up", "2.50").await.expect(201);
    adjust(&finance, "up", "2.5").await.expect(200);
    adjust(&finance, "up", "2.51").await.problem(409, "mismatch");
    adjust(&finance, "none", "0").await.invalid("amount");
    let down = adjust(&finance, "down", "-4.00").await.expect(201);
    assert_eq!(down["balance"]["available"], "-1.50");

    let service = app.client_with_role("service").await;
    adjust(&service, "own", "9.00").await.problem(403, "forbidden");
    assert_eq!(balance(&app, "ann").await, ["0.00", "-1.50"]);
}

async fn the_summary_carries_each_closing_into_the_next_period(backend: Backend) {
    let app = shop(backend, five_percent()).await;
    let api = app.api();
    let claim = app.claimed("ann", "sale", "five").await;
    let spend = data::checkout("ann", "a", "105.00");
    api.post(&format!("/v1/claims/{claim}/redeem"), spend).await.expect(200);
    report(api, order("a", "100.00", "settled")).await.expect(201);
    pay_out(api, "ann", "p", "4.00").await.expect(201);

    adjust(api, "opens-the-second-period", "1.00").await.expect(201);
    let cut = api.get("/v1/users/ann/ledger").await.string("/data/0/at");
    refund(api, "a", "r", "100.00").await.expect(200);
    let reward = json!({"user_id": "bob", "activity_id": "sale", "amount": "8.00"});
    api.post("/v1/rewards", reward).await.expect(201);

    let summary = async |bound| {
        let answer = api.get("/v1/reports/summary").query(bound, &cut).await;
        answer.expect(200)["data"].clone()
    };
    let first = [
        line(json!({"payouts": "-4.00", "closing": "-4.00"})),
        line(json!({"activity_id": "sale", "rebates": "5.00", "closing": "5.00",
            "redemptions": 1, "discounts_redeemed": "5.00"})),
    ];
    assert_eq!(summary("to").await, json!(first));
    let second = [
        line(json!({"opening": "-4.00", "adjustments": "1.00", "closing": "-3.00"})),
        line(json!({"activity_id": "sale", "opening": "5.00", "rewards": "8.00",
            "clawbacks": "-5.00", "closing": "8.00", "discounts_refunded": "5.00"})),
    ];
    assert_eq!(summary("from").await, json!(second));
    let backwards = api.get("/v1/reports/summary?from=2025-02-01&to=2025-01-01");
    backwards.await.invalid("to");
}

/// A line of the summary in which nothing but `figures` has happened.
fn line(figures: Value) -> Value {
    let nothing = json!({"activity_id": null, "currency": "USD", "opening": "0.00",
        "rebates": "0.00", "rewards": "0.00", "clawbacks": "0.00", "payouts": "0.00",
        "adjustments": "0.00", "redemptions": 0, "discounts_redeemed": "0.00",
        "discounts_refunded": "0.00"});
    data::merge(nothing, figures)
}
