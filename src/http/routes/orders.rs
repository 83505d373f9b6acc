//! Reporting orders and refunds, and what they earn.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::Routes;
use crate::{
    domain::{Command, Decision, DirectReward, OrderId, Problem, Reason, Role},
    engine::Engine,
    guard::Purpose,
    http::{
        answer::{Answered, ok},
        call::Call,
        incoming::{Incoming, Size},
        query::{Paging, list},
    },
    telemetry::{Operation, Verdict},
    wire::{
        self, Empty, List, OrderAnswer, OrderBody, ProblemView, ProgressView, RefundBody,
        RefundWaiting, RewardAnswer, RewardBody,
    },
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(report_order))
        .routes(routes!(report_orders))
        // An order may be called `batch` too.
        .route(
            "/v1/orders/batch",
            axum::routing::get(async |incoming| {
                read_order(incoming, Some(OrderId::trusted("batch"))).await
            }),
        )
        .routes(routes!(get_order))
        .routes(routes!(refund_order))
        .routes(routes!(retry_order))
        .routes(routes!(list_withheld))
        .routes(routes!(pay_reward))
        .routes(routes!(get_progress))
}

/// Report an order's state
///
/// Needs the role `service`. Reports may come again, late and out of order.
#[utoipa::path(post, path = "/v1/orders", tag = "Orders", request_body = OrderBody,
    params(("X-Idempotent-Token" = Option<String>, Header, nullable = false, description = "A one-time token, in place of an Idempotency-Key")),
    responses(
        (status = 201, description = "A new order.", body = OrderAnswer),
        (status = 200, description = "A known order.", body = OrderAnswer),
    ),
)]
async fn report_order(incoming: Incoming) -> Answered {
    let mut call = incoming.write(Operation::Order, Role::Service, Size::SMALL).await?;
    let body: OrderBody = call.json()?;
    call.by_user(&body.user_id);
    let report = body.report()?;
    call.take_token(None, Purpose::Order, |token| {
        token.user_id.as_ref().is_none_or(|id| *id == body.user_id)
    })
    .await?;
    call.answer(&body, Command::ReportOrder(report)).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct OrdersBody {
    /// Each is read by itself, so that a bad one spoils no other.
    #[schema(value_type = Vec<OrderBody>, max_items = 1000)]
    orders: Vec<Box<RawValue>>,
}

/// What reporting that order alone would have been answered.
#[derive(Serialize, ToSchema)]
struct OrderResult {
    status: u16,
    /// An `OrderAnswer` or a `Problem`.
    #[schema(value_type = Object)]
    body: Box<RawValue>,
}

/// Report up to 1,000 orders
///
/// Needs the role `service`.
#[utoipa::path(post, path = "/v1/orders/batch", tag = "Orders", request_body = OrdersBody,
    responses((status = 200, description = "A result for each, in the order sent.", body = List<OrderResult>)),
)]
async fn report_orders(incoming: Incoming) -> Answered {
    let call = incoming.write(Operation::Order, Role::Service, Size::MEDIUM).await?;
    let items = call.json::<OrdersBody>()?.orders;
    if items.len() > Engine::CHUNK {
        return Err(Reason::TooLarge
            .because("`orders` may have at most 1000 items.")
            .about("orders"));
    }
    let bodies: Vec<Result<OrderBody, _>> =
        items.iter().map(|item| wire::parse(item.get().as_bytes())).collect();
    let content = items
        .iter()
        .zip(&bodies)
        .map(|(item, body)| body.as_ref().map_or_else(|_| item.get().into(), wire::to_bytes));
    let content = content.collect::<Vec<_>>().concat();

    let work = async {
        let reports: Vec<_> = bodies.into_iter().map(|body| body?.report()).collect();
        let commands = reports.iter().flatten().cloned().map(Command::ReportOrder).collect();
        let mut decided =
            call.engine().run_all(commands, &call.actor(), call.trace()).await?.into_iter();
        let decisions: Vec<Decision> = reports
            .into_iter()
            .filter_map(|report| {
                report.map_or_else(|problem| Some(Err(problem)), |_| decided.next())
            })
            .collect();
        call.seen.note.lock().itemised = true;
        let changed = decisions.iter().flatten().any(|outcome| outcome.duplicate().is_none());
        Ok((
            wire::json(
                200,
                &decisions.iter().map(|decision| result(&call, decision)).collect::<List<_>>(),
            ),
            changed,
        ))
    };
    call.bulk(&content, work).await
}

fn result(call: &Call, decision: &Decision) -> OrderResult {
    Verdict::from(decision).count(Operation::Order);
    let answer = match decision {
        Ok(outcome) => wire::answer(outcome),
        Err(problem) => {
            wire::json(problem.status, &ProblemView::new(problem, call.seen.request_id()))
        }
    };
    OrderResult {
        status: answer.status,
        body: serde_json::from_slice(&answer.body).unwrap_or_default(),
    }
}

/// Read an order, with its refunds, rewards and rebates
#[utoipa::path(get, path = "/v1/orders/{id}", tag = "Orders", responses((status = 200, description = "The order.", body = OrderAnswer)))]
async fn get_order(incoming: Incoming) -> Answered {
    read_order(incoming, None).await
}

async fn read_order(incoming: Incoming, id: Option<OrderId>) -> Answered {
    let mut call = incoming.read(Role::Viewer).await?;
    let id = id.map_or_else(|| call.param("id"), Ok)?;
    let found = call.store().orders(&[id.clone()].into()).await?;
    ok(&OrderAnswer::read(found.first().ok_or_else(|| Problem::missing("order", id))?))
}

/// Report a refund
///
/// Needs the role `service`. It takes back the matching share of the order's rebates.
#[utoipa::path(post, path = "/v1/orders/{id}/refunds", tag = "Orders", request_body = RefundBody,
    responses(
        (status = 200, description = "Applied, now or before.", body = OrderAnswer),
        (status = 202, description = "The order is not known yet. The refund applies when it arrives.", body = RefundWaiting),
    ),
)]
async fn refund_order(incoming: Incoming) -> Answered {
    let mut call = incoming.write(Operation::OrderRefund, Role::Service, Size::SMALL).await?;
    let (id, body): (_, RefundBody) = (call.param("id")?, call.json()?);
    call.answer(&body, Command::RefundOrder(body.refund(Some(&id))?)).await
}

/// Try again to give what was withheld from an order
///
/// Needs the role `operator`.
#[utoipa::path(post, path = "/v1/orders/{id}/retry", tag = "Orders", responses((status = 200, description = "The order as it now stands.", body = OrderAnswer)))]
async fn retry_order(incoming: Incoming) -> Answered {
    let mut call = incoming.write(Operation::OrderRetry, Role::Operator, Size::SMALL).await?;
    let id = call.param("id")?;
    call.answer(&call.json::<Empty>()?, Command::RetryOrder(id)).await
}

/// List the orders from which a reward or a rebate is withheld
#[utoipa::path(get, path = "/v1/withheld", tag = "Orders", params(Paging), responses((status = 200, description = "One page.", body = List<OrderAnswer>)))]
async fn list_withheld(incoming: Incoming) -> Answered {
    let call = incoming.read(Role::Viewer).await?;
    let page = call.query().page()?;
    let orders = call.store().orders(&call.store().withheld(&page).await?).await?;
    ok(&list(&page, orders, |(state, _)| state.order.id.clone(), OrderAnswer::read))
}

/// Pay a cash reward, once for each user and activity
///
/// Needs the role `finance`. It is charged to the activity's budget, and is available at once.
#[utoipa::path(post, path = "/v1/rewards", tag = "Balances", request_body = RewardBody,
    responses(
        (status = 201, description = "Paid.", body = RewardAnswer),
        (status = 200, description = "It had been paid before.", body = RewardAnswer),
    ),
)]
async fn pay_reward(incoming: Incoming) -> Answered {
    let call = incoming.write(Operation::Reward, Role::Finance, Size::SMALL).await?;
    let body: RewardBody = call.json()?;
    call.by_user(&body.user_id);
    let reward = DirectReward {
        user_id: body.user_id.clone(),
        activity_id: body.activity_id.clone(),
        amount: body.amount,
    };
    call.answer(&body, Command::Reward(reward)).await
}

/// Read a user's progress toward each reward of the activities that have not ended
#[utoipa::path(get, path = "/v1/users/{user_id}/progress", tag = "Orders", responses((status = 200, description = "One for each rule.", body = List<ProgressView>)))]
async fn get_progress(incoming: Incoming) -> Answered {
    let mut call = incoming.read(Role::Viewer).await?;
    let user_id = call.param("user_id")?;
    let (counts, activities) = call.store().progress(&user_id, call.now()).await?;
    let rules = activities
        .iter()
        .flat_map(|activity| activity.terms.rewards.iter().map(|rule| (&activity.id, rule)));
    let views = rules.map(|(activity_id, rule)| {
        let count = counts
            .iter()
            .find(|count| count.activity_id == *activity_id && count.rule_id == rule.id);
        let counted_orders = count.map_or(0, |count| count.orders);
        ProgressView {
            activity_id: activity_id.clone(),
            rule_id: rule.id.clone(),
            counted_orders,
            next_at: rule.next_at(counted_orders),
        }
    });
    ok(&views.collect::<List<_>>())
}
