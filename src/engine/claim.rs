//! A claim's way through the engine: the cheap path if its coupon is closed, else the user's lock
//! and a lane.

use std::{sync::Arc, time::Instant};

use super::{
    Engine, Reply, Request,
    queue::{Job, Place},
    request::changed,
};
use crate::{
    domain::{ClaimRequest, Command, Problem, Reason},
    telemetry::metrics,
};

type Replied = Result<Reply, Problem>;

impl Engine {
    pub(super) async fn claim(self: &Arc<Self>, request: Arc<Request>) -> Replied {
        let claim = claim_of(&request);
        let coupon = (claim.activity_id.clone(), claim.coupon_id.clone());
        let closed = self.closed.get(&coupon);
        if closed.is_some()
            && let Some(replied) = self.try_snapshot(&request, closed).await
        {
            return replied;
        }

        // The place comes first, so that an overloaded service sheds before it troubles Redis.
        let place = self.lane(&request.command).reserve()?;
        let (job, answer) = Job::new(request.clone());
        // A task of its own, so that no lock is left behind whatever becomes of the caller.
        tokio::spawn(self.clone().queue_under_lock(job, place));
        let replied = match answer.await {
            Err(problem) if problem.reason == Reason::Busy => {
                Box::pin(self.try_snapshot(&request, closed)).await.unwrap_or(Err(problem))
            }
            replied => replied,
        };
        match &replied {
            Err(problem) if problem.reason.closes_coupon() => {
                self.closed.insert(coupon, problem.reason)
            }
            _ if closed.is_some() && changed(&replied) => drop(self.closed.remove(&coupon)),
            _ => {}
        }
        replied
    }

    async fn queue_under_lock(self: Arc<Self>, mut job: Job, place: Place) {
        let started = job.queued_at;
        job.user_lock = self.user_locks.lock(&claim_of(&job.request).user_id).await;
        job.queued_at = Instant::now();
        metrics().stages.lock.record(job.queued_at - started);
        job.request.trace.stage("lock", started, job.queued_at, &[]);
        match job.user_lock {
            Some(_) => place.fill(job),
            None => job.answer(Err(Reason::Busy.into())),
        }
    }

    /// What a lock-free read can answer. Only a locked batch can first declare a coupon closed.
    async fn try_snapshot(
        &self,
        request: &Arc<Request>,
        closed: Option<Reason>,
    ) -> Option<Replied> {
        let place = match self.peeks.reserve() {
            Ok(place) => place,
            Err(problem) => return Some(Err(problem)),
        };
        match place.send(request.clone()).await {
            Err(problem) if problem.reason == Reason::Busy => None,
            Err(problem) if problem.reason.closes_coupon() && Some(problem.reason) != closed => {
                None
            }
            // A read that ran out of time has certainly changed nothing.
            Err(problem) if problem.reason == Reason::OutcomeUnknown => {
                Some(Err(Reason::Unavailable.into()))
            }
            replied => Some(replied),
        }
    }
}

fn claim_of(request: &Request) -> &ClaimRequest {
    match &request.command {
        Command::Claim(claim) => claim,
        _ => unreachable!("only claims come this way"),
    }
}
