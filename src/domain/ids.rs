//! Identifiers: the ones that callers choose, and the ones that Couponce makes.

use std::{fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize, de};
use sha2::{Digest, Sha256};
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type, schema::SchemaType};
use uuid::Uuid;

use super::Timestamp;

pub const MAX_ID_CHARS: usize = 128;

/// Checks a line of text that a caller chose.
pub fn check_text(text: &str, max_chars: usize) -> Result<(), String> {
    if text.is_empty() || text.chars().count() > max_chars {
        Err(format!("must have 1 to {max_chars} characters"))
    } else if text.chars().any(char::is_control) {
        Err("must not contain control characters".into())
    } else if text.trim() != text {
        Err("must not start or end with a space".into())
    } else {
        Ok(())
    }
}

/// Reads a string, or a JSON integer as its digits.
struct TextOrDigits<T>(std::marker::PhantomData<T>);

impl<T: FromStr<Err = String>> de::Visitor<'_> for TextOrDigits<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string, or an integer of at most 64 bits")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
}

macro_rules! texts {
    ($($(#[$doc:meta])* $name:ident($max:expr);)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        pub struct $name(Arc<str>);

        impl $name {
            /// Wraps text that was checked before it was stored.
            pub fn trusted(text: impl Into<Arc<str>>) -> Self {
                Self(text.into())
            }

            /// Sorts before every real value, to start a range.
            pub fn least() -> Self {
                Self(Arc::default())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                check_text(text, $max).map(|()| Self(text.into()))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                input.deserialize_any(TextOrDigits(std::marker::PhantomData))
            }
        }

        impl utoipa::PartialSchema for $name {
            fn schema() -> RefOr<Schema> {
                ObjectBuilder::new()
                    .schema_type(SchemaType::from_iter([Type::String, Type::Integer]))
                    .min_length(Some(1))
                    .max_length(Some($max))
                    .description(Some("Text. An integer is read as its digits."))
                    .into()
            }
        }

        impl utoipa::ToSchema for $name {}
    )+};
}

texts! {
    UserId(MAX_ID_CHARS);
    ActivityId(MAX_ID_CHARS);
    CouponId(MAX_ID_CHARS);
    OrderId(MAX_ID_CHARS);
    RuleId(MAX_ID_CHARS);
    /// The caller's id for a grant, refund, payout, adjustment or imported claim.
    Reference(MAX_ID_CHARS);
    /// A coupon code, spelled as it was added.
    Code(MAX_ID_CHARS);
    /// What people call an activity, a coupon or an API key.
    Name(MAX_ID_CHARS);
    /// Why an operator did something.
    Remark(500);
}

/// A 128-bit digest of several parts, which stands in for them in an index.
pub fn digest(parts: &[&[u8]]) -> Uuid {
    let mut hasher = Sha256::new();
    for part in parts {
        // The length keeps ("ab", "c") apart from ("a", "bc").
        hasher.update((part.len() as u64).to_be_bytes());
        hasher.update(part);
    }
    let mut bytes = [0; 16];
    bytes.copy_from_slice(&hasher.finalize()[..16]);
    Uuid::from_bytes(bytes)
}

/// Makes UUIDv7 ids that sort by the database's clock, then by the order they were made in.
#[derive(Clone, Debug)]
pub struct FreshIds {
    count: u32,
    random: u64,
}

impl FreshIds {
    pub fn new(seed: u64) -> Self {
        Self { count: 0, random: seed }
    }

    pub fn next(&mut self, now: Timestamp) -> Uuid {
        self.count = (self.count + 1) % (1 << 20);
        // Ids are not secrets, so a linear congruential step is random enough.
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let tail = u128::from(self.count) << 42 | u128::from(self.random >> 22);
        Uuid::from_u128(Self::first_at(now).as_u128() | tail)
    }

    /// Sorts before every id made at `time` or later, and after every earlier one.
    pub fn first_at(time: Timestamp) -> Uuid {
        let micros = u128::from(time.micros().max(0).unsigned_abs());
        let (version, variant) = (7 << 76, 0b10 << 62);
        Uuid::from_u128((micros / 1000) << 80 | version | (micros % 1000) << 66 | variant)
    }

    /// When `id` was made.
    pub fn time_of(id: Uuid) -> Timestamp {
        let micros = (id.as_u128() >> 80) * 1000 + (id.as_u128() >> 66 & 0x3ff);
        Timestamp::from_micros(micros.try_into().unwrap_or(i64::MAX))
    }
}
