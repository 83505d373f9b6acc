//! Importing claims and order reports.

use std::fmt::Write;

use serde_json::json;

use super::{column, has, sale, sample, upload};
use crate::support::{Backend, Process, TestApp, data};

const CLAIMS: &str = "/v1/imports/claims";
const ORDERS: &str = "/v1/imports/orders";

on_every_database!(
    imported_winners_cannot_claim_again,
    a_dry_run_foretells_every_line,
    a_file_of_orders_pays_rebates_once,
);

async fn imported_winners_cannot_claim_again(backend: Backend) {
    let app = TestApp::start(backend).await;
    let fields = json!({"time_zone": "Asia/Shanghai", "starts_at": "2025-06-01", "coupons": [data::coupon("five", json!({"stock": 4}))]});
    app.create_activity("sale", data::activity(fields)).await;
    has(upload(&app, CLAIMS, sample("claims.csv")).await, json!({"imported": 3, "rejected": []}));
    has(
        upload(&app, CLAIMS, sample("claims.csv")).await,
        json!({"imported": 0, "already_imported": 3}),
    );

    let again =
        has(app.api().claim("007", "sale", "five").await, json!({"outcome": "already_claimed"}));
    assert_eq!(again["claim"]["code"], "0042");
    assert_eq!(again["claim"]["claimed_at"], "2025-03-01T01:00:00Z");
    assert_eq!(app.api().claim("ann", "sale", "five").await["claim"]["state"], "redeemed");
    app.claimed("new", "sale", "five").await;
    app.api().claim("late", "sale", "five").await.problem(409, "sold_out");
}

/// The rows that clash stand in different chunks, with a chunk between them.
async fn a_dry_run_foretells_every_line(backend: Backend) {
    let app = sale(backend, json!({"stock": 2101, "per_user": {"total": 2}})).await;
    let mut file = "external_id,user_id,code,activity_id,coupon_id,claimed_at,state\n".to_owned();
    let clashes =
        ["x1,u4,", "e1,u1,c1", "e2,other,", "x2,other,C3", "x3,u4,", "x4,last,", "x5,late,"];
    let rows = (0..2099).map(|n| format!("e{n},u{n},c{n}")).chain(clashes.map(String::from));
    for row in rows {
        writeln!(file, "{row},sale,five,2025-03-01,available").unwrap();
    }
    let import = |dry_run| {
        upload(&app, CLAIMS, file.clone()).query("report", "csv").query("dry_run", dry_run)
    };

    let foretold = import("true").await.expect(200);
    assert_eq!(app.database.count("claims").await, 0);
    let last = [
        "imported",
        "already_imported",
        "mismatch",
        "code_used",
        "user_limit_reached",
        "imported",
        "sold_out",
    ];
    assert_eq!(column(&foretold, "outcome")[2099..], last);
    assert!(foretold.text == import("false").await.text);
}

async fn a_file_of_orders_pays_rebates_once(backend: Backend) {
    let app = TestApp::start(backend).await;
    app.create_activity(
        "back",
        data::activity(json!({"rebate": {"percent": "10", "of": "amount"}})),
    )
    .await;
    let import = || upload(&app, ORDERS, sample("orders.csv"));
    has(import().query("dry_run", "true").await, json!({"dry_run": true, "imported": 3}));
    assert_eq!(app.database.count("orders").await, 0);
    has(import().await, json!({"dry_run": false, "imported": 3}));
    has(import().await, json!({"imported": 0, "already_imported": 3}));
    assert_eq!(app.api().get("/v1/users/ann/balance").await.data()[0]["available"], "11.55");
}

#[tokio::test]
async fn a_platforms_own_report_is_read_through_a_mapping() {
    let app = TestApp::start(Backend::Sqlite).await;
    let file = "March orders\n\nNo;Buyer;Paid;State;Time\n1;ann;1.234,50;Settled;2025/3/1 9:00\n2;bob;5,00;Paid;01/02/2025\nTotal;;1.239,50;;\n";
    let import = || upload(&app, ORDERS, file).query("currency", "EUR");
    import().await.invalid("columns");
    let import = || {
        import().query("columns", "order_id:No,user_id:Buyer,amount:Paid,status:State,paid_at:Time")
    };
    assert!(
        has(import().await, json!({"imported": 0}))
            .string("/rejected/0/reason")
            .contains("time_zone")
    );

    let answer = has(
        import().query("time_zone", "Europe/Berlin").await,
        json!({"imported": 1, "rejected_count": 2, "header_line": 3}),
    );
    assert_eq!(
        answer["results"][0],
        json!({"line": 4, "id": "1", "outcome": "imported", "reason": null})
    );
    let order = &app.api().get("/v1/orders/1").await["order"];
    assert_eq!(
        (&order["amount"], &order["paid_at"]),
        (&json!("1234.50"), &json!("2025-03-01T08:00:00Z"))
    );
}

#[tokio::test]
async fn a_dry_run_remembers_an_order_across_chunks() {
    let app = TestApp::start(Backend::Sqlite).await;
    let mut rows: Vec<_> =
        (0..600).map(|n| data::order(&n.to_string(), "ann", "5.00", "paid")).collect();
    rows.extend([data::order("0", "ann", "5.00", "paid"), data::order("1", "ann", "6.00", "paid")]);
    let answer = app.api().post(ORDERS, json!({"rows": rows})).query("dry_run", "true").await;
    assert_eq!(
        has(answer, json!({"imported": 600, "already_imported": 1}))["rejected"][0]["code"],
        "mismatch"
    );
}

#[tokio::test]
async fn a_bad_json_row_fails_alone() {
    let app = sale(Backend::Sqlite, json!({})).await;
    let row = |id, state| {
        data::merge(
            data::claim(id, "sale", "five"),
            json!({"external_id": id, "claimed_at": "2025-03-01", "state": state}),
        )
    };
    let answer =
        app.api().post(CLAIMS, json!({"rows": [row("a", "lost"), row("b", "available")]})).await;
    assert!(
        has(answer, json!({"imported": 1})).string("/rejected/0/reason").starts_with("`state`")
    );
    app.api().post(CLAIMS, json!({"rows": []})).await.invalid("rows");
}

#[tokio::test]
async fn imported_claims_send_no_webhooks_and_verify() {
    // It never answers, so whatever is sent stays in the outbox.
    let receiver = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let app = TestApp::builder(Backend::Sqlite)
        .env("COUPONCE_WEBHOOK_ALLOW", "127.0.0.1/32")
        .start()
        .await;
    app.create_activity("sale", data::activity(json!({}))).await;
    let url = format!("http://{}/", receiver.local_addr().unwrap());
    let hook = json!({"url": url, "event_types": ["claim.created", "claim.redeemed"]});
    app.api().post("/v1/webhooks", hook).await.expect(201);
    has(upload(&app, CLAIMS, sample("claims.csv")).await, json!({"imported": 3}));
    app.claimed("new", "sale", "five").await;
    assert_eq!(app.database.count("webhook_deliveries").await, 1);
    Process::run(&mut app.command(&["verify"]));
}
