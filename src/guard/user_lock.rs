//! The per-user Redlock. It shelters the database from one user's concurrent requests; no promise
//! rests on it, so claims go on without it when Redis is down.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::{RedisNodes, Turns, turns::Turn};
use crate::{domain::UserId, telemetry::metrics};

const LEASE: Duration = Duration::from_secs(10);
/// Long enough for a double click to get the same coupon twice.
const WAIT: Duration = Duration::from_secs(1);

pub struct UserLocks {
    local: Turns<UserId>,
    redis: Option<Arc<RedisNodes>>,
}

#[must_use = "a Redlock that is not released stays for its whole lease"]
pub struct UserLock<'a> {
    redlock: Option<rslock::Lock>,
    _turn: Turn<'a, UserId>,
}

impl UserLocks {
    pub fn new(redis: Option<Arc<RedisNodes>>) -> Self {
        Self { local: Turns::default(), redis }
    }

    /// `None` if another request of this user held it for the whole wait.
    pub async fn lock(&self, user_id: &UserId) -> Option<UserLock<'_>> {
        let deadline = Instant::now() + WAIT;
        let mut contended = true;
        let lock = async {
            let turn = timeout_at(deadline, self.local.take(user_id.clone())).await.ok()?;
            contended = turn.waited;
            let Some(redis) = &self.redis else {
                return Some(UserLock { redlock: None, _turn: turn });
            };

            let key = format!("lock:coupon:{user_id}");
            let mut pause = Duration::from_millis(1);
            while let Some(manager) = redis.manager() {
                if Instant::now() >= deadline {
                    return None;
                }
                // rslock can queue behind a dead node for longer than its own time-outs.
                if let Ok(Ok(redlock)) =
                    timeout_at(deadline + WAIT, manager.lock(key.as_bytes(), LEASE)).await
                {
                    return Some(UserLock { redlock: Some(redlock), _turn: turn });
                }
                contended = true;
                pause = (pause * 2).min(Duration::from_millis(50));
                sleep(pause.mul_f32(rand::random_range(0.5..1.0))).await;
            }
            metrics().claims_unlocked.increment(1);
            Some(UserLock { redlock: None, _turn: turn })
        }
        .await;
        if contended {
            metrics().conflicts.count("lock");
        }
        lock
    }
}

impl UserLock<'_> {
    pub async fn release(self) {
        if let Some(redlock) = self.redlock {
            // If Redis does not answer, the lease ends it.
            let _ = timeout(WAIT, redlock.release()).await;
        }
    }
}
