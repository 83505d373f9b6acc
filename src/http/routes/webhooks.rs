//! Webhooks, and the deliveries that they have not acknowledged.

use axum::response::IntoResponse;
use utoipa_axum::routes;
use uuid::Uuid;

use super::Routes;
use crate::{
    domain::{Admin, Command, DeliveryState, Outcome, Problem, Reason, Role},
    engine::Reply,
    guard::WebhookSigner,
    http::{
        answer::{Answered, ok},
        call::Call,
        incoming::{Incoming, Size},
        query::{Paging, list},
    },
    telemetry::Operation,
    wire::{self, DeliveriesReplayed, DeliveryView, Empty, List, WebhookBody, WebhookView},
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_webhooks, create_webhook))
        .routes(routes!(delete_webhook))
        .routes(routes!(list_deliveries))
        .routes(routes!(replay_deliveries))
}

/// List webhooks
///
/// Needs the role `admin`.
#[utoipa::path(get, path = "/v1/webhooks", tag = "Webhooks", params(Paging), responses((status = 200, description = "One page.", body = List<WebhookView>)))]
async fn list_webhooks(incoming: Incoming) -> Answered {
    let call = incoming.read(Role::Admin).await?;
    let page = call.query().page()?;
    let webhooks = call.store().webhooks(&page).await?;
    ok(&list(&page, webhooks, |webhook| webhook.id, |webhook| WebhookView::from(webhook)))
}

/// Create a webhook
///
/// Needs the role `admin`. Events from now on are sent to it, signed as Standard Webhooks. An
/// address that is not public is refused unless `COUPONCE_WEBHOOK_ALLOW` covers it.
#[utoipa::path(post, path = "/v1/webhooks", tag = "Webhooks", request_body = WebhookBody,
    responses((status = 201, description = "The webhook, with its secret, which is not shown again.", body = WebhookView)),
)]
async fn create_webhook(incoming: Incoming) -> Answered {
    let call = incoming.write(Operation::Admin, Role::Admin, Size::SMALL).await?;
    let body: WebhookBody = call.json()?;
    let (url, event_types) = (body.url()?, body.event_types()?);
    let checked = call.app.destinations.check_ahead(&url).await;
    checked.map_err(|cause| Problem::invalid("url", format_args!("is refused: {cause}")))?;

    let secret = WebhookSigner::new_secret();
    let change = Admin::CreateWebhook { url: url.into(), secret, event_types };
    let reply = call.submit(&body, Command::Admin(change)).await?;
    let Reply::Decided { outcome: Outcome::Webhook(webhook), .. } = &reply else {
        return Ok(reply.into_response());
    };
    // Only this answer has the secret. The stored one, which a replay gets, does not.
    let mut view = WebhookView::from(webhook);
    view.secret = Some(webhook.secret.expose().into());
    Ok(wire::json(201, &view).into_response())
}

/// Delete a webhook
///
/// Needs the role `admin`. Its pending and failed deliveries go with it.
#[utoipa::path(delete, path = "/v1/webhooks/{id}", tag = "Webhooks", responses((status = 204, description = "Deleted.")))]
async fn delete_webhook(incoming: Incoming) -> Answered {
    let mut call = incoming.write(Operation::Admin, Role::Admin, Size::SMALL).await?;
    let id = call.uuid("id", "webhook")?;
    call.answer(&(), Command::Admin(Admin::DeleteWebhook(id))).await
}

/// List a webhook's pending and failed deliveries, oldest first
///
/// Needs the role `admin`. A delivery that was acknowledged is not kept.
#[utoipa::path(get, path = "/v1/webhooks/{id}/deliveries", tag = "Webhooks",
    params(("state" = Option<DeliveryState>, Query, nullable = false), Paging),
    responses((status = 200, description = "One page.", body = List<DeliveryView>)),
)]
async fn list_deliveries(incoming: Incoming) -> Answered {
    let mut call = incoming.read(Role::Admin).await?;
    let (id, mut query) = (call.uuid("id", "webhook")?, call.query());
    let (state, page) = (query.optional::<DeliveryState>("state")?, query.page()?);
    check_exists(&call, id).await?;
    let deliveries = call.store().deliveries(id, state, &page).await?;
    ok(&list(&page, deliveries, |each| each.event_id, |each| DeliveryView::from(each)))
}

/// Send a webhook's failed deliveries again
///
/// Needs the role `admin`. Each keeps its id, and starts its retries afresh.
#[utoipa::path(post, path = "/v1/webhooks/{id}/replay", tag = "Webhooks",
    responses((status = 200, description = "They are pending again.", body = DeliveriesReplayed)),
)]
async fn replay_deliveries(incoming: Incoming) -> Answered {
    let mut call = incoming.write(Operation::Admin, Role::Admin, Size::SMALL).await?;
    let id = call.uuid("id", "webhook")?;
    call.json::<Empty>()?;
    let work = async {
        check_exists(&call, id).await?;
        let replayed = call.store().replay_deliveries(id, call.now()).await.map_err(|error| {
            // It commits in steps, so some may have been replayed.
            tracing::warn!(%error, "database error");
            Reason::OutcomeUnknown
        })?;
        Ok((wire::json(200, &DeliveriesReplayed { replayed }), replayed > 0))
    };
    call.bulk(&[], work).await
}

async fn check_exists(call: &Call, id: Uuid) -> Result<(), Problem> {
    let found = call.store().webhook(id).await?.filter(|webhook| !webhook.deleted);
    found.map(drop).ok_or_else(|| Problem::missing("webhook", id))
}
