//! The defences in front of the database: keys, signatures, tokens, rate limits and the user lock.

mod destination;
mod keyring;
mod quorum;
mod rate;
mod redis_nodes;
mod signature;
mod token;
mod turns;
mod user_lock;
mod webhook_signature;

pub use destination::Destinations;
pub use keyring::{API_KEY_PREFIX, Keyring, new_secret};
pub use rate::RateLimits;
pub use redis_nodes::{RedisNodes, RedisUrl};
pub use signature::check_signature;
pub use token::{Purpose, Token};
pub use turns::Turns;
pub use user_lock::{UserLock, UserLocks};
pub use webhook_signature::WebhookSigner;

use hmac::KeyInit;

type HmacSha256 = hmac::Hmac<sha2::Sha256>;

fn hmac(secret: &crate::domain::Secret) -> HmacSha256 {
    HmacSha256::new_from_slice(secret.expose().as_bytes()).expect("HMAC takes a key of any length")
}
