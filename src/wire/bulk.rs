//! Codes, grants and imports: many rows in, and a tally out.

use std::{fmt, marker::PhantomData};

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::OrderBody;
use crate::{
    domain::{
        ActivityId, ClaimState, Code, CouponId, ImportedClaim, Moment, OrderId, Reason, Reference,
        UserId,
    },
    files::MAX_ROWS,
};

/// Either `codes` or `generate`.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"generate": {"count": 1000, "pattern": "SPRING-####-####"}})))]
pub struct CodesBody {
    pub codes: Option<Rows<Code>>,
    pub generate: Option<Generate>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Generate {
    #[schema(minimum = 1, maximum = 2_000_000)]
    pub count: usize,
    /// Each `#` becomes one of 32 letters and digits. `####-####-####` by default.
    pub pattern: Option<Code>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({
    "id": "vips", "activity_id": "spring", "coupon_id": "5-off", "user_ids": ["42", "43"],
})))]
pub struct GrantBody {
    /// Under one id, no user gets two coupons.
    pub id: Reference,
    pub activity_id: ActivityId,
    pub coupon_id: CouponId,
    pub user_ids: Rows<UserId>,
}

/// Each row is parsed in its turn, so that a bad one fails alone.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ClaimImportBody<'a> {
    #[serde(borrow, alias = "claims")]
    #[schema(value_type = Vec<ClaimRow>)]
    pub rows: Rows<&'a RawValue>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OrderImportBody<'a> {
    #[serde(borrow, alias = "orders")]
    #[schema(value_type = Vec<OrderBody>)]
    pub rows: Rows<&'a RawValue>,
}

/// A claim that another system issued.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ClaimRow {
    /// Its id in that system, which makes the import repeatable.
    external_id: Reference,
    user_id: UserId,
    activity_id: ActivityId,
    coupon_id: CouponId,
    claimed_at: Moment,
    state: ClaimState,
    valid_until: Option<Moment>,
    code: Option<Code>,
    /// The order that spent it.
    order_id: Option<OrderId>,
}

impl From<ClaimRow> for ImportedClaim {
    fn from(row: ClaimRow) -> Self {
        let ClaimRow {
            external_id,
            user_id,
            activity_id,
            coupon_id,
            claimed_at,
            state,
            valid_until,
            code,
            order_id,
        } = row;
        Self {
            external_id,
            user_id,
            activity_id,
            coupon_id,
            claimed_at,
            state,
            valid_until,
            code,
            order_id,
        }
    }
}

/// An array of 1 to 2,000,000 items.
#[derive(Serialize, ToSchema)]
pub struct Rows<T>(pub Vec<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Rows<T> {
    /// Stops at the limit, since a body of tiny items would take many times its size in memory.
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_seq(Counting(PhantomData))
    }
}

struct Counting<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Counting<T> {
    type Value = Rows<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut input: A) -> Result<Rows<T>, A::Error> {
        let items = std::iter::from_fn(|| input.next_element().transpose());
        let rows: Vec<T> = items.take(MAX_ROWS + 1).collect::<Result<_, _>>()?;
        match rows.len() {
            1..=MAX_ROWS => Ok(Rows(rows)),
            _ => Err(de::Error::custom(format_args!("must have 1 to {MAX_ROWS} items"))),
        }
    }
}

/// The rows that were not taken.
#[derive(Default, Serialize, ToSchema)]
pub struct Rejections {
    pub rejected_count: u64,
    /// The first 1,000.
    pub rejected: Vec<Rejection>,
    /// The line of a file that was taken for its header. Lines above it are not read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub header_line: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub struct Rejection {
    /// The line of a file, or the place in a JSON array, from 1.
    pub line: usize,
    pub code: Reason,
    pub reason: String,
}

#[derive(Serialize, ToSchema)]
pub struct CodesAnswer {
    pub added: u64,
    /// Codes that this pool already had.
    pub duplicates: u64,
    #[serde(flatten)]
    pub rejections: Rejections,
}

#[derive(Serialize, ToSchema)]
pub struct GrantAnswer {
    pub granted: u64,
    pub already_granted: u64,
    pub refused_count: u64,
    /// The first 1,000 users whom stock, budget or a limit left out.
    pub refused: Vec<Refusal>,
    #[serde(flatten)]
    pub rejections: Rejections,
}

#[derive(Serialize, ToSchema)]
pub struct Refusal {
    pub line: usize,
    pub user_id: String,
    pub code: Reason,
}

#[derive(Serialize, ToSchema)]
pub struct ImportAnswer {
    pub dry_run: bool,
    pub imported: u64,
    pub already_imported: u64,
    #[serde(flatten)]
    pub rejections: Rejections,
    /// What became of each of the first 1,000 rows. `?report=csv` has them all.
    pub results: Vec<LineResult>,
}

#[derive(Serialize, ToSchema)]
pub struct LineResult {
    pub line: usize,
    /// The row's `external_id` or `order_id`, unless the row could not be read.
    pub id: Option<String>,
    /// `imported`, `already_imported`, or the code of the problem.
    pub outcome: &'static str,
    pub reason: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct RevokedAnswer {
    pub revoked: u64,
}
