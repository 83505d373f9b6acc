//! The JSON that goes in and out. It sits below the engine, because an answer is stored in the
//! same transaction as its effect.

mod access;
mod activity;
mod bulk;
mod checkout;
mod claim;
mod coupon;
mod event;
mod json;
mod ledger;
mod live;
mod order;
mod problem;
mod webhook;

use self::coupon::{CouponBody, DiscountBody, or_zero, window};
pub use self::{
    access::*, activity::*, bulk::*, checkout::*, claim::*, event::*, json::*, ledger::*, live::*,
    order::*, problem::*, webhook::*,
};
use crate::domain::{Answer, Outcome};

/// The status and body that tell of an outcome.
pub fn answer(outcome: &Outcome) -> Answer {
    let created_if = |new: bool| if new { 201 } else { 200 };
    match outcome {
        Outcome::Claimed(item) => json(201, &ClaimAnswer::claimed(item)),
        Outcome::AlreadyClaimed { item, next_claim_at, .. } => {
            json(200, &ClaimAnswer::already(item, *next_claim_at))
        }
        Outcome::Activity { standing, created } => {
            json(created_if(*created), &ActivityBody::from(&**standing))
        }
        Outcome::Checkout { priced, .. } => json(200, &PricedView::from(priced)),
        Outcome::Order { state, new, repeat } => {
            json(created_if(*new), &OrderAnswer::new(state, *repeat))
        }
        Outcome::RefundWaiting { repeat } => {
            json(202, &RefundWaiting { outcome: Applied::unless(*repeat) })
        }
        Outcome::Reward { reward, repeat } => json(
            created_if(!repeat),
            &RewardAnswer { outcome: Applied::unless(*repeat), reward: reward.into() },
        ),
        Outcome::Transfer { balance, repeat } => json(
            created_if(!repeat),
            &TransferAnswer { outcome: Applied::unless(*repeat), balance: balance.into() },
        ),
        Outcome::ApiKey { key, created } => json(created_if(*created), &ApiKeyView::from(key)),
        Outcome::Webhook(webhook) => json(201, &WebhookView::from(webhook)),
        Outcome::Concluded(answer) => answer.clone(),
        // Bulk work sums these up itself.
        Outcome::Done | Outcome::Codes(_) | Outcome::Many(_) => {
            Answer { status: 204, body: bytes::Bytes::new() }
        }
    }
}
