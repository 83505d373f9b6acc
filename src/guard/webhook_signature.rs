//! Secrets and signatures in the Standard Webhooks format.

use base64::{Engine, prelude::BASE64_STANDARD as BASE64};
use hmac::{KeyInit, Mac};

use super::HmacSha256;
use crate::domain::Secret;

const PREFIX: &str = "whsec_";

pub struct WebhookSigner(HmacSha256);

impl WebhookSigner {
    pub fn new_secret() -> Secret {
        format!("{PREFIX}{}", BASE64.encode(rand::random::<[u8; 32]>())).into()
    }

    /// `None` if the secret is not in the format.
    pub fn new(secret: &Secret) -> Option<Self> {
        let key = BASE64.decode(secret.expose().strip_prefix(PREFIX)?).ok()?;
        HmacSha256::new_from_slice(&key).ok().map(Self)
    }

    /// The value of the `webhook-signature` header.
    pub fn sign(&self, id: &str, unix_seconds: i64, payload: &str) -> String {
        let mac =
            self.0.clone().chain_update(format!("{id}.{unix_seconds}.")).chain_update(payload);
        format!("v1,{}", BASE64.encode(mac.finalize().into_bytes()))
    }
}
