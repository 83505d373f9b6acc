//! API keys.

use axum::response::IntoResponse;
use serde::Serialize;
use utoipa_axum::routes;

use super::Routes;
use crate::{
    domain::{Admin, Command, Outcome, Reason, Role, Secret},
    engine::Reply,
    guard::{API_KEY_PREFIX, new_secret},
    http::{
        answer::{Answered, ok},
        call::Call,
        incoming::{Incoming, Size},
        query::{Paging, list},
    },
    telemetry::Operation,
    wire::{self, ApiKeyBody, ApiKeyView, Empty, List, within},
};

const SIGNING_SECRET_PREFIX: &str = "cps_";

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_own_key))
        .routes(routes!(list_api_keys, create_api_key))
        .routes(routes!(rotate_api_key))
        .routes(routes!(delete_api_key))
}

/// Read the API key that makes this call
#[utoipa::path(get, path = "/v1/me", tag = "API keys", responses((status = 200, description = "The key's name and role.", body = ApiKeyView)))]
async fn get_own_key(incoming: Incoming) -> Answered {
    let call = incoming.read(Role::Viewer).await?;
    ok(&ApiKeyView::from(call.key.as_deref().ok_or(Reason::Unauthenticated)?))
}

/// List API keys
///
/// Needs the role `admin`.
#[utoipa::path(get, path = "/v1/api-keys", tag = "API keys", params(Paging), responses((status = 200, description = "One page.", body = List<ApiKeyView>)))]
async fn list_api_keys(incoming: Incoming) -> Answered {
    let call = incoming.read(Role::Admin).await?;
    let page = call.query().page()?;
    let keys = call.store().api_keys(&page).await?;
    ok(&list(&page, keys, |key| key.id, |key| ApiKeyView::from(key)))
}

/// Create an API key
///
/// Needs the role `admin`.
#[utoipa::path(post, path = "/v1/api-keys", tag = "API keys", request_body = ApiKeyBody,
    responses((status = 201, description = "The key, which is not shown again.", body = ApiKeyView)),
)]
async fn create_api_key(incoming: Incoming) -> Answered {
    let call = incoming.write(Operation::Admin, Role::Admin, Size::SMALL).await?;
    let body: ApiKeyBody = call.json()?;
    let key = new_secret(API_KEY_PREFIX);
    let change = Admin::CreateKey {
        name: body.name.clone(),
        role: body.role,
        hash: key.hash(),
        signing_secret: body.require_signature.then(|| new_secret(SIGNING_SECRET_PREFIX)),
        rate: body.rate.map(|rate| within("rate", rate, 1..=1_000_000)).transpose()?,
    };
    reveal(&call, &body, change, &key).await
}

/// Replace an API key's secrets
///
/// Needs the role `admin`. The old ones stop working; the key's idempotency keys carry over.
#[utoipa::path(post, path = "/v1/api-keys/{id}/rotate", tag = "API keys",
    responses((status = 200, description = "The new key, which is not shown again.", body = ApiKeyView)),
)]
async fn rotate_api_key(incoming: Incoming) -> Answered {
    let mut call = incoming.write(Operation::Admin, Role::Admin, Size::SMALL).await?;
    let (id, key) = (call.uuid("id", "API key")?, new_secret(API_KEY_PREFIX));
    let change = Admin::RotateKey {
        id,
        hash: key.hash(),
        signing_secret: new_secret(SIGNING_SECRET_PREFIX),
    };
    reveal(&call, &call.json::<Empty>()?, change, &key).await
}

/// Adds the secrets to the first answer. The stored one, which a replay gets, has none.
async fn reveal(call: &Call, body: &impl Serialize, change: Admin, secret: &Secret) -> Answered {
    let reply = call.submit(body, Command::Admin(change)).await?;
    let Reply::Decided { outcome: Outcome::ApiKey { key, .. }, .. } = &reply else {
        return Ok(reply.into_response());
    };
    let mut view = ApiKeyView::from(key);
    view.key = Some(secret.expose().into());
    view.signing_secret = key.signing_secret.as_ref().map(|secret| secret.expose().into());
    Ok(wire::json(reply.into_answer().status, &view).into_response())
}

/// Delete an API key
///
/// Needs the role `admin`. Every instance honours it within 5 seconds.
#[utoipa::path(delete, path = "/v1/api-keys/{id}", tag = "API keys", responses((status = 204, description = "Deleted.")))]
async fn delete_api_key(incoming: Incoming) -> Answered {
    let mut call = incoming.write(Operation::Admin, Role::Admin, Size::SMALL).await?;
    let id = call.uuid("id", "API key")?;
    call.answer(&(), Command::Admin(Admin::DeleteKey(id))).await
}
