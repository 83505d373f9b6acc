//! The page that Prometheus reads.

#![allow(clippy::cast_precision_loss, reason = "Prometheus samples are floats")]

use std::time::Duration;

use metrics::{describe_gauge, gauge};
use metrics_exporter_prometheus::{Matcher, PrometheusBuilder, PrometheusHandle};
use tracing_appender::non_blocking::ErrorCounter;

use super::metrics::{count, level, metrics};
use crate::domain::{Amount, Standing};

/// Each is at most half as large again as the last, which bounds the error of a quantile.
const SECONDS: &[f64] = &[
    0.0001, 0.00015, 0.0002, 0.0003, 0.0004, 0.0005, 0.00075, 0.001, 0.0015, 0.002, 0.003, 0.004,
    0.005, 0.0075, 0.01, 0.015, 0.02, 0.03, 0.04, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.35, 0.5,
    0.75, 1.0, 1.5, 2.0, 3.0, 4.0, 5.0, 7.5, 10.0,
];
const BATCH_SIZES: &[f64] =
    &[1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0, 512.0, 1024.0, 2048.0];

#[derive(Clone)]
pub struct Scraper {
    handle: PrometheusHandle,
    dropped_lines: ErrorCounter,
}

impl Scraper {
    /// The most coupons, and the most budgets, that get a series.
    pub const MAX_SERIES: usize = 200;

    pub(super) fn install(dropped_lines: ErrorCounter) -> anyhow::Result<Self> {
        let handle = PrometheusBuilder::new()
            .set_buckets(SECONDS)?
            .set_buckets_for_metric(Matcher::Full("couponce_batch_size".into()), BATCH_SIZES)?
            .install_recorder()?;
        metrics();
        // Samples are kept one by one until they are folded into buckets, scraped or not.
        let upkeep = handle.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(Duration::from_secs(1)).await;
                upkeep.run_upkeep();
            }
        });
        Ok(Self { handle, dropped_lines })
    }

    pub fn render(
        &self,
        queue_depth: usize,
        (idle, busy): (u32, u32),
        running: &[Standing],
    ) -> String {
        count(
            "couponce_log_lines_dropped_total",
            "Log lines dropped because the output was blocked.",
        )
        .absolute(self.dropped_lines.dropped_lines() as u64);
        level("couponce_queue_depth", "Requests waiting for a lane.").set(queue_depth as f64);
        describe_gauge!("couponce_db_pool_connections", "Open database connections.");
        gauge!("couponce_db_pool_connections", "state" => "idle").set(idle);
        gauge!("couponce_db_pool_connections", "state" => "busy").set(busy);

        // A recorder for this scrape alone, so that an activity's series end when it does.
        let passing = PrometheusBuilder::new().build_recorder();
        metrics::with_local_recorder(&passing, || stock_and_budgets(running));
        self.handle.render() + &passing.handle().render() + &process()
    }
}

fn stock_and_budgets(running: &[Standing]) {
    describe_gauge!("couponce_coupon_stock", "A running coupon's stock.");
    describe_gauge!("couponce_coupon_stock_remaining", "How many of a running coupon are left.");
    describe_gauge!("couponce_activity_budget", "A running activity's budget, in its currency.");
    describe_gauge!(
        "couponce_activity_budget_remaining",
        "How much of a running activity's budget is left."
    );
    let coupons =
        running.iter().flat_map(|each| each.activity.terms.coupons.iter().zip(&each.counters));
    let bounded =
        coupons.filter_map(|(coupon, counter)| Some((counter, counter.remaining(coupon)?)));
    for (counter, remaining) in bounded.take(Scraper::MAX_SERIES) {
        let labels =
            [("activity", label(&counter.activity_id)), ("coupon", label(&counter.coupon_id))];
        gauge!("couponce_coupon_stock", &labels).set((counter.claimed + remaining) as f64);
        gauge!("couponce_coupon_stock_remaining", &labels).set(remaining as f64);
    }
    for standing in running {
        let terms = &standing.activity.terms;
        let Some(budget) = terms.budget else { continue };
        let labels =
            [("activity", label(&standing.activity.id)), ("currency", terms.currency.to_string())];
        let major = |amount: Amount| terms.currency.figure(amount).approximately();
        gauge!("couponce_activity_budget", &labels).set(major(budget));
        gauge!("couponce_activity_budget_remaining", &labels)
            .set(major(budget - standing.budget_used));
    }
}

/// The exporter takes a backslash for an escape already made, which would merge two ids' series.
fn label(id: &impl ToString) -> String {
    id.to_string().replace('\\', r"\\")
}

/// The standard process metrics. Their CPU time is a fractional counter, which `metrics` lacks.
fn process() -> String {
    let process = metrics_process::collector::collect();
    let whole = |number: Option<u64>| number.map(|number| number as f64);
    let series = [
        ("cpu_seconds_total", "counter", "CPU time used.", process.cpu_seconds_total),
        (
            "resident_memory_bytes",
            "gauge",
            "Resident memory.",
            whole(process.resident_memory_bytes),
        ),
        ("open_fds", "gauge", "Open file descriptors.", whole(process.open_fds)),
        ("max_fds", "gauge", "The limit on open file descriptors.", whole(process.max_fds)),
        (
            "start_time_seconds",
            "gauge",
            "When the process started.",
            whole(process.start_time_seconds),
        ),
    ];
    let lines = series.into_iter().filter_map(|(name, kind, help, value)| {
        Some(format!(
            "# HELP process_{name} {help}\n# TYPE process_{name} {kind}\nprocess_{name} {}\n",
            value?
        ))
    });
    lines.collect()
}
