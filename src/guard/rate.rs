//! Token-bucket rate limits. Each instance counts by itself.

use std::{hash::Hash, net::IpAddr, num::NonZeroU32, sync::Arc, time::Duration};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter, clock::Clock};
use quick_cache::sync::Cache;
use uuid::Uuid;

use crate::{
    domain::{ApiKey, Problem, Reason, Timestamp, UserId},
    telemetry::{Operation, metrics},
};

const FAILURES_A_MINUTE: NonZeroU32 = NonZeroU32::new(60).unwrap();
const GUESSES_A_MINUTE: NonZeroU32 = NonZeroU32::new(10).unwrap();
/// Buckets that are in use are the last to be evicted, so a flood of new keys frees nobody.
const BUCKETS: usize = 50_000;

pub struct RateLimits {
    user_rate: Option<NonZeroU32>,
    users: Buckets<(UserId, Operation)>,
    keys: Buckets<Uuid>,
    addresses: Buckets<IpAddr>,
    guesses: Buckets<UserId>,
    /// Users who have run out of guesses, and until when.
    barred: Cache<UserId, Timestamp>,
}

impl RateLimits {
    pub fn new(user_rate: u32) -> Self {
        Self {
            user_rate: NonZeroU32::new(user_rate),
            users: Buckets::new(),
            keys: Buckets::new(),
            addresses: Buckets::new(),
            guesses: Buckets::new(),
            barred: Cache::new(BUCKETS),
        }
    }

    pub fn user(
        &self,
        user_id: &UserId,
        operation: Operation,
        now: Timestamp,
    ) -> Result<(), Problem> {
        let Some(rate) = self.user_rate else {
            return Ok(());
        };
        let taken = self.users.take(&(user_id.clone(), operation), Quota::per_second(rate));
        taken.map_err(|wait| refuse("user", now + wait))
    }

    pub fn key(&self, key: &ApiKey, now: Timestamp) -> Result<(), Problem> {
        let Some(rate) = key.rate.and_then(|rate| NonZeroU32::new(rate.try_into().ok()?)) else {
            return Ok(());
        };
        self.keys.take(&key.id, Quota::per_second(rate)).map_err(|wait| refuse("key", now + wait))
    }

    /// Only failures come here, so a valid caller at the same address is never locked out.
    pub fn failed_authentication(&self, address: IpAddr, now: Timestamp) -> Result<(), Problem> {
        let taken = self.addresses.take(&address, Quota::per_minute(FAILURES_A_MINUTE));
        taken.map_err(|wait| refuse("address", now + wait))
    }

    /// Refuses right codes too, or the refusal would tell a guesser which are right.
    pub fn may_try_code(&self, user_id: &UserId, now: Timestamp) -> Result<(), Problem> {
        match self.barred.get(user_id) {
            Some(until) if now < until => Err(refuse("code", until)),
            _ => Ok(()),
        }
    }

    pub fn wrong_code(&self, user_id: &UserId, now: Timestamp) -> Result<(), Problem> {
        self.guesses.take(user_id, Quota::per_minute(GUESSES_A_MINUTE)).map_err(|wait| {
            self.barred.insert(user_id.clone(), now + wait);
            refuse("code", now + wait)
        })
    }
}

fn refuse(scope: &str, until: Timestamp) -> Problem {
    metrics().rate_limited.count(scope);
    Reason::RateLimited.until(until)
}

/// governor's own keyed limiter grows without bound between sweeps.
struct Buckets<K>(Cache<K, Arc<DefaultDirectRateLimiter>>);

impl<K: Clone + Eq + Hash> Buckets<K> {
    fn new() -> Self {
        Self(Cache::new(BUCKETS))
    }

    /// Takes one from the key's bucket, or says how long that would have to wait.
    fn take(&self, key: &K, quota: Quota) -> Result<(), Duration> {
        let new = || Ok::<_, Duration>(Arc::new(RateLimiter::direct(quota)));
        let bucket = self.0.get_or_insert_with(key, new)?;
        bucket.check().map_err(|full| full.wait_time_from(bucket.clock().now()))
    }
}
