//! Users' cash: an append-only ledger, and balances that always equal its sums.

use serde_json::json;
use uuid::Uuid;

use super::{
    ActivityId, Amount, Books, Currency, Decision, Desk, EventType, OrderId, Outcome, Problem,
    Reason, Reference, Remark, Timestamp, UserId, keyed,
};

words! {
    EntryKind {
        Rebate = "rebate",
        Reward = "reward",
        Clawback = "clawback",
        /// Moves cash between pending and available.
        Settlement = "settlement",
        Payout = "payout",
        Adjustment = "adjustment",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LedgerEntry {
    pub id: Uuid,
    pub at: Timestamp,
    pub user_id: UserId,
    pub currency: Currency,
    pub kind: EntryKind,
    /// What it adds to the pending balance.
    pub pending: Amount,
    /// What it adds to the available balance.
    pub available: Amount,
    pub activity_id: Option<ActivityId>,
    pub order_id: Option<OrderId>,
    /// The id of the payout or adjustment.
    pub reference: Option<Reference>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Balance {
    pub user_id: UserId,
    pub currency: Currency,
    pub pending: Amount,
    pub available: Amount,
}

keyed!(Balance, user_id: UserId, currency: Currency);

impl Books {
    pub fn balance(&self, user_id: &UserId, currency: Currency) -> Balance {
        let empty = Balance {
            user_id: user_id.clone(),
            currency,
            pending: Amount::ZERO,
            available: Amount::ZERO,
        };
        self.balances.get(&(user_id.clone(), currency)).cloned().unwrap_or(empty)
    }
}

/// Cash that one user has from one activity.
pub(super) struct Earning<'a> {
    pub user_id: &'a UserId,
    pub currency: Currency,
    pub activity_id: &'a ActivityId,
    pub order_id: Option<&'a OrderId>,
}

impl Desk<'_> {
    /// Credits cash out of the activity's budget. A refusal changes nothing.
    pub(super) fn pay(
        &mut self,
        earning: &Earning,
        kind: EntryKind,
        amount: Amount,
        settled: bool,
    ) -> Result<(), Problem> {
        let activity = self.books.activity(earning.activity_id)?;
        if activity.paused {
            return Err(Reason::Paused.into());
        }
        self.books.check_budget(activity, amount)?;
        self.charge(earning, kind, amount, settled);
        Ok(())
    }

    /// Takes cash back and returns it to the budget, even if that leaves the balance negative.
    pub(super) fn claw_back(&mut self, earning: &Earning, amount: Amount, settled: bool) {
        self.charge(earning, EntryKind::Clawback, -amount, settled);
    }

    /// Moves cash from pending to available, or back for a negative amount.
    pub(super) fn settle(&mut self, earning: &Earning, amount: Amount) {
        if amount != Amount::ZERO {
            self.post_earning(earning, EntryKind::Settlement, -amount, amount);
        }
    }

    fn charge(&mut self, earning: &Earning, kind: EntryKind, amount: Amount, settled: bool) {
        if let Some(activity) = self.books.activities.edit(earning.activity_id) {
            activity.cash_used += amount;
            activity.has_earnings = true;
        }
        let (pending, available) =
            if settled { (Amount::ZERO, amount) } else { (amount, Amount::ZERO) };
        self.post_earning(earning, kind, pending, available);
    }

    fn post_earning(
        &mut self,
        earning: &Earning,
        kind: EntryKind,
        pending: Amount,
        available: Amount,
    ) {
        let entry = self.post(earning.user_id, earning.currency, kind, pending, available);
        entry.activity_id = Some(earning.activity_id.clone());
        entry.order_id = earning.order_id.cloned();
    }

    /// The only way that a balance changes.
    fn post(
        &mut self,
        user_id: &UserId,
        currency: Currency,
        kind: EntryKind,
        pending: Amount,
        available: Amount,
    ) -> &mut LedgerEntry {
        let mut balance = self.books.balance(user_id, currency);
        balance.pending += pending;
        balance.available += available;
        self.books.balances.put(balance);
        let id = self.fresh_id();
        self.books.ledger.push_mut(LedgerEntry {
            id,
            at: self.now,
            user_id: user_id.clone(),
            currency,
            kind,
            pending,
            available,
            activity_id: None,
            order_id: None,
            reference: None,
        })
    }
}

/// A payout or an adjustment, kept so that its id works once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub kind: EntryKind,
    pub id: Reference,
    pub user_id: UserId,
    pub currency: Currency,
    /// What it adds to the available balance: negative for a payout.
    pub amount: Amount,
    pub reason: Option<Remark>,
}

keyed!(Transfer, kind: EntryKind, id: Reference);

pub(super) fn transfer(desk: &mut Desk, transfer: &Transfer) -> Decision {
    let Transfer { kind, id, user_id, currency, amount, reason } = transfer;
    let repeat = match desk.books.transfers.get(&(*kind, id.clone())) {
        Some(first) if first.user_id != *user_id => return Err(Problem::mismatch("user_id")),
        Some(first) if first.currency != *currency => return Err(Problem::mismatch("currency")),
        Some(first) if first.amount != *amount => return Err(Problem::mismatch("amount")),
        Some(first) if first.reason != *reason => return Err(Problem::mismatch("reason")),
        first => first.is_some(),
    };
    if !repeat {
        let after = desk.books.balance(user_id, *currency).available + *amount;
        let payout = *kind == EntryKind::Payout;
        if payout && after < Amount::ZERO {
            return Err(Reason::InsufficientBalance.into());
        }
        if after.max(-after) > Amount::TOTAL_LIMIT {
            return Err(Problem::invalid("amount", "would make the balance too large"));
        }
        desk.post(user_id, *currency, *kind, Amount::ZERO, *amount).reference = Some(id.clone());
        desk.books.transfers.put(transfer.clone());
        let data = json!({"id": id, "amount": currency.figure(*amount), "currency": currency, "reason": reason});
        let event = if payout { EventType::BalancePaidOut } else { EventType::BalanceAdjusted };
        desk.record(event).user(user_id).data(data);
    }
    Ok(Outcome::Transfer { balance: desk.books.balance(user_id, *currency), repeat })
}
