//! Who may call, and who is told: API keys, token secrets and webhooks.

use std::{fmt, time::Duration};

use serde_json::json;
use uuid::Uuid;

use super::{Decision, Desk, EventType, Name, Outcome, Problem, Reason, Timestamp, digest, keyed};

words! {
    Role {
        Admin = "admin",
        /// Activities, codes, grants, imports and revoking.
        Operator = "operator",
        /// Claims, tokens, checkout and orders.
        Service = "service",
        /// Cash rewards, payouts and adjustments.
        Finance = "finance",
        /// Reads only.
        Viewer = "viewer",
    }
}

impl Role {
    /// Whether it may do what `needed` is for. Every role may read.
    pub fn covers(self, needed: Self) -> bool {
        self == Self::Admin || self == needed || needed == Self::Viewer
    }

    /// A code is as good as the coupon, so only the roles that hand codes out see them whole.
    pub fn sees_codes(self) -> bool {
        !matches!(self, Self::Viewer | Self::Finance)
    }
}

/// Text that must never reach a log.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// What is stored of an API key.
    pub fn hash(&self) -> Uuid {
        Self::hash_of(&self.0)
    }

    pub fn hash_of(key: &str) -> Uuid {
        digest(&[b"api key", key.as_bytes()])
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[secret]")
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApiKey {
    /// Stays the same across rotations, and so do the idempotency keys scoped to it.
    pub id: Uuid,
    pub name: Name,
    pub role: Role,
    pub hash: Uuid,
    /// If set, every request must be signed with it.
    pub signing_secret: Option<Secret>,
    /// Requests a second on each instance.
    pub rate: Option<i64>,
    pub created_at: Timestamp,
    pub deleted: bool,
}

keyed!(ApiKey, id: Uuid);

/// The newest signs tokens; older ones still verify theirs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TokenSecret {
    pub id: i64,
    pub secret: Secret,
    pub created_at: Timestamp,
}

keyed!(TokenSecret, id: i64);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Webhook {
    pub id: Uuid,
    pub url: String,
    pub secret: Secret,
    pub event_types: Vec<EventType>,
    pub created_at: Timestamp,
    pub deleted: bool,
}

keyed!(Webhook, id: Uuid);

words! {
    DeliveryState {
        Pending = "pending",
        Failed = "failed",
    }
}

/// An event that a webhook has not acknowledged: a row of the outbox.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delivery {
    pub webhook_id: Uuid,
    pub event_id: Uuid,
    pub payload: String,
    pub state: DeliveryState,
    pub attempts: i64,
    pub due_at: Timestamp,
    pub last_error: Option<String>,
}

impl Delivery {
    /// How long to wait after that many failed attempts, unless that was the last. The pauses add
    /// up to three days.
    pub fn pause_after(attempts: i64) -> Option<Duration> {
        const HOUR: u64 = 3600;
        const SECONDS: [u64; 10] =
            [5, 30, 300, 1800, 2 * HOUR, 5 * HOUR, 10 * HOUR, 14 * HOUR, 18 * HOUR, 22 * HOUR];
        SECONDS.get(usize::try_from(attempts - 1).ok()?).copied().map(Duration::from_secs)
    }
}

const MAX_API_KEYS: usize = 1000;
const MAX_WEBHOOKS: usize = 20;

#[derive(Clone, Debug)]
pub enum Admin {
    /// Makes the first API key and the first token secret, unless there already are some.
    Bootstrap {
        hash: Uuid,
        token_secret: Secret,
    },
    CreateKey {
        name: Name,
        role: Role,
        hash: Uuid,
        signing_secret: Option<Secret>,
        rate: Option<i64>,
    },
    /// The signing secret is replaced only if the key has one.
    RotateKey {
        id: Uuid,
        hash: Uuid,
        signing_secret: Secret,
    },
    DeleteKey(Uuid),
    RotateTokenSecret(Secret),
    CreateWebhook {
        url: String,
        secret: Secret,
        event_types: Vec<EventType>,
    },
    DeleteWebhook(Uuid),
}

pub(super) fn administer(desk: &mut Desk, change: &Admin) -> Decision {
    match change.clone() {
        Admin::Bootstrap { .. } if live_keys(desk).next().is_some() => Ok(Outcome::Done),
        Admin::Bootstrap { hash, token_secret } => {
            add_token_secret(desk, token_secret);
            let name = Name::trusted("admin");
            administer(
                desk,
                &Admin::CreateKey {
                    name,
                    role: Role::Admin,
                    hash,
                    signing_secret: None,
                    rate: None,
                },
            )
        }
        Admin::CreateKey { name, role, hash, signing_secret, rate } => {
            if live_keys(desk).any(|key| key.name == name) {
                return Err(Reason::InUse
                    .because("An API key has that name. Choose another.")
                    .about("name"));
            }
            check_room("API keys", live_keys(desk).count(), MAX_API_KEYS)?;
            let (id, created_at) = (desk.fresh_id(), desk.now);
            let key =
                ApiKey { id, name, role, hash, signing_secret, rate, created_at, deleted: false };
            Ok(Outcome::ApiKey { key: put_key(desk, EventType::ApiKeyCreated, key), created: true })
        }
        Admin::RotateKey { id, hash, signing_secret } => {
            let old = live_key(desk, id)?;
            let key =
                ApiKey { hash, signing_secret: old.signing_secret.map(|_| signing_secret), ..old };
            Ok(Outcome::ApiKey {
                key: put_key(desk, EventType::ApiKeyRotated, key),
                created: false,
            })
        }
        Admin::DeleteKey(id) => {
            let old = live_key(desk, id)?;
            if !live_keys(desk).any(|key| key.role == Role::Admin && key.id != id) {
                return Err(
                    Reason::InUse.because("This is the last admin key. Create another first.")
                );
            }
            put_key(
                desk,
                EventType::ApiKeyDeleted,
                ApiKey { deleted: true, signing_secret: None, ..old },
            );
            Ok(Outcome::Done)
        }
        Admin::RotateTokenSecret(secret) => {
            add_token_secret(desk, secret);
            Ok(Outcome::Done)
        }
        Admin::CreateWebhook { url, secret, event_types } => {
            check_room(
                "webhooks",
                desk.books.webhooks.rows().filter(|hook| !hook.deleted).count(),
                MAX_WEBHOOKS,
            )?;
            let webhook = Webhook {
                id: desk.fresh_id(),
                url,
                secret,
                event_types,
                created_at: desk.now,
                deleted: false,
            };
            desk.record(EventType::WebhookCreated).data(json!({"id": webhook.id}));
            desk.books.webhooks.put(webhook.clone());
            Ok(Outcome::Webhook(webhook))
        }
        Admin::DeleteWebhook(id) => {
            let old = desk.books.webhooks.get(&id).filter(|hook| !hook.deleted);
            let old = old.ok_or_else(|| Problem::missing("webhook", id))?.clone();
            desk.books.webhooks.put(Webhook { deleted: true, ..old });
            desk.record(EventType::WebhookDeleted).data(json!({"id": id}));
            Ok(Outcome::Done)
        }
    }
}

fn check_room(what: &str, count: usize, most: usize) -> Result<(), Problem> {
    if count >= most {
        return Err(
            Reason::InUse.because(format!("There can be at most {most} {what}. Delete one first."))
        );
    }
    Ok(())
}

fn live_keys<'a>(desk: &'a Desk) -> impl Iterator<Item = &'a ApiKey> {
    desk.books.api_keys.rows().filter(|key| !key.deleted)
}

fn live_key(desk: &Desk, id: Uuid) -> Result<ApiKey, Problem> {
    live_keys(desk).find(|key| key.id == id).cloned().ok_or_else(|| Problem::missing("API key", id))
}

fn put_key(desk: &mut Desk, kind: EventType, key: ApiKey) -> ApiKey {
    desk.record(kind).data(json!({"id": key.id, "name": key.name, "role": key.role}));
    desk.books.api_keys.put(key.clone());
    key
}

fn add_token_secret(desk: &mut Desk, secret: Secret) {
    let id = desk.books.token_secrets.rows().last().map_or(1, |newest| newest.id + 1);
    desk.books.token_secrets.put(TokenSecret { id, secret, created_at: desk.now });
    desk.record(EventType::TokenSecretRotated);
}
