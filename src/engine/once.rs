//! The one idempotency step that keys, tokens, signatures and message ids all feed, and the local
//! cache of finished answers in front of it.

use std::time::Duration;

use quick_cache::{Weighter, sync::Cache};
use uuid::Uuid;

use super::{Engine, Reply, Request};
use crate::{
    domain::{Layer, Outcome, Problem, Reason, Receipt, Timestamp, Wants, digest},
    guard::Token,
    store::Loaded,
    wire,
};

/// What makes a request take effect at most once.
#[derive(Clone, Copy, Debug)]
pub struct Once {
    layer: Layer,
    pub digest: Uuid,
    /// A digest of the request, to tell a retry from another request under the same key.
    fingerprint: Uuid,
    /// When a token stops paying for new effects.
    valid_until: Option<Timestamp>,
}

impl Once {
    /// `layer` is a key or a signature, scoped to its API key, or a message id, scoped to nothing.
    pub fn new(layer: Layer, scope: Uuid, value: &[u8], fingerprint: Uuid) -> Self {
        let digest = digest(&[layer.as_str().as_bytes(), scope.as_bytes(), value]);
        Self { layer, digest, fingerprint, valid_until: None }
    }

    pub fn token(token: &Token, fingerprint: Uuid) -> Self {
        let once = Self::new(Layer::Token, Uuid::nil(), token.nonce.as_bytes(), fingerprint);
        Self { valid_until: Some(token.expires_at), ..once }
    }

    /// The earlier answer, if there is one. Only a token that has none can be expired.
    pub(super) fn check(&self, loaded: &Loaded) -> Result<Option<Reply>, Problem> {
        match loaded.receipts.get(&self.digest) {
            Some(receipt) => self.replay(receipt.clone(), self.layer).map(Some),
            None if self.valid_until.is_some_and(|end| end <= loaded.now) => {
                Err(Reason::TokenExpired.into())
            }
            None => Ok(None),
        }
    }

    fn replay(&self, receipt: Receipt, layer: Layer) -> Result<Reply, Problem> {
        match self.layer {
            _ if receipt.fingerprint == self.fingerprint => Ok(Reply::Replayed { receipt, layer }),
            Layer::Token => {
                Err(Problem { order_id: wire::order_in(&receipt.body), ..Reason::TokenUsed.into() })
            }
            _ => Err(Reason::IdempotencyKeyReused.into()),
        }
    }

    pub(super) fn bind(&self, outcome: &Outcome, keep_until: Timestamp) -> Receipt {
        // Nobody waits for the answer to a stream message, so it is not stored.
        let answer =
            wire::answer(if self.layer == Layer::Message { &Outcome::Done } else { outcome });
        // A record that went before its token did would let the token pay again.
        let outlive_token = self.valid_until.map(|end| end + Duration::from_hours(1));
        Receipt {
            digest: self.digest,
            fingerprint: self.fingerprint,
            status: answer.status,
            body: answer.body,
            expires_at: keep_until.max(outlive_token.unwrap_or_default()),
        }
    }
}

pub(super) struct ReplayCache(Cache<Uuid, Receipt, BySize>);

#[derive(Clone)]
struct BySize;

impl Weighter<Uuid, Receipt> for BySize {
    fn weight(&self, _: &Uuid, receipt: &Receipt) -> u64 {
        receipt.body.len() as u64 + 300
    }
}

impl ReplayCache {
    const BYTES: u64 = 24 << 20;

    pub fn new() -> Self {
        Self(Cache::with_weighter(40_000, Self::BYTES, BySize))
    }

    /// Call it only with a committed reply.
    pub fn remember(&self, request: &Request, reply: &Reply) {
        if let Reply::Decided { receipt: Some(receipt), .. } | Reply::Replayed { receipt, .. } =
            reply
            && request.once.is_some_and(|once| once.layer != Layer::Message)
        {
            self.0.insert(receipt.digest, receipt.clone());
        }
    }
}

impl Engine {
    /// The earlier answer, if this instance still has it in memory.
    pub fn cached(&self, once: &Once) -> Result<Option<Reply>, Problem> {
        let receipt =
            self.replays.0.get(&once.digest).filter(|receipt| self.now() < receipt.expires_at);
        receipt.map(|receipt| once.replay(receipt, Layer::Cache)).transpose()
    }

    /// The earlier answer, if there is one. Bulk work asks before it starts.
    pub async fn answered(&self, once: &Once) -> Result<Option<Reply>, Problem> {
        let (mut wants, mut loaded) = (Wants::default(), Loaded::default());
        wants.receipts.insert(once.digest);
        self.store.peek(wants, &mut loaded).await?;
        once.check(&loaded)
    }
}
