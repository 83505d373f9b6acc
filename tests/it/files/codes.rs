//! Pools of codes.

use std::collections::BTreeSet;

use serde_json::json;

use super::{POOL, column, has, sale, sample, upload};
use crate::support::{Backend, TestApp, at_once, data, tally};

on_every_database!(
    a_messy_file_is_counted_exactly,
    a_code_is_used_once_in_any_letter_case,
    a_pattern_that_is_too_small_is_refused,
    generated_codes_are_assigned_until_none_is_left,
    a_retried_generation_adds_no_more,
    a_code_belongs_to_one_coupon,
);

async fn a_messy_file_is_counted_exactly(backend: Backend) {
    let app = sale(backend, json!({"codes": "required"})).await;
    has(
        upload(&app, POOL, sample("codes.csv")).await,
        json!({"added": 3, "duplicates": 1, "rejected": [], "header_line": 1}),
    );
    has(upload(&app, POOL, sample("codes.csv")).await, json!({"added": 0, "duplicates": 4}));
    let claim = |code| app.api().post("/v1/claims", json!({"user_id": "ann", "code": code}));
    claim("7").await.problem(404, "not_found");
    assert_eq!(claim("007").await.expect(201)["claim"]["code"], "007");
}

async fn a_code_is_used_once_in_any_letter_case(backend: Backend) {
    let app = sale(backend, json!({"codes": "required"})).await;
    has(app.api().post(POOL, json!({"codes": ["abc1"]})).await, json!({"added": 1}));
    let claim = |user, code| app.api().post("/v1/claims", json!({"user_id": user, "code": code}));
    claim("ann", "abc1").await.expect(201);
    claim("bob", "ABC1").await.problem(409, "code_used");
    claim("ann", "ABC1").await.expect(200);
    assert!(app.api().get("/v1/codes/Abc1").await.expect(200).text.contains("\"ann\""));
}

async fn a_pattern_that_is_too_small_is_refused(backend: Backend) {
    let app = sale(backend, json!({"codes": "required"})).await;
    let answer = app.api().post(POOL, json!({"generate": {"count": 100, "pattern": "A#"}})).await;
    assert!(
        answer.invalid("generate.pattern").string("/detail").contains("only 32 possible codes")
    );
    assert_eq!(app.database.count("codes").await, 0);
}

async fn generated_codes_are_assigned_until_none_is_left(backend: Backend) {
    let app = sale(backend, json!({"codes": "assigned"})).await;
    has(app.api().post(POOL, json!({"generate": {"count": 5}})).await, json!({"added": 5}));
    let answers = at_once((0..12).map(|n| app.api().claim(&format!("u{n}"), "sale", "five"))).await;
    assert_eq!(tally(&answers), "5 × 201 claimed, 7 × 409 sold_out");
    let given: BTreeSet<_> =
        answers.iter().filter_map(|answer| answer["claim"]["code"].as_str()).collect();
    assert_eq!(given.len(), 5);
}

async fn a_retried_generation_adds_no_more(backend: Backend) {
    let app = sale(backend, json!({"codes": "assigned"})).await;
    let generate = |key| app.api().post(POOL, json!({"generate": {"count": 1500}})).key(key);
    has(generate("k").await, json!({"added": 1500}));
    assert!(has(generate("k").await, json!({"added": 1500})).replayed());

    // As after a crash between the last chunk and the binding of the key.
    app.database.execute("DELETE FROM idempotency_records").await;
    app.instances[0].restart().await;
    has(generate("k").await, json!({"added": 0, "duplicates": 1500}));
    has(generate("other").await, json!({"added": 1500}));
    let pool = column(&app.api().get(&format!("{POOL}.csv")).await, "code");
    assert_eq!((pool.len(), BTreeSet::from_iter(&pool).len()), (3000, 3000));
}

async fn a_code_belongs_to_one_coupon(backend: Backend) {
    let app = sale(backend, json!({"codes": "required"})).await;
    app.create_activity("other", data::activity_with_coupon(json!({"codes": "required"}))).await;
    has(upload(&app, POOL, "abc1").await, json!({"added": 1}));
    let answer = upload(&app, &POOL.replace("sale", "other"), "code\nabc2\nABC1").await;
    has(
        answer,
        json!({"added": 1, "rejected": [{"line": 3, "code": "in_use", "reason": "Another coupon has this code."}]}),
    );
}

#[tokio::test]
async fn a_crowded_pattern_still_gives_the_count_asked_for() {
    let app = sale(Backend::Sqlite, json!({"codes": "required"})).await;
    // Some 45 of these draws meet a code that is already there.
    for _ in 0..10 {
        let answer =
            app.api().post(POOL, json!({"generate": {"count": 1000, "pattern": "####"}})).await;
        has(answer, json!({"added": 1000, "duplicates": 0}));
    }
    assert_eq!(app.database.count("codes").await, 10_000);
}

#[tokio::test]
async fn bad_requests_name_their_cause() {
    let app = TestApp::start(Backend::Sqlite).await;
    upload(&app, POOL, "a").await.problem(404, "not_found");
    app.create_activity("sale", data::activity(json!({}))).await;
    upload(&app, POOL, "a").await.invalid("codes");
    app.api().post(POOL, json!({})).await.invalid("codes");
    app.api().post(POOL, json!({"codes": ["a", " b"]})).await.invalid("codes[1]");
    app.api().post(POOL, json!({"generate": {"count": 2_000_001}})).await.invalid("generate.count");
    upload(&app, POOL, "a").query("encodng", "gbk").await.invalid("encodng");
    app.api()
        .post_raw(POOL, "multipart/form-data; boundary=x", "--x")
        .await
        .problem(400, "invalid_request");
}
