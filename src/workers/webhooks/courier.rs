//! Works off one webhook's deliveries: reads those that are due, sends many at once, and records
//! the results together. A row goes only after its acknowledgement, so a crash repeats a delivery
//! and never loses one.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
    time::Duration,
};

use tokio::{
    sync::Semaphore,
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::receiver::Receiver;
use crate::{domain::Delivery, engine::Engine, store::StoreError, telemetry::metrics};

/// Requests to one receiver at a time.
const AT_ONCE: usize = 64;
/// How many deliveries are read at a time.
const PAGE: usize = 1024;
/// The next page is read when no more than these are in hand.
const LOW: usize = 256;
const POLL: Duration = Duration::from_millis(200);
const REST: Duration = Duration::from_secs(1);

pub(super) struct Courier {
    engine: Arc<Engine>,
    receiver: Arc<Receiver>,
    turns: Arc<Semaphore>,
    /// Read, and not yet recorded. Their rows still look due.
    in_hand: HashSet<Uuid>,
    sending: JoinSet<Option<Attempt>>,
    acknowledged: Vec<Uuid>,
    /// By their count of attempts and their error, since each such group is one update.
    refused: BTreeMap<(i64, String), Vec<Uuid>>,
}

struct Attempt {
    event_id: Uuid,
    number: i64,
    result: Result<(), String>,
}

impl Courier {
    pub fn new(engine: Arc<Engine>, receiver: Receiver) -> Self {
        Self {
            engine,
            receiver: Arc::new(receiver),
            turns: Arc::new(Semaphore::new(AT_ONCE)),
            in_hand: HashSet::new(),
            sending: JoinSet::new(),
            acknowledged: Vec::new(),
            refused: BTreeMap::new(),
        }
    }

    pub async fn run(mut self, ended: &CancellationToken) {
        while !ended.is_cancelled() {
            if let Err(error) = self.round(ended).await {
                tracing::warn!(webhook_id = %self.receiver.webhook_id, %error, "the outbox cannot be worked on");
                ended.run_until_cancelled(sleep(REST)).await;
            }
        }
        // Requests that are under way get a moment to finish. Whatever is not recorded is sent again.
        self.turns.close();
        let _ = timeout(REST, self.collect_until(0)).await;
        let _ = self.record().await;
    }

    async fn round(&mut self, ended: &CancellationToken) -> Result<(), StoreError> {
        // Unrecorded results count too: nothing more is sent while the database takes no writes.
        let more = self.in_hand.len() > LOW || self.send_due().await?;
        if more {
            let _ = timeout(POLL, self.collect_until(LOW)).await;
        } else {
            sleep(POLL).await;
        }
        while let Some(finished) = self.sending.try_join_next() {
            self.collect(finished.ok().flatten());
        }
        // A receiver that is down refuses as fast as it is asked, and each refusal costs a write.
        let down = more && self.acknowledged.is_empty() && !self.refused.is_empty();
        self.record().await?;
        if down {
            ended.run_until_cancelled(sleep(REST)).await;
        }
        Ok(())
    }

    /// Starts on the deliveries that are due, and says whether there may be more.
    async fn send_due(&mut self) -> Result<bool, StoreError> {
        let (id, now) = (self.receiver.webhook_id, self.engine.now());
        let due = self.engine.store().due_deliveries(id, now, PAGE as u64).await?;
        let more = due.len() == PAGE;
        for delivery in due.into_iter().filter(|each| self.in_hand.insert(each.event_id)) {
            let (engine, receiver, turns) =
                (self.engine.clone(), self.receiver.clone(), self.turns.clone());
            self.sending.spawn(async move {
                let _turn = turns.acquire().await.ok()?;
                let (event_id, number) = (delivery.event_id, delivery.attempts + 1);
                Some(Attempt {
                    event_id,
                    number,
                    result: receiver.attempt(delivery, engine.now()).await,
                })
            });
        }
        Ok(more)
    }

    async fn collect_until(&mut self, left: usize) {
        while self.sending.len() > left
            && let Some(finished) = self.sending.join_next().await
        {
            self.collect(finished.ok().flatten());
        }
    }

    fn collect(&mut self, attempt: Option<Attempt>) {
        let Some(Attempt { event_id, number, result }) = attempt else { return };
        metrics().webhook_deliveries.count(match result {
            Ok(()) => "delivered",
            Err(_) if Delivery::pause_after(number).is_some() => "retried",
            Err(_) => "failed",
        });
        match result {
            Ok(()) => self.acknowledged.push(event_id),
            Err(error) => self.refused.entry((number, error)).or_default().push(event_id),
        }
    }

    /// After an error, the results are kept for the next call.
    async fn record(&mut self) -> Result<(), StoreError> {
        let (store, webhook_id) = (self.engine.store(), self.receiver.webhook_id);
        store.delete_deliveries(webhook_id, &self.acknowledged).await?;
        for id in self.acknowledged.drain(..) {
            self.in_hand.remove(&id);
        }
        while let Some(group) = self.refused.first_entry() {
            let ((attempts, error), ids) = (group.key(), group.get());
            // Spread out, so that what failed together does not all come back together.
            let pause = Delivery::pause_after(*attempts)
                .map(|pause| pause.mul_f64(rand::random_range(0.9..1.1)));
            let retry_at = pause.map(|pause| self.engine.now() + pause);
            store.postpone_deliveries(webhook_id, ids, *attempts, error, retry_at).await?;
            tracing::warn!(%webhook_id, count = ids.len(), attempts, error, given_up = pause.is_none(), "deliveries were not acknowledged");
            for id in group.remove() {
                self.in_hand.remove(&id);
            }
        }
        Ok(())
    }
}
