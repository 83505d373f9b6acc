//! Balances, the ledger, payouts and adjustments.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::Applied;
use crate::domain::{
    ActivityId, Amount, Balance, Currency, EntryKind, Figure, LedgerEntry, OrderId, Problem,
    Reference, Remark, Timestamp, Transfer, UserId,
};

#[derive(Serialize, ToSchema)]
#[schema(as = Balance)]
pub struct BalanceView {
    currency: Currency,
    /// From orders that are not settled yet.
    pending: Figure,
    available: Figure,
}

impl From<&Balance> for BalanceView {
    fn from(&Balance { currency, pending, available, .. }: &Balance) -> Self {
        Self { currency, pending: currency.figure(pending), available: currency.figure(available) }
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = LedgerEntry)]
pub struct EntryView {
    id: Uuid,
    at: Timestamp,
    kind: EntryKind,
    currency: Currency,
    /// `pending` plus `available`.
    amount: Figure,
    /// What it added to the pending balance.
    pending: Figure,
    /// What it added to the available balance.
    available: Figure,
    activity_id: Option<ActivityId>,
    order_id: Option<OrderId>,
    /// The id of the payout or adjustment.
    reference: Option<Reference>,
}

impl From<&LedgerEntry> for EntryView {
    fn from(entry: &LedgerEntry) -> Self {
        let figure = |amount| entry.currency.figure(amount);
        Self {
            id: entry.id,
            at: entry.at,
            kind: entry.kind,
            currency: entry.currency,
            amount: figure(entry.pending + entry.available),
            pending: figure(entry.pending),
            available: figure(entry.available),
            activity_id: entry.activity_id.clone(),
            order_id: entry.order_id.clone(),
            reference: entry.reference.clone(),
        }
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PayoutBody {
    payout_id: Reference,
    amount: Figure,
    currency: Currency,
}

impl PayoutBody {
    pub fn transfer(&self, user_id: UserId) -> Result<Transfer, Problem> {
        let amount = -self.currency.positive("amount", self.amount)?;
        Ok(Transfer {
            kind: EntryKind::Payout,
            id: self.payout_id.clone(),
            user_id,
            currency: self.currency,
            amount,
            reason: None,
        })
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AdjustmentBody {
    adjustment_id: Reference,
    /// Added to the available balance. It may be negative.
    amount: Figure,
    currency: Currency,
    reason: Remark,
}

impl AdjustmentBody {
    pub fn transfer(&self, user_id: UserId) -> Result<Transfer, Problem> {
        let amount = self.currency.signed("amount", self.amount)?;
        if amount == Amount::ZERO {
            return Err(Problem::invalid("amount", "must not be zero"));
        }
        let (id, reason) = (self.adjustment_id.clone(), Some(self.reason.clone()));
        Ok(Transfer {
            kind: EntryKind::Adjustment,
            id,
            user_id,
            currency: self.currency,
            amount,
            reason,
        })
    }
}

#[derive(Serialize, ToSchema)]
pub struct TransferAnswer {
    pub(super) outcome: Applied,
    pub(super) balance: BalanceView,
}

/// Cash owed to users, pending and available together. `opening` plus the five movements is
/// `closing`. Payouts and adjustments are on the line without an activity.
#[derive(Serialize, ToSchema)]
#[schema(as = SummaryLine)]
pub struct SummaryView {
    pub activity_id: Option<ActivityId>,
    pub currency: Currency,
    pub opening: Figure,
    pub rebates: Figure,
    pub rewards: Figure,
    pub clawbacks: Figure,
    pub payouts: Figure,
    pub adjustments: Figure,
    pub closing: Figure,
    pub redemptions: i64,
    pub discounts_redeemed: Figure,
    /// Discounts of redemptions that were refunded in the period, whenever they were redeemed.
    pub discounts_refunded: Figure,
}
