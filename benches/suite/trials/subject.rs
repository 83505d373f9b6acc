//! The steps that most trials share: a sale, claims on it, and watching the processes that serve it.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{COUPON, SALE, STOCK};
use crate::load::{Load, Tally, Template, hole, ids};
use crate::report::{Measure, Sample};
use crate::rig::{Rig, Setup};
use crate::support::{AppBuilder, Database, Instance, TestApp, data};
use crate::usage;

/// Longer than any job should take.
pub const PATIENCE: Duration = Duration::from_mins(10);

/// An activity with one coupon, of which each user may have one, unless `fields` say otherwise.
pub fn sale(fields: Value) -> Value {
    data::activity_with_coupon(data::merge(json!({"stock": STOCK}), fields))
}

pub async fn start_sale(couponce: AppBuilder) -> TestApp {
    let app = couponce.start().await;
    app.create_activity(SALE, sale(json!({}))).await;
    app
}

pub async fn usual_sale(rig: &Rig) -> TestApp {
    start_sale(rig.couponce(Setup::USUAL).await).await
}

pub fn load_on(rig: &Rig, app: &TestApp) -> Load {
    rig.load(app.instances.iter().map(Instance::address).collect())
}

/// A claim with holes for its user and its idempotency key.
pub fn keyed_claim(activity: &str, coupon: &str) -> Template {
    let key = format!("idempotency-key: {}", hole(ids::UUID));
    let body = data::claim(&hole(ids::USER), activity, coupon);
    Template::new("POST", "/v1/claims", &[key], &body.to_string())
}

/// Claims of the sale's coupon, each by a new user under a new key.
pub fn new_users() -> impl Fn(usize, &mut Vec<u8>) {
    let claim = keyed_claim(SALE, COUPON);
    move |_, request| claim.write(request, &[&ids::random::<{ ids::USER }>(), &ids::uuid()])
}

/// Stores `count` claims of the sale's coupon.
pub async fn fill(rig: &Rig, app: &TestApp, count: usize) {
    let load = load_on(rig, app).counted(count);
    load.run(201, new_users()).await.assert_complete();
}

/// The number of rows in a table, perhaps with a WHERE clause.
pub async fn rows(database: &Database, from: &str) -> usize {
    database.count(from).await.try_into().unwrap()
}

pub async fn assert_stored(database: &Database, from: &str, successes: usize) {
    assert_eq!(rows(database, from).await, successes, "rows of {from} against successes");
}

/// Watches processes from the start of some work to its end.
pub struct Watch {
    pids: Vec<u32>,
    start: Instant,
    processor_time: f64,
}

impl Watch {
    pub fn processes(pids: Vec<u32>) -> Self {
        Self {
            processor_time: pids.iter().copied().map(usage::processor_time).sum(),
            start: Instant::now(),
            pids,
        }
    }

    pub fn app(app: &TestApp) -> Self {
        Self::processes(app.instances.iter().map(|i| i.process().pid()).collect())
    }

    /// Ends the watch of a load, and returns its number of successes too.
    pub fn load(self, tally: Tally) -> (Sample, usize) {
        let successes = tally.successes;
        (self.add_usage(tally.sample(), successes), successes)
    }

    /// Ends the watch of a job.
    pub fn job(self, items: usize) -> Sample {
        self.add_usage(job(items, self.start.elapsed()), items)
    }

    fn add_usage(&self, sample: Sample, items: usize) -> Sample {
        let pids = || self.pids.iter().copied();
        let seconds = pids().map(usage::processor_time).sum::<f64>() - self.processor_time;
        let memory = pids().filter_map(usage::peak_memory).fold(0.0, f64::max);
        sample.with(Measure::Processor, seconds * 1e6 / items as f64).with(Measure::Memory, memory)
    }
}

pub fn job(items: usize, elapsed: Duration) -> Sample {
    Sample::default()
        .with(Measure::Rate, items as f64 / elapsed.as_secs_f64())
        .with(Measure::Seconds, elapsed.as_secs_f64())
}

/// Measures a load whose every success has to add one row to `from`.
pub async fn measure_writes(
    app: &TestApp,
    from: &str,
    load: impl Future<Output = Tally>,
) -> Sample {
    let before = rows(&app.database, from).await;
    let (sample, successes) = Watch::app(app).load(load.await);
    assert_stored(&app.database, from, before + successes).await;
    sample
}

/// Measures a load that stores nothing.
pub async fn measure_reads(app: &TestApp, load: impl Future<Output = Tally>) -> Sample {
    Watch::app(app).load(load.await).0
}
