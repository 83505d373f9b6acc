//! A claim's way through the engine: the cheap path if its coupon is closed, else the user's lock
//! and a lane.

use std::{sync::Arc, time::Instant};

use tokio::sync::oneshot;

use super::{Engine, Reply, Request, queue::Place};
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
        // A task of its own, so that the lock is released whatever becomes of the caller.
        let (answer, answered) = oneshot::channel();
        let task = self.clone().claim_under_lock(request, closed, place, answer);
        self.claims.spawn_on(task, &self.locks_thread);
        let replied = answered.await.unwrap_or_else(|_| Err(Reason::OutcomeUnknown.into()));
        match &replied {
            Err(problem) if problem.reason.closes_coupon() => {
                self.closed.insert(coupon, problem.reason)
            }
            Ok(reply) if closed.is_some() && reply.changed() => drop(self.closed.remove(&coupon)),
            _ => {}
        }
        replied
    }

    async fn claim_under_lock(
        self: Arc<Self>,
        request: Arc<Request>,
        closed: Option<Reason>,
        place: Place,
        answer: oneshot::Sender<Replied>,
    ) {
        let started = Instant::now();
        let lock = self.user_locks.lock(&claim_of(&request).user_id).await;
        let locked = Instant::now();
        metrics().stages.lock.record(locked - started);
        request.trace.stage("lock", started, locked, &[]);

        let replied = if lock.is_some() {
            place.send(request).await
        } else {
            drop(place);
            Box::pin(self.try_snapshot(&request, closed))
                .await
                .unwrap_or_else(|| Err(Reason::Busy.into()))
        };
        let _ = answer.send(replied);
        if let Some(lock) = lock {
            lock.release().await;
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
