//! One-time tokens. They are signed, not stored: only spending one leaves a record.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use hmac::Mac;
use uuid::Uuid;

use super::Keyring;
use crate::domain::{ActivityId, CouponId, Timestamp, UserId};

words! {
    /// What a token may pay for.
    Purpose {
        Claim = "claim",
        Order = "order",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    pub nonce: Uuid,
    pub purpose: Purpose,
    pub expires_at: Timestamp,
    pub user_id: Option<UserId>,
    pub activity_id: Option<ActivityId>,
    pub coupon_id: Option<CouponId>,
}

const TAG_LEN: usize = 16;

impl Token {
    /// Whether it names its claim in full, and so needs no API key.
    pub fn is_direct(&self) -> bool {
        self.user_id.is_some() && self.activity_id.is_some() && self.coupon_id.is_some()
    }

    /// `nonce, expiry, secret's id, words, tag`. The words are joined by line feeds, which no id holds.
    pub fn seal(&self, keyring: &Keyring) -> Option<String> {
        let (secret_id, mac) = keyring.token_secrets.last()?;
        let words = [
            self.purpose.as_str(),
            self.user_id.as_ref().map_or("", UserId::as_str),
            self.activity_id.as_ref().map_or("", ActivityId::as_str),
            self.coupon_id.as_ref().map_or("", CouponId::as_str),
        ];
        let (expiry, words) = (self.expires_at.micros().to_be_bytes(), words.join("\n"));
        let mut bytes =
            [self.nonce.as_bytes(), &expiry[..], &secret_id.to_be_bytes(), words.as_bytes()]
                .concat();
        let tag = mac.clone().chain_update(&bytes).finalize().into_bytes();
        bytes.extend(&tag[..TAG_LEN]);
        Some(BASE64.encode(bytes))
    }

    /// Checks only the signature. Expiry is judged later, once no earlier answer has been found.
    pub fn open(text: &str, keyring: &Keyring) -> Option<Self> {
        let bytes = BASE64.decode(text).ok()?;
        let (signed, tag) = bytes.split_last_chunk::<TAG_LEN>()?;
        let (nonce, rest) = signed.split_first_chunk()?;
        let (expiry, rest) = rest.split_first_chunk()?;
        let (secret_id, words) = rest.split_first_chunk()?;
        let (_, mac) =
            keyring.token_secrets.iter().find(|(id, _)| *id == i64::from_be_bytes(*secret_id))?;
        mac.clone().chain_update(signed).verify_truncated_left(tag).ok()?;

        let mut words = str::from_utf8(words).ok()?.split('\n');
        let mut next = || words.next().filter(|word| !word.is_empty());
        Some(Self {
            nonce: Uuid::from_bytes(*nonce),
            expires_at: Timestamp::from_micros(i64::from_be_bytes(*expiry)),
            purpose: next()?.parse().ok()?,
            user_id: next().map(UserId::trusted),
            activity_id: next().map(ActivityId::trusted),
            coupon_id: next().map(CouponId::trusted),
        })
    }
}
