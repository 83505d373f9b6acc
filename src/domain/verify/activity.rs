//! One activity: its counters, stock, codes and budget against its claims and the ledger.

use std::collections::BTreeMap;

use jiff::civil::Date;
use uuid::Uuid;

use super::{Check, Findings, Subject, checkout, under_present_terms};
use crate::domain::{
    Activity, Amount, Books, Claim, CodeUse, Counter, CouponId, LedgerEntry, Period, PoolCode,
    Source, Timestamp,
};

/// Takes the rows that an activity had at one instant, page by page, and counts them again.
pub struct Recount {
    pub activity: Activity,
    /// Its counters at that instant.
    stored: Books,
    /// Its newest claim at that instant.
    last_claim: Option<Uuid>,
    coupons: BTreeMap<CouponId, Counted>,
    cash: Amount,
}

#[derive(Default)]
struct Counted {
    claimed: i64,
    last_claimed_at: Timestamp,
    by_day: BTreeMap<Date, i64>,
    codes: i64,
    free_codes: i64,
}

impl Recount {
    pub fn new(activity: Activity, stored: Books, last_claim: Option<Uuid>) -> Self {
        Self { activity, stored, last_claim, coupons: BTreeMap::new(), cash: Amount::ZERO }
    }

    /// Takes claims in the order of their ids. `related` has the codes and redemptions they name.
    pub fn claims(&mut self, claims: &[Claim], related: &Books, found: &mut Findings) {
        let terms = &self.activity.terms;
        found.checked.claims += claims.len();
        for claim in claims {
            let (subject, day) =
                (Subject::claim(claim), terms.zone.period(Period::Day, claim.claimed_at));
            let Ok(coupon) = terms.coupon(&claim.coupon_id) else {
                found.add(Check::Claim, &subject, "the activity has no such coupon");
                continue;
            };
            let counted = self.coupons.entry(claim.coupon_id.clone()).or_default();
            counted.claimed += 1;
            counted.last_claimed_at = counted.last_claimed_at.max(claim.claimed_at);
            let in_day = counted.by_day.entry(day).or_default();
            *in_day += 1;

            // An import fills its day, but is not held to the daily stock.
            let live = claim.source != Source::Import;
            if let Some(stock) = coupon.daily_stock.filter(|stock| *in_day > *stock)
                && live
                && under_present_terms(claim, &self.activity)
            {
                let detail =
                    format_args!("it is claim {in_day} of {day}, and the daily stock is {stock}");
                found.add(Check::DailyStock, &subject, detail);
            }
            let pooled = claim.code.as_ref().map(|code| related.codes.get(&code.folded()));
            match pooled {
                Some(code) if code.is_none_or(|code| code.claim_id != Some(claim.id)) => {
                    found.add(
                        Check::Code,
                        &subject,
                        "its code is not marked as its own in the pool",
                    );
                }
                None if live && coupon.offer.codes == CodeUse::Assigned => {
                    found.add(Check::Code, &subject, "it was assigned no code");
                }
                _ => {}
            }
            checkout::claim(claim, related, found);
        }
    }

    /// `related` has the claims that these codes name. A code is named by its position, since the
    /// code itself is as good as the coupon.
    pub fn codes(&mut self, codes: &[PoolCode], related: &Books, found: &mut Findings) {
        found.checked.codes += codes.len();
        for code in codes {
            let counted = self.coupons.entry(code.coupon_id.clone()).or_default();
            counted.codes += 1;
            // A code that a newer claim has taken was free at the instant.
            counted.free_codes +=
                i64::from(code.claim_id.is_none() || code.claim_id > self.last_claim);

            let holds = |claim: &Claim| {
                (&claim.activity_id, &claim.coupon_id) == (&code.activity_id, &code.coupon_id)
                    && claim.code.as_ref() == Some(&code.code)
            };
            let fault = match code.claim_id {
                Some(id) if related.claims.get(&id).is_some_and(holds) => continue,
                Some(_) => "is marked as used by a claim that does not have it",
                None if code.position
                    < self.stored.counter(&code.activity_id, &code.coupon_id).next_code =>
                {
                    "is free, but lies before the next to be assigned"
                }
                None => continue,
            };
            let subject = Subject::activity(&code.activity_id).coupon(&code.coupon_id);
            let subject = Subject { claim_id: code.claim_id, ..subject };
            found.add(
                Check::Code,
                &subject,
                format_args!("the code at position {} {fault}", code.position),
            );
        }
    }

    pub fn ledger(&mut self, entries: &[LedgerEntry]) {
        self.cash += entries.iter().map(|entry| entry.pending + entry.available).sum();
    }

    pub fn finish(&mut self, found: &mut Findings) {
        let (id, terms) = (&self.activity.id, &self.activity.terms);
        found.checked.activities += 1;
        let mut used = self.cash;
        for coupon in &terms.coupons {
            let subject = Subject::activity(id).coupon(&coupon.id);
            let counted = self.coupons.remove(&coupon.id).unwrap_or_default();
            let stored = self.stored.counter(id, &coupon.id);
            self.compare(&stored, &counted, &subject, found);
            if stored.stock != coupon.stock {
                found.add(Check::Counter, &subject, "the counter's stock is not that of the terms");
            }
            if let Some(stock) = coupon.stock.filter(|stock| counted.claimed > *stock) {
                let detail =
                    format_args!("there are {} claims, and the stock is {stock}", counted.claimed);
                found.add(Check::Stock, &subject, detail);
            }
            let each = coupon.offer.discount.most().unwrap_or_default();
            used += Amount(each.0.saturating_mul(counted.claimed));
        }

        let (subject, money) = (Subject::activity(id), |amount| terms.currency.figure(amount));
        let stored = ("cash_used", money(self.activity.cash_used));
        found.compare(Check::Budget, &subject, stored, ("ledger entries", money(self.cash)));
        if let Some(budget) = terms.budget.filter(|budget| used > *budget) {
            let detail =
                format_args!("{} is used, and the budget is {}", money(used), money(budget));
            found.add(Check::Budget, &subject, detail);
        }
    }

    fn compare(
        &self,
        stored: &Counter,
        counted: &Counted,
        subject: &Subject,
        found: &mut Findings,
    ) {
        let last_day = self.activity.terms.zone.period(Period::Day, counted.last_claimed_at);
        let in_day = counted.by_day.get(&last_day).copied().unwrap_or_default();
        for (check, ours, theirs) in [
            (Check::Counter, ("claimed", stored.claimed), ("claims", counted.claimed)),
            (Check::Counter, ("claimed_in_day", stored.claimed_in_day), ("claims", in_day)),
            (Check::Code, ("codes_added", stored.codes_added), ("codes", counted.codes)),
            (Check::Code, ("codes_free", stored.codes_free), ("codes", counted.free_codes)),
        ] {
            found.compare(check, subject, ours, theirs);
        }
        let last = ("last_claimed_at", stored.last_claimed_at);
        found.compare(Check::Counter, subject, last, ("claims", counted.last_claimed_at));
    }
}
