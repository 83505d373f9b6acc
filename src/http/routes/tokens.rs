//! Issuing one-time tokens.

use std::time::Duration;

use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;
use uuid::Uuid;

use super::Routes;
use crate::{
    domain::{
        ActivityId, Admin, Command, CouponId, Problem, Reason, Role, Timestamp, UserId, digest,
    },
    guard::{Purpose, Token, new_secret},
    http::{
        answer::Answered,
        call::Call,
        incoming::{Incoming, Size},
    },
    telemetry::{Operation, metrics},
    wire::{self, Empty, within},
};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(issue_tokens)).routes(routes!(rotate_token_secret))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TokensBody {
    purpose: Purpose,
    /// 1 by default.
    #[schema(minimum = 1, maximum = 100)]
    count: Option<u8>,
    /// 300 by default.
    #[schema(minimum = 1, maximum = 86400)]
    ttl_seconds: Option<u32>,
    user_id: Option<UserId>,
    activity_id: Option<ActivityId>,
    coupon_id: Option<CouponId>,
}

#[derive(Serialize, ToSchema)]
struct Tokens {
    tokens: Vec<String>,
    expires_at: Timestamp,
}

/// Issue one-time tokens
///
/// Needs the role `service`. Nothing is stored. A claim token that is bound to a user, an activity
/// and a coupon needs no API key, and its lifetime starts when the activity does, if that is later.
#[utoipa::path(post, path = "/v1/tokens", tag = "Tokens", request_body = TokensBody,
    responses((status = 201, description = "The tokens.", body = Tokens)),
)]
async fn issue_tokens(incoming: Incoming) -> Answered {
    let call = incoming.read(Role::Service).await?;
    let body: TokensBody = call.json()?;
    let count = within("count", body.count.unwrap_or(1), 1..=100)?;
    let lifetime = Duration::from_secs(
        within("ttl_seconds", body.ttl_seconds.unwrap_or(300), 1..=86_400)?.into(),
    );
    let content = wire::to_bytes(&body);
    // A token is a secret, so this answer is not stored. A retry gets the same nonces instead,
    // which makes its tokens the same tokens as far as spending goes.
    let seed = call.once(&content)?.map_or_else(
        || Uuid::from_u128(rand::random()),
        |once| digest(&[once.digest.as_bytes(), &content]),
    );

    let expires_at = start(&call, &body).await? + lifetime;
    let TokensBody { purpose, user_id, activity_id, coupon_id, .. } = body;
    let first = Token { nonce: seed, purpose, expires_at, user_id, activity_id, coupon_id };
    let token = |index| Token { nonce: digest(&[seed.as_bytes(), &[index]]), ..first.clone() };
    let tokens = call
        .engine()
        .in_keyring(|keyring| (0..count).map(|index| token(index).seal(keyring)).collect());
    let tokens = tokens.await?.ok_or(Reason::Unavailable)?;
    metrics().tokens_issued.increment(count.into());
    Ok(wire::json(201, &Tokens { tokens, expires_at }).into_response())
}

/// When the tokens' lifetime starts. It also checks what they are bound to.
async fn start(call: &Call, body: &TokensBody) -> Result<Timestamp, Problem> {
    let Some(activity_id) = &body.activity_id else {
        return match body.coupon_id {
            Some(_) => Err(Problem::invalid("activity_id", "is required with `coupon_id`")),
            None => Ok(call.now()),
        };
    };
    if body.purpose != Purpose::Claim {
        return Err(Problem::invalid("activity_id", "is for claim tokens only"));
    }
    let terms = call.engine().recent_terms(activity_id, body.coupon_id.as_ref()).await?;
    Ok(call.now().max(terms.starts_at.unwrap_or_default()))
}

/// Rotate the secret that signs tokens
///
/// Needs the role `admin`. Live tokens keep working.
#[utoipa::path(post, path = "/v1/token-secrets/rotate", tag = "Tokens", responses((status = 204, description = "Rotated.")))]
async fn rotate_token_secret(incoming: Incoming) -> Answered {
    let call = incoming.write(Operation::Admin, Role::Admin, Size::SMALL).await?;
    call.answer(&call.json::<Empty>()?, Command::Admin(Admin::RotateTokenSecret(new_secret(""))))
        .await
}
