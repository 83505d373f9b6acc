//! PostgreSQL reads no more rows than a page needs, whatever its statistics say. These count rows
//! and not time, so a small table shows what would take seconds on a large one.

use serde_json::json;

use crate::support::{Backend, TestApp, data, eventually};

const CLAIMS: i64 = 20_000;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn an_export_reads_each_claim_once_before_any_analyze() {
    let app = with_sales(&["sale"]).await;
    app.api().get("/v1/activities/sale/claims.csv").await.expect(200);
    let read = claims_read(&app, CLAIMS).await;
    assert!(read < 2 * CLAIMS, "{read} rows were read");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_page_of_an_earlier_sale_does_not_pass_over_a_later_one() {
    let app = with_sales(&["earlier", "later"]).await;
    app.database.execute("ANALYZE claims").await;
    let page = app.api().get("/v1/activities/earlier/claims?limit=50").await.expect(200);
    assert_eq!(page.data().len(), 50);
    let read = claims_read(&app, 50).await;
    assert!(read < 200, "{read} rows were read");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_lookup_that_was_planned_on_one_row_still_uses_the_primary_key() {
    const WALKS: &str =
        "SELECT idx_scan FROM pg_stat_user_indexes WHERE indexrelname LIKE 'claims_by_%'";
    let app = TestApp::start(Backend::Postgres).await;
    app.create_activity("sale", data::activity_with_coupon(json!({}))).await;
    app.claimed("ann", "sale", "five").await;
    app.database.execute("VACUUM ANALYZE claims").await;
    app.api().claim("ann", "sale", "five").await.expect(200);
    assert_eq!(claims_read(&app, 1).await, 1);
    assert_eq!(app.database.rows::<i64>(WALKS).await, [0, 0, 0]);
}

/// One sale after another, each with its claims.
async fn with_sales(ids: &[&str]) -> TestApp {
    let app = TestApp::start(Backend::Postgres).await;
    app.database.execute("ALTER TABLE claims SET (autovacuum_enabled = off)").await;
    for (turn, id) in ids.iter().enumerate() {
        app.create_activity(id, data::activity_with_coupon(json!({}))).await;
        let claims = format!(
            "INSERT INTO claims (id, user_id, activity_id, coupon_id, source, state, claimed_at, version)
             SELECT ('{turn}' || lpad(to_hex(n), 31, '0'))::uuid, n, '{id}', 'five', 'claim', 'available', n, 1
             FROM generate_series(1, {CLAIMS}) n"
        );
        app.database.execute(&claims).await;
    }
    app
}

/// A connection reports its counts when it closes, so this stops the instance.
async fn claims_read(app: &TestApp, at_least: i64) -> i64 {
    const READ: &str =
        "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 'claims'";
    const OTHERS: &str =
        "pg_stat_activity WHERE datname = current_database() AND application_name = 'couponce'";
    app.instances[0].stop().await;
    let read = async || app.database.rows::<i64>(READ).await[0];
    let reported = async || app.database.count(OTHERS).await == 0 && read().await >= at_least;
    eventually("the reads are counted", reported).await;
    read().await
}
