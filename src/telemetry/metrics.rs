//! Every metric's name and meaning. Each series is registered at zero, and its handle kept.

use std::{sync::LazyLock, time::Duration};

use metrics::{
    Counter, Gauge, Histogram, counter, describe_counter, describe_gauge, describe_histogram,
    gauge, histogram,
};
use parking_lot::RwLock;

use super::Operation;
use crate::domain::{Layer, Reason};

pub fn metrics() -> &'static Metrics {
    static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::register);
    &METRICS
}

pub struct Metrics {
    pub requests: Counters,
    pub errors: Counters,
    pub claims: Counters,
    /// By operation, then by layer.
    duplicates: Vec<Counters>,
    pub conflicts: Counters,
    pub shed: Counter,
    pub unknown_outcomes: Counter,
    pub claims_unlocked: Counter,
    pub token_validations: Counters,
    pub tokens_issued: Counter,
    pub rate_limited: Counters,
    pub retention_deleted: Counter,
    pub rewards: Counters,
    pub rebates: Counters,
    pub stream_messages: Counters,
    pub webhook_deliveries: Counters,
    pub verify_runs: Counter,

    pub claim_duration: Histogram,
    pub token_validation_duration: Histogram,
    pub webhook_duration: Histogram,
    pub batch_size: Histogram,
    pub stages: Stages,
    http: RwLock<Vec<HttpSeries>>,

    pub db_up: Gauge,
    pub webhook_backlog: Gauge,
    pub verify_violations: Gauge,
}

/// A route, a method and a status.
type HttpSeries = (String, &'static str, u16, Histogram);

pub struct Stages {
    pub lock: Histogram,
    pub queue: Histogram,
    pub idempotency: Histogram,
    pub load: Histogram,
    pub write: Histogram,
    pub commit: Histogram,
}

impl Metrics {
    #[allow(clippy::too_many_lines, reason = "it is one list")]
    fn register() -> Self {
        let operations = || Operation::ALL.iter().map(|operation| operation.as_str());
        let layers = || Layer::ALL.iter().map(|layer| layer.as_str());
        let refusals = Reason::ALL
            .iter()
            .filter(|reason| reason.answers_claims())
            .map(|reason| reason.as_str());
        let outcomes = ["claimed", "already_claimed", "replayed"].into_iter().chain(refusals);
        let kinds =
            ["unique_key", "index_violation", "lock", "version", "key_mismatch", "deadlock"];
        let earnings = |kind| {
            let help = "Rewards and rebates, by what became of them.";
            Counters::under(
                &[("kind", kind)],
                "couponce_earnings_total",
                help,
                "outcome",
                ["given", "withheld", "taken_back"],
            )
        };
        let duplicates = |operation| {
            let help = "Duplicate requests, by the first defence that stopped them.";
            Counters::under(
                &[("operation", operation)],
                "couponce_duplicates_total",
                help,
                "layer",
                layers(),
            )
        };
        let stage = |stage| histogram!("couponce_stage_duration_seconds", "stage" => stage);

        describe_histogram!(
            "couponce_stage_duration_seconds",
            "Time in each stage of a write: lock and queue for each request, the rest for each batch."
        );
        describe_histogram!(
            "couponce_http_request_duration_seconds",
            "Time to answer an HTTP request."
        );
        describe_gauge!("couponce_redis_node_up", "Whether a Redis node takes writes.");
        describe_gauge!(
            "couponce_redis_quorum",
            "Whether a majority of the Redis nodes is up, so that claims take the Redlock."
        );
        describe_gauge!("couponce_build_info", "The running version.");
        gauge!("couponce_build_info", "version" => env!("CARGO_PKG_VERSION")).set(1);

        Self {
            requests: Counters::new(
                "couponce_requests_total",
                "Writes asked for, counted at their answer.",
                "operation",
                operations(),
            ),
            errors: Counters::new(
                "couponce_errors_total",
                "Writes answered with a 5xx status.",
                "operation",
                operations(),
            ),
            claims: Counters::new(
                "couponce_claims_total",
                "Claim requests, by their answer.",
                "outcome",
                outcomes,
            ),
            duplicates: operations().map(duplicates).collect(),
            conflicts: Counters::new(
                "couponce_conflicts_total",
                "Requests and batches that collided with another.",
                "kind",
                kinds,
            ),
            shed: count("couponce_shed_total", "Requests refused because a queue was full."),
            unknown_outcomes: count(
                "couponce_unknown_outcomes_total",
                "Writes whose commit was never confirmed.",
            ),
            claims_unlocked: count(
                "couponce_claims_unlocked_total",
                "Claims that went on without the Redlock, for lack of a Redis quorum.",
            ),
            token_validations: Counters::new(
                "couponce_token_validations_total",
                "One-time tokens checked.",
                "outcome",
                ["valid", "invalid", "expired"],
            ),
            tokens_issued: count("couponce_tokens_issued_total", "One-time tokens issued."),
            rate_limited: Counters::new(
                "couponce_rate_limited_total",
                "Requests refused by a rate limit.",
                "scope",
                ["user", "key", "address", "code"],
            ),
            retention_deleted: count(
                "couponce_retention_deleted_total",
                "Expired idempotency records deleted.",
            ),
            rewards: earnings("reward"),
            rebates: earnings("rebate"),
            stream_messages: Counters::new(
                "couponce_stream_messages_total",
                "Entries of the order stream handled.",
                "outcome",
                ["applied", "duplicate", "dead"],
            ),
            webhook_deliveries: Counters::new(
                "couponce_webhook_deliveries_total",
                "Attempts to deliver a webhook.",
                "outcome",
                ["delivered", "retried", "failed"],
            ),
            verify_runs: count(
                "couponce_verify_runs_total",
                "Background consistency checks completed.",
            ),

            claim_duration: distribution(
                "couponce_claim_duration_seconds",
                "Time to answer a claim.",
            ),
            token_validation_duration: distribution(
                "couponce_token_validation_duration_seconds",
                "Time to check a one-time token.",
            ),
            webhook_duration: distribution(
                "couponce_webhook_duration_seconds",
                "Time that a webhook's receiver took.",
            ),
            batch_size: distribution("couponce_batch_size", "Commands in one transaction."),
            http: RwLock::default(),
            stages: Stages {
                lock: stage("lock"),
                queue: stage("queue"),
                idempotency: stage("idempotency"),
                load: stage("load"),
                write: stage("write"),
                commit: stage("commit"),
            },

            db_up: level("couponce_db_up", "Whether the database answered the last probe."),
            webhook_backlog: level(
                "couponce_webhook_backlog",
                "Webhook deliveries that are pending.",
            ),
            verify_violations: level(
                "couponce_verify_violations",
                "Differences that the background consistency check has found.",
            ),
        }
    }

    pub fn duplicates(&self, operation: Operation) -> &Counters {
        &self.duplicates[operation as usize]
    }

    /// Its series appear on first use, since most routes never answer with most statuses.
    pub fn time_http(&self, route: &str, method: &'static str, status: u16, duration: Duration) {
        let is_it =
            |series: &&HttpSeries| (series.1, series.2) == (method, status) && series.0 == route;
        if let Some((.., histogram)) = self.http.read().iter().find(is_it) {
            return histogram.record(duration);
        }
        let labels = [
            ("route", route.to_owned()),
            ("method", method.into()),
            ("status", status.to_string()),
        ];
        let histogram = histogram!("couponce_http_request_duration_seconds", &labels);
        histogram.record(duration);
        self.http.write().push((route.into(), method, status, histogram));
    }

    pub fn redis_node_up(node: &str) -> Gauge {
        gauge!("couponce_redis_node_up", "node" => node.to_owned())
    }

    pub fn redis_quorum() -> Gauge {
        gauge!("couponce_redis_quorum")
    }
}

/// They exist only when an order stream is configured.
pub struct StreamGauges {
    pub up: Gauge,
    lag: Gauge,
    pending: Gauge,
    dead_letters: Gauge,
}

impl StreamGauges {
    pub fn register() -> Self {
        Self {
            up: level("couponce_stream_up", "Whether the order stream's Redis answers."),
            lag: level("couponce_stream_lag", "Entries of the order stream not yet read."),
            pending: level("couponce_stream_pending", "Entries read and not yet acknowledged."),
            dead_letters: level("couponce_stream_dead_letters", "Entries that are set aside."),
        }
    }

    pub fn set(&self, lag: usize, pending: usize, dead_letters: usize) {
        let level = |count| u32::try_from(count).unwrap_or(u32::MAX);
        self.lag.set(level(lag));
        self.pending.set(level(pending));
        self.dead_letters.set(level(dead_letters));
    }
}

/// One counter for each value of a label. No other value can ever appear.
pub struct Counters(Vec<(&'static str, Counter)>);

impl Counters {
    fn new(
        name: &'static str,
        help: &'static str,
        label: &'static str,
        values: impl IntoIterator<Item = &'static str>,
    ) -> Self {
        Self::under(&[], name, help, label, values)
    }

    fn under(
        fixed: &[(&'static str, &'static str)],
        name: &'static str,
        help: &'static str,
        label: &'static str,
        values: impl IntoIterator<Item = &'static str>,
    ) -> Self {
        describe_counter!(name, help);
        let series = |value| (value, counter!(name, &[fixed, &[(label, value)]].concat()));
        Self(values.into_iter().map(series).collect())
    }

    pub fn count(&self, value: &str) {
        let series = self.0.iter().find(|(known, _)| *known == value);
        debug_assert!(series.is_some(), "no series is registered for `{value}`");
        if let Some((_, counter)) = series {
            counter.increment(1);
        }
    }
}

pub(super) fn count(name: &'static str, help: &'static str) -> Counter {
    describe_counter!(name, help);
    counter!(name)
}

pub(super) fn level(name: &'static str, help: &'static str) -> Gauge {
    describe_gauge!(name, help);
    gauge!(name)
}

fn distribution(name: &'static str, help: &'static str) -> Histogram {
    describe_histogram!(name, help);
    histogram!(name)
}
