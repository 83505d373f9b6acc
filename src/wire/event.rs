//! Audit events, as they are listed and as webhooks carry them.

use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{ClaimView, OrderView, to_bytes};
use crate::domain::{ActivityId, Books, Event, EventType, Name, OrderId, Timestamp, UserId};

#[derive(Serialize, ToSchema)]
#[schema(as = Event)]
pub struct EventView {
    id: Uuid,
    #[serde(rename = "type")]
    kind: EventType,
    at: Timestamp,
    /// The name of the API key that made the change, or `token` for a direct claim.
    actor: Name,
    user_id: Option<UserId>,
    activity_id: Option<ActivityId>,
    claim_id: Option<Uuid>,
    order_id: Option<OrderId>,
    trace_id: String,
    /// Details, which depend on the type.
    #[schema(value_type = Option<Object>)]
    data: Option<serde_json::Value>,
}

impl From<&Event> for EventView {
    fn from(event: &Event) -> Self {
        let Event { id, kind, at, actor, user_id, activity_id, claim_id, order_id, trace_id, data } =
            event.clone();
        Self {
            id,
            kind,
            at,
            actor,
            user_id,
            activity_id,
            claim_id,
            order_id,
            trace_id: trace_id.simple().to_string(),
            data,
        }
    }
}

/// The Standard Webhooks envelope: the event, with its claim and order as its command left them.
pub fn webhook_payload(event: &Event, books: &Books) -> String {
    #[derive(Serialize)]
    struct Payload {
        #[serde(rename = "type")]
        kind: EventType,
        timestamp: Timestamp,
        data: Data,
    }

    #[derive(Serialize)]
    struct Data {
        #[serde(flatten)]
        event: EventView,
        claim: Option<ClaimView>,
        order: Option<OrderView>,
    }

    let data = Data {
        event: event.into(),
        claim: event
            .claim_id
            .and_then(|id| books.wallet_item(id, event.at).ok())
            .as_ref()
            .map(Into::into),
        order: event.order_id.as_ref().and_then(|id| books.orders.get(id)).map(Into::into),
    };
    String::from_utf8_lossy(&to_bytes(&Payload { kind: event.kind, timestamp: event.at, data }))
        .into_owned()
}
