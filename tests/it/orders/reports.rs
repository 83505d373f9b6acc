//! An order's states, repeats, revisions and tokens, singly and in batches.

use serde_json::{Value, json};

use super::{balance, column, five_percent, order, read, refund, report, shop};
use crate::support::{Backend, TestApp, at_once, data, tally};

on_every_database!(
    an_order_moves_only_forward,
    a_repeat_with_other_fields_is_a_mismatch,
    one_report_sent_many_times_at_once_pays_once,
    two_order_ids_under_one_token_make_one_order,
    a_higher_revision_posts_the_difference,
    a_batch_has_a_result_for_each_item,
    batches_that_meet_activities_in_opposite_order_both_succeed,
    an_orders_events_tell_its_story,
);

fn with(order: Value, fields: Value) -> Value {
    data::merge(order, fields)
}

async fn an_order_moves_only_forward(backend: Backend) {
    let app = shop(backend, five_percent()).await;
    for (id, sent, status, outcome, stands, cash) in [
        ("a", "created", 201, "applied", "created", ["0.00", "0.00"]),
        ("a", "paid", 200, "applied", "paid", ["5.00", "0.00"]),
        ("a", "created", 200, "already_processed", "paid", ["5.00", "0.00"]),
        ("a", "settled", 200, "applied", "settled", ["0.00", "5.00"]),
        ("a", "cancelled", 200, "applied", "cancelled", ["0.00", "0.00"]),
        ("a", "settled", 200, "already_processed", "cancelled", ["0.00", "0.00"]),
        ("b", "settled", 201, "applied", "settled", ["0.00", "5.00"]),
        ("b", "paid", 200, "already_processed", "settled", ["0.00", "5.00"]),
    ] {
        let answer = report(app.api(), order(id, "100.00", sent)).await;
        assert_eq!((answer.status, answer.outcome()), (status, outcome), "{id} {sent}");
        assert_eq!(answer["order"]["status"], stands);
        assert_eq!(balance(&app, "ann").await, cash, "{id} {sent}");
    }
}

async fn a_repeat_with_other_fields_is_a_mismatch(backend: Backend) {
    let app = shop(backend, five_percent()).await;
    let first = with(order("a", "100.00", "paid"), json!({"commission": "9.00"}));
    report(app.api(), first.clone()).await.expect(201);
    for (field, value) in [
        ("user_id", "Ann"),
        ("currency", "EUR"),
        ("amount", "100.01"),
        ("commission", "9.01"),
        ("paid_at", "2025-06-01T12:00:01Z"),
    ] {
        let other = report(app.api(), with(first.clone(), json!({field: value})));
        assert_eq!(other.await.problem(409, "mismatch")["field"], field);
    }
    let respelled = json!({"amount": 100, "paid_at": "2025-06-01T20:00:00+08:00"});
    let same = report(app.api(), with(first, respelled)).await;
    assert_eq!(same.outcome(), "already_processed");
    assert_eq!(balance(&app, "ann").await, ["5.00", "0.00"]);
}

async fn one_report_sent_many_times_at_once_pays_once(backend: Backend) {
    let app = TestApp::builder(backend).instances(2).start().await;
    app.create_activity("sale", data::activity(five_percent())).await;
    let answers = at_once((0..40).map(|i| report(app.on(i), order("a", "100.00", "paid")))).await;
    assert_eq!(tally(&answers), "39 × 200 already_processed, 1 × 201 applied");
    assert_eq!(balance(&app, "ann").await, ["5.00", "0.00"]);
    let duplicates = r#"duplicates_total{operation="order",layer="record"}"#;
    assert_eq!(app.metrics().await.count(duplicates), 39);
}

async fn two_order_ids_under_one_token_make_one_order(backend: Backend) {
    let app = TestApp::builder(backend).instances(2).start().await;
    let issued = app.api().post("/v1/tokens", json!({"purpose": "order"})).await;
    let token = issued.expect(201).string("/tokens/0");
    let submit =
        |i: usize| report(app.on(i), order(["a", "b"][i], "30.00", "created")).token(&token);

    let answers = at_once([submit(0), submit(1)]).await;
    assert_eq!(tally(&answers), "1 × 201 applied, 1 × 409 token_used");
    let winner = usize::from(answers[1].status == 201);
    assert_eq!(answers[1 - winner]["order_id"], answers[winner]["order"]["order_id"]);
    assert!(submit(winner).await.expect(201).replayed());
    assert_eq!(app.database.count("orders").await, 1);
}

async fn a_higher_revision_posts_the_difference(backend: Backend) {
    let app = shop(backend, five_percent()).await;
    for (revision, amount, outcome, available) in [
        (0, "100.00", "applied", "5.00"),
        (1, "140.00", "applied", "7.00"),
        (3, "60.00", "applied", "3.00"),
        (2, "500.00", "already_processed", "3.00"),
        (0, "100.00", "already_processed", "3.00"),
        (3, "61.00", "mismatch", "3.00"),
    ] {
        let revised = with(order("a", amount, "settled"), json!({"revision": revision}));
        assert_eq!(report(app.api(), revised).await.outcome(), outcome, "{revision}");
        assert_eq!(balance(&app, "ann").await, ["0.00", available]);
    }
    let entries = app.api().list("/v1/users/ann/ledger").await;
    assert_eq!(column(&entries, "amount"), ["-4.00", "2.00", "5.00"]);
}

async fn a_batch_has_a_result_for_each_item(backend: Backend) {
    let app = shop(backend, five_percent()).await;
    let send = |orders: &[Value]| app.api().post("/v1/orders/batch", json!({"orders": orders}));
    let orders = [
        order("a", "100.00", "paid"),
        order("a", "100.00", "paid"),
        order("b", "0.001", "paid"),
        order("a", "99.00", "paid"),
        with(order("c", "20.00", "paid"), json!({"paid_at": null})),
        json!(7),
        order("batch", "20.00", "settled"),
    ];
    let answer = send(&orders).key("k").await.expect(200);
    let statuses: Vec<_> = answer.data().iter().map(|item| &item["status"]).collect();
    assert_eq!(statuses, [201, 200, 422, 409, 422, 400, 201]);
    assert_eq!(answer.data()[4]["body"]["field"], "paid_at");
    assert_eq!(read(&app, "batch").await["order"]["status"], "settled");

    let again = send(&orders).key("k").await;
    assert!(again.replayed() && again.body == answer.body);
    assert_eq!(balance(&app, "ann").await, ["5.00", "1.00"]);
    assert_eq!(app.metrics().await.count(r#"duplicates_total{layer="record"}"#), 1);
    assert!(send(&[]).await.expect(200).data().is_empty());
    let too_many = vec![order("d", "1.00", "paid"); 1001];
    send(&too_many).await.problem(413, "too_large");
}

async fn batches_that_meet_activities_in_opposite_order_both_succeed(backend: Backend) {
    let app = TestApp::builder(backend).instances(2).start().await;
    let currencies = ["USD", "EUR", "GBP", "CNY"];
    for currency in currencies {
        let rules = with(five_percent(), json!({"currency": currency}));
        app.create_activity(currency, data::activity(rules)).await;
    }
    let batch = |n: usize| {
        let mut orders = currencies.map(|currency| {
            let id = format!("{currency}-{n}");
            with(order(&id, "20.00", "paid"), json!({"currency": currency}))
        });
        if n % 2 == 1 {
            orders.reverse();
        }
        app.on(n).post("/v1/orders/batch", json!({"orders": orders}))
    };
    assert_eq!(tally(&at_once((0..60).map(batch)).await), "60 × 200");
    let balances = app.api().get("/v1/users/ann/balance").await;
    assert_eq!(column(balances.data(), "pending"), ["60.00"; 4]);
}

async fn an_orders_events_tell_its_story(backend: Backend) {
    let app = shop(backend, five_percent()).await;
    for id in ["a", "a", "other"] {
        report(app.api(), order(id, "100.00", "paid")).await;
    }
    refund(app.api(), "a", "r", "40.00").await.expect(200);
    let events = app.api().list("/v1/events?order_id=a").await;
    let newest_first = ["rebate.taken_back", "order.refunded", "rebate.posted", "order.updated"];
    assert_eq!(column(&events, "type"), newest_first);
    assert_eq!(column(&events, "user_id"), ["ann"; 4]);
    assert_eq!(events[0]["data"]["amount"], "-2.00");
}
