//! Deletes expired idempotency records, in steps too small for a claim to notice.

use std::{sync::Arc, time::Duration};

use crate::{engine::Engine, telemetry::metrics};

const STEP: u64 = 500;

pub async fn run(engine: Arc<Engine>) {
    loop {
        let started = tokio::time::Instant::now();
        let deleted =
            engine.store().delete_expired_receipts(engine.now(), STEP).await.unwrap_or_else(
                |error| {
                    tracing::warn!(%error, "expired idempotency records were not deleted");
                    0
                },
            );
        metrics().retention_deleted.increment(deleted);
        // With more to do, it rests as long as it worked, so it never takes over the database.
        tokio::time::sleep(if deleted == STEP {
            started.elapsed()
        } else {
            Duration::from_secs(5)
        })
        .await;
    }
}
