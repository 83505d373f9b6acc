//! Token-bucket rate limits. Each instance counts by itself.

use std::{
    hash::Hash,
    net::IpAddr,
    num::NonZeroU32,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter, clock::Clock};
use quick_cache::sync::Cache;
use uuid::Uuid;

use crate::{
    domain::{ApiKey, Problem, Reason, Timestamp, UserId},
    telemetry::{Operation, metrics},
};

const FAILURES_A_MINUTE: NonZeroU32 = NonZeroU32::new(60).unwrap();
const GUESSES_A_MINUTE: NonZeroU32 = NonZeroU32::new(10).unwrap();

pub struct RateLimits {
    users: Option<Buckets<(UserId, Operation)>>,
    /// By rate, since one limiter has one quota.
    keys: Cache<NonZeroU32, Arc<Buckets<Uuid>>>,
    addresses: Buckets<IpAddr>,
    guesses: Buckets<UserId>,
    /// Users who have run out of guesses, and until when.
    barred: Cache<UserId, Timestamp>,
}

impl RateLimits {
    pub fn new(user_rate: u32) -> Self {
        Self {
            users: NonZeroU32::new(user_rate).map(|rate| Buckets::new(Quota::per_second(rate))),
            keys: Cache::new(4000),
            addresses: Buckets::new(Quota::per_minute(FAILURES_A_MINUTE)),
            guesses: Buckets::new(Quota::per_minute(GUESSES_A_MINUTE)),
            barred: Cache::new(50_000),
        }
    }

    pub fn user(
        &self,
        user_id: &UserId,
        operation: Operation,
        now: Timestamp,
    ) -> Result<(), Problem> {
        let Some(users) = &self.users else { return Ok(()) };
        users.take(&(user_id.clone(), operation)).map_err(|wait| refuse("user", now + wait))
    }

    pub fn key(&self, key: &ApiKey, now: Timestamp) -> Result<(), Problem> {
        let Some(rate) = key.rate.and_then(|rate| NonZeroU32::new(rate.try_into().ok()?)) else {
            return Ok(());
        };
        let new = || Ok::<_, Problem>(Arc::new(Buckets::new(Quota::per_second(rate))));
        self.keys
            .get_or_insert_with(&rate, new)?
            .take(&key.id)
            .map_err(|wait| refuse("key", now + wait))
    }

    /// Only failures come here, so a valid caller at the same address is never locked out.
    pub fn failed_authentication(&self, address: IpAddr, now: Timestamp) -> Result<(), Problem> {
        self.addresses.take(&address).map_err(|wait| refuse("address", now + wait))
    }

    /// Refuses right codes too, or the refusal would tell a guesser which are right.
    pub fn may_try_code(&self, user_id: &UserId, now: Timestamp) -> Result<(), Problem> {
        match self.barred.get(user_id) {
            Some(until) if now < until => Err(refuse("code", until)),
            _ => Ok(()),
        }
    }

    pub fn wrong_code(&self, user_id: &UserId, now: Timestamp) -> Result<(), Problem> {
        self.guesses.take(user_id).map_err(|wait| {
            self.barred.insert(user_id.clone(), now + wait);
            refuse("code", now + wait)
        })
    }
}

fn refuse(scope: &str, until: Timestamp) -> Problem {
    metrics().rate_limited.count(scope);
    Reason::RateLimited.until(until)
}

/// governor's keyed limiter, which by itself only grows. Buckets that have filled up again are
/// dropped whenever their number doubles, so memory follows the last seconds' traffic.
struct Buckets<K: Clone + Eq + Hash> {
    limiter: DefaultKeyedRateLimiter<K>,
    sweep_at: AtomicUsize,
}

impl<K: Clone + Eq + Hash> Buckets<K> {
    const FEW: usize = 2048;

    fn new(quota: Quota) -> Self {
        Self { limiter: RateLimiter::keyed(quota), sweep_at: Self::FEW.into() }
    }

    /// Takes one from the key's bucket, or says how long that would have to wait.
    fn take(&self, key: &K) -> Result<(), Duration> {
        if self.limiter.len() > self.sweep_at.load(Ordering::Relaxed) {
            self.limiter.retain_recent();
            self.sweep_at.store(Self::FEW.max(2 * self.limiter.len()), Ordering::Relaxed);
        }
        let taken = self.limiter.check_key(key);
        taken.map_err(|full| full.wait_time_from(self.limiter.clock().now()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_new_keys_is_forgotten() {
        let buckets = Buckets::new(Quota::per_second(NonZeroU32::new(1_000_000).unwrap()));
        assert!((0..100_000).all(|key| buckets.take(&key).is_ok()));
        assert!(buckets.limiter.len() < 10_000);
    }
}
