//! A lane's bounded queue.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::FutureExt;
use tokio::sync::{mpsc, oneshot};

use super::{Reply, Request};
use crate::{
    domain::{Problem, Reason},
    guard::UserLock,
    telemetry::metrics,
};

/// The most commands in one transaction, apart from a bulk chunk that tips it over.
pub(super) const MAX_BATCH: usize = 512;
/// A request that has not been started by then is refused. It outlasts a stalled instance's locks.
const START_WITHIN: Duration = Duration::from_secs(8);
const ANSWER_WITHIN: Duration = Duration::from_millis(9500);

pub(super) struct Job {
    pub request: Arc<Request>,
    pub queued_at: Instant,
    /// A claim's. It is released once the job is answered.
    pub user_lock: Option<UserLock>,
    reply: oneshot::Sender<Result<Reply, Problem>>,
}

impl Job {
    /// A job, and the wait for its answer.
    pub fn new(
        request: Arc<Request>,
    ) -> (Self, impl Future<Output = Result<Reply, Problem>> + use<>) {
        let (reply, answer) = oneshot::channel();
        let answer = tokio::time::timeout(ANSWER_WITHIN, answer).map(|answer| match answer {
            Ok(Ok(result)) => result,
            _ => Err(Reason::OutcomeUnknown.into()),
        });
        (Self { request, queued_at: Instant::now(), user_lock: None, reply }, answer)
    }

    pub fn answer(self, result: Result<Reply, Problem>) {
        // Nobody may be waiting any more; a retry will find the outcome.
        let _ = self.reply.send(result);
    }

    pub fn is_overdue(&self) -> bool {
        self.queued_at.elapsed() > START_WITHIN
    }
}

#[derive(Clone)]
pub(super) struct Queue(mpsc::Sender<Job>);

pub(super) struct Jobs(mpsc::Receiver<Job>);

/// A place in a queue.
pub(super) struct Place(mpsc::OwnedPermit<Job>);

impl Queue {
    pub fn new(limit: usize) -> (Self, Jobs) {
        let (sender, receiver) = mpsc::channel(limit);
        (Self(sender), Jobs(receiver))
    }

    /// Sheds the request at once if the queue is full.
    pub fn reserve(&self) -> Result<Place, Problem> {
        self.0.clone().try_reserve_owned().map(Place).map_err(|_| {
            metrics().shed.increment(1);
            Reason::Unavailable
                .because("The service is overloaded; this request was not applied. Retry shortly.")
        })
    }

    pub fn forward(&self, job: Job) {
        match self.reserve() {
            Ok(place) => place.fill(job),
            Err(problem) => job.answer(Err(problem)),
        }
    }

    pub fn limit(&self) -> usize {
        self.0.max_capacity()
    }

    pub fn depth(&self) -> usize {
        self.0.max_capacity() - self.0.capacity()
    }
}

impl Place {
    /// Queues the request at once, whenever its reply is awaited.
    pub fn send(
        self,
        request: Arc<Request>,
    ) -> impl Future<Output = Result<Reply, Problem>> + use<> {
        let (job, answer) = Job::new(request);
        self.fill(job);
        answer
    }

    pub fn fill(self, job: Job) {
        self.0.send(job);
    }
}

impl Jobs {
    /// Waits for one job, and takes whatever else is already there. There is no timer: a lone
    /// request goes at once, and batches grow with load.
    pub async fn next_batch(&mut self) -> Option<Vec<Job>> {
        let first = self.0.recv().await?;
        let mut weight = first.request.command.weight();
        let mut batch = Vec::with_capacity(1 + self.0.len().min(MAX_BATCH));
        batch.push(first);
        while weight < MAX_BATCH
            && let Ok(job) = self.0.try_recv()
        {
            weight += job.request.command.weight();
            batch.push(job);
        }
        Some(batch)
    }
}
