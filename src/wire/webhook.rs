//! Webhooks and their deliveries. A webhook's view is stored as an answer, so it holds no secret.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use url::Url;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::domain::{Delivery, DeliveryState, EventType, Problem, Timestamp, Webhook, check_text};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WebhookBody {
    /// `http` or `https`. A user name and password in it are sent as Basic authentication.
    #[schema(max_length = 2000, examples("https://shop.example/couponce"))]
    url: String,
    /// By default, every type but `claim.imported`, which is never sent.
    #[schema(min_items = 1)]
    event_types: Option<Vec<EventType>>,
}

impl WebhookBody {
    /// No error repeats the URL, since it may hold a password.
    pub fn url(&self) -> Result<Url, Problem> {
        check_text(&self.url, 2000).map_err(|rule| Problem::invalid("url", rule))?;
        let url = Url::parse(&self.url)
            .map_err(|cause| Problem::invalid("url", format_args!("is not a URL: {cause}")))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Problem::invalid("url", "must start with http:// or https://"));
        }
        Ok(url)
    }

    pub fn event_types(&self) -> Result<Vec<EventType>, Problem> {
        let sendable = EventType::ALL.iter().copied().filter(|kind| kind.is_sent());
        let refuse = |rule: &str| Err(Problem::invalid("event_types", rule));
        match &self.event_types {
            None => Ok(sendable.collect()),
            Some(asked) if asked.is_empty() => refuse("must not be empty: leave it out for all"),
            Some(asked) => match asked.iter().find(|kind| !kind.is_sent()) {
                Some(kind) => refuse(&format!("cannot have `{kind}`, which is never sent")),
                None => Ok(sendable.filter(|kind| asked.contains(kind)).collect()),
            },
        }
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = Webhook)]
pub struct WebhookView {
    id: Uuid,
    /// With `***` in place of a user name and password.
    url: String,
    event_types: Vec<EventType>,
    created_at: Timestamp,
    /// Shown once, when it is made, and not in a replay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
}

impl From<&Webhook> for WebhookView {
    fn from(webhook: &Webhook) -> Self {
        let Webhook { id, url, event_types, created_at, .. } = webhook.clone();
        Self { id, url: masked(&url).unwrap_or_default(), event_types, created_at, secret: None }
    }
}

fn masked(url: &str) -> Option<String> {
    let mut url = Url::parse(url).ok()?;
    if !url.username().is_empty() || url.password().is_some() {
        url.set_password(None).and(url.set_username("***")).ok()?;
    }
    Some(url.into())
}

#[derive(Serialize, ToSchema)]
#[schema(as = Delivery)]
pub struct DeliveryView {
    /// The event's id, which is sent as `webhook-id`.
    id: Uuid,
    state: DeliveryState,
    /// How many have failed since it was made or replayed.
    attempts: i64,
    /// Null once it has failed for good.
    next_attempt_at: Option<Timestamp>,
    last_error: Option<String>,
    /// The body that is sent.
    #[schema(value_type = Object)]
    payload: Option<Box<RawValue>>,
}

impl From<&Delivery> for DeliveryView {
    fn from(delivery: &Delivery) -> Self {
        let Delivery { event_id, state, attempts, due_at, last_error, payload, .. } =
            delivery.clone();
        Self {
            id: event_id,
            state,
            attempts,
            next_attempt_at: (state == DeliveryState::Pending).then_some(due_at),
            last_error,
            payload: RawValue::from_string(payload).ok(),
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct DeliveriesReplayed {
    /// How many failed deliveries are pending again.
    pub replayed: u64,
}
