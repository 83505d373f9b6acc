//! Every request is counted once, under the outcome that its caller saw.

use std::process::Command;

use serde_json::json;

use crate::support::{Backend, Process, Scratch, TestApp, at_once, data, eventually};

#[tokio::test]
async fn series_exist_at_zero_before_the_first_request() {
    let metrics = TestApp::start(Backend::Sqlite).await.metrics().await;
    for series in [
        r#"requests_total{operation="claim"}"#,
        r#"errors_total{operation="order"}"#,
        r#"claims_total{outcome="sold_out"}"#,
        r#"duplicates_total{operation="claim",layer="record"}"#,
        r#"conflicts_total{kind="unique_key"}"#,
        r#"token_validations_total{outcome="expired"}"#,
        r#"earnings_total{kind="rebate",outcome="withheld"}"#,
        r#"webhook_deliveries_total{outcome="failed"}"#,
        r#"claim_duration_seconds_bucket{le="0.25"}"#,
        r#"stage_duration_seconds_count{stage="lock"}"#,
        "shed_total",
        "log_lines_dropped_total",
    ] {
        assert_eq!(metrics.count(series), 0, "{series}");
    }
    // At zero, these would raise alerts about servers that nobody configured.
    assert_eq!(metrics.find("redis_quorum"), None);
    assert_eq!(metrics.find("stream_up"), None);
}

#[tokio::test]
#[ignore = "needs PostgreSQL and Redis"]
async fn counters_equal_the_answers_of_a_race_exactly() {
    let builder = TestApp::builder(Backend::Postgres).instances(2).redis(3);
    let app = builder.start().await;
    let activity = data::activity_with_coupon(json!({"stock": 30}));
    app.create_activity("sale", activity).await;

    // Fifty users send four requests each: two under one key, and two without.
    let answers = at_once((0..200).map(|n| {
        let user = (n / 4).to_string();
        let claim = app.on(n).claim(&user, "sale", "five");
        if n % 4 < 2 { claim.key(&user) } else { claim }
    }))
    .await;

    let metrics = app.metrics().await;
    let outcomes: Vec<_> =
        answers.iter().map(|a| if a.replayed() { "replayed" } else { a.outcome() }).collect();
    let seen = |outcome: &str| outcomes.iter().filter(|o| **o == outcome).count() as u64;
    assert_eq!(seen("claimed"), 30);
    for outcome in &outcomes {
        let series = format!("claims_total{{outcome=\"{outcome}\"}}");
        assert_eq!(metrics.count(&series), seen(outcome), "{series}");
    }
    for series in [
        "claims_total",
        r#"requests_total{operation="claim"}"#,
        "claim_duration_seconds_count",
        r#"http_request_duration_seconds_count{route="/v1/claims"}"#,
    ] {
        assert_eq!(metrics.count(series), 200, "{series}");
    }
    let repeats = seen("replayed") + seen("already_claimed");
    assert_eq!(metrics.count("duplicates_total"), repeats);
    let unique_key = metrics.count(r#"conflicts_total{kind="unique_key"}"#);
    assert_eq!(unique_key, seen("already_claimed"));
}

#[tokio::test]
async fn a_duplicate_counts_under_the_first_layer_that_stopped_it() {
    let app = TestApp::start(Backend::Sqlite).await;
    let coupons = [
        data::coupon("five", json!({})),
        data::coupon("thrice", json!({"per_user": {"total": 3}, "debounce_seconds": 600})),
    ];
    app.create_activity("sale", data::activity(json!({"coupons": coupons}))).await;
    let claim = |user, coupon| app.api().claim(user, "sale", coupon);
    let tokens = app.api().post("/v1/tokens", json!({"purpose": "claim"}));
    let token = tokens.await.string("/tokens/0");
    claim("ann", "five").key("first").await.expect(201);
    claim("bob", "five").token(&token).await.expect(201);
    claim("ann", "thrice").key("second").await.expect(201);
    // A restart empties the replay cache, so that the database's records are reached.
    app.instances[0].restart().await;

    let repeats = [
        ("key", claim("ann", "five").key("first")),
        ("cache", claim("ann", "five").key("first")),
        ("token", claim("bob", "five").token(&token)),
        ("record", claim("ann", "five")),
        ("debounce", claim("ann", "thrice").key("third")),
    ];
    for (total, (layer, repeat)) in (1..).zip(repeats) {
        assert!(repeat.await.status < 300);
        let metrics = app.metrics().await;
        let series = format!("duplicates_total{{operation=\"claim\",layer=\"{layer}\"}}");
        assert_eq!(metrics.count(&series), 1, "{layer}");
        assert_eq!(metrics.count("duplicates_total"), total, "{layer}");
    }
}

#[tokio::test]
async fn a_bad_request_is_counted_but_is_no_error_and_adds_no_label_value() {
    let app = TestApp::start(Backend::Sqlite).await;
    let api = app.api();
    api.claim("zebra", "zebra", "zebra").key("zebra").await.expect(404);
    api.post("/v1/claims", json!({"zebra": 1})).await.expect(422);
    api.with_key("zebra").claim("a", "b", "c").await.expect(401);
    api.get("/v1/users/zebra/claims").await.expect(200);
    api.get("/zebra").await.expect(404);
    api.request("ZEBRA".parse().unwrap(), "/v1/claims").await;

    let metrics = app.metrics().await;
    for outcome in ["not_found", "invalid_request", "unauthenticated"] {
        let series = format!("claims_total{{outcome=\"{outcome}\"}}");
        assert_eq!(metrics.count(&series), 1, "{series}");
    }
    assert_eq!(metrics.count(r#"requests_total{operation="claim"}"#), 3);
    assert_eq!(metrics.count("errors_total"), 0);
    assert!(!metrics.0.to_lowercase().contains("zebra"));
}

#[tokio::test]
async fn stock_and_budget_are_shown_until_the_activity_ends() {
    let app = TestApp::start(Backend::Sqlite).await;
    app.create_activity("sale", data::activity(json!({"budget": "50.00"}))).await;
    app.claimed("ann", "sale", "five").await;

    let shown = async || {
        let metrics = app.metrics().await;
        [
            r#"coupon_stock{activity="sale",coupon="five"}"#,
            r#"coupon_stock_remaining{activity="sale",coupon="five"}"#,
            r#"activity_budget{activity="sale",currency="USD"}"#,
            r#"activity_budget_remaining{activity="sale",currency="USD"}"#,
        ]
        .map(|series| metrics.find(series))
    };
    let after_one_claim = [100.0, 99.0, 50.0, 45.0].map(Some);
    eventually("they are shown", async || shown().await == after_one_claim).await;

    let ending = json!({"ends_at": data::seconds_from_now(2)});
    app.edit_activity("sale", ending).await.expect(200);
    eventually("they are gone", async || shown().await == [None; 4]).await;
}

#[tokio::test]
#[ignore = "needs promtool and Redis"]
async fn the_exposition_passes_promtools_lint_whatever_the_ids() {
    let app = TestApp::builder(Backend::Sqlite).redis(1).start().await;
    let id = r#"a "b" \c\\"#;
    let coupons = [data::coupon(id, json!({}))];
    app.create_activity("sale", data::activity(json!({"coupons": coupons}))).await;
    app.claimed("ann", "sale", id).await;
    let label = format!("coupon={}", json!(id));
    eventually(&label, async || app.metrics().await.0.contains(&label)).await;

    let files = Scratch::new();
    let scrape = files.write("scrape", app.metrics().await.0);
    let lint = ["-c", r#"promtool check metrics <"$0""#];
    Process::run(Command::new("sh").args(lint).arg(scrape));
}
