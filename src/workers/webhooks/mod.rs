//! Sends the outbox. Each webhook has a task, a lease and connections of its own, so that one
//! receiver cannot delay another.

mod courier;
mod receiver;

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use uuid::Uuid;

use self::{courier::Courier, receiver::Receiver};
use super::lease;
use crate::{
    domain::Webhook, engine::Engine, guard::Destinations, store::StoreError, telemetry::metrics,
};

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// A transaction that began before a webhook was deleted may still add deliveries, but not this late.
const LAST_WRITE: Duration = Duration::from_mins(1);

/// Returns soon after `stopping`, with what was acknowledged recorded and the leases given up.
pub async fn run(engine: Arc<Engine>, destinations: Destinations, stopping: CancellationToken) {
    let sender = Arc::new(Sender { engine, destinations, stopping, tasks: TaskTracker::new() });
    let work = async { tokio::join!(sender.supervise(), measure_backlog(&sender.engine)) };
    sender.stopping.run_until_cancelled(work).await;
    sender.tasks.close();
    // A database that does not answer must not hold up the exit.
    let _ = tokio::time::timeout(Duration::from_secs(2), sender.tasks.wait()).await;
}

struct Sender {
    engine: Arc<Engine>,
    destinations: Destinations,
    stopping: CancellationToken,
    tasks: TaskTracker,
}

impl Sender {
    /// Starts a task for each new webhook, and tells it when its webhook has been deleted.
    async fn supervise(self: &Arc<Self>) {
        let mut endings = HashMap::new();
        loop {
            match self.engine.store().all_webhooks().await {
                Ok(webhooks) => {
                    for webhook in &webhooks {
                        let ended =
                            endings.entry(webhook.id).or_insert_with(|| self.start(webhook));
                        if webhook.deleted {
                            ended.cancel();
                        }
                    }
                    let forgotten =
                        endings.extract_if(|id, _| webhooks.iter().all(|each| each.id != *id));
                    forgotten.for_each(|(_, ended)| ended.cancel());
                }
                Err(error) => tracing::warn!(%error, "webhooks were not read"),
            }
            sleep(LOOK_EVERY).await;
        }
    }

    fn start(self: &Arc<Self>, webhook: &Webhook) -> CancellationToken {
        let ended = self.stopping.child_token();
        self.tasks.spawn(self.clone().serve(webhook.clone(), ended.clone()));
        ended
    }

    /// One webhook's life: its deliveries are sent until `ended`, and discarded if it was deleted.
    async fn serve(self: Arc<Self>, webhook: Webhook, ended: CancellationToken) {
        let (engine, id) = (&self.engine, webhook.id);
        while !webhook.deleted && !ended.is_cancelled() {
            let send = async {
                let receiver = Receiver::new(&webhook, self.destinations.clone())?;
                Courier::new(engine.clone(), receiver).run(&ended).await;
                anyhow::Ok(())
            };
            if let Err(error) = lease::alone(engine, id, send).await {
                tracing::warn!(webhook_id = %id, error = format!("{error:#}"), "a webhook cannot be served");
            }
            ended.run_until_cancelled(sleep(LOOK_EVERY)).await;
        }
        let deleted_at = Instant::now();
        let clear = async {
            while let Err(error) = clear_away(engine, id, deleted_at).await {
                tracing::warn!(webhook_id = %id, %error, "a deleted webhook was not cleared away");
                sleep(5 * LOOK_EVERY).await;
            }
        };
        self.stopping.run_until_cancelled(clear).await;
    }
}

async fn clear_away(engine: &Engine, id: Uuid, deleted_at: Instant) -> Result<(), StoreError> {
    // A stop ends a webhook's task too, and must not cost it a delivery.
    if engine.store().webhook(id).await?.is_some_and(|webhook| !webhook.deleted) {
        return Ok(());
    }
    loop {
        let started = Instant::now();
        if engine.store().discard_deliveries(id).await? {
            // It rests as long as it worked, so it never takes over the database.
            sleep(started.elapsed()).await;
        } else if started < deleted_at + LAST_WRITE {
            sleep(LOOK_EVERY).await;
        } else {
            return engine.store().forget_webhook(id).await;
        }
    }
}

async fn measure_backlog(engine: &Engine) {
    loop {
        let started = Instant::now();
        // An error is left to the other loop to report, which reads the same tables.
        if let Ok(backlog) = backlog(engine).await {
            metrics().webhook_backlog.set(u32::try_from(backlog).unwrap_or(u32::MAX));
        }
        // Counting a long backlog takes time, so it is done the more seldom.
        sleep((50 * started.elapsed()).clamp(LOOK_EVERY, Duration::from_mins(1))).await;
    }
}

async fn backlog(engine: &Engine) -> Result<u64, StoreError> {
    let mut backlog = 0;
    for webhook in engine.store().all_webhooks().await?.iter().filter(|webhook| !webhook.deleted) {
        backlog += engine.store().count_pending_deliveries(webhook.id).await?;
    }
    Ok(backlog)
}
