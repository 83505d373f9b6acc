//! Per-user limits, and the tallies in `coupon_records` that they are checked against.

use std::{cmp::Ordering, num::NonZeroU32};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{ActivityId, Claim, CouponId, Period, Timestamp, UserId, Zone, keyed};

/// How many one user may claim. Days, weeks and months are local to the activity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub total: Option<NonZeroU32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub day: Option<NonZeroU32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub week: Option<NonZeroU32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub month: Option<NonZeroU32>,
}

impl Limits {
    pub const ONCE: Self =
        Self { total: Some(NonZeroU32::MIN), day: None, week: None, month: None };

    pub fn allow_two_a_day(self) -> bool {
        ![self.total, self.day, self.week, self.month].contains(&Some(NonZeroU32::MIN))
    }

    /// When a user with these records may next claim, if not at `time`.
    /// [`Timestamp::NEVER`] means that their total is used up.
    pub fn reached(
        self,
        records: &[&CouponRecord],
        zone: &Zone,
        time: Timestamp,
    ) -> Option<Timestamp> {
        let full = |limit: Option<NonZeroU32>, tally: &dyn Fn(&CouponRecord) -> i64| {
            limit.is_some_and(|limit| {
                records.iter().map(|record| tally(record)).sum::<i64>() >= limit.get().into()
            })
        };
        if full(self.total, &|record| record.total) {
            return Some(Timestamp::NEVER);
        }
        [(Period::Day, self.day), (Period::Week, self.week), (Period::Month, self.month)]
            .into_iter()
            .filter(|&(period, limit)| full(limit, &|record| record.tally(period, zone, time)))
            .map(|(period, _)| zone.period_end(period, time))
            .max()
    }
}

/// How often, and when last, one user has claimed one coupon. The three shorter tallies are
/// those of the periods that hold `last_claimed_at`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CouponRecord {
    pub user_id: UserId,
    pub activity_id: ActivityId,
    pub coupon_id: CouponId,
    pub total: i64,
    pub in_day: i64,
    pub in_week: i64,
    pub in_month: i64,
    pub last_claimed_at: Timestamp,
    pub last_claim_id: Uuid,
}

keyed!(CouponRecord, user_id: UserId, activity_id: ActivityId, coupon_id: CouponId);

impl CouponRecord {
    pub(super) fn first(claim: &Claim) -> Self {
        Self {
            user_id: claim.user_id.clone(),
            activity_id: claim.activity_id.clone(),
            coupon_id: claim.coupon_id.clone(),
            total: 1,
            in_day: 1,
            in_week: 1,
            in_month: 1,
            last_claimed_at: claim.claimed_at,
            last_claim_id: claim.id,
        }
    }

    pub(super) fn count(&mut self, claim: &Claim, zone: &Zone) {
        let (last, time) = (self.last_claimed_at, claim.counts_at(self.last_claimed_at));
        self.total += 1;
        self.in_day = counted(self.in_day, Period::Day, zone, last, time);
        self.in_week = counted(self.in_week, Period::Week, zone, last, time);
        self.in_month = counted(self.in_month, Period::Month, zone, last, time);
        if time >= last {
            (self.last_claimed_at, self.last_claim_id) = (time, claim.id);
        }
    }

    fn tally(&self, period: Period, zone: &Zone, time: Timestamp) -> i64 {
        let tally = match period {
            Period::Day => self.in_day,
            Period::Week => self.in_week,
            Period::Month => self.in_month,
        };
        current(tally, period, zone, self.last_claimed_at, time)
    }
}

/// A tally that was kept for the period of `last`, as it stands at `time`. A clock that has
/// stepped back into an earlier period does not reset it.
pub(super) fn current(
    tally: i64,
    period: Period,
    zone: &Zone,
    last: Timestamp,
    time: Timestamp,
) -> i64 {
    if time <= last || zone.period(period, time) == zone.period(period, last) { tally } else { 0 }
}

/// That tally after one more claim at `time`. An imported claim may be from an earlier period.
pub(super) fn counted(
    tally: i64,
    period: Period,
    zone: &Zone,
    last: Timestamp,
    time: Timestamp,
) -> i64 {
    if time == last {
        return tally + 1;
    }
    match zone.period(period, time).cmp(&zone.period(period, last)) {
        Ordering::Less => tally,
        Ordering::Equal => tally + 1,
        Ordering::Greater => 1,
    }
}
