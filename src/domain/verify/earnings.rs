//! Users' orders against their rebates, progress and rewards; those against the ledger; and the
//! ledger against their balances.

use std::collections::{BTreeMap, BTreeSet};

use super::{Check, Findings, Subject};
use crate::domain::{
    ActivityId, Amount, Books, ClaimState, Currency, EntryKind, Gift, Keyed, Reward, RewardState,
    Source, UserId,
};

pub(super) fn check(books: &Books, found: &mut Findings) {
    found.checked.ledger_entries += books.ledger.len();
    rebates(books, found);
    progress(books, found);
    coupon_rewards(books, found);
    cash(books, found);
    balances(books, found);
    transfers(books, found);
}

/// Two sides that must agree for each key: what is stored, and what is counted.
struct Sides<K, V>(BTreeMap<K, (V, V)>);

impl<K: Ord, V: Default> Sides<K, V> {
    fn new() -> Self {
        Self(BTreeMap::new())
    }

    fn stored(&mut self, key: K) -> &mut V {
        &mut self.0.entry(key).or_default().0
    }

    fn counted(&mut self, key: K) -> &mut V {
        &mut self.0.entry(key).or_default().1
    }
}

#[derive(Clone, Copy, Default)]
struct Cash {
    pending: Amount,
    available: Amount,
}

impl Cash {
    fn add(&mut self, pending: Amount, available: Amount) {
        self.pending += pending;
        self.available += available;
    }

    fn earn(&mut self, amount: Amount, settled: bool) {
        *(if settled { &mut self.available } else { &mut self.pending }) += amount;
    }

    fn compare(
        check: Check,
        subject: &Subject,
        currency: Currency,
        (stored, counted): (Self, Self),
        source: &str,
        found: &mut Findings,
    ) {
        for (part, stored, counted) in [
            ("pending", stored.pending, counted.pending),
            ("available", stored.available, counted.available),
        ] {
            let name = format!("{part} {currency}");
            found.compare(
                check,
                subject,
                (&name, currency.figure(stored)),
                (source, currency.figure(counted)),
            );
        }
    }
}

fn rebates(books: &Books, found: &mut Findings) {
    for order in books.orders.rows() {
        for rebate in &order.rebates {
            let due = rebate.due(order);
            if rebate.credited > due || (rebate.credited < due && rebate.withheld.is_none()) {
                let subject =
                    Subject::activity(&rebate.activity_id).user(&order.user_id).order(&order.id);
                let [credited, due] =
                    [rebate.credited, due].map(|amount| order.currency.figure(amount));
                found.add(
                    Check::Rebate,
                    &subject,
                    format_args!("{credited} is credited, but {due} is due"),
                );
            }
        }
    }
}

/// The orders that count toward each rule, and the milestones that they have earned.
fn progress(books: &Books, found: &mut Findings) {
    let mut counts = Sides::<_, i64>::new();
    for progress in books.progress.rows() {
        *counts.stored(progress.key()) = progress.orders;
    }
    for order in books.orders.rows().filter(|order| !order.is_void()) {
        for count in order.counts.iter().filter(|count| order.amount >= count.min_amount) {
            *counts.counted((
                order.user_id.clone(),
                count.activity_id.clone(),
                count.rule_id.clone(),
            )) += 1;
        }
    }
    let mut milestones = BTreeSet::new();
    for ((user_id, activity_id, rule_id), (stored, orders)) in counts.0 {
        let subject = Subject::activity(&activity_id).user(&user_id);
        let name = format!("the count for reward `{rule_id}`");
        found.compare(Check::Progress, &subject, (&name, stored), ("orders", orders));
        if let Some(rule) =
            books.activities.get(&activity_id).and_then(|each| each.terms.reward(&rule_id))
        {
            let reached = orders.checked_div(rule.nth_order.into()).unwrap_or_default();
            let earned = 1..=if rule.repeat { reached } else { reached.min(1) };
            milestones
                .extend(earned.map(|n| (user_id.clone(), activity_id.clone(), rule_id.clone(), n)));
        }
    }

    // Milestone 0 is a direct reward, which no order earns.
    let standing = |reward: &&Reward| {
        reward.milestone > 0 && matches!(reward.state, RewardState::Given | RewardState::Withheld)
    };
    let rewarded: BTreeSet<_> = books.rewards.rows().filter(standing).map(Keyed::key).collect();
    for key @ (user_id, activity_id, rule_id, milestone) in
        milestones.symmetric_difference(&rewarded)
    {
        let fault = if rewarded.contains(key) {
            "is given, but not earned"
        } else {
            "is earned, but not given"
        };
        let detail = format_args!("milestone {milestone} of reward `{rule_id}` {fault}");
        found.add(Check::Reward, &Subject::activity(activity_id).user(user_id), detail);
    }
}

fn coupon_rewards(books: &Books, found: &mut Findings) {
    let mut given = BTreeSet::new();
    for reward in books.rewards.rows() {
        let (Gift::Coupon(coupon_id), RewardState::Given | RewardState::Kept) =
            (&reward.gift, reward.state)
        else {
            continue;
        };
        let claim = reward.claim_id.and_then(|id| books.claims.get(&id)).filter(|claim| {
            (&claim.user_id, &claim.activity_id, &claim.coupon_id, claim.source)
                == (&reward.user_id, &reward.activity_id, coupon_id, Source::Reward)
        });
        if !claim.is_some_and(|claim| given.insert(claim.id)) {
            let subject =
                Subject::activity(&reward.activity_id).coupon(coupon_id).user(&reward.user_id);
            let detail = format_args!(
                "milestone {} of reward `{}` has no claim of its own",
                reward.milestone, reward.rule_id
            );
            found.add(Check::Reward, &subject, detail);
        }
    }
    // The coupon of a reward that was taken back is revoked.
    for claim in books.claims.rows().filter(|claim| claim.source == Source::Reward) {
        if claim.state != ClaimState::Revoked && !given.contains(&claim.id) {
            found.add(Check::Reward, &Subject::claim(claim), "no reward stands behind this claim");
        }
    }
}

/// What the ledger has from each activity is what its rebates and rewards have paid.
fn cash(books: &Books, found: &mut Findings) {
    let mut sums = Sides::<(&UserId, &ActivityId, Currency), Cash>::new();
    for entry in &books.ledger {
        if let Some(activity_id) = &entry.activity_id {
            sums.stored((&entry.user_id, activity_id, entry.currency))
                .add(entry.pending, entry.available);
        }
    }
    for order in books.orders.rows() {
        for rebate in &order.rebates {
            sums.counted((&order.user_id, &rebate.activity_id, order.currency))
                .earn(rebate.credited, rebate.settled);
        }
    }
    for reward in books.rewards.rows() {
        if let (Gift::Cash(cash), RewardState::Given) = (&reward.gift, reward.state) {
            sums.counted((&reward.user_id, &reward.activity_id, reward.currency))
                .earn(*cash, reward.settled);
        }
    }
    for ((user_id, activity_id, currency), sides) in sums.0 {
        let subject = Subject::activity(activity_id).user(user_id);
        Cash::compare(Check::Ledger, &subject, currency, sides, "rebates and rewards", found);
    }
}

fn balances(books: &Books, found: &mut Findings) {
    let mut sums = Sides::<_, Cash>::new();
    for balance in books.balances.rows() {
        sums.stored((&balance.user_id, balance.currency)).add(balance.pending, balance.available);
    }
    let mut entries: Vec<_> = books.ledger.iter().collect();
    entries.sort_by_key(|entry| entry.id);
    for entry in entries {
        let sum = sums.counted((&entry.user_id, entry.currency));
        sum.add(entry.pending, entry.available);
        // A clawback or an adjustment may leave a debt; a payout may not.
        if entry.kind == EntryKind::Payout && sum.available < Amount::ZERO {
            let detail =
                format_args!("the payout in ledger entry `{}` overdrew the balance", entry.id);
            found.add(Check::Transfer, &Subject::default().user(&entry.user_id), detail);
        }
    }
    for ((user_id, currency), sides) in sums.0 {
        Cash::compare(
            Check::Balance,
            &Subject::default().user(user_id),
            currency,
            sides,
            "ledger entries",
            found,
        );
    }
}

/// Each payout and adjustment is in the ledger once, and nothing else there lacks an activity.
fn transfers(books: &Books, found: &mut Findings) {
    let mut sums = Sides::<_, Amount>::new();
    for each in books.transfers.rows() {
        *sums.stored((&each.user_id, each.currency, each.kind, each.id.as_str())) += each.amount;
    }
    for entry in books.ledger.iter().filter(|entry| entry.activity_id.is_none()) {
        let id = entry.reference.as_ref().map_or("", |id| id.as_str());
        *sums.counted((&entry.user_id, entry.currency, entry.kind, id)) +=
            entry.pending + entry.available;
    }
    for ((user_id, currency, kind, id), (stored, counted)) in sums.0 {
        let (name, subject) = (format!("{kind} `{id}`"), Subject::default().user(user_id));
        let counted = ("ledger entries", currency.figure(counted));
        found.compare(Check::Transfer, &subject, (&name, currency.figure(stored)), counted);
    }
}
