//! Granting a coupon to many, and revoking it from all.

use serde_json::json;

use super::{GRANT, column, has, sale, sample, upload, users};
use crate::support::{Backend, TestApp, at_once, data, eventually};

on_every_database!(
    a_grant_is_finished_by_sending_it_again,
    a_damaged_id_is_rejected_with_its_cause,
    a_grant_killed_halfway_gives_one_coupon_each,
    a_grant_sent_to_two_instances_at_once_gives_one_coupon_each,
    revoking_takes_only_the_coupons_unspent_claims,
);

async fn a_grant_is_finished_by_sending_it_again(backend: Backend) {
    let app = sale(backend, json!({"stock": 2})).await;
    let grant = json!({"id": "gift", "activity_id": "sale", "coupon_id": "five", "user_ids": ["ann", 7, "ann", "cy"]});
    let refused = json!([{"line": 4, "user_id": "cy", "code": "sold_out"}]);
    has(
        app.api().post("/v1/grants", grant.clone()).await,
        json!({"granted": 2, "already_granted": 1, "refused": refused}),
    );

    let coupons = [data::coupon("five", json!({"stock": 3})), data::coupon("ten", json!({}))];
    app.edit_activity("sale", json!({"coupons": coupons})).await.expect(200);
    has(
        app.api().post("/v1/grants", grant).await,
        json!({"granted": 1, "already_granted": 3, "refused": []}),
    );
    upload(&app, &GRANT.replace("five", "ten"), "dee").await.problem(409, "mismatch");
    upload(&app, &GRANT.replace("five", "none").replace("gift", "new"), "dee")
        .await
        .problem(404, "not_found");
}

async fn a_damaged_id_is_rejected_with_its_cause(backend: Backend) {
    let app = sale(backend, json!({})).await;
    let answer = has(
        upload(&app, GRANT, "user_id\r\n007\r\n\r\n1.23457E+17\r\n").await,
        json!({"granted": 1, "rejected_count": 1}),
    );
    assert_eq!(answer["rejected"][0]["line"], 4);
    assert!(answer.string("/rejected/0/reason").contains("a spreadsheet has rounded"));
    assert_eq!(app.claims("sale").await[0]["user_id"], "007");
}

/// The limit for each user is above one, so that only the grant's id can stop a second coupon.
fn generous() -> serde_json::Value {
    json!({"stock": null, "per_user": {"total": 5}})
}

async fn a_grant_killed_halfway_gives_one_coupon_each(backend: Backend) {
    let app = sale(backend, generous()).await;
    let kill = async {
        eventually("a chunk has committed", async || app.database.count("grants").await > 0).await;
        app.instances[0].kill();
    };
    let (first, ()) = tokio::join!(upload(&app, GRANT, users(20_000)).key("k").try_send(), kill);
    assert!(first.is_err(), "the grant ended before it was killed");

    app.instances[0].restart().await;
    let again = upload(&app, GRANT, users(20_000)).key("k").await.expect(200);
    assert!(again["granted"] != 0 && again["already_granted"] != 0, "{}", again.text);
    assert_eq!(app.database.count("claims").await, 20_000);
    assert_eq!(app.database.count("coupon_records WHERE total = 1").await, 20_000);
}

async fn a_grant_sent_to_two_instances_at_once_gives_one_coupon_each(backend: Backend) {
    let app = TestApp::builder(backend).instances(2).start().await;
    app.create_activity("sale", data::activity_with_coupon(generous())).await;
    let answers =
        at_once((0..2).map(|n| app.on(n).post_raw(GRANT, "text/plain", users(2500)))).await;
    let granted = answers.into_iter().map(|answer| answer.expect(200)["granted"].as_u64().unwrap());
    assert_eq!(granted.sum::<u64>(), 2500);
    assert_eq!(app.database.count("claims").await, 2500);
}

async fn revoking_takes_only_the_coupons_unspent_claims(backend: Backend) {
    let app = TestApp::start(backend).await;
    let coupons = [data::coupon("five", json!({"stock": null})), data::coupon("ten", json!({}))];
    app.create_activity("sale", data::activity(json!({"coupons": coupons}))).await;
    app.claimed("ann", "sale", "ten").await;
    for (user, step) in [("ann", "redeem"), ("bob", "hold")] {
        let claim = app.claimed(user, "sale", "five").await;
        app.api()
            .post(&format!("/v1/claims/{claim}/{step}"), data::checkout(user, user, "30.00"))
            .await
            .expect(200);
    }
    upload(&app, GRANT, users(1200)).await.expect(200);

    let revoke =
        || app.api().post("/v1/activities/sale/coupons/five/revoke", json!({"reason": "mistyped"}));
    has(revoke().await, json!({"revoked": 1201}));
    has(revoke().await, json!({"revoked": 0}));
    assert_eq!(app.database.count("claims WHERE state <> 'revoked' AND user_id = 'ann'").await, 2);
}

#[tokio::test]
async fn a_key_replays_the_first_tally_and_a_repeat_is_counted() {
    let app = sale(Backend::Sqlite, json!({})).await;
    let answers =
        at_once((0..6).map(|_| upload(&app, GRANT, sample("recipients.csv")).key("k"))).await;
    let replays =
        answers.into_iter().filter(|answer| has(answer.clone(), json!({"granted": 5})).replayed());
    assert_eq!(replays.count(), 5);
    upload(&app, GRANT, "other").key("k").await.problem(422, "idempotency_key_reused");
    has(
        upload(&app, GRANT, sample("recipients.csv")).await,
        json!({"granted": 0, "already_granted": 5}),
    );
    assert_eq!(
        app.metrics().await.count(r#"duplicates_total{operation="grant",layer="record"}"#),
        1
    );
}

#[tokio::test]
async fn a_long_list_of_refusals_is_cut_but_the_report_has_every_line() {
    let app = sale(Backend::Sqlite, json!({"stock": 10})).await;
    let answer =
        has(upload(&app, GRANT, users(1500)).await, json!({"granted": 10, "refused_count": 1490}));
    assert_eq!(answer["refused"].as_array().unwrap().len(), 1000);

    let report = upload(&app, GRANT, users(1500)).query("report", "csv").await.expect(200);
    assert_eq!(
        column(&report, "outcome"),
        [vec!["already_granted"; 10], vec!["sold_out"; 1490]].concat()
    );
    assert_eq!(column(&report, "id").join("\n"), users(1500));
    assert!(report.header("couponce-summary").unwrap().contains(r#""refused_count":1490"#));
    upload(&app, GRANT, "ann").query("report", "csv").key("k").await.invalid("report");
}

#[tokio::test]
async fn a_file_with_a_fault_at_its_end_changes_nothing() {
    let app = sale(Backend::Sqlite, json!({"stock": null})).await;
    let refusal =
        upload(&app, GRANT, users(3000) + "\n\"ann\nbob\n").await.problem(422, "invalid_request");
    assert!(refusal.string("/detail").starts_with("Line 3001"));
    upload(&app, GRANT, "1\n".repeat(2_000_001)).await.problem(413, "too_large");
    assert_eq!(app.database.count("claims").await, 0);
}

#[tokio::test]
async fn workbooks_and_named_encodings_are_read() {
    let app = sale(Backend::Sqlite, json!({})).await;
    let (gb18030, ..) = encoding_rs::GB18030.encode("用户ID\n张三\n");
    upload(&app, GRANT, gb18030.clone()).await.invalid("encoding");
    has(upload(&app, GRANT, gb18030).query("encoding", "gb18030").await, json!({"granted": 1}));

    let mut book = rust_xlsxwriter::Workbook::new();
    book.add_worksheet().write_column(0, 0, ["Member", "张三", "李四"]).unwrap();
    let answer = upload(&app, GRANT, book.save_to_buffer().unwrap())
        .query("columns", "user_id:Member")
        .await;
    has(answer, json!({"granted": 1, "already_granted": 1}));
}

#[tokio::test]
async fn a_shutdown_ends_a_grant_between_chunks_and_says_so() {
    let app = sale(Backend::Sqlite, json!({"stock": null})).await;
    let stop = async {
        eventually("a chunk has committed", async || app.database.count("grants").await > 0).await;
        app.instances[0].stop().await
    };
    let (answer, status) = tokio::join!(upload(&app, GRANT, users(100_000)).into_future(), stop);
    assert!(answer.problem(503, "outcome_unknown").string("/detail").contains("again"));
    assert!(status.success());
    assert_eq!(app.database.count("claims").await % 1000, 0);
}

#[tokio::test]
async fn a_small_workbook_that_unpacks_to_too_much_is_refused() {
    let app = sale(Backend::Sqlite, json!({})).await;
    let mut book = rust_xlsxwriter::Workbook::new();
    let texts = (0..4300).map(|n| format!("{n}{}", "x".repeat(32_000)));
    book.add_worksheet().write_column(0, 0, texts).unwrap();
    upload(&app, GRANT, book.save_to_buffer().unwrap()).await.problem(413, "too_large");
}
