//! The background consistency check. One instance runs it, and all report its result.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};
use uuid::Uuid;

use super::lease;
use crate::{
    domain::Verification,
    engine::{Engine, Verifier},
    store::StoreError,
    telemetry::{Trace, metrics},
};

/// Every other job's id is that of a webhook.
const JOB: Uuid = Uuid::from_u128(1);
/// After each step it rests this many times as long, so it works 4% of the time.
const REST: u32 = 24;
const LOOK_EVERY: Duration = Duration::from_secs(5);
/// How many violations of one pass are logged.
const LOGGED: usize = 20;

/// Starts a pass `interval` after the last one ended, on whichever instance.
pub async fn run(engine: Arc<Engine>, interval: Duration) {
    if interval.is_zero() {
        return;
    }
    let started = Instant::now();
    loop {
        let turn = async {
            if is_due(&engine, interval).await? && started.elapsed() >= interval {
                lease::alone(&engine, JOB, pass(&engine, interval)).await?;
            }
            Ok::<_, StoreError>(())
        };
        if let Err(error) = turn.await {
            tracing::warn!(%error, "the background check did not run");
        }
        sleep(interval.min(LOOK_EVERY)).await;
    }
}

/// Also takes the gauge from the last result.
async fn is_due(engine: &Engine, interval: Duration) -> Result<bool, StoreError> {
    let last = engine.store().verification().await?;
    report(&last);
    Ok(last.finished_at + interval <= engine.now())
}

async fn pass(engine: &Engine, interval: Duration) -> Result<(), StoreError> {
    // Another instance may have finished one just before it gave up the lease.
    if !is_due(engine, interval).await? {
        return Ok(());
    }
    let (store, trace) = (engine.store(), Trace::internal("verify"));
    let (mut result, mut verifier, mut logged) =
        (store.verification().await?, Verifier::default(), 0);
    while !verifier.is_done() {
        let started = Instant::now();
        let stepped = async { verifier.step(&store.snapshot().await?).await }.await;
        if let Err(error) = stepped {
            // A long pass is not begun again for a passing fault.
            tracing::warn!(%error, "the background check is waiting for the database");
            sleep(LOOK_EVERY).await;
            continue;
        }
        let worked = started.elapsed();
        for violation in verifier.findings.violations.iter().take(LOGGED).skip(logged) {
            tracing::error!(%violation, "the books disagree");
            logged += 1;
        }
        // The count rises at once, but falls only when a whole pass has found fewer.
        let found = i64::from(verifier.findings.violation_count);
        if found > result.violations {
            result.violations = found;
            publish(engine, &result).await?;
        }
        sleep(REST * worked).await;
    }
    let violations = i64::from(verifier.findings.violation_count);
    publish(engine, &Verification { finished_at: engine.now(), violations, ..result }).await?;
    trace.set("couponce.violations", violations);
    metrics().verify_runs.increment(1);
    Ok(())
}

async fn publish(engine: &Engine, result: &Verification) -> Result<(), StoreError> {
    report(result);
    engine.store().put_verification(result).await
}

fn report(result: &Verification) {
    metrics().verify_violations.set(u32::try_from(result.violations).unwrap_or(u32::MAX));
}
