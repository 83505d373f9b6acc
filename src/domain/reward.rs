//! Rewards: for a user's Nth order, or paid directly.
//!
//! A user's counted orders are ranked by `paid_at`, and milestone `m` belongs to the order at rank
//! `m × N`. A report can only move the ranks from its own order on, so only those orders and their
//! rewards are loaded; [`Progress`] says how many lie before them.

use serde::{Deserialize, Serialize};
use serde_json::json;
use uuid::Uuid;

use super::{
    ActivityId, Amount, Books, ClaimState, Currency, Decision, Desk, Earning, EntryKind, EventType,
    Figure, Gift, Issue, Order, OrderId, OrderStatus, Outcome, Problem, Reason, RewardRule, RuleId,
    Source, Timestamp, UserId, checkout, keyed,
};

/// Whether an order counts toward one rule. It is stored as this JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Count {
    pub activity_id: ActivityId,
    pub rule_id: RuleId,
    pub min_amount: Amount,
    pub counted: bool,
}

impl Count {
    pub(super) fn new(activity_id: &ActivityId, rule: &RewardRule) -> Self {
        Self {
            activity_id: activity_id.clone(),
            rule_id: rule.id.clone(),
            min_amount: rule.min_amount,
            counted: false,
        }
    }
}

/// How many of a user's orders count toward one rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progress {
    pub user_id: UserId,
    pub activity_id: ActivityId,
    pub rule_id: RuleId,
    pub orders: i64,
}

keyed!(Progress, user_id: UserId, activity_id: ActivityId, rule_id: RuleId);

impl RewardRule {
    /// The count at which a user who has `orders` is next rewarded.
    pub fn next_at(&self, orders: i64) -> Option<i64> {
        let nth = i64::from(self.nth_order);
        (self.repeat || orders < nth).then_some((orders / nth + 1) * nth)
    }
}

words! {
    RewardState {
        Given = "given",
        /// Earned, but not given for lack of stock or budget, or during a pause.
        Withheld = "withheld",
        TakenBack = "taken_back",
        /// No longer earned, but its coupon was in use. Its milestone never pays again.
        Kept = "kept",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reward {
    pub user_id: UserId,
    pub activity_id: ActivityId,
    /// Empty, with milestone 0, for the activity's direct reward.
    pub rule_id: RuleId,
    pub milestone: i64,
    pub state: RewardState,
    pub withheld: Option<Reason>,
    pub gift: Gift,
    pub currency: Currency,
    pub claim_id: Option<Uuid>,
    /// Whether its cash is in the available balance, not the pending one.
    pub settled: bool,
    /// The order that earns it, or last did.
    pub order_id: Option<OrderId>,
    /// That order's, or [`Timestamp::NEVER`] while none earns it, so that it is always loaded.
    pub paid_at: Timestamp,
}

keyed!(Reward, user_id: UserId, activity_id: ActivityId, rule_id: RuleId, milestone: i64);

impl Reward {
    fn earning(&self) -> Earning<'_> {
        Earning {
            user_id: &self.user_id,
            currency: self.currency,
            activity_id: &self.activity_id,
            order_id: self.order_id.as_ref(),
        }
    }
}

impl Books {
    pub fn rewards_of(&self, user_id: &UserId) -> impl Iterator<Item = &Reward> {
        let all =
            self.rewards.starting_at((user_id.clone(), ActivityId::least(), RuleId::least(), 0));
        all.take_while(move |reward| reward.user_id == *user_id)
    }

    fn progress_of(&self, user_id: &UserId, count: &Count) -> Progress {
        let key = (user_id.clone(), count.activity_id.clone(), count.rule_id.clone());
        let orders = self.progress.get(&key).map_or(0, |progress| progress.orders);
        Progress { user_id: key.0, activity_id: key.1, rule_id: key.2, orders }
    }
}

/// Moves the order into or out of each count that it falls under.
pub(super) fn recount(desk: &mut Desk, order: &mut Order) {
    let void = order.is_void();
    for count in &mut order.counts {
        let counted = !void && order.amount >= count.min_amount;
        if counted != count.counted {
            count.counted = counted;
            let mut progress = desk.books.progress_of(&order.user_id, count);
            progress.orders += if counted { 1 } else { -1 };
            desk.books.progress.put(progress);
        }
    }
}

/// Gives, moves or takes back each milestone whose rank a change to `order` can have touched.
pub(super) fn reconcile(desk: &mut Desk, order: &Order) {
    for count in &order.counts {
        let activity = desk.books.activities.get(&count.activity_id);
        let Some(rule) = activity.and_then(|a| a.terms.reward(&count.rule_id)).cloned() else {
            continue;
        };
        let counts_too = |other: &Count| {
            other.counted && other.activity_id == count.activity_id && other.rule_id == rule.id
        };
        let mut later: Vec<_> = (desk.books.orders_of(&order.user_id))
            .filter(|other| other.paid_at >= order.paid_at)
            .filter(|other| other.counts.iter().any(counts_too))
            .map(|other| (other.paid_at, other.id.clone(), other.status == OrderStatus::Settled))
            .collect();
        later.sort();
        let total = desk.books.progress_of(&order.user_id, count).orders;
        let before = total - i64::try_from(later.len()).unwrap_or(total);

        // One past the total, since this order may just have left the count.
        let nth = i64::from(rule.nth_order);
        for rank in
            (before + 1..=total + 1).filter(|rank| rank % nth == 0 && (rule.repeat || *rank == nth))
        {
            let key =
                (order.user_id.clone(), count.activity_id.clone(), rule.id.clone(), rank / nth);
            let known = desk.books.rewards.get(&key).cloned();
            let earner = usize::try_from(rank - before - 1).ok().and_then(|index| later.get(index));
            let reward = match (earner, known.clone()) {
                (Some((paid_at, order_id, settled)), _) => {
                    let due = Reward {
                        user_id: key.0,
                        activity_id: key.1,
                        rule_id: key.2,
                        milestone: key.3,
                        state: RewardState::Given,
                        withheld: None,
                        gift: rule.give.clone(),
                        currency: order.currency,
                        claim_id: None,
                        settled: *settled,
                        order_id: Some(order_id.clone()),
                        paid_at: paid_at.unwrap_or_default(),
                    };
                    earn(desk, due, known.as_ref())
                }
                (None, Some(reward)) => take_back(desk, reward),
                (None, None) => continue,
            };
            if known.as_ref() != Some(&reward) {
                desk.books.rewards.put(reward);
            }
        }
    }
}

fn earn(desk: &mut Desk, mut due: Reward, known: Option<&Reward>) -> Reward {
    if let Some(known) =
        known.filter(|known| matches!(known.state, RewardState::Given | RewardState::Kept))
    {
        if let (Gift::Cash(cash), true) = (&known.gift, known.settled != due.settled) {
            desk.settle(&due.earning(), if due.settled { *cash } else { -*cash });
        }
        return Reward { gift: known.gift.clone(), claim_id: known.claim_id, ..due };
    }
    if let Err(problem) = give(desk, &mut due) {
        (due.state, due.withheld) = (RewardState::Withheld, Some(problem.reason));
        if known.is_none_or(|known| known.withheld != due.withheld) {
            record(desk, EventType::RewardWithheld, &due);
        }
    }
    due
}

fn give(desk: &mut Desk, reward: &mut Reward) -> Result<(), Problem> {
    match &reward.gift {
        Gift::Cash(cash) => {
            desk.pay(&reward.earning(), EntryKind::Reward, *cash, reward.settled)?
        }
        Gift::Coupon(coupon_id) => {
            let issue = Issue::new(&reward.user_id, Source::Reward, desk.now);
            reward.claim_id = Some(desk.issue(&reward.activity_id, coupon_id, &issue)?.claim.id);
        }
    }
    record(desk, EventType::RewardGiven, reward);
    Ok(())
}

fn take_back(desk: &mut Desk, reward: Reward) -> Reward {
    let claim = reward.claim_id.and_then(|id| desk.books.claims.get(&id)).cloned();
    let state = match (reward.state, &reward.gift, claim) {
        (RewardState::TakenBack | RewardState::Kept, ..) => return reward,
        (RewardState::Withheld, ..) => RewardState::TakenBack,
        (RewardState::Given, Gift::Cash(cash), _) => {
            desk.claw_back(&reward.earning(), *cash, reward.settled);
            RewardState::TakenBack
        }
        (RewardState::Given, _, Some(claim))
            if matches!(claim.state_at(desk.now), ClaimState::Available | ClaimState::Expired) =>
        {
            let revoked = checkout::revoke(desk, &claim, "The reward is no longer earned.");
            revoked.map_or(RewardState::Kept, |()| RewardState::TakenBack)
        }
        (RewardState::Given, ..) => RewardState::Kept,
    };
    if (reward.state, state) == (RewardState::Given, RewardState::TakenBack) {
        record(desk, EventType::RewardTakenBack, &reward);
    }
    Reward { state, withheld: None, paid_at: Timestamp::NEVER, ..reward }
}

fn record(desk: &mut Desk, kind: EventType, reward: &Reward) {
    let cash = match reward.gift {
        Gift::Cash(cash) => Some(reward.currency.figure(cash)),
        Gift::Coupon(_) => None,
    };
    let event = desk.record(kind).user(&reward.user_id).activity(&reward.activity_id);
    (event.claim_id, event.order_id) = (reward.claim_id, reward.order_id.clone());
    event.data(json!({
        "rule_id": (reward.milestone > 0).then_some(&reward.rule_id),
        "milestone": reward.milestone,
        "amount": cash,
        "currency": reward.currency,
        "reason": reward.withheld,
    }));
}

/// Cash that is paid once for each user and activity, without an order.
#[derive(Clone, Debug)]
pub struct DirectReward {
    pub user_id: UserId,
    pub activity_id: ActivityId,
    pub amount: Figure,
}

pub(super) fn pay_directly(desk: &mut Desk, direct: &DirectReward) -> Decision {
    let currency = desk.books.activity(&direct.activity_id)?.terms.currency;
    let mut reward = Reward {
        user_id: direct.user_id.clone(),
        activity_id: direct.activity_id.clone(),
        rule_id: RuleId::least(),
        milestone: 0,
        state: RewardState::Given,
        withheld: None,
        gift: Gift::Cash(currency.positive("amount", direct.amount)?),
        currency,
        claim_id: None,
        settled: true,
        order_id: None,
        paid_at: Timestamp::NEVER,
    };
    let repeat = match desk.books.rewards.get(&super::Keyed::key(&reward)) {
        Some(first) if first.gift != reward.gift => return Err(Problem::mismatch("amount")),
        first => first.is_some(),
    };
    if !repeat {
        give(desk, &mut reward)?;
        desk.books.rewards.put(reward.clone());
    }
    Ok(Outcome::Reward { reward, repeat })
}
