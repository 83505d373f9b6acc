//! Every acknowledged effect is stored, and every stored effect was asked for, once.

use std::collections::{BTreeMap, HashSet};

use super::super::campaigns::{REBATE, REBATE_OF_A_REFUND, SECOND_ORDER_REWARD};
use super::super::history::{Call, Guard, Operation, Verdict};
use super::super::state::State;
use super::{Breach, Violation};

/// Holds before unknown outcomes are retried too, when no retry can have covered up a loss.
pub fn lost(history: &[Operation], state: &State) -> Vec<Violation> {
    let refunded: HashSet<_> = history
        .iter()
        .filter(|operation| operation.may_have_applied())
        .filter_map(|operation| match &operation.call {
            Call::RefundRedemption { order, .. } => Some(order),
            _ => None,
        })
        .collect();
    let redeemer = |claim: &String| state.claims.get(claim)?.redeemed_by.as_ref();
    let is_stored = |operation: &Operation| match &operation.call {
        Call::Claim(owner) => operation
            .verdicts()
            .filter_map(Verdict::claim)
            .all(|id| state.claims.get(id).is_some_and(|claim| claim.owner == *owner)),
        Call::Redeem { claim, order, .. } => {
            redeemer(claim) == Some(order) || refunded.contains(order)
        }
        Call::RefundRedemption { claim, order } => redeemer(claim) != Some(order),
        Call::Order { order, .. } => state.orders.contains_key(order),
        // A refund that overtook its order shows once the order has arrived.
        Call::RefundOrder { order, refund } => {
            let order = state.orders.get(order);
            order.is_none_or(|order| order.refunds.contains(refund))
        }
    };
    let missing = history.iter().filter(|operation| operation.is_done() && !is_stored(operation));
    missing.map(|operation| (Breach::Lost, format!("{operation:?}"))).collect()
}

pub fn unexplained(history: &[Operation], state: &State) -> Vec<Violation> {
    let mut explained = HashSet::new();
    for operation in history.iter().filter(|operation| operation.may_have_applied()) {
        match &operation.call {
            Call::Claim(_) => explained.extend(claims_made_by(operation)),
            Call::Redeem { order: id, .. }
            | Call::Order { order: id, .. }
            | Call::RefundOrder { refund: id, .. } => {
                explained.insert(id.as_str());
            }
            Call::RefundRedemption { .. } => {}
        }
    }
    let redemptions = state.claims.values().flat_map(|claim| &claim.redeemed_by);
    let refunds = state.orders.values().flat_map(|order| &order.refunds);
    let stored = state.claims.keys().chain(redemptions).chain(state.orders.keys()).chain(refunds);
    stored
        .filter(|id| !explained.contains(id.as_str()))
        .map(|id| (Breach::Unexplained, format!("{id} {:?}", state.claims.get(id))))
        .collect()
}

/// With no key to replay, the retry of a lost 201 hears `already_claimed`.
pub(super) fn claims_made_by(operation: &Operation) -> impl Iterator<Item = &str> {
    let may_have_missed_it = operation.guard == Guard::NaturalKeyOnly && operation.was_unknown();
    let made = if may_have_missed_it { Verdict::claim } else { Verdict::new_claim };
    operation.verdicts().filter_map(made)
}

pub fn miscounted(state: &State) -> Vec<Violation> {
    let mut wrong = Vec::new();
    for ((activity, coupon), &counter) in &state.counters {
        let owners = state.claims.values().map(|claim| &claim.owner);
        let rows =
            owners.filter(|owner| (&owner.activity, &owner.coupon) == (activity, coupon)).count();
        if rows != counter {
            wrong.push(format!("{activity}/{coupon} counts {counter} of {rows} claims"));
        }
    }

    let mut audited: Vec<_> = state.audited.iter().collect();
    audited.sort();
    if !state.claims.keys().eq(audited) {
        wrong.push(format!(
            "{} events do not match {} claims",
            state.audited.len(),
            state.claims.len()
        ));
    }

    let mut earned = BTreeMap::new();
    for order in state.orders.values() {
        let (orders, cents) = earned.entry(&order.user).or_insert((0, 0));
        *orders += 1;
        *cents += REBATE + if *orders == 2 { SECOND_ORDER_REWARD } else { 0 };
        *cents -= REBATE_OF_A_REFUND * i64::try_from(order.refunds.len()).unwrap();
    }
    for (user, &balance) in &state.balances {
        let due = earned.get(user).map_or(0, |&(_, cents)| cents);
        if balance != due {
            wrong.push(format!("{user} has {balance} cents and earned {due}"));
        }
    }
    wrong.into_iter().map(|evidence| (Breach::Miscounted, evidence)).collect()
}
