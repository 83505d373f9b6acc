//! Claims on Couponce: won, refused and repeated, on one coupon and on many.

use std::time::Duration;

use serde_json::{Value, json};

use super::subject::{
    Watch, assert_stored, fill, keyed_claim, load_on, measure_reads, measure_writes, new_users,
    sale, start_sale, usual_sale,
};
use super::{COUPON, SALE};
use crate::load::{Load, Template, hole, ids};
use crate::report::Sample;
use crate::rig::{Rig, Setup};
use crate::roles::Player;
use crate::support::{TestApp, data};

/// One coupon, and a new user and key on each request.
pub async fn hot(rig: &Rig, setup: Setup, shape: impl Fn(Load) -> Load) -> Sample {
    let app = start_sale(rig.couponce(setup).await).await;
    claim(&app, shape(load_on(rig, &app))).await
}

pub async fn two_instances(rig: &Rig) -> Sample {
    let app = start_sale(rig.couponce(Setup::USUAL).await.instances(2)).await;
    claim(&app, load_on(rig, &app)).await
}

/// No logs, no traces and no scrapes. Counting cannot be turned off.
pub async fn unobserved(rig: &Rig) -> Sample {
    let app = start_sale(rig.couponce(Setup::USUAL).await.env("COUPONCE_LOG", "off")).await;
    claim(&app, load_on(rig, &app)).await
}

/// Logs, 1% of traces exported, and a scrape each second.
pub async fn observed(rig: &Rig) -> Sample {
    let collector = Player::start("receiver", &[]);
    let couponce = (rig.couponce(Setup::USUAL).await)
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url())
        .env("OTEL_TRACES_SAMPLER", "parentbased_traceidratio")
        .env("OTEL_TRACES_SAMPLER_ARG", "0.01");
    let app = start_sale(couponce).await;
    let scrape = async {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            app.metrics().await;
        }
    };
    let sample = tokio::select! {
        sample = claim(&app, load_on(rig, &app)) => sample,
        never = scrape => never,
    };
    app.instances[0].stop().await;
    assert!(collector.received().await > 0, "no trace was exported");
    sample
}

pub(super) async fn claim(app: &TestApp, load: Load) -> Sample {
    let sample = measure_writes(app, "claims", load.run(201, new_users())).await;
    // A claim that skips the Redlock is cheaper, and not what is being measured.
    let unlocked = app.metrics().await.count("claims_unlocked_total");
    assert_eq!(unlocked, 0, "claims went on without the Redlock");
    sample
}

pub async fn sold_out(rig: &Rig) -> Sample {
    const STOCK: usize = 1000;
    let app = rig.couponce(Setup::USUAL).await.start().await;
    app.create_activity(SALE, sale(json!({"stock": STOCK}))).await;
    fill(rig, &app, STOCK).await;
    let sample = measure_reads(&app, load_on(rig, &app).run(409, new_users())).await;
    assert_stored(&app.database, "claims", STOCK).await;
    sample
}

pub async fn replay(rig: &Rig) -> Sample {
    let app = usual_sale(rig).await;
    let mut first = Vec::new();
    new_users()(0, &mut first);
    let repeat = |_, request: &mut Vec<u8>| request.clone_from(&first);
    load_on(rig, &app).counted(1).run(201, repeat).await.assert_complete();
    let sample = measure_reads(&app, load_on(rig, &app).run(201, repeat)).await;
    assert_stored(&app.database, "claims", 1).await;
    sample
}

/// 10,000 activities, the nth of which is claimed in proportion to 1/n^`skew`.
pub async fn spread(rig: &Rig, skew: i32) -> Sample {
    let app = rig.couponce(Setup::USUAL).await.start().await;
    let activities = ids::many::<{ ids::ACTIVITY }>(rig.size(10_000));
    let path = format!("/v1/activities/{}", hole(ids::ACTIVITY));
    let put = Template::new("PUT", &path, &[], &sale(json!({})).to_string());
    let create = |n: usize, request: &mut _| put.write(request, &[activities[n].as_bytes()]);
    let creation = load_on(rig, &app).counted(activities.len());
    creation.run(201, create).await.assert_complete();

    let mut total = 0.0;
    let weights = (1..=activities.len()).map(|rank| (rank as f64).powi(-skew));
    let running_totals: Vec<f64> = weights
        .map(|weight| {
            total += weight;
            total
        })
        .collect();
    let claim = keyed_claim(&hole(ids::ACTIVITY), COUPON);
    let write = |_, request: &mut _| {
        let point = rand::random_range(0.0..total);
        let activity = &activities[running_totals.partition_point(|&sum| sum < point)];
        let user = ids::random::<{ ids::USER }>();
        claim.write(request, &[activity.as_bytes(), &user, &ids::uuid()]);
    };
    measure_writes(&app, "claims", load_on(rig, &app).run(201, write)).await
}

/// The hot coupon, with a one-time token in place of each key. The tokens are issued beforehand.
pub async fn with_tokens(rig: &Rig) -> Sample {
    let app = usual_sale(rig).await;
    let load = load_on(rig, &app);
    // A hundred each millisecond. Should they run out, the run is only the shorter.
    let batches = (load.warm_up + load.length).as_millis().try_into().unwrap();
    let (issue, mut tokens) = (token_request(100), Vec::new());
    let keep = |body: &[u8]| {
        let mut answer: Value = serde_json::from_slice(body).unwrap();
        tokens.extend(serde_json::from_value::<Vec<String>>(answer["tokens"].take()).unwrap());
    };
    let issuing = load_on(rig, &app).counted(batches);
    issuing.run_reading(201, |_, request| issue.write(request, &[]), keep).await;

    let header = format!("x-idempotent-token: {}", hole(tokens[0].len()));
    let body = data::claim(&hole(ids::USER), SALE, COUPON).to_string();
    let claim = Template::new("POST", "/v1/claims", &[header], &body);
    let write = |n: usize, request: &mut _| {
        claim.write(request, &[tokens[n].as_bytes(), &ids::random::<{ ids::USER }>()]);
    };
    let load = Load { limit: tokens.len(), ..load };
    measure_writes(&app, "claims", load.run(201, write)).await
}

/// Tokens issued `count` at a time.
pub async fn token_issue(rig: &Rig, count: usize) -> Sample {
    let app = usual_sale(rig).await;
    let (issue, load) = (token_request(count), load_on(rig, &app));
    let (sample, successes) =
        Watch::app(&app).load(load.run(201, |_, request| issue.write(request, &[])).await);
    let issued = app.metrics().await.count("tokens_issued_total");
    assert_eq!(issued, (successes * count) as u64);
    sample.with_items_each(count)
}

fn token_request(count: usize) -> Template {
    let body = json!({"purpose": "claim", "count": count, "ttl_seconds": 3600});
    Template::post("/v1/tokens", &body)
}
