//! The audit trail.

use utoipa_axum::routes;

use super::Routes;
use crate::{
    domain::{EventType, Role},
    http::{
        answer::{Answered, ok},
        incoming::Incoming,
        query::{Paging, list},
    },
    store::EventFilter,
    wire::{EventView, List},
};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(list_events))
}

/// Search the audit trail, newest first
#[utoipa::path(get, path = "/v1/events", tag = "Events",
    params(
        ("user_id" = Option<String>, Query, nullable = false),
        ("activity_id" = Option<String>, Query, nullable = false),
        ("claim_id" = Option<String>, Query, nullable = false, format = Uuid),
        ("order_id" = Option<String>, Query, nullable = false),
        ("type" = Option<EventType>, Query, nullable = false),
        Paging,
    ),
    responses((status = 200, description = "One page.", body = List<EventView>)),
)]
async fn list_events(incoming: Incoming) -> Answered {
    let call = incoming.read(Role::Viewer).await?;
    let mut query = call.query();
    let filter = EventFilter {
        user_id: query.optional("user_id")?,
        activity_id: query.optional("activity_id")?,
        claim_id: query.optional("claim_id")?,
        order_id: query.optional("order_id")?,
        kind: query.optional("type")?,
    };
    let page = query.page()?;
    let events = call.store().events(&filter, &page).await?;
    ok(&list(&page, events, |event| event.id, |event| EventView::from(event)))
}
