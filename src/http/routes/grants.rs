//! Giving one coupon to many users, and taking one back from all.

use utoipa_axum::routes;

use super::Routes;
use crate::{
    domain::{
        ActivityId, Claim, ClaimState, Command, CouponId, Grant, Problem, Reason, Remark, Role,
        Step, UserId,
    },
    engine::Engine,
    files::{Layout, Row},
    http::{
        answer::Answered,
        bulk::{Fate, FileParams, Input, Job, Kind, Tally, interrupted},
        call::Call,
        incoming::{Incoming, Size},
    },
    store::Page,
    telemetry::Operation,
    wire::{self, GrantAnswer, GrantBody, RevokeBody, RevokedAnswer},
};

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(grant_coupons)).routes(routes!(revoke_coupon))
}

/// Grant a coupon to many users
///
/// Needs the role `operator`. The body is JSON, or a file with the column `user_id`. To finish a
/// grant that broke off, or after a restock, send it again.
#[utoipa::path(post, path = "/v1/grants", tag = "Files",
    params(
        ("id" = Option<String>, Query, description = "With a file: the grant's id."),
        ("activity_id" = Option<String>, Query, description = "With a file."),
        ("coupon_id" = Option<String>, Query, description = "With a file."),
        FileParams,
    ),
    request_body(content((GrantBody = "application/json"), (String = "text/csv"))),
    responses((status = 200, description = "What became of the users.", content((GrantAnswer = "application/json"), (String = "text/csv")))),
)]
async fn grant_coupons(incoming: Incoming) -> Answered {
    let call = incoming.write(Operation::Grant, Role::Operator, Size::LARGE).await?;
    let mut query = call.query();
    if let Some(options) = call.file_options(&mut query)? {
        let grant = Grant {
            id: query.required("id")?,
            activity_id: query.required("activity_id")?,
            coupon_id: query.required("coupon_id")?,
        };
        let job = Job::new(&call, query)?;
        let work = |tally: &mut Tally| {
            let input = Input::file(&call, Layout::RECIPIENTS, &options, |row| {
                row.required("user_id", Row::id)
            })?;
            give(&job, &grant, input, tally)
        };
        return job.run(Kind::Grant, &call.body, work, Tally::into_grant).await;
    }
    let job = Job::new(&call, query)?;
    let body: GrantBody = tokio::task::block_in_place(|| call.json())?;
    let content = wire::to_bytes(&body);
    let grant = Grant { id: body.id, activity_id: body.activity_id, coupon_id: body.coupon_id };
    let work = |tally: &mut Tally| {
        give(&job, &grant, Input::items(body.user_ids.0, |id| Ok(id.clone())), tally)
    };
    job.run(Kind::Grant, &content, work, Tally::into_grant).await
}

fn give(
    job: &Job,
    grant: &Grant,
    mut users: Input<UserId>,
    tally: &mut Tally,
) -> Result<(), Problem> {
    tally.work_through(&mut users, Engine::CHUNK, UserId::to_string, |users| {
        let decisions = job
            .commit(users.into_iter().map(|user| Command::Grant(grant.clone(), user)).collect())?;
        let fates = decisions.into_iter().map(|decision| match decision {
            // These are faults of the grant, and would be the same for every user.
            Err(problem) if matches!(problem.reason, Reason::NotFound | Reason::Mismatch) => {
                Err(problem)
            }
            decision => Ok(Fate::from(decision)),
        });
        fates.collect()
    })
}

/// Revoke all of a coupon's unspent claims
///
/// Needs the role `operator`. It takes those that are available or held. Pause the activity first,
/// or users go on claiming.
#[utoipa::path(post, path = "/v1/activities/{activity_id}/coupons/{coupon_id}/revoke", tag = "Checkout", request_body = RevokeBody,
    responses((status = 200, description = "How many this call revoked.", body = RevokedAnswer)),
)]
async fn revoke_coupon(incoming: Incoming) -> Answered {
    let mut call = incoming.write(Operation::Revoke, Role::Operator, Size::SMALL).await?;
    let (activity_id, coupon_id) = (call.param("activity_id")?, call.param("coupon_id")?);
    let body: RevokeBody = call.json()?;
    call.query().finish()?;
    call.engine().recent_terms(&activity_id, Some(&coupon_id)).await?;
    let work = async {
        let mut revoked = 0;
        let result = revoke_all(&call, &activity_id, &coupon_id, &body.reason, &mut revoked).await;
        result.map_err(|problem| interrupted(problem, revoked > 0))?;
        Ok((wire::json(200, &RevokedAnswer { revoked }), revoked > 0))
    };
    call.bulk(&wire::to_bytes(&body), work).await
}

async fn revoke_all(
    call: &Call,
    activity_id: &ActivityId,
    coupon_id: &CouponId,
    reason: &Remark,
    revoked: &mut u64,
) -> Result<(), Problem> {
    let now = call.now();
    let unspent = |claim: &&Claim| {
        claim.coupon_id == *coupon_id
            && matches!(claim.state_at(now), ClaimState::Available | ClaimState::Held)
    };
    let mut page = Page { after: None, limit: Engine::CHUNK as u64 };
    loop {
        let claims = call.store().all_claims(activity_id, &page).await?;
        let commands = claims
            .iter()
            .filter(unspent)
            .map(|claim| Command::Checkout(claim.id, Step::Revoke(reason.clone())));
        // One that was spent since the read is refused, and stays spent.
        let fates = call.commit_chunk(commands.collect()).await?.into_iter().map(Fate::from);
        *revoked += fates.filter(|fate| matches!(fate, Fate::New)).count() as u64;
        if claims.len() < Engine::CHUNK {
            return Ok(());
        }
        page.after = claims.last().map(|claim| claim.id);
    }
}
