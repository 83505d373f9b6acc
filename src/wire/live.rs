//! How an activity is going.

use std::collections::BTreeMap;

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::domain::{Layer, Reason, Timestamp};

#[derive(Serialize, ToSchema)]
#[schema(as = Timeline)]
pub struct TimelineView {
    /// Oldest first, without the empty ones. A bucket may go on in the next page: add them up.
    pub data: Vec<BucketView>,
    /// The time up to which this page counts.
    pub until: Timestamp,
    /// Whether more is waiting to be counted now.
    pub has_more: bool,
    /// Never null: it also gets what happens later.
    pub next_cursor: Uuid,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Bucket)]
pub struct BucketView {
    /// Its start: a whole number of steps since 1970.
    pub at: Timestamp,
    /// With grants and rewards, without imports.
    pub claims: i64,
    pub redemptions: i64,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Outcomes)]
pub struct OutcomesView {
    /// When the first of these was counted.
    pub since: Option<Timestamp>,
    /// By the layer that stopped them.
    #[schema(value_type = BTreeMap<String, u64>)]
    pub duplicates: BTreeMap<Layer, u64>,
    /// By the problem's code.
    #[schema(value_type = BTreeMap<String, u64>)]
    pub refusals: BTreeMap<Reason, u64>,
}
