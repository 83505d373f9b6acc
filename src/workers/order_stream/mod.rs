//! Consumes the order stream. An entry is acknowledged only after its effect and its message id
//! have committed together, so a crash at any point costs a redelivery and nothing else.

mod message;

use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
    time::{Duration, Instant},
};

use redis::RedisResult;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use self::message::{Attempt, Message};
use crate::{
    domain::{Name, OrderId},
    engine::Engine,
    store::{OrderStream, StreamEntry, StreamLink},
    telemetry::{StreamGauges, metrics},
};

/// A read is never cut short, since what it fetched would be left waiting for a takeover. So this
/// is also how long an idle consumer takes to stop.
const WAIT_FOR_ENTRIES: Duration = Duration::from_millis(250);
/// Longer than the engine takes to answer, so that a working consumer keeps its entries.
const TAKE_OVER_AFTER: Duration = Duration::from_secs(10);
const LOOK_AROUND_EVERY: Duration = Duration::from_millis(500);
const REST_AFTER_FAILURE: Duration = Duration::from_millis(500);

pub struct Consumer {
    engine: Arc<Engine>,
    stream: OrderStream,
    stopping: CancellationToken,
    /// New in each process: what a dead one leaves behind is taken over, not resumed.
    name: String,
    gauges: StreamGauges,
    /// How many entries are submitted together. One page waits while the one before it commits.
    page: usize,
    in_flight: VecDeque<Vec<Message>>,
    /// Entries that failed for a passing reason, in stream order, and the orders that they name.
    again: Vec<StreamEntry>,
    delayed: HashSet<OrderId>,
    /// Where a search for abandoned entries goes on.
    search: Option<String>,
    next_look: Instant,
}

impl Consumer {
    pub fn new(engine: Arc<Engine>, stream: OrderStream, stopping: CancellationToken) -> Self {
        Self {
            // Two pages leave at least half of the lane's queue to HTTP.
            page: (engine.queue_limit() / 4).clamp(1, Engine::BATCH),
            engine,
            stream,
            stopping,
            name: Uuid::now_v7().to_string(),
            gauges: StreamGauges::register(),
            in_flight: VecDeque::new(),
            again: Vec::new(),
            delayed: HashSet::new(),
            search: None,
            next_look: Instant::now(),
        }
    }

    /// Ends once told to stop, and after acknowledging what it has submitted.
    pub async fn run(mut self) {
        let mut last_error = None;
        while let Err(error) = self.consume(&mut last_error).await {
            self.gauges.up.set(0);
            let error = error.to_string();
            if last_error.as_ref() != Some(&error) {
                tracing::warn!(error, "the order stream is down");
            }
            last_error = Some(error);
            // They stay pending in Redis, and are counted and logged like any other.
            for message in self.in_flight.drain(..).flatten() {
                count_success(&message.finish().await);
            }
            rest(&self.stopping).await;
        }
    }

    async fn consume(&mut self, last_error: &mut Option<String>) -> RedisResult<()> {
        let Some(link) = self.stopping.run_until_cancelled(self.stream.connect()).await else {
            return Ok(());
        };
        let link = &mut link?;
        link.join_group().await?;
        let (actor, mut announced) = (Name::trusted("order-stream"), false);
        while !self.stopping.is_cancelled() {
            let entries = self.next_page(link).await?;
            let (size, submit) = (entries.len(), |e| Message::submit(e, &self.engine, &actor));
            self.in_flight.push_back(entries.into_iter().map(submit).collect());

            // Only behind a full page is there more to fetch meanwhile.
            self.settle(link, usize::from(size == self.page)).await?;
            if !self.again.is_empty() {
                self.settle(link, 0).await?;
            }
            if !announced {
                (announced, *last_error) = (true, None);
                self.gauges.up.set(1);
                tracing::info!(consumer = self.name, "the order stream is up");
            }
            if self.again.len() >= size.max(1) {
                rest(&self.stopping).await;
            }
        }
        self.settle(link, 0).await
    }

    /// Entries to try again come first, then abandoned ones, then new ones. New ones only fill the
    /// page, so an outage of the database leaves the rest unread, and one stuck entry blocks none.
    async fn next_page(&mut self, link: &mut StreamLink) -> RedisResult<Vec<StreamEntry>> {
        let due = self.next_look <= Instant::now();
        if due {
            let backlog = link.backlog().await?;
            self.gauges.set(backlog.unread, backlog.pending, backlog.dead);
            self.next_look = Instant::now() + LOOK_AROUND_EVERY;
        }
        let mut entries = std::mem::take(&mut self.again);
        self.delayed.clear();

        if entries.len() < self.page && (due || self.search.is_some()) {
            let (start, room) = (self.search.as_deref(), self.page - entries.len());
            let mut found = link.take_over(&self.name, TAKE_OVER_AFTER, start, room).await?;
            found.entries.retain(|entry| entries.iter().all(|held| held.id != entry.id));
            entries.append(&mut found.entries);
            self.search = found.next;
        }
        if entries.len() < self.page {
            let idle = entries.is_empty() && self.in_flight.is_empty();
            let room = self.page - entries.len();
            entries.extend(link.read(&self.name, room, idle.then_some(WAIT_FOR_ENTRIES)).await?);
        }
        Ok(entries)
    }

    /// Waits for the oldest pages until only `keep` are in flight, and tells Redis how they ended.
    async fn settle(&mut self, link: &mut StreamLink, keep: usize) -> RedisResult<()> {
        while self.in_flight.len() > keep
            && let Some(page) = self.in_flight.pop_front()
        {
            let (mut done, mut refused) = (Vec::with_capacity(page.len()), Vec::new());
            for message in page {
                let attempt = message.finish().await;
                count_success(&attempt);
                let Attempt { entry, order_id, result } = attempt;
                // A refund may be refused only because the revision before it did not get through.
                let overtook = || order_id.as_ref().is_some_and(|id| self.delayed.contains(id));
                match result {
                    Ok(_) => done.push(entry.id),
                    Err(problem) if matches!(problem.status, 429 | 500..) || overtook() => {
                        self.again.push(entry);
                        self.delayed.extend(order_id);
                    }
                    Err(problem) => refused.push((entry, problem)),
                }
            }
            link.acknowledge(&done).await?;
            for _ in 0..link.set_aside(&refused).await? {
                metrics().stream_messages.count("dead");
            }
        }
        Ok(())
    }
}

async fn rest(stopping: &CancellationToken) {
    stopping.run_until_cancelled(sleep(REST_AFTER_FAILURE)).await;
}

fn count_success(attempt: &Attempt) {
    if let Ok(layer) = attempt.result {
        metrics().stream_messages.count(if layer.is_some() { "duplicate" } else { "applied" });
    }
}
