//! Fills PostgreSQL by SQL, far faster than claims could, with copies of the rows of a real claim.

use std::time::Duration;

use jiff::Timestamp;
use sea_orm::ConnectionTrait;

use super::subject::fill;
use crate::rig::Rig;
use crate::support::{Database, TestApp};

const USER: (&str, &str) = ("user_id", "left(md5('user' || n), 16)");
const DIGEST: (&str, &str) = ("digest", "md5('key' || n)::uuid");

/// Leaves the sale with `count` claims, each with its record, its event and its idempotency record.
pub async fn claims(rig: &Rig, app: &TestApp, count: usize) {
    fill(rig, app, 1).await;
    app.instances[0].stop().await;
    // Time-ordered ids like Couponce's own, one for each millisecond before now.
    let first = Timestamp::now().as_millisecond() - i64::try_from(count).unwrap();
    let claim =
        &*format!("(lpad(to_hex({first} + n), 12, '0') || '7' || left(md5('id' || n), 19))::uuid");
    let tables: [(_, &[_]); 4] = [
        ("claims", &[USER, ("id", claim)]),
        ("coupon_records", &[USER, ("last_claim_id", claim)]),
        ("claim_events", &[USER, ("id", claim)]),
        ("idempotency_records", &[DIGEST]),
    ];
    for (table, changes) in tables {
        copy(&app.database, table, changes, count - 1).await;
    }
    app.database.execute(&format!("UPDATE coupons SET claimed = {count}")).await;
    settle(app).await;
}

/// Stores `count` idempotency records that expire evenly over `period`, to keep retention busy.
pub async fn expiring_records(rig: &Rig, app: &TestApp, count: usize, period: Duration) {
    fill(rig, app, 1).await;
    app.instances[0].stop().await;
    let (now, period) = (Timestamp::now().as_microsecond(), period.as_micros());
    let expiry = format!("{now} + n * {period} / {count}");
    let changes = [DIGEST, ("expires_at", &expiry)];
    copy(&app.database, "idempotency_records", &changes, count).await;
    settle(app).await;
}

/// Adds `count` copies of the table's one row. `changes` give columns in terms of `n`.
async fn copy(database: &Database, table: &str, changes: &[(&str, &str)], count: usize) {
    let columns = format!(
        "SELECT column_name::text FROM information_schema.columns
         WHERE table_name = '{table}' ORDER BY ordinal_position"
    );
    let value = |column: String| match changes.iter().find(|(name, _)| *name == column) {
        Some((_, sql)) => (*sql).to_owned(),
        None => format!("original.{column}"),
    };
    let values: Vec<_> = database.rows(&columns).await.into_iter().map(value).collect();
    let insert = format!(
        "INSERT INTO {table} SELECT {} FROM (SELECT * FROM {table} LIMIT 1) original,
         generate_series(1, {count}::bigint) n",
        values.join(", ")
    );
    // Building an index afterwards is many times faster than growing it row by row.
    let indexes = format!(
        "SELECT
            COALESCE('ALTER TABLE {table} DROP CONSTRAINT ' || conname, 'DROP INDEX ' || indexrelid::regclass),
            COALESCE('ALTER TABLE {table} ADD CONSTRAINT ' || conname || ' ' || pg_get_constraintdef(c.oid),
                pg_get_indexdef(indexrelid))
         FROM pg_index LEFT JOIN pg_constraint c ON conindid = indexrelid
         WHERE indrelid = '{table}'::regclass"
    );
    let indexes = database.rows::<(String, String)>(&indexes).await;
    let (drops, builds): (Vec<_>, Vec<_>) = indexes.into_iter().unzip();
    let memory = "SET maintenance_work_mem = '1GB'".to_owned();
    database.execute(&[vec![memory], drops, vec![insert], builds].concat().join("; ")).await;
    database.execute(&format!("VACUUM ANALYZE {table}")).await;
}

/// Flushes what was seeded, so that the run does not pay for that, and starts Couponce again.
async fn settle(app: &TestApp) {
    let admin = app.database.connect_as_admin().await;
    admin.execute_unprepared("CHECKPOINT").await.unwrap();
    app.instances[0].restart().await;
}
