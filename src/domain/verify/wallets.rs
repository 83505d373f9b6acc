//! Users' claims against their records and the per-user limits.

use std::collections::BTreeMap;

use jiff::civil::Date;

use super::{Check, Findings, Subject, under_present_terms};
use crate::domain::{
    Activity, Books, Claim, CouponId, CouponRecord, Keyed, Limits, Period, Source, Zone,
};

const PERIODS: [Period; 3] = [Period::Day, Period::Week, Period::Month];

pub(super) fn check(books: &Books, found: &mut Findings) {
    let mut claims: Vec<_> = books.claims.rows().collect();
    claims.sort_by_key(|claim| (&claim.user_id, &claim.activity_id, claim.id));
    for claims in
        claims.chunk_by(|a, b| (&a.user_id, &a.activity_id) == (&b.user_id, &b.activity_id))
    {
        match books.activities.get(&claims[0].activity_id) {
            Some(activity) => wallet(books, activity, claims, found),
            None => {
                found.add(Check::Claim, &Subject::claim(claims[0]), "there is no such activity")
            }
        }
    }
    for record in books.records.rows() {
        let is_own = |claim: &Claim| key(claim) == record.key() && claim.source != Source::Reward;
        let last = books.claims.get(&record.last_claim_id).filter(|claim| is_own(claim));
        if last.is_none_or(|claim| claim.claimed_at != record.last_claimed_at) {
            let subject = Subject::activity(&record.activity_id).coupon(&record.coupon_id);
            let subject =
                Subject { claim_id: Some(record.last_claim_id), ..subject.user(&record.user_id) };
            found.add(
                Check::Record,
                &subject,
                "the record's last claim is missing, or of another time",
            );
        }
    }
}

fn key(claim: &Claim) -> <CouponRecord as Keyed>::Key {
    (claim.user_id.clone(), claim.activity_id.clone(), claim.coupon_id.clone())
}

/// One user's claims in one activity, in the order in which they were made.
fn wallet(books: &Books, activity: &Activity, claims: &[&Claim], found: &mut Findings) {
    let terms = &activity.terms;
    let mut overall = Tally::default();
    let mut by_coupon = BTreeMap::<&CouponId, (Tally, &Claim)>::new();
    // A reward neither meets the per-user limits nor fills them.
    for &claim in claims.iter().filter(|claim| claim.source != Source::Reward) {
        let (own, latest) = by_coupon.entry(&claim.coupon_id).or_insert((Tally::default(), claim));
        if claim.claimed_at >= latest.claimed_at {
            *latest = claim;
        }
        let own_limits =
            terms.coupon(&claim.coupon_id).map(|coupon| coupon.per_user).unwrap_or_default();
        for (tally, limits, owner) in
            [(own, own_limits, "coupon"), (&mut overall, terms.per_user, "activity")]
        {
            if let Some((span, count, limit)) = tally.add(claim, &terms.zone, limits)
                && under_present_terms(claim, activity)
            {
                let detail = format_args!(
                    "it is the user's claim {count}, and the {owner}'s `{span}` limit is {limit}"
                );
                found.add(Check::UserLimit, &Subject::claim(claim), detail);
            }
        }
    }

    for (tally, latest) in by_coupon.values() {
        let subject = Subject { claim_id: None, ..Subject::claim(latest) };
        let Some(record) = books.records.get(&key(latest)) else {
            found.add(Check::Record, &subject, "there are claims, but no record");
            continue;
        };
        let [day, week, month] = tally.around(latest, &terms.zone);
        for (stored, counted) in [
            (("total", record.total), tally.total),
            (("in_day", record.in_day), day),
            (("in_week", record.in_week), week),
            (("in_month", record.in_month), month),
        ] {
            found.compare(Check::Record, &subject, stored, ("claims", counted));
        }
        let stored = ("last_claimed_at", record.last_claimed_at);
        found.compare(Check::Record, &subject, stored, ("claims", latest.claimed_at));
    }
}

/// Claims in all, and in each day, week and month.
#[derive(Default)]
struct Tally {
    total: i64,
    by_period: BTreeMap<(Date, usize), i64>,
}

impl Tally {
    fn periods(claim: &Claim, zone: &Zone) -> [(Date, usize); 3] {
        PERIODS.map(|period| (zone.period(period, claim.claimed_at), period as usize))
    }

    /// The counts of the day, week and month that hold `claim`.
    fn around(&self, claim: &Claim, zone: &Zone) -> [i64; 3] {
        Self::periods(claim, zone)
            .map(|period| self.by_period.get(&period).copied().unwrap_or_default())
    }

    /// Counts a claim, and returns a limit that it breaks: its name, the count and the limit.
    fn add(
        &mut self,
        claim: &Claim,
        zone: &Zone,
        limits: Limits,
    ) -> Option<(&'static str, i64, i64)> {
        self.total += 1;
        let [day, week, month] = Self::periods(claim, zone).map(|period| {
            *self.by_period.entry(period).and_modify(|count| *count += 1).or_insert(1)
        });
        let spans = [
            ("total", self.total, limits.total),
            ("day", day, limits.day),
            ("week", week, limits.week),
            ("month", month, limits.month),
        ];
        // An import fills its periods, but is held only to the total.
        let binding = if claim.source == Source::Import { &spans[..1] } else { &spans[..] };
        binding
            .iter()
            .filter_map(|&(span, count, limit)| Some((span, count, i64::from(limit?.get()))))
            .find(|(_, count, limit)| count > limit)
    }
}
