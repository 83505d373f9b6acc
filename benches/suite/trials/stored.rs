//! Couponce with a past: many claims already stored, or many minutes at full load.

use super::subject::{load_on, measure_reads, usual_sale};
use super::{COUPON, Parts, SALE, claims, seed};
use crate::load::{Load, Template, hole, ids};
use crate::report::{Measure, Sample};
use crate::rig::Rig;
use crate::usage;

pub const CLAIMS: &str = "new claims";

/// The reads behind a wallet, a lookup and the console's pages.
pub fn pages() -> [(&'static str, String); 11] {
    let (user, claim) = (hole(ids::USER), hole(ids::UUID));
    let coupon = format!("activity_id={SALE}&coupon_id={COUPON}");
    [
        ("wallet", format!("/v1/users/{user}/claims")),
        ("one claim", format!("/v1/claims/{claim}")),
        ("eligibility", format!("/v1/users/{user}/eligibility?{coupon}")),
        ("balance", format!("/v1/users/{user}/balance")),
        ("a user's events", format!("/v1/events?user_id={user}")),
        ("activity list", "/v1/activities".to_owned()),
        ("one activity", format!("/v1/activities/{SALE}")),
        ("an activity's claims", format!("/v1/activities/{SALE}/claims")),
        ("an activity's events", format!("/v1/events?activity_id={SALE}")),
        ("events of a rare type", "/v1/events?type=activity.created".to_owned()),
        ("an activity's timeline", format!("/v1/activities/{SALE}/timeline")),
    ]
}

/// Reads each page from one connection, then goes on with the sale that has `count` claims.
pub async fn after(rig: &Rig, count: usize) -> Parts {
    let app = usual_sale(rig).await;
    seed::claims(rig, &app, count).await;
    let some = "SELECT id::text, user_id FROM claims ORDER BY random() LIMIT 50000";
    let known: Vec<(String, String)> = app.database.rows(some).await;
    let length = rig.options.length / 3;
    let reader = Load { connections: 1, warm_up: length / 5, length, ..load_on(rig, &app) };
    let mut parts = Vec::new();
    for (name, path) in pages() {
        let page = Template::get(&path);
        let write = |n: usize, request: &mut _| {
            let (claim, user) = &known[n % known.len()];
            page.write(request, &[claim.as_bytes(), user.as_bytes()]);
        };
        parts.push((name, measure_reads(&app, reader.run(200, write)).await));
    }
    parts.push((CLAIMS, claims::claim(&app, load_on(rig, &app)).await));
    parts
}

/// The hot coupon for a long time, with nobody scraping and with old records expiring throughout.
pub async fn soak(rig: &Rig) -> Sample {
    const EXPIRIES_A_SECOND: usize = 5000;
    const READINGS: u32 = 100;
    let (app, length) = (usual_sale(rig).await, rig.options.soak);
    let expiring = rig.size(EXPIRIES_A_SECOND) * usize::try_from(length.as_secs().max(1)).unwrap();
    seed::expiring_records(rig, &app, expiring, length).await;

    let pid = app.instances[0].process().pid();
    let watch_memory = async {
        let mut readings = Vec::new();
        let mut ticks = tokio::time::interval(length / READINGS);
        for _ in 0..READINGS {
            ticks.tick().await;
            readings.push(usage::memory(pid).expect("Couponce runs"));
        }
        readings
    };
    let load = Load { length, ..load_on(rig, &app) };
    let (sample, memory) = tokio::join!(claims::claim(&app, load), watch_memory);
    let deleted = app.metrics().await.count("retention_deleted_total");
    assert!(deleted > 0, "retention did not run");
    eprintln!("retention deleted {deleted} of {expiring} expired records");
    // Caches fill during the first fifth.
    let fifths: Vec<f64> =
        memory.chunks(memory.len() / 5).map(|fifth| fifth.iter().sum()).collect();
    sample.with(Measure::Growth, fifths[4] / fifths[1])
}
