//! What an operator sets for an activity. It is stored as this JSON, so a field added later needs
//! a default.

use serde::{Deserialize, Serialize};

use super::{Amount, CouponId, Currency, Limits, Name, Percent, Problem, RuleId, Timestamp, Zone};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    pub name: Name,
    pub currency: Currency,
    pub zone: Zone,
    pub starts_at: Option<Timestamp>,
    pub ends_at: Option<Timestamp>,
    /// Limits across all of the activity's coupons.
    pub per_user: Limits,
    pub budget: Option<Amount>,
    pub coupons: Vec<Coupon>,
    pub rebate: Option<RebateRule>,
    pub rewards: Vec<RewardRule>,
}

impl Terms {
    pub fn coupon(&self, id: &CouponId) -> Result<&Coupon, Problem> {
        let found = self.coupons.iter().find(|coupon| coupon.id == *id);
        found.ok_or_else(|| Problem::missing("coupon", id))
    }

    pub fn reward(&self, id: &RuleId) -> Option<&RewardRule> {
        self.rewards.iter().find(|rule| rule.id == *id)
    }

    pub fn window_holds(&self, time: Timestamp) -> bool {
        self.starts_at.is_none_or(|start| start <= time)
            && self.ends_at.is_none_or(|end| time < end)
    }

    /// Whether an order paid then, in that currency, can earn anything.
    pub fn rules_cover(&self, currency: Currency, paid_at: Timestamp) -> bool {
        self.has_rules() && self.currency == currency && self.window_holds(paid_at)
    }

    pub fn has_rules(&self) -> bool {
        self.rebate.is_some() || !self.rewards.is_empty()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coupon {
    pub id: CouponId,
    pub name: Name,
    /// `None` is unlimited.
    pub stock: Option<i64>,
    pub daily_stock: Option<i64>,
    pub per_user: Limits,
    pub debounce_seconds: u32,
    pub claimable: bool,
    pub offer: Offer,
}

/// What the holder of a coupon was promised. It cannot change once one has been claimed, which
/// is why a claim need not copy it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offer {
    pub discount: Discount,
    pub min_spend: Amount,
    pub valid_days: Option<u16>,
    pub valid_from: Option<Timestamp>,
    pub valid_until: Option<Timestamp>,
    pub stackable: bool,
    pub on_refund: OnRefund,
    pub codes: CodeUse,
}

impl Offer {
    /// When a coupon claimed at `time` stops being valid: the earlier of its two ends.
    pub fn end(&self, zone: &Zone, time: Timestamp) -> Option<Timestamp> {
        let by_days = self.valid_days.map(|days| zone.days_end(days, time));
        by_days.into_iter().chain(self.valid_until).min()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Discount {
    Amount(Amount),
    Percent { percent: Percent, cap: Option<Amount> },
}

impl Discount {
    /// What it takes off an order of `amount`.
    pub fn on(self, amount: Amount) -> Amount {
        match self {
            Self::Amount(off) => off.min(amount),
            Self::Percent { percent, cap } => percent.of(amount).capped(cap),
        }
    }

    /// The most that it can take off, which is what a claim charges the budget.
    pub fn most(self) -> Option<Amount> {
        match self {
            Self::Amount(off) => Some(off),
            Self::Percent { cap, .. } => cap,
        }
    }
}

words! {
    /// What happens to a spent coupon when its order is refunded.
    OnRefund {
        Restore = "restore",
        Forfeit = "forfeit",
    }
}

words! {
    /// Whether each claim takes a code from the pool (`assigned`), or has to bring one (`required`).
    CodeUse {
        None = "none",
        Assigned = "assigned",
        Required = "required",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RebateRule {
    pub percent: Percent,
    pub of: RebateBase,
    pub cap: Option<Amount>,
}

words! {
    RebateBase {
        Amount = "amount",
        Commission = "commission",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RewardRule {
    pub id: RuleId,
    pub nth_order: u32,
    pub repeat: bool,
    pub min_amount: Amount,
    pub give: Gift,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gift {
    Coupon(CouponId),
    Cash(Amount),
}
