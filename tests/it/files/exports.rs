//! CSV exports.

use serde_json::json;

use super::{GRANT, POOL, column, has, sale, sample, upload, users};
use crate::support::{Backend, TestApp, data};

const CLAIMS: &str = "/v1/activities/sale/claims.csv";

on_every_database!(
    users_text_stays_text_and_reads_back,
    every_row_comes_once_across_pages,
    redemptions_show_what_was_taken_off,
    the_ledger_is_exported_by_period,
);

async fn users_text_stays_text_and_reads_back(backend: Backend) {
    let app = sale(backend, json!({})).await;
    let ids = ["=1+1", "007", "9007199254740993", "Lee, \"Ann\"", "张三"];
    let grant = json!({"id": "gift", "activity_id": "sale", "coupon_id": "five", "user_ids": ids});
    app.api().post("/v1/grants", grant).await.expect(200);

    let export = app.api().get(CLAIMS).await.expect(200);
    assert!(export.text.starts_with("\u{feff}id,user_id,"));
    assert_eq!(
        column(&export, "user_id"),
        ["'=1+1", "'007", "'9007199254740993", "Lee, \"Ann\"", "张三"]
    );
    assert_eq!(column(&app.api().get(CLAIMS).query("plain", "true").await, "user_id"), ids);
    has(upload(&app, GRANT, export.text).await, json!({"granted": 0, "already_granted": 5}));
}

async fn every_row_comes_once_across_pages(backend: Backend) {
    let app = sale(backend, json!({"stock": null})).await;
    let rows = users(2500)
        .lines()
        .map(|user| format!("{user},{user},o{user},sale,five,2025-03-01,redeemed"))
        .collect::<Vec<_>>();
    let file = format!(
        "external_id,user_id,order_id,activity_id,coupon_id,claimed_at,state\n{}",
        rows.join("\n")
    );
    has(upload(&app, "/v1/imports/claims", file).await, json!({"imported": 2500}));
    app.claimed("today", "sale", "five").await;

    let exported = async |path: &str| column(&app.api().get(path).await, "user_id").join("\n");
    assert!(exported(&format!("{CLAIMS}?to=2025-03-01")).await == users(2500));
    assert_eq!(exported(&format!("{CLAIMS}?from=2025-03-02")).await, "today");
    assert!(exported("/v1/activities/sale/redemptions.csv").await == users(2500));
}

async fn redemptions_show_what_was_taken_off(backend: Backend) {
    let app = sale(backend, json!({})).await;
    let (ann, bob) =
        (app.claimed("ann", "sale", "five").await, app.claimed("bob", "sale", "five").await);
    for (claim, step, body) in [
        (&ann, "redeem", data::checkout("ann", "o1", "30.00")),
        (&ann, "refund", json!({"order_id": "o1"})),
        (&ann, "redeem", data::checkout("ann", "o2", "3.00")),
        (&bob, "hold", data::checkout("bob", "o3", "30.00")),
    ] {
        app.api().post(&format!("/v1/claims/{claim}/{step}"), body).await.expect(200);
    }
    let export = app.api().get("/v1/activities/sale/redemptions.csv").await;
    assert_eq!(column(&export, "state"), ["refunded", "redeemed"]);
    assert_eq!(column(&export, "discount_amount"), ["5.00", "3.00"]);
    assert_eq!(column(&export, "coupon_id"), ["five", "five"]);
}

async fn the_ledger_is_exported_by_period(backend: Backend) {
    let app = TestApp::start(backend).await;
    for (id, amount) in [("a", "8.00"), ("b", "-3.00")] {
        let body =
            json!({"adjustment_id": id, "amount": amount, "currency": "USD", "reason": "test"});
        app.api().post("/v1/users/ann/adjustments", body).await.expect(201);
    }
    let all = app.api().get("/v1/ledger.csv").await;
    assert_eq!(column(&all, "available"), ["8.00", "-3.00"]);
    let second = &column(&all, "at")[1];
    assert_eq!(
        column(&app.api().get("/v1/ledger.csv").query("from", second).await, "reference"),
        ["b"]
    );
    assert_eq!(
        column(&app.api().get("/v1/ledger.csv").query("to", second).await, "reference"),
        ["a"]
    );
}

#[tokio::test]
async fn a_viewer_sees_no_code() {
    let app = sale(Backend::Sqlite, json!({"codes": "assigned"})).await;
    upload(&app, POOL, sample("codes.csv")).await.expect(200);
    app.claimed("ann", "sale", "five").await;
    let (viewer, pool) = (app.client_with_role("viewer").await, format!("{POOL}.csv"));
    let whole = app.api().get(&pool).await;
    assert_eq!(column(&whole, "code"), ["'007", "abc1", "SPRING-7K2M"]);
    assert_eq!(column(&whole, "user_id"), ["ann", "", ""]);
    assert_eq!(column(&viewer.get(&pool).await, "code"), ["****", "'****1", "****2M"]);
    assert_eq!(column(&viewer.get(CLAIMS).await, "code"), ["****"]);
}

#[tokio::test]
async fn a_bad_export_is_refused_before_its_first_byte() {
    let app = sale(Backend::Sqlite, json!({})).await;
    app.api().get("/v1/activities/none/claims.csv").await.problem(404, "not_found");
    app.api().get(CLAIMS).query("from", "yesterday").await.invalid("from");
    app.api().get(CLAIMS).query("since", "2025-01-01").await.invalid("since");
}
