//! Rebates, and the refunds that claw them back.

use serde_json::json;

use super::{balance, column, five_percent, order, read, refund, report, retry, shop};
use crate::support::{Backend, TestApp, at_once, data, tally};

on_every_database!(
    refunds_claw_back_to_the_cent,
    refunds_add_up_to_at_most_the_order,
    a_refund_before_its_order_ends_at_the_same_balance,
    an_order_and_its_refund_that_race_do_not_miss_each_other,
    a_rebate_may_be_a_capped_share_of_the_commission,
    rules_cover_orders_paid_in_the_window_and_currency,
    a_refund_uses_the_terms_that_the_order_was_paid_under,
    a_rebate_beyond_the_budget_is_withheld_until_retried,
);

async fn refunds_claw_back_to_the_cent(backend: Backend) {
    let app = shop(backend, five_percent()).await;
    report(app.api(), order("a", "100.00", "settled")).await.expect(201);
    for (id, amount, left) in
        [("1", "33.33", "3.33"), ("2", "33.33", "1.67"), ("3", "33.34", "0.00")]
    {
        let twice = at_once([0, 1].map(|_| refund(app.api(), "a", id, amount))).await;
        assert_eq!(tally(&twice), "1 × 200 already_processed, 1 × 200 applied");
        assert_eq!(balance(&app, "ann").await, ["0.00", left]);
    }
    let order = read(&app, "a").await;
    assert_eq!(order["rebates"][0]["amount"], "0.00");
    assert_eq!(column(order["refunds"].as_array().unwrap(), "refund_id"), ["1", "2", "3"]);
    assert_eq!(app.activity("sale").await["budget_used"], "0.00");
}

async fn refunds_add_up_to_at_most_the_order(backend: Backend) {
    let app = shop(backend, five_percent()).await;
    let api = app.api();
    report(api, order("a", "100.00", "paid")).await.expect(201);
    refund(api, "a", "1", "60.00").await.expect(200);
    refund(api, "a", "1", "10.00").await.problem(409, "mismatch");
    refund(api, "a", "2", "40.01").await.problem(409, "refund_exceeds_order");
    refund(api, "a", "2", "0.001").await.invalid("amount");
    refund(api, "a", "2", "-1.00").await.invalid("amount");
    assert_eq!(balance(&app, "ann").await, ["2.00", "0.00"]);
}

async fn a_refund_before_its_order_ends_at_the_same_balance(backend: Backend) {
    let app = shop(backend, five_percent()).await;
    let early = || refund(app.api(), "a", "r", "40.00");
    assert_eq!(early().await.expect(202).outcome(), "applied");
    assert_eq!(early().await.expect(202).outcome(), "already_processed");
    app.api().get("/v1/orders/a").await.problem(404, "not_found");
    for status in ["settled", "paid"] {
        let answer = report(app.api(), order("a", "100.00", status)).await;
        assert_eq!(answer["order"]["refunded"], "40.00");
    }
    assert_eq!(early().await.expect(200).outcome(), "already_processed");
    assert_eq!(balance(&app, "ann").await, ["0.00", "3.00"]);
}

async fn an_order_and_its_refund_that_race_do_not_miss_each_other(backend: Backend) {
    let app = TestApp::builder(backend).instances(2).start().await;
    app.create_activity("sale", data::activity(five_percent())).await;
    for n in 0..30 {
        let id = format!("order-{n}");
        let paid = report(app.on(n), order(&id, "100.00", "paid"));
        at_once([paid, refund(app.on(n + 1), &id, "r", "80.00")]).await;
    }
    assert_eq!(balance(&app, "ann").await, ["30.00", "0.00"]);
}

async fn a_rebate_may_be_a_capped_share_of_the_commission(backend: Backend) {
    let rule = json!({"percent": "50", "of": "commission", "cap": "10.00"});
    let app = shop(backend, json!({"rebate": rule})).await;
    for (id, commission, rebate) in
        [("a", Some("0.05"), "0.03"), ("b", Some("90.00"), "10.00"), ("c", None, "0.00")]
    {
        let sent = data::merge(order(id, "200.00", "paid"), json!({"commission": commission}));
        assert_eq!(report(app.api(), sent).await["rebates"][0]["amount"], rebate);
    }
    let halved = refund(app.api(), "b", "r", "100.00").await;
    assert_eq!(halved["rebates"][0]["amount"], "5.00");
}

async fn rules_cover_orders_paid_in_the_window_and_currency(backend: Backend) {
    let window =
        json!({"time_zone": "Asia/Shanghai", "starts_at": "2025-06-01", "ends_at": "2025-06-01"});
    let app = shop(backend, data::merge(five_percent(), window)).await;
    for (id, paid_at, currency, rebates) in [
        ("early", "2025-05-31T23:59:59+08:00", "USD", 0),
        ("first", "2025-06-01T00:00:00+08:00", "USD", 1),
        ("last", "2025-06-01T23:59:59+08:00", "USD", 1),
        ("late", "2025-06-02T00:00:00+08:00", "USD", 0),
        ("foreign", "2025-06-01T12:00:00+08:00", "EUR", 0),
    ] {
        let fields = json!({"paid_at": paid_at, "currency": currency});
        let answer = report(app.api(), data::merge(order(id, "20.00", "paid"), fields)).await;
        assert_eq!(answer["rebates"].as_array().unwrap().len(), rebates, "{id}");
    }
}

async fn a_refund_uses_the_terms_that_the_order_was_paid_under(backend: Backend) {
    let app = shop(backend, five_percent()).await;
    report(app.api(), order("old", "100.00", "paid")).await.expect(201);
    let raised = json!({"rebate": {"percent": "20", "of": "amount"}});
    app.edit_activity("sale", raised).await.expect(200);
    report(app.api(), order("new", "100.00", "paid")).await.expect(201);
    app.edit_activity("sale", json!({"rebate": null})).await.expect(200);

    for (id, left) in [("old", "2.50"), ("new", "10.00")] {
        assert_eq!(refund(app.api(), id, "r", "50.00").await["rebates"][0]["amount"], left);
    }
    report(app.api(), order("old", "100.00", "settled")).await.expect(200);
    assert_eq!(balance(&app, "ann").await, ["10.00", "2.50"]);
}

async fn a_rebate_beyond_the_budget_is_withheld_until_retried(backend: Backend) {
    let app = shop(backend, data::merge(five_percent(), json!({"budget": "8.00"}))).await;
    let api = app.api();
    report(api, order("a", "100.00", "paid")).await.expect(201);
    let short = report(api, order("b", "100.00", "settled")).await.expect(201);
    let withheld = json!({"activity_id": "sale", "amount": "0.00", "due": "5.00",
        "currency": "USD", "state": "withheld", "reason": "budget_exhausted"});
    assert_eq!(short["rebates"], json!([withheld]));
    assert_eq!(api.list("/v1/withheld").await[0]["order"]["order_id"], "b");
    assert_eq!(retry(api, "b").await.outcome(), "already_processed");

    // The clawback returns its share of the budget.
    refund(api, "a", "r", "40.00").await.expect(200);
    assert_eq!(retry(api, "b").await["rebates"][0]["state"], "available");
    assert_eq!(balance(&app, "ann").await, ["3.00", "5.00"]);
    assert_eq!(app.activity("sale").await["budget_used"], "8.00");
    assert!(api.list("/v1/withheld").await.is_empty());
    retry(api, "unknown").await.problem(404, "not_found");

    let metrics = app.metrics().await;
    for (outcome, count) in [("given", 2), ("withheld", 1), ("taken_back", 1)] {
        let series = format!(r#"earnings_total{{kind="rebate",outcome="{outcome}"}}"#);
        assert_eq!(metrics.count(&series), count, "{outcome}");
    }
}
