//! Reading claims.

use utoipa_axum::routes;

use super::Routes;
use crate::{
    domain::{ActivityId, ClaimRequest, ClaimState, Code, Command, Problem, Reason, Role},
    http::{
        answer::{Answered, ok},
        call::Call,
        incoming::Incoming,
        query::{Paging, Query, list},
    },
    store::ClaimFilter,
    wire::{ClaimView, Eligibility, List},
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_claim))
        .routes(routes!(find_code))
        .routes(routes!(list_user_claims))
        .routes(routes!(list_activity_claims))
        .routes(routes!(check_eligibility))
}

/// Read a claim
#[utoipa::path(get, path = "/v1/claims/{id}", tag = "Claims", responses((status = 200, description = "The claim.", body = ClaimView)))]
async fn get_claim(incoming: Incoming) -> Answered {
    let mut call = incoming.read(Role::Viewer).await?;
    let id = call.uuid("id", "claim")?;
    let item =
        call.store().claim(id, call.now()).await?.ok_or_else(|| Problem::missing("claim", id))?;
    ok(&ClaimView::seen_by(call.role(), &item))
}

/// Find the claim that has a code
#[utoipa::path(get, path = "/v1/codes/{code}", tag = "Codes", responses((status = 200, description = "The claim.", body = ClaimView)))]
async fn find_code(incoming: Incoming) -> Answered {
    let mut call = incoming.read(Role::Viewer).await?;
    let code: Code = call.param("code")?;
    let unclaimed = || Reason::NotFound.because("No claim has that code.");
    let id =
        call.store().code(&code).await?.and_then(|pooled| pooled.claim_id).ok_or_else(unclaimed)?;
    ok(&ClaimView::seen_by(
        call.role(),
        &call.store().claim(id, call.now()).await?.ok_or_else(unclaimed)?,
    ))
}

/// List a user's claims, newest first
#[utoipa::path(get, path = "/v1/users/{user_id}/claims", tag = "Claims",
    params(("state" = Option<ClaimState>, Query, nullable = false), ("activity_id" = Option<String>, Query, nullable = false), Paging),
    responses((status = 200, description = "One page.", body = List<ClaimView>)),
)]
async fn list_user_claims(incoming: Incoming) -> Answered {
    let mut call = incoming.read(Role::Viewer).await?;
    let (user_id, mut query) = (Some(call.param("user_id")?), call.query());
    let filter = ClaimFilter {
        user_id,
        activity_id: query.optional("activity_id")?,
        coupon_id: None,
        state: query.optional("state")?,
    };
    list_claims(&call, &filter, query).await
}

/// List an activity's claims, newest first
#[utoipa::path(get, path = "/v1/activities/{id}/claims", tag = "Claims",
    params(("state" = Option<ClaimState>, Query, nullable = false), ("coupon_id" = Option<String>, Query, nullable = false), Paging),
    responses((status = 200, description = "One page.", body = List<ClaimView>)),
)]
async fn list_activity_claims(incoming: Incoming) -> Answered {
    let mut call = incoming.read(Role::Viewer).await?;
    let (id, mut query): (ActivityId, _) = (call.param("id")?, call.query());
    call.store().activity(&id).await?.ok_or_else(|| Problem::missing("activity", &id))?;
    let filter = ClaimFilter {
        user_id: None,
        activity_id: Some(id),
        coupon_id: query.optional("coupon_id")?,
        state: query.optional("state")?,
    };
    list_claims(&call, &filter, query).await
}

async fn list_claims(call: &Call, filter: &ClaimFilter, query: Query) -> Answered {
    let page = query.page()?;
    let items = call.store().claims(filter, &page, call.now()).await?;
    ok(&list(&page, items, |item| item.claim.id, |item| ClaimView::seen_by(call.role(), item)))
}

/// Ask whether a user could claim a coupon now
///
/// The answer comes from the rules that decide real claims. Nothing is changed.
#[utoipa::path(get, path = "/v1/users/{user_id}/eligibility", tag = "Claims",
    params(("activity_id" = String, Query), ("coupon_id" = String, Query), ("code" = Option<String>, Query, nullable = false, description = "For a coupon that requires one; needs a role that sees codes")),
    responses((status = 200, description = "What a claim would be answered.", body = Eligibility)),
)]
async fn check_eligibility(incoming: Incoming) -> Answered {
    let mut call = incoming.read(Role::Viewer).await?;
    let mut query = call.query();
    let claim = ClaimRequest {
        user_id: call.param("user_id")?,
        activity_id: query.required("activity_id")?,
        coupon_id: query.required("coupon_id")?,
        code: query.optional("code")?,
        keyed: true,
    };
    query.finish()?;
    if claim.code.is_some() && !call.role().sees_codes() {
        return Err(Reason::Forbidden.into());
    }
    match call
        .engine()
        .rehearse()
        .run_all(&[Command::Claim(claim)])
        .await?
        .pop()
        .ok_or(Reason::Unavailable)?
    {
        Err(problem) if problem.reason == Reason::NotFound => Err(problem),
        decision => ok(&Eligibility::seen_by(call.role(), decision)),
    }
}
