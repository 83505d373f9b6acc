//! Runs a job on one instance at a time.
//!
//! A holder that stalls may overlap with its successor for a moment, so a job must be safe to do
//! twice. The lease only keeps that rare.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use uuid::Uuid;

use crate::{domain::Lease, engine::Engine, store::StoreError};

/// How long the job of an instance that has died stays undone.
const TERM: Duration = Duration::from_secs(10);
const RENEW_EVERY: Duration = Duration::from_secs(2);

/// Runs `work` unless another instance has the lease on `job`, and drops it if the lease is lost.
pub(super) async fn alone<E: From<StoreError>>(
    engine: &Engine,
    job: Uuid,
    work: impl Future<Output = Result<(), E>>,
) -> Result<(), E> {
    let holder = Uuid::from_u128(rand::random());
    if !take(engine, job, holder).await? {
        return Ok(());
    }
    let done = tokio::select! {
        done = work => done,
        () = renew_until_lost(engine, job, holder) => return Ok(()),
    };
    engine.store().end_lease(job, holder).await?;
    done
}

async fn take(engine: &Engine, job: Uuid, holder: Uuid) -> Result<bool, StoreError> {
    let now = engine.now();
    engine.store().take_lease(&Lease { job, holder, expires_at: now + TERM }, now).await
}

async fn renew_until_lost(engine: &Engine, job: Uuid, holder: Uuid) {
    let mut renewed = Instant::now();
    while renewed.elapsed() < TERM {
        sleep(RENEW_EVERY).await;
        match take(engine, job, holder).await {
            Ok(true) => renewed = Instant::now(),
            Ok(false) => return,
            Err(error) => tracing::warn!(%error, "a lease was not renewed"),
        }
    }
}
