//! Activities: creating, editing and pausing them, and what they have used so far.

use std::sync::Arc;

use serde_json::json;

use super::{
    ActivityId, Amount, Books, Coupon, CouponId, Currency, Decision, Desk, EventType, Outcome,
    Period, Problem, Reason, RuleId, Terms, Timestamp, Zone, keyed, limits,
};

/// Its row lock serialises everything that draws on its stock or budget.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Activity {
    pub id: ActivityId,
    /// Counts the edits of `terms`, and is the ETag.
    pub version: i64,
    pub terms: Arc<Terms>,
    pub paused: bool,
    pub redemptions_paused: bool,
    /// What rewards and rebates have taken from the budget, net of clawbacks.
    pub cash_used: Amount,
    /// Whether any money has been tied to its currency.
    pub has_earnings: bool,
    /// The reward rules that have counted an order.
    pub used_rules: Vec<RuleId>,
    pub created_at: Timestamp,
    /// Since when `terms` have been as they are.
    pub edited_at: Timestamp,
    /// From `terms`, so that the database can find the activities that an order falls under.
    pub rules_currency: Option<Currency>,
    pub starts_at: Option<Timestamp>,
    pub ends_at: Option<Timestamp>,
}

keyed!(Activity, id: ActivityId);

/// How much of a coupon has gone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counter {
    pub activity_id: ActivityId,
    pub coupon_id: CouponId,
    /// From the terms, so that the database can check `claimed <= stock` itself.
    pub stock: Option<i64>,
    pub claimed: i64,
    /// Claims on the local day of `last_claimed_at`.
    pub claimed_in_day: i64,
    pub last_claimed_at: Timestamp,
    pub codes_added: i64,
    pub codes_free: i64,
    /// No free code lies before this position in the pool.
    pub next_code: i64,
}

keyed!(Counter, activity_id: ActivityId, coupon_id: CouponId);

impl Counter {
    pub fn claimed_today(&self, zone: &Zone, now: Timestamp) -> i64 {
        limits::current(self.claimed_in_day, Period::Day, zone, self.last_claimed_at, now)
    }

    /// How many more can be claimed, unless there is no bound.
    pub fn remaining(&self, coupon: &Coupon) -> Option<i64> {
        let by_codes = (coupon.offer.codes != super::CodeUse::None).then_some(self.codes_free);
        coupon.stock.map(|stock| stock - self.claimed).into_iter().chain(by_codes).min()
    }
}

/// An activity with its counters at one instant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Standing {
    pub activity: Activity,
    /// One for each coupon, in the order of the terms.
    pub counters: Vec<Counter>,
    pub budget_used: Amount,
    pub at: Timestamp,
}

impl Books {
    pub fn activity(&self, id: &ActivityId) -> Result<&Activity, Problem> {
        self.activities.get(id).ok_or_else(|| Problem::missing("activity", id))
    }

    pub fn counter(&self, activity_id: &ActivityId, coupon_id: &CouponId) -> Counter {
        let key = (activity_id.clone(), coupon_id.clone());
        self.counters.get(&key).cloned().unwrap_or(Counter {
            activity_id: key.0,
            coupon_id: key.1,
            stock: None,
            claimed: 0,
            claimed_in_day: 0,
            last_claimed_at: Timestamp::default(),
            codes_added: 0,
            codes_free: 0,
            next_code: 0,
        })
    }

    /// Worked out from the counters, so that a claim need not rewrite the activity's row.
    pub fn budget_used(&self, activity: &Activity) -> Amount {
        let charged = |coupon: &Coupon| {
            let each = coupon.offer.discount.most().unwrap_or_default();
            Amount(each.0.saturating_mul(self.counter(&activity.id, &coupon.id).claimed))
        };
        activity.cash_used + activity.terms.coupons.iter().map(charged).sum()
    }

    pub(super) fn check_budget(&self, activity: &Activity, cost: Amount) -> Result<(), Problem> {
        let covered = match activity.terms.budget {
            Some(budget) => self.budget_used(activity) + cost <= budget,
            None => activity.cash_used + cost <= Amount::TOTAL_LIMIT,
        };
        if covered { Ok(()) } else { Err(Reason::BudgetExhausted.into()) }
    }

    pub fn standing(&self, activity: &Activity, now: Timestamp) -> Standing {
        let coupons = activity.terms.coupons.iter();
        Standing {
            activity: activity.clone(),
            counters: coupons.map(|coupon| self.counter(&activity.id, &coupon.id)).collect(),
            budget_used: self.budget_used(activity),
            at: now,
        }
    }
}

/// The caller's `If-Match`.
#[derive(Clone, Debug)]
pub enum Precondition {
    None,
    Exists,
    VersionIn(Vec<i64>),
}

#[derive(Clone, Debug)]
pub struct PutActivity {
    pub id: ActivityId,
    pub terms: Arc<Terms>,
    pub precondition: Precondition,
}

pub(super) fn put(desk: &mut Desk, put: &PutActivity) -> Decision {
    let existing = desk.books.activities.get(&put.id);
    match (existing, &put.precondition) {
        // Before the version, so that repeating an edit whose answer was lost succeeds.
        (Some(old), _) if old.terms == put.terms => return standing(desk, &put.id, false),
        (None, Precondition::None) => {}
        (Some(_), Precondition::None) => return Err(Reason::VersionRequired.into()),
        (Some(old), Precondition::Exists) => check_edit(desk.books, old, &put.terms)?,
        (Some(old), Precondition::VersionIn(versions)) if versions.contains(&old.version) => {
            check_edit(desk.books, old, &put.terms)?;
        }
        _ => return Err(Reason::VersionMismatch.into()),
    }

    let terms = &put.terms;
    let activity = Activity {
        id: put.id.clone(),
        version: existing.map_or(1, |old| old.version + 1),
        terms: terms.clone(),
        paused: existing.is_some_and(|old| old.paused),
        redemptions_paused: existing.is_some_and(|old| old.redemptions_paused),
        cash_used: existing.map_or(Amount::ZERO, |old| old.cash_used),
        has_earnings: existing.is_some_and(|old| old.has_earnings),
        used_rules: existing.map(|old| old.used_rules.clone()).unwrap_or_default(),
        created_at: existing.map_or(desk.now, |old| old.created_at),
        edited_at: desk.now,
        rules_currency: terms.has_rules().then_some(terms.currency),
        starts_at: terms.starts_at,
        ends_at: terms.ends_at,
    };
    let (created, version) = (existing.is_none(), activity.version);
    desk.books.activities.put(activity);
    for coupon in &terms.coupons {
        let counter = desk.books.counter(&put.id, &coupon.id);
        desk.books.counters.put(Counter { stock: coupon.stock, ..counter });
    }
    let kind = if created { EventType::ActivityCreated } else { EventType::ActivityUpdated };
    desk.record(kind).activity(&put.id).data(json!({"version": version}));
    standing(desk, &put.id, created)
}

/// Refuses an edit that would falsify the past.
fn check_edit(books: &Books, old: &Activity, new: &Terms) -> Result<(), Problem> {
    let in_use = |field: &str, why: String| Err(Reason::InUse.because(why).about(field));
    let mut used = old.has_earnings;
    for before in &old.terms.coupons {
        let (id, counter) = (&before.id, books.counter(&old.id, &before.id));
        let claimed = counter.claimed;
        used |= claimed > 0;
        let Some((index, after)) = new.coupons.iter().enumerate().find(|(_, c)| c.id == *id) else {
            if claimed > 0 || counter.codes_added > 0 {
                return in_use(
                    "coupons",
                    format!(
                        "Coupon `{id}` has claims or codes, so it must stay. Make it not claimable instead."
                    ),
                );
            }
            continue;
        };
        if claimed > 0 && after.offer != before.offer {
            return in_use(
                &format!("coupons[{index}]"),
                format!(
                    "Coupon `{id}` has been claimed, so its terms cannot change. Add a new coupon instead."
                ),
            );
        }
        if after.stock.is_some_and(|stock| stock < claimed) {
            return in_use(
                &format!("coupons[{index}].stock"),
                format!(
                    "{claimed} of coupon `{id}` have been claimed, so its stock must be at least that."
                ),
            );
        }
    }
    for id in &old.used_rules {
        let cadence = |terms: &Terms| terms.reward(id).map(|rule| (rule.nth_order, rule.repeat));
        if cadence(&old.terms) != cadence(new) {
            return in_use(
                "rewards",
                format!(
                    "Reward `{id}` has counted orders, so it must stay, with the same `nth_order` and `repeat`."
                ),
            );
        }
    }
    if used && new.currency != old.terms.currency {
        return in_use(
            "currency",
            "The activity has been used, so its currency cannot change.".into(),
        );
    }
    if used && new.zone != old.terms.zone {
        return in_use(
            "time_zone",
            "The activity has been used, so its time zone cannot change.".into(),
        );
    }
    let spent = books.budget_used(old);
    if new.budget.is_some_and(|budget| budget < spent) {
        let spent = old.terms.currency.figure(spent);
        return in_use(
            "budget",
            format!("{spent} has been used, so the budget must be at least that."),
        );
    }
    Ok(())
}

#[derive(Clone, Debug)]
pub struct SetPause {
    pub id: ActivityId,
    pub paused: bool,
    pub redemptions: bool,
}

pub(super) fn set_pause(desk: &mut Desk, set: &SetPause) -> Decision {
    let old = desk.books.activity(&set.id)?;
    let new = Activity {
        paused: set.paused,
        // A plain pause never reopens redemptions; only resuming does.
        redemptions_paused: set.paused && (set.redemptions || old.redemptions_paused),
        ..old.clone()
    };
    if new != *old {
        let kind = if set.paused { EventType::ActivityPaused } else { EventType::ActivityResumed };
        desk.record(kind)
            .activity(&set.id)
            .data(json!({"redemptions_paused": new.redemptions_paused}));
        desk.books.activities.put(new);
    }
    standing(desk, &set.id, false)
}

fn standing(desk: &Desk, id: &ActivityId, created: bool) -> Decision {
    let standing = Box::new(desk.books.standing(desk.books.activity(id)?, desk.now));
    Ok(Outcome::Activity { standing, created })
}
