//! One instance's copy of the API keys, the token secrets and the database's clock.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use hmac::Mac;
use uuid::Uuid;

use super::{HmacSha256, hmac};
use crate::domain::{ApiKey, Secret, Timestamp, TokenSecret};

pub const API_KEY_PREFIX: &str = "cpk_";

/// 256 random bits after a prefix that says what they are for.
pub fn new_secret(prefix: &str) -> Secret {
    format!("{prefix}{}", hex::encode(rand::random::<[u8; 32]>())).into()
}

pub struct Keyring {
    keys: HashMap<Uuid, Arc<ApiKey>>,
    /// Oldest first.
    pub(super) token_secrets: Vec<(i64, HmacSha256)>,
    /// When the database was asked: nothing committed before then is missing.
    pub asked_at: Instant,
    clock: (Timestamp, Instant),
}

impl Keyring {
    pub fn new(
        keys: Vec<ApiKey>,
        secrets: &[TokenSecret],
        now: Timestamp,
        asked_at: Instant,
    ) -> Self {
        // A replaced secret stays for as long as a token lives, and until the next rotation for
        // tokens whose activity has not started.
        let live = secrets.iter().enumerate().filter(|(index, _)| match &secrets[index + 1..] {
            [successor, _, ..] => now < successor.created_at + Duration::from_hours(25),
            _ => true,
        });
        Self {
            keys: keys.into_iter().map(|key| (key.hash, Arc::new(key))).collect(),
            token_secrets: live.map(|(_, each)| (each.id, hmac(&each.secret))).collect(),
            asked_at,
            clock: (now, Instant::now()),
        }
    }

    pub fn key(&self, presented: &str) -> Option<Arc<ApiKey>> {
        self.keys.get(&Secret::hash_of(presented)).cloned()
    }

    /// Secret bytes that every instance derives alike from `subject`.
    pub fn seed(&self, subject: &[u8]) -> Option<[u8; 32]> {
        let (_, secret) = self.token_secrets.last()?;
        Some(
            secret
                .clone()
                .chain_update(b"seed")
                .chain_update(subject)
                .finalize()
                .into_bytes()
                .into(),
        )
    }

    /// The database's clock, so that an instance whose own is wrong still agrees with the others.
    pub fn now(&self) -> Timestamp {
        self.clock.0 + self.clock.1.elapsed()
    }
}
