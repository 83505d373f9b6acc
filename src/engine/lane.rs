//! Group commit. A lane runs each batch as one transaction: lock, load, decide, write, commit.

use std::{
    collections::{BTreeSet, HashMap},
    time::{Duration, Instant},
};

use tokio::runtime::Handle;

use super::{
    Reply,
    batch::{self, Batch, Timeline},
    queue::{Job, Jobs, Queue},
    request::changed,
    thread::spawn_vital,
};
use crate::{
    domain::{Problem, Reason},
    store::{Fault, LockId, Store, StoreError, Writer},
    telemetry::metrics,
};

/// For this long after a commit, the lane keeps the empty transaction that the commit began.
const REST_AFTER: Duration = Duration::from_millis(100);
const MAX_TRIES: u32 = 6;
/// How long an activity's requests go straight to the slow lane after its lock was found stuck.
const DETOUR: Duration = Duration::from_secs(2);

pub(super) struct Lane {
    writer: Writer,
    system: &'static str,
    retention: Duration,
    slow: Queue,
    is_slow: bool,
    detours: HashMap<LockId, Instant>,
}

impl Lane {
    pub fn new(store: &Store, retention: Duration, slow: Queue, is_slow: bool) -> Self {
        Self {
            writer: store.writer(),
            system: store.system(),
            retention,
            slow,
            is_slow,
            detours: HashMap::new(),
        }
    }

    pub fn spawn(mut self, mut jobs: Jobs, thread: &Handle) {
        spawn_vital(thread, async move {
            loop {
                match tokio::time::timeout(REST_AFTER, jobs.next_batch()).await {
                    Ok(Some(batch)) => self.settle(batch).await,
                    Ok(None) => return,
                    Err(_) => self.writer.rest(),
                }
            }
        });
    }

    /// Answers every job, or hands it to the slow lane.
    async fn settle(&mut self, jobs: Vec<Job>) {
        let mut work = vec![(jobs, 1)];
        while let Some((mut jobs, tries)) = work.pop() {
            self.weed(&mut jobs);
            if jobs.is_empty() {
                continue;
            }
            let error = match self.transact(&jobs).await {
                Ok(replies) => {
                    jobs.into_iter().zip(replies).for_each(|(job, reply)| job.answer(reply));
                    continue;
                }
                Err(error) => error,
            };
            // Nothing was committed, so running the batch again from a fresh load is safe.
            match error.fault {
                Fault::Duplicate | Fault::Deadlock if tries < MAX_TRIES => {
                    metrics().conflicts.count(if error.fault == Fault::Duplicate {
                        "index_violation"
                    } else {
                        "deadlock"
                    });
                    tokio::time::sleep(Duration::from_millis(rand::random_range(0..1 << tries)))
                        .await;
                    work.push((jobs, tries + 1));
                }
                // The connection may only have gone stale.
                Fault::Lost if tries == 1 => work.push((jobs, tries + 1)),
                // Halving finds the command at fault, which then fails alone.
                Fault::Rejected | Fault::Duplicate if jobs.len() > 1 => {
                    work.push((jobs.split_off(jobs.len() / 2), tries));
                    work.push((jobs, tries));
                }
                Fault::Blocked => work.push((self.divert(jobs).await, tries)),
                _ => {
                    let problem = Problem::from(error);
                    for job in jobs {
                        job.answer(Err(problem.clone()));
                    }
                }
            }
        }
    }

    /// Takes out the jobs that have waited too long, and those that are on a detour.
    fn weed(&mut self, jobs: &mut Vec<Job>) {
        for job in jobs.extract_if(.., |job| job.is_overdue()) {
            job.answer(Err(Reason::Unavailable.into()));
        }
        self.detours.retain(|_, since| since.elapsed() < DETOUR);
        if !self.detours.is_empty() {
            let diverted = jobs.extract_if(.., |job| {
                lock_of(job).is_some_and(|lock| self.detours.contains_key(&lock))
            });
            diverted.for_each(|job| self.slow.forward(job));
        }
    }

    /// After a long wait for a lock: sends the jobs that may need it to the slow lane, so that one
    /// stalled instance does not hold up other activities, and returns the rest.
    async fn divert(&mut self, mut jobs: Vec<Job>) -> Vec<Job> {
        let locks: BTreeSet<_> = jobs.iter().filter_map(lock_of).collect();
        let free = self.writer.free(&locks).await.unwrap_or_default();
        if !self.is_slow {
            self.detours.extend(locks.difference(&free).map(|&lock| (lock, Instant::now())));
        }
        // If every activity is free, it was some other lock, and any of the jobs may need it.
        let innocent =
            |job: &Job| free != locks && lock_of(job).is_some_and(|lock| free.contains(&lock));
        jobs.extract_if(.., |job| !innocent(job)).for_each(|job| self.slow.forward(job));
        jobs
    }

    async fn transact(&mut self, jobs: &[Job]) -> Result<Vec<Result<Reply, Problem>>, StoreError> {
        let started = Instant::now();
        let (transaction, loaded) = self.writer.begin(batch::wants(jobs)).await?;
        let mut batch = Batch::new(loaded, self.retention);
        let replies: Vec<_> = jobs.iter().map(|job| batch.decide(&job.request)).collect();
        let mut timeline = Timeline {
            system: self.system,
            started,
            checked: Instant::now(),
            check_time: batch.loaded.check_time,
            stored: None,
        };

        if replies.iter().any(changed) {
            self.writer.write(&transaction, &batch.loaded, &batch.outbox).await?;
            let written = Instant::now();
            if let Err(error) = self.writer.commit(transaction).await {
                tracing::error!(%error, "a commit was not confirmed");
                // A refusal may rest on a change that is now in doubt, so it is not given either.
                let doubt = |reply| {
                    if changed(reply) { Reason::OutcomeUnknown } else { Reason::Unavailable }
                };
                return Ok(replies.iter().map(|reply| Err(doubt(reply).into())).collect());
            }
            timeline.stored = Some((written, Instant::now()));
            batch.count_earnings();
        }
        timeline.report(jobs, &replies);
        Ok(replies)
    }
}

fn lock_of(job: &Job) -> Option<LockId> {
    job.request.command.activity_id().map(LockId::activity)
}
