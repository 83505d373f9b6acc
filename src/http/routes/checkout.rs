//! Spending a coupon on an order.

use serde::{Serialize, de::DeserializeOwned};
use utoipa_axum::routes;

use super::Routes;
use crate::{
    domain::{Command, Problem, Role, Step},
    http::{
        answer::{Answered, ok},
        incoming::{Incoming, Size},
    },
    telemetry::Operation,
    wire::{List, OrderIdBody, PricedView, PurchaseBody, QuoteBody, RevokeBody},
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(quote))
        .routes(routes!(hold_claim))
        .routes(routes!(redeem_claim))
        .routes(routes!(release_claim))
        .routes(routes!(refund_claim))
        .routes(routes!(revoke_claim))
}

/// List the coupons that a user could spend on an order, best first
#[utoipa::path(post, path = "/v1/quotes", tag = "Checkout", request_body = QuoteBody,
    responses((status = 200, description = "Each is priced by itself. Nothing is changed.", body = List<PricedView>)),
)]
async fn quote(incoming: Incoming) -> Answered {
    let call = incoming.read(Role::Viewer).await?;
    let QuoteBody { user_id, amount, currency } = call.json()?;
    let quotes = call
        .store()
        .quotes(&user_id, currency.amount("amount", amount)?, currency, call.now())
        .await?;
    ok(&quotes.iter().map(|quote| PricedView::seen_by(call.role(), quote)).collect::<List<_>>())
}

/// Reserve a claim for an order
///
/// Needs the role `service`. Holding it again extends and reprices the hold.
#[utoipa::path(post, path = "/v1/claims/{id}/hold", tag = "Checkout", request_body = PurchaseBody,
    responses((status = 200, description = "Held.", body = PricedView)),
)]
async fn hold_claim(incoming: Incoming) -> Answered {
    step(incoming, Operation::Hold, Role::Service, PurchaseBody::hold).await
}

/// Spend a claim on an order
///
/// Needs the role `service`. If the order holds it, the amount must be the hold's.
#[utoipa::path(post, path = "/v1/claims/{id}/redeem", tag = "Checkout", request_body = PurchaseBody,
    responses((status = 200, description = "Redeemed, now or before.", body = PricedView)),
)]
async fn redeem_claim(incoming: Incoming) -> Answered {
    step(incoming, Operation::Redeem, Role::Service, PurchaseBody::redeem).await
}

/// End an order's hold on a claim
///
/// Needs the role `service`.
#[utoipa::path(post, path = "/v1/claims/{id}/release", tag = "Checkout", request_body = OrderIdBody,
    responses((status = 200, description = "That order does not hold it.", body = PricedView)),
)]
async fn release_claim(incoming: Incoming) -> Answered {
    step(incoming, Operation::Release, Role::Service, |body: &OrderIdBody| {
        Ok(Step::Release(body.order_id.clone()))
    })
    .await
}

/// Undo an order's redemption of a claim
///
/// Needs the role `service`. It is remembered even if the redemption has not arrived yet.
#[utoipa::path(post, path = "/v1/claims/{id}/refund", tag = "Checkout", request_body = OrderIdBody,
    responses((status = 200, description = "Refunded, now or before.", body = PricedView)),
)]
async fn refund_claim(incoming: Incoming) -> Answered {
    step(incoming, Operation::Refund, Role::Service, |body: &OrderIdBody| {
        Ok(Step::Refund(body.order_id.clone()))
    })
    .await
}

/// Withdraw an unspent claim
///
/// Needs the role `operator`.
#[utoipa::path(post, path = "/v1/claims/{id}/revoke", tag = "Checkout", request_body = RevokeBody,
    responses((status = 200, description = "Revoked, now or before.", body = PricedView)),
)]
async fn revoke_claim(incoming: Incoming) -> Answered {
    step(incoming, Operation::Revoke, Role::Operator, |body: &RevokeBody| {
        Ok(Step::Revoke(body.reason.clone()))
    })
    .await
}

async fn step<B: Serialize + DeserializeOwned>(
    incoming: Incoming,
    operation: Operation,
    role: Role,
    read: fn(&B) -> Result<Step, Problem>,
) -> Answered {
    let mut call = incoming.write(operation, role, Size::SMALL).await?;
    let (id, body) = (call.uuid("id", "claim")?, call.json()?);
    let step = read(&body)?;
    if let Step::Hold(purchase, _) | Step::Redeem(purchase) = &step {
        call.by_user(&purchase.user_id);
    }
    call.answer(&body, Command::Checkout(id, step)).await
}
