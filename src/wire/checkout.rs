//! Quotes, holds and redemptions.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{ClaimView, within};
use crate::domain::{
    Currency, Figure, OrderId, Priced, Problem, Purchase, Remark, Role, Step, UserId,
};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct QuoteBody {
    pub user_id: UserId,
    pub amount: Figure,
    pub currency: Currency,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"user_id": "42", "order_id": "o-1", "amount": "100.00", "currency": "CNY"})))]
pub struct PurchaseBody {
    pub user_id: UserId,
    order_id: OrderId,
    /// The order's amount before any coupon.
    amount: Figure,
    currency: Currency,
    /// For a hold only: 900 by default.
    #[schema(minimum = 1, maximum = 86400)]
    ttl_seconds: Option<u32>,
}

impl PurchaseBody {
    pub fn hold(&self) -> Result<Step, Problem> {
        let seconds = within("ttl_seconds", self.ttl_seconds.unwrap_or(900), 1..=86_400)?;
        Ok(Step::Hold(self.purchase()?, Duration::from_secs(seconds.into())))
    }

    pub fn redeem(&self) -> Result<Step, Problem> {
        match self.ttl_seconds {
            Some(_) => Err(Problem::invalid("ttl_seconds", "is for holds only")),
            None => self.purchase().map(Step::Redeem),
        }
    }

    fn purchase(&self) -> Result<Purchase, Problem> {
        Ok(Purchase {
            user_id: self.user_id.clone(),
            order_id: self.order_id.clone(),
            amount: self.currency.amount("amount", self.amount)?,
            currency: self.currency,
        })
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"order_id": "o-1"})))]
pub struct OrderIdBody {
    pub order_id: OrderId,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RevokeBody {
    pub reason: Remark,
}

#[derive(Serialize, ToSchema)]
#[schema(as = PricedClaim)]
pub struct PricedView {
    claim: ClaimView,
    /// What this claim takes off the order, or took off before it was released or refunded.
    discount_amount: Figure,
    /// The order's amount less all the coupons on it now. Null if no amount is known.
    payable: Option<Figure>,
}

impl PricedView {
    pub fn seen_by(role: Role, priced: &Priced) -> Self {
        Self { claim: ClaimView::seen_by(role, &priced.item), ..priced.into() }
    }
}

impl From<&Priced> for PricedView {
    fn from(Priced { item, discount, payable }: &Priced) -> Self {
        let figure = |amount| item.currency.figure(amount);
        Self {
            claim: item.into(),
            discount_amount: figure(*discount),
            payable: payable.map(figure),
        }
    }
}
