//! Decides a batch on what was loaded for it, and works out what must commit with it.

use std::time::{Duration, Instant};

use opentelemetry::KeyValue;

use super::{Reply, Request, queue::Job, request::changed};
use crate::{
    domain::{Command, Delivery, DeliveryState, Desk, EventType, FreshIds, Problem, Wants, decide},
    store::Loaded,
    telemetry::metrics,
    wire,
};

pub(super) fn wants(jobs: &[Job]) -> Wants {
    let mut wants = Wants::default();
    for Job { request, .. } in jobs {
        wants.add(&request.command);
        wants.receipts.extend(request.once.map(|once| once.digest));
    }
    wants
}

pub(super) struct Batch {
    pub loaded: Loaded,
    pub outbox: Vec<Delivery>,
    ids: FreshIds,
    retention: Duration,
}

impl Batch {
    pub fn new(loaded: Loaded, retention: Duration) -> Self {
        Self { loaded, outbox: Vec::new(), ids: FreshIds::new(rand::random()), retention }
    }

    pub fn decide(&mut self, request: &Request) -> Result<Reply, Problem> {
        if let Some(once) = &request.once
            && let Some(replay) = once.check(&self.loaded)?
        {
            return Ok(replay);
        }

        let Loaded { books, now, receipts, .. } = &mut self.loaded;
        let first_event = books.events.len();
        let mut desk = Desk {
            books,
            now: *now,
            ids: &mut self.ids,
            actor: &request.actor,
            trace_id: request.trace.id(),
        };
        let outcome = decide(&mut desk, &request.command)?;

        // Only a change binds a key, so that a refusal can be retried under it after a restock.
        let changed =
            books.events.len() > first_event || matches!(request.command, Command::Conclude(_));
        let once = request.once.filter(|_| changed);
        let receipt = once.map(|once| once.bind(&outcome, *now + self.retention));
        if let Some(receipt) = &receipt {
            receipts.put(receipt.clone());
        }
        self.fill_outbox(first_event);
        Ok(Reply::Decided { outcome, changed, receipt })
    }

    /// Renders each payload now, before a later command of the batch changes what it shows.
    fn fill_outbox(&mut self, first_event: usize) {
        let Loaded { books, now, .. } = &self.loaded;
        for event in books.events[first_event..].iter().filter(|event| event.kind.is_sent()) {
            let mut payload = None;
            for webhook in books
                .webhooks
                .rows()
                .filter(|hook| !hook.deleted && hook.event_types.contains(&event.kind))
            {
                self.outbox.push(Delivery {
                    webhook_id: webhook.id,
                    event_id: event.id,
                    payload: payload
                        .get_or_insert_with(|| wire::webhook_payload(event, books))
                        .clone(),
                    state: DeliveryState::Pending,
                    attempts: 0,
                    due_at: *now,
                    last_error: None,
                });
            }
        }
    }

    /// Call it once the batch has committed.
    pub fn count_earnings(&self) {
        let metrics = metrics();
        for event in &self.loaded.books.events {
            match event.kind {
                EventType::RewardGiven => metrics.rewards.count("given"),
                EventType::RewardWithheld => metrics.rewards.count("withheld"),
                EventType::RewardTakenBack => metrics.rewards.count("taken_back"),
                EventType::RebatePosted => metrics.rebates.count("given"),
                EventType::RebateWithheld => metrics.rebates.count("withheld"),
                EventType::RebateTakenBack => metrics.rebates.count("taken_back"),
                _ => {}
            }
        }
    }
}

/// When each stage of a batch ended.
pub(super) struct Timeline {
    pub system: &'static str,
    pub started: Instant,
    pub checked: Instant,
    pub check_time: Duration,
    /// When it was written, and when committed, if there was anything to write.
    pub stored: Option<(Instant, Instant)>,
}

impl Timeline {
    /// Records the stages, and adds them to the trace of each request that shared them.
    pub fn report(&self, jobs: &[Job], replies: &[Result<Reply, Problem>]) {
        let (stages, size) =
            (&metrics().stages, jobs.iter().map(|job| job.request.command.weight()).sum::<usize>());
        let size = u32::try_from(size).unwrap_or(u32::MAX);
        stages.load.record(self.checked - self.started);
        stages.idempotency.record(self.check_time);
        if let Some((written, committed)) = self.stored {
            metrics().batch_size.record(size);
            stages.write.record(written - self.checked);
            stages.commit.record(committed - written);
        }

        for (Job { request, queued_at, .. }, reply) in jobs.iter().zip(replies) {
            stages.queue.record(self.started - *queued_at);
            let trace = &request.trace;
            if !trace.is_sampled() {
                continue;
            }
            let call = |operation: &'static str| {
                [
                    KeyValue::new("db.system.name", self.system),
                    KeyValue::new("db.operation.name", operation),
                    KeyValue::new("couponce.batch_size", i64::from(size)),
                ]
            };
            trace.stage("queue", *queued_at, self.started, &[]);
            trace.stage("check", self.started, self.checked, &call("SELECT"));
            if let (Some((written, committed)), true) = (self.stored, changed(reply)) {
                trace.stage("insert", self.checked, written, &call("INSERT"));
                trace.stage("commit", written, committed, &call("COMMIT"));
            }
        }
    }
}
