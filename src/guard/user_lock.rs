//! The per-user Redlock. It shelters the database from one user's concurrent requests; no promise
//! rests on it, so claims go on without it when Redis is down.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::mpsc,
    time::{Instant, sleep, timeout, timeout_at},
};
use tokio_util::task::{TaskTracker, task_tracker::TaskTrackerToken};

use super::{RedisNodes, Turns, quorum::Quorum, turns::Turn};
use crate::{domain::UserId, telemetry::metrics};

/// Long enough for a double click to get the same coupon twice.
const WAIT: Duration = Duration::from_secs(1);

pub struct UserLocks {
    local: Turns<UserId>,
    redis: Option<Arc<RedisNodes>>,
    /// It holds no more than the lanes' queues do, since a lock is only taken for a place in one.
    dropped: mpsc::UnboundedSender<Held>,
    unreleased: TaskTracker,
}

/// Dropping it releases it.
pub struct UserLock {
    held: Option<Held>,
    dropped: mpsc::UnboundedSender<Held>,
}

struct Held {
    redlock: Option<(Arc<Quorum>, rslock::Lock)>,
    /// Kept until Redis has let go, so that the user's next request here finds the lock free.
    _turn: Turn<UserId>,
    _unreleased: TaskTrackerToken,
}

impl UserLocks {
    pub fn new(redis: Option<Arc<RedisNodes>>) -> Self {
        let (dropped, receiver) = mpsc::unbounded_channel();
        tokio::spawn(release_dropped(receiver));
        Self { local: Turns::default(), redis, dropped, unreleased: TaskTracker::new() }
    }

    /// `None` if another request of this user held it for the whole wait. Run it to its end: a
    /// Redlock that Redis grants to a dropped future stays for its whole lease.
    pub async fn lock(&self, user_id: &UserId) -> Option<UserLock> {
        let (deadline, unreleased) = (Instant::now() + WAIT, self.unreleased.token());
        let mut contended = true;
        let held = async {
            let turn = timeout_at(deadline, self.local.take(user_id.clone())).await.ok()?;
            contended = turn.waited;
            let held = |redlock| Some(Held { redlock, _turn: turn, _unreleased: unreleased });
            let Some(redis) = &self.redis else { return held(None) };

            let key = ["lock:coupon:", user_id.as_str()].concat();
            let mut pause = Duration::from_millis(1);
            while let Some(quorum) = redis.quorum() {
                if Instant::now() >= deadline {
                    return None;
                }
                // rslock can queue behind a dead node for longer than its own time-outs.
                if let Ok(Some(redlock)) = timeout_at(deadline + WAIT, quorum.try_lock(&key)).await
                {
                    return held(Some((quorum, redlock)));
                }
                contended = true;
                pause = (pause * 2).min(Duration::from_millis(50));
                sleep(pause.mul_f32(rand::random_range(0.5..1.0))).await;
            }
            metrics().claims_unlocked.increment(1);
            held(None)
        }
        .await;
        if contended {
            metrics().conflicts.count("lock");
        }
        held.map(|held| UserLock { held: Some(held), dropped: self.dropped.clone() })
    }

    /// Waits until no lock is held or being taken.
    pub async fn drain(&self) {
        self.unreleased.close();
        self.unreleased.wait().await;
    }
}

impl Drop for UserLock {
    fn drop(&mut self) {
        if let Some(held) = self.held.take_if(|held| held.redlock.is_some()) {
            let _ = self.dropped.send(held);
        }
    }
}

async fn release_dropped(mut dropped: mpsc::UnboundedReceiver<Held>) {
    let mut group = Vec::new();
    while dropped.recv_many(&mut group, Quorum::RELEASE_LIMIT).await > 0 {
        // A task of its own, so that a frozen node does not hold up the groups behind it. If Redis
        // does not answer, the lease ends these locks.
        tokio::spawn(timeout(WAIT, release(std::mem::take(&mut group))));
    }
}

async fn release(group: Vec<Held>) {
    let redlocks: Vec<_> = group.iter().filter_map(|held| held.redlock.as_ref()).collect();
    for alike in redlocks.chunk_by(|one, other| Arc::ptr_eq(&one.0, &other.0)) {
        let locks: Vec<_> = alike.iter().map(|(_, lock)| lock).collect();
        alike[0].0.release(&locks).await;
    }
}
