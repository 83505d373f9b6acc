//! Orders and what they earn, over HTTP and from the stream.

mod ledger;
mod model;
mod rebates;
mod reports;
mod rewards;
mod shuffled;
mod stream;

use serde_json::{Value, json};

use crate::support::{Answer, Backend, Client, Request, TestApp, data};

/// One instance with the activity `sale`, which has these `rules` and the coupon `five`.
async fn shop(backend: Backend, rules: Value) -> TestApp {
    let app = TestApp::start(backend).await;
    app.create_activity("sale", data::activity(rules)).await;
    app
}

fn five_percent() -> Value {
    json!({"rebate": {"percent": "5", "of": "amount"}})
}

fn every_third(give: &Value) -> Value {
    json!({"rewards": [{"id": "third", "nth_order": 3, "repeat": true, "give": give}]})
}

/// An order of the user `ann`.
fn order(id: &str, amount: &str, status: &str) -> Value {
    data::order(id, "ann", amount, status)
}

fn report(api: &Client, order: Value) -> Request {
    api.post("/v1/orders", order)
}

fn refund(api: &Client, order: &str, id: &str, amount: &str) -> Request {
    let body = json!({"refund_id": id, "amount": amount});
    api.post(&format!("/v1/orders/{order}/refunds"), body)
}

fn retry(api: &Client, order: &str) -> Request {
    api.post(&format!("/v1/orders/{order}/retry"), json!({}))
}

async fn read(app: &TestApp, order: &str) -> Answer {
    let path = format!("/v1/orders/{order}");
    app.api().get(&path).await.expect(200)
}

/// A user's pending and available USD, once it is checked that their ledger adds up to them.
async fn balance(app: &TestApp, user: &str) -> [String; 2] {
    let answer = app.api().get(&format!("/v1/users/{user}/balance")).await;
    let mut balances = answer.expect(200).data().to_vec();
    balances.retain(|row| row["currency"] == "USD");
    let mut entries = app.api().list(&format!("/v1/users/{user}/ledger")).await;
    entries.retain(|row| row["currency"] == "USD");
    ["pending", "available"].map(|part| {
        let sum = |rows: &[Value]| rows.iter().map(|row| cents(&row[part])).sum::<i64>();
        assert_eq!(sum(&entries), sum(&balances), "{part} of {user}");
        dollars(sum(&balances))
    })
}

fn cents(figure: &Value) -> i64 {
    figure.as_str().unwrap().replace('.', "").parse().unwrap()
}

fn dollars(cents: i64) -> String {
    let sign = if cents < 0 { "-" } else { "" };
    format!("{sign}{}.{:02}", cents.abs() / 100, cents.abs() % 100)
}

/// One text field of each row.
fn column<'a>(rows: &'a [Value], name: &str) -> Vec<&'a str> {
    let text = |row: &'a Value| row[name].as_str().unwrap_or("null");
    rows.iter().map(text).collect()
}
