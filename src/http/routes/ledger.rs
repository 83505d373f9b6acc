//! Users' balances, and the summary for finance.

use utoipa_axum::routes;

use super::Routes;
use crate::{
    domain::{Command, Moment, Problem, Role, Timestamp, Zone},
    http::{
        answer::{Answered, ok},
        incoming::{Incoming, Size},
        query::{Paging, list},
    },
    telemetry::Operation,
    wire::{AdjustmentBody, BalanceView, EntryView, List, PayoutBody, SummaryView, TransferAnswer},
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_balance))
        .routes(routes!(list_ledger))
        .routes(routes!(pay_out))
        .routes(routes!(adjust_balance))
        .routes(routes!(get_summary))
}

/// Read a user's balance in each currency
#[utoipa::path(get, path = "/v1/users/{user_id}/balance", tag = "Balances", responses((status = 200, description = "One for each currency.", body = List<BalanceView>)))]
async fn get_balance(incoming: Incoming) -> Answered {
    let mut call = incoming.read(Role::Viewer).await?;
    let user_id = call.param("user_id")?;
    ok(&call.store().balances(&user_id).await?.iter().map(BalanceView::from).collect::<List<_>>())
}

/// List a user's ledger entries, newest first
#[utoipa::path(get, path = "/v1/users/{user_id}/ledger", tag = "Balances", params(Paging), responses((status = 200, description = "One page.", body = List<EntryView>)))]
async fn list_ledger(incoming: Incoming) -> Answered {
    let mut call = incoming.read(Role::Viewer).await?;
    let (user_id, page) = (call.param("user_id")?, call.query().page()?);
    let entries = call.store().ledger(&user_id, &page).await?;
    ok(&list(&page, entries, |entry| entry.id, |entry| EntryView::from(entry)))
}

/// Debit a payout from the available balance, once
///
/// Needs the role `finance`. It never overdraws.
#[utoipa::path(post, path = "/v1/users/{user_id}/payouts", tag = "Balances", request_body = PayoutBody,
    responses(
        (status = 201, description = "Debited.", body = TransferAnswer),
        (status = 200, description = "It had been debited before.", body = TransferAnswer),
    ),
)]
async fn pay_out(incoming: Incoming) -> Answered {
    let mut call = incoming.write(Operation::Payout, Role::Finance, Size::SMALL).await?;
    let (user_id, body): (_, PayoutBody) = (call.param("user_id")?, call.json()?);
    call.by_user(&user_id);
    call.answer(&body, Command::Transfer(body.transfer(user_id)?)).await
}

/// Correct the available balance, once
///
/// Needs the role `finance`.
#[utoipa::path(post, path = "/v1/users/{user_id}/adjustments", tag = "Balances", request_body = AdjustmentBody,
    responses(
        (status = 201, description = "Adjusted.", body = TransferAnswer),
        (status = 200, description = "It had been adjusted before.", body = TransferAnswer),
    ),
)]
async fn adjust_balance(incoming: Incoming) -> Answered {
    let mut call = incoming.write(Operation::Adjustment, Role::Finance, Size::SMALL).await?;
    let (user_id, body): (_, AdjustmentBody) = (call.param("user_id")?, call.json()?);
    call.by_user(&user_id);
    call.answer(&body, Command::Transfer(body.transfer(user_id)?)).await
}

/// Sum up a period, by activity and currency
#[utoipa::path(get, path = "/v1/reports/summary", tag = "Balances",
    params(
        ("from" = Option<String>, Query, nullable = false, description = "A time or a date"),
        ("to" = Option<String>, Query, nullable = false, description = "Exclusive. A bare date includes that whole day."),
        ("time_zone" = Option<String>, Query, nullable = false, description = "For local times and dates. UTC by default."),
    ),
    responses((status = 200, description = "The summary.", body = List<SummaryView>)),
)]
async fn get_summary(incoming: Incoming) -> Answered {
    let call = incoming.read(Role::Viewer).await?;
    let mut query = call.query();
    let zone: Zone = query.optional("time_zone")?.unwrap_or_default();
    let from = query.optional::<Moment>("from")?.map(|from| from.start(&zone)).unwrap_or_default();
    let to = query.optional::<Moment>("to")?.map_or(Timestamp::NEVER, |to| to.end(&zone));
    query.finish()?;
    if to <= from {
        return Err(Problem::invalid("to", "must be after `from`"));
    }
    let lines =
        call.store().summary(from, to).await?.into_iter().map(|((activity_id, currency), line)| {
            let figure = |amount| currency.figure(amount);
            SummaryView {
                activity_id,
                currency,
                opening: figure(line.opening),
                rebates: figure(line.rebates),
                rewards: figure(line.rewards),
                clawbacks: figure(line.clawbacks),
                payouts: figure(line.payouts),
                adjustments: figure(line.adjustments),
                closing: figure(
                    line.opening
                        + line.rebates
                        + line.rewards
                        + line.clawbacks
                        + line.payouts
                        + line.adjustments,
                ),
                redemptions: line.redemptions,
                discounts_redeemed: figure(line.discounts_redeemed),
                discounts_refunded: figure(line.discounts_refunded),
            }
        });
    ok(&lines.collect::<List<_>>())
}
