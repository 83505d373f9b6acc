//! Jobs of many rows: grants, code pools, imports, exports, webhooks and `verify`.

use std::time::{Duration, Instant};

use serde_json::json;

use super::subject::{
    PATIENCE, Watch, assert_stored, fill, job, load_on, sale, start_sale, usual_sale,
};
use super::{COUPON, Parts, SALE, claims};
use crate::load::ids;
use crate::report::{Measure, Sample};
use crate::rig::{Rig, Setup};
use crate::roles::Player;
use crate::support::{Process, TestApp, eventually_within};
use crate::usage;

pub const LOADING: &str = "loading";
pub const CLAIMS: &str = "claims";

pub async fn grant(rig: &Rig, size: usize) -> Sample {
    let (app, count) = (usual_sale(rig).await, rig.size(size));
    let users = file("user_id", ids::many::<{ ids::USER }>(count));
    let path = format!("/v1/grants?id=welcome&activity_id={SALE}&coupon_id={COUPON}");
    let sample = upload(&app, &path, users, count).await;
    assert_stored(&app.database, "claims", count).await;
    sample
}

/// Loads a pool of codes from a file, and makes 50,000 claims that take one each.
pub async fn code_pool(rig: &Rig, size: usize) -> Parts {
    let (app, count) = (rig.couponce(Setup::USUAL).await.start().await, rig.size(size));
    app.create_activity(SALE, sale(json!({"codes": "assigned"}))).await;
    let codes = file("code", ids::many::<16>(count));
    let path = format!("/v1/activities/{SALE}/coupons/{COUPON}/codes");
    let loading = upload(&app, &path, codes, count).await;
    assert_stored(&app.database, "codes", count).await;

    let taken = rig.size(50_000);
    let claims = claims::claim(&app, load_on(rig, &app).counted(taken)).await;
    assert_stored(&app.database, "claims WHERE code IS NOT NULL", taken).await;
    vec![(LOADING, loading), (CLAIMS, claims)]
}

pub async fn import_claims(rig: &Rig, size: usize) -> Sample {
    let (app, count) = (usual_sale(rig).await, rig.size(size));
    let line = |_| {
        let (id, user) = (ids::text::<24>(), ids::text::<{ ids::USER }>());
        format!("old-{id},{user},{SALE},{COUPON},2025-06-01T12:00:00Z,available")
    };
    let head = "external_id,user_id,activity_id,coupon_id,claimed_at,state";
    let claims = file(head, (0..count).map(line));
    let sample = upload(&app, "/v1/imports/claims", claims, count).await;
    assert_stored(&app.database, "claims", count).await;
    sample
}

pub async fn export(rig: &Rig, size: usize) -> Sample {
    let (app, count) = (usual_sale(rig).await, rig.size(size));
    fill(rig, &app, count).await;
    // So that the peak of memory is the export's own.
    app.instances[0].restart().await;
    let watch = Watch::app(&app);
    let request = app.api().get(&format!("/v1/activities/{SALE}/claims.csv"));
    let answer = request.timeout(PATIENCE).await.expect(200);
    let sample = watch.job(count);
    assert_eq!(answer.text.lines().count(), 1 + count);
    sample
}

/// From the first claim to the last delivery, to one receiver.
pub async fn webhooks(rig: &Rig, size: usize) -> Sample {
    let (receiver, count) = (Player::start("receiver", &[]), rig.size(size));
    let couponce = rig.couponce(Setup::USUAL).await;
    let app = start_sale(couponce.env("COUPONCE_WEBHOOK_ALLOW", "127.0.0.1/32")).await;
    let webhook = json!({"url": receiver.url(), "event_types": ["claim.created"]});
    app.api().post("/v1/webhooks", webhook).await.expect(201);
    let watch = Watch::app(&app);
    fill(rig, &app, count).await;
    let delivered = async || receiver.received().await == count;
    eventually_within(PATIENCE, "every claim is delivered", delivered).await;
    watch.job(count)
}

pub async fn verify(rig: &Rig, size: usize) -> Sample {
    let (app, count) = (usual_sale(rig).await, rig.size(size));
    fill(rig, &app, count).await;
    let start = Instant::now();
    let process = Process::spawn(&mut app.command(&["verify"]));
    let mut memory = 0.0;
    while process.status().is_none() {
        memory = usage::peak_memory(process.pid()).unwrap_or(memory);
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    assert!(process.wait().success(), "{}", process.report());
    job(count, start.elapsed()).with(Measure::Memory, memory)
}

pub(super) fn file(head: &str, lines: impl IntoIterator<Item = String>) -> String {
    let lines = std::iter::once(head.to_owned()).chain(lines);
    lines.map(|line| line + "\n").collect()
}

pub(super) async fn upload(app: &TestApp, path: &str, file: String, rows: usize) -> Sample {
    let watch = Watch::app(app);
    let answer = app.api().post_raw(path, "text/csv", file).timeout(PATIENCE).await;
    assert!(answer.status < 300, "{} {}", answer.status, answer.text);
    watch.job(rows)
}
