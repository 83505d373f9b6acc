//! Checks that the books agree with themselves. Each check works out afresh, from the rows behind
//! it, a figure that the rules keep up step by step.

mod activity;
mod checkout;
mod earnings;
mod wallets;

use std::fmt::{self, Display};

use serde::Serialize;
use uuid::Uuid;

pub use self::{activity::Recount, checkout::orders};
use super::{Activity, ActivityId, Books, Claim, CouponId, FreshIds, OrderId, Timestamp, UserId};

words! {
    Check {
        Counter = "counter",
        Stock = "stock",
        DailyStock = "daily_stock",
        Budget = "budget",
        Claim = "claim",
        Record = "record",
        UserLimit = "user_limit",
        Code = "code",
        Redemption = "redemption",
        Refund = "refund",
        Rebate = "rebate",
        Progress = "progress",
        Reward = "reward",
        Ledger = "ledger",
        Balance = "balance",
        Transfer = "transfer",
        Unreadable = "unreadable",
    }
}

/// What a violation is about.
#[derive(Clone, Debug, Default, Serialize)]
#[allow(clippy::struct_field_names, reason = "they are the API's names")]
pub struct Subject {
    pub activity_id: Option<ActivityId>,
    pub coupon_id: Option<CouponId>,
    pub user_id: Option<UserId>,
    pub claim_id: Option<Uuid>,
    pub order_id: Option<OrderId>,
}

impl Subject {
    pub fn activity(id: &ActivityId) -> Self {
        Self { activity_id: Some(id.clone()), ..Self::default() }
    }

    fn claim(claim: &Claim) -> Self {
        let subject = Self::activity(&claim.activity_id).coupon(&claim.coupon_id);
        Self { claim_id: Some(claim.id), ..subject.user(&claim.user_id) }
    }

    fn coupon(self, id: &CouponId) -> Self {
        Self { coupon_id: Some(id.clone()), ..self }
    }

    fn user(self, id: &UserId) -> Self {
        Self { user_id: Some(id.clone()), ..self }
    }

    fn order(self, id: &OrderId) -> Self {
        Self { order_id: Some(id.clone()), ..self }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Violation {
    pub check: Check,
    #[serde(flatten)]
    pub subject: Subject,
    pub detail: String,
}

impl Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Subject { activity_id, coupon_id, user_id, claim_id, order_id } = &self.subject;
        let names = [
            activity_id.as_ref().map(|id| format!("activity `{id}`")),
            coupon_id.as_ref().map(|id| format!("coupon `{id}`")),
            user_id.as_ref().map(|id| format!("user `{id}`")),
            claim_id.as_ref().map(|id| format!("claim `{id}`")),
            order_id.as_ref().map(|id| format!("order `{id}`")),
        ];
        let names: Vec<_> = names.into_iter().flatten().collect();
        let gap = if names.is_empty() { "" } else { ": " };
        write!(f, "{}: {}{gap}{}", self.check, names.join(", "), self.detail)
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Findings {
    pub checked: Checked,
    pub violation_count: u32,
    /// The first [`Self::LISTED`].
    pub violations: Vec<Violation>,
}

#[derive(Debug, Default, Serialize)]
pub struct Checked {
    pub activities: usize,
    pub claims: usize,
    pub codes: usize,
    pub redemptions: usize,
    pub orders: usize,
    pub ledger_entries: usize,
}

impl Findings {
    const LISTED: usize = 1000;

    pub fn add(&mut self, check: Check, subject: &Subject, detail: impl Display) {
        self.violation_count = self.violation_count.saturating_add(1);
        if self.violations.len() < Self::LISTED {
            self.violations.push(Violation {
                check,
                subject: subject.clone(),
                detail: detail.to_string(),
            });
        }
    }

    /// Notes a stored figure that is not what `source` gives.
    #[allow(clippy::needless_pass_by_value, reason = "the figures are small and made for the call")]
    fn compare<T: PartialEq + Display>(
        &mut self,
        check: Check,
        subject: &Subject,
        (name, stored): (&str, T),
        (source, counted): (&str, T),
    ) {
        if stored != counted {
            self.add(
                check,
                subject,
                format_args!("{name} is {stored}, but the {source} give {counted}"),
            );
        }
    }
}

/// What the background check has found, for every instance to report. There is one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Verification {
    pub id: i64,
    /// When the last whole pass ended.
    pub finished_at: Timestamp,
    pub violations: i64,
}

/// Checks some users. `books` has all of their rows, and the activities that those name.
pub fn users(books: &Books, found: &mut Findings) {
    wallets::check(books, found);
    earnings::check(books, found);
}

/// Whether a claim was made under today's limits. An edit may have lowered them, which leaves
/// earlier claims standing. Its id tells when it was made, as an import's `claimed_at` does not.
fn under_present_terms(claim: &Claim, activity: &Activity) -> bool {
    claim.id >= FreshIds::first_at(activity.edited_at + std::time::Duration::from_micros(1))
}
