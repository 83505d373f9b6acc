//! Claiming a coupon.

use axum::{
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
    routing::options,
};
use utoipa_axum::routes;

use super::Routes;
use crate::{
    domain::{ActivityId, ClaimRequest, Command, Problem, Reason},
    engine::Reply,
    guard::{Purpose, Token},
    http::{call::Call, incoming::Incoming},
    telemetry::Verdict,
    wire::{self, ClaimAnswer, ClaimBody, ClaimForm},
};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(claim)).route("/v1/claims", options(preflight))
}

/// Claim a coupon
///
/// Needs the role `service`, or no API key and a token that is bound to a user, an activity and a
/// coupon. Such a direct claim may come from any origin, and from a plain form.
#[utoipa::path(post, path = "/v1/claims", tag = "Claims",
    security(("api_key" = []), ()),
    params(("X-Idempotent-Token" = Option<String>, Header, nullable = false, description = "A one-time token, in place of an Idempotency-Key")),
    request_body(content((ClaimBody = "application/json"), (ClaimForm = "application/x-www-form-urlencoded"))),
    responses(
        (status = 201, description = "A coupon was issued.", body = ClaimAnswer),
        (status = 200, description = "The user had already claimed it.", body = ClaimAnswer),
    ),
)]
async fn claim(incoming: Incoming) -> Response {
    let direct = !incoming.has_api_key();
    let mut response = async { submit(incoming.claim().await?).await }.await.into_response();
    if direct {
        let headers = response.headers_mut();
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*"));
        headers.insert(
            header::ACCESS_CONTROL_EXPOSE_HEADERS,
            HeaderValue::from_static("Idempotent-Replayed, Retry-After, X-Request-ID"),
        );
    }
    response
}

/// `Authorization` is not among the allowed headers, so no page can send an API key from elsewhere.
async fn preflight() -> impl IntoResponse {
    let headers = [
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        (header::ACCESS_CONTROL_ALLOW_METHODS, "POST"),
        (header::ACCESS_CONTROL_ALLOW_HEADERS, "content-type, x-idempotent-token"),
        (header::ACCESS_CONTROL_MAX_AGE, "86400"),
    ];
    (StatusCode::NO_CONTENT, headers)
}

async fn submit(mut call: Call) -> Result<Reply, Problem> {
    let body = read_body(&mut call).await?;
    let required = |field| Problem::invalid(field, "is required");
    let user_id = body.user_id.clone().ok_or_else(|| required("user_id"))?;
    call.by_user(&user_id);
    let once = call.once(&wire::to_bytes(&body))?;
    let claim = async |activity_id: ActivityId, coupon_id| {
        let request = ClaimRequest {
            user_id: user_id.clone(),
            activity_id: activity_id.clone(),
            coupon_id,
            code: body.code.clone(),
            keyed: once.is_some(),
        };
        let replied = call.submit_once(once, Command::Claim(request)).await;
        let verdict = replied.as_ref().map_or_else(Verdict::from, Reply::verdict);
        call.app.outcomes.count(&activity_id, verdict, call.now());
        replied
    };

    let Some(code) = &body.code else {
        let activity_id = body.activity_id.clone().ok_or_else(|| required("activity_id"))?;
        return claim(activity_id, body.coupon_id.clone().ok_or_else(|| required("coupon_id"))?)
            .await;
    };
    call.app.limits.may_try_code(&user_id, call.now())?;
    let replied = match Box::pin(call.store().code(code)).await? {
        Some(pooled)
            if agree(body.activity_id.as_ref(), Some(&pooled.activity_id))
                && agree(body.coupon_id.as_ref(), Some(&pooled.coupon_id)) =>
        {
            claim(pooled.activity_id, pooled.coupon_id).await
        }
        _ => Err(Problem::missing("code", code)),
    };
    if replied
        .as_ref()
        .is_err_and(|problem| matches!(problem.reason, Reason::NotFound | Reason::CodeUsed))
    {
        call.app.limits.wrong_code(&user_id, call.now())?;
    }
    replied
}

/// The body, with what it leaves out filled in from the token.
async fn read_body(call: &mut Call) -> Result<ClaimBody, Problem> {
    // curl labels any body as a form, so JSON is recognised first.
    let is_form = call
        .header("content-type")
        .is_some_and(|kind| kind.starts_with("application/x-www-form-urlencoded"))
        && !call.body.trim_ascii().starts_with(b"{");
    let form_token = is_form
        .then(|| serde_urlencoded::from_bytes::<ClaimForm>(&call.body).ok()?.token)
        .flatten();
    let unauthenticated = |call: &Call| call.turn_away(Reason::Unauthenticated.into());
    let direct = call.key.is_none();
    if direct && form_token.is_none() && call.header("x-idempotent-token").is_none() {
        return Err(unauthenticated(call));
    }

    let body: ClaimBody = if form_token.is_some() { ClaimBody::default() } else { call.json()? };
    let fits = |token: &Token| {
        agree(token.user_id.as_ref(), body.user_id.as_ref())
            && agree(token.activity_id.as_ref(), body.activity_id.as_ref())
            && agree(token.coupon_id.as_ref(), body.coupon_id.as_ref())
    };
    match call.take_token(form_token.as_deref(), Purpose::Claim, fits).await?.cloned() {
        Some(token) if direct && !token.is_direct() => Err(unauthenticated(call)),
        Some(token) => Ok(ClaimBody {
            user_id: body.user_id.or(token.user_id),
            activity_id: body.activity_id.or(token.activity_id),
            coupon_id: body.coupon_id.or(token.coupon_id),
            code: body.code,
        }),
        None => Ok(body),
    }
}

/// Whether two ids are the same, where both are given.
fn agree<T: PartialEq>(one: Option<&T>, other: Option<&T>) -> bool {
    one.zip(other).is_none_or(|(one, other)| one == other)
}
