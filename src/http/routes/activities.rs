//! Setting activities up, editing and pausing them.

use axum::{http::header, response::IntoResponse};
use serde::Serialize;
use utoipa_axum::routes;

use super::Routes;
use crate::{
    domain::{
        ActivityId, Command, Outcome, Precondition, Problem, PutActivity, Role, SetPause, Standing,
    },
    engine::Reply,
    http::{
        answer::{Answered, ok},
        call::Call,
        incoming::{Incoming, Size},
        query::{Paging, list},
    },
    telemetry::Operation,
    wire::{self, ActivityBody, List, PauseBody},
};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_activities))
        .routes(routes!(get_activity, put_activity))
        .routes(routes!(pause_activity))
        .routes(routes!(resume_activity))
}

/// List activities, by id
#[utoipa::path(get, path = "/v1/activities", tag = "Activities", params(Paging),
    responses((status = 200, description = "One page.", body = List<ActivityBody>)),
)]
async fn list_activities(incoming: Incoming) -> Answered {
    let call = incoming.read(Role::Viewer).await?;
    let page = call.query().page()?;
    let standings = call.store().activities(&page).await?;
    ok(&list(
        &page,
        standings,
        |standing| standing.activity.id.clone(),
        |standing| ActivityBody::from(standing),
    ))
}

/// Read an activity, with what is left of it
#[utoipa::path(get, path = "/v1/activities/{id}", tag = "Activities",
    responses((status = 200, description = "The activity.", body = ActivityBody, headers(("ETag" = String, description = "For If-Match. Claims do not change it.")))),
)]
async fn get_activity(incoming: Incoming) -> Answered {
    let mut call = incoming.read(Role::Viewer).await?;
    let id: ActivityId = call.param("id")?;
    let standing =
        call.store().activity(&id).await?.ok_or_else(|| Problem::missing("activity", id))?;
    Ok((etag(&standing), wire::json(200, &ActivityBody::from(&standing))).into_response())
}

/// Create or edit an activity
///
/// Needs the role `operator`. The same content changes nothing; a change needs `If-Match`.
#[utoipa::path(put, path = "/v1/activities/{id}", tag = "Activities",
    params(("If-Match" = Option<String>, Header, nullable = false, description = "The ETag of a GET")),
    request_body(content = ActivityBody, example = json!({
        "name": "Spring sale", "currency": "CNY", "time_zone": "Asia/Shanghai",
        "coupons": [{"id": "5-off", "discount": {"kind": "amount", "amount": "5.00"}, "stock": 10000}],
    })),
    responses(
        (status = 201, description = "Created.", body = ActivityBody),
        (status = 200, description = "Changed, or already the same.", body = ActivityBody),
    ),
)]
async fn put_activity(incoming: Incoming) -> Answered {
    let mut call = incoming.write(Operation::Activity, Role::Operator, Size::MEDIUM).await?;
    let id = call.param("id")?;
    let terms = call.json::<ActivityBody>()?.terms(&id)?.into();
    let precondition = match call.header("if-match") {
        None => Precondition::None,
        Some("*") => Precondition::Exists,
        // A proxy that compresses answers makes their ETags weak.
        Some(tags) => Precondition::VersionIn(
            tags.split(',')
                .filter_map(|tag| {
                    tag.trim().trim_start_matches("W/").trim_matches('"').parse().ok()
                })
                .collect(),
        ),
    };
    change(&call, &(), Command::PutActivity(PutActivity { id, terms, precondition })).await
}

/// Pause an activity
///
/// Needs the role `operator`. It stops claims, grants, rewards and rebates.
#[utoipa::path(post, path = "/v1/activities/{id}/pause", tag = "Activities", request_body = Option<PauseBody>,
    responses((status = 200, description = "The activity.", body = ActivityBody)),
)]
async fn pause_activity(incoming: Incoming) -> Answered {
    set_pause(incoming, true).await
}

/// Resume an activity, and its redemptions
///
/// Needs the role `operator`.
#[utoipa::path(post, path = "/v1/activities/{id}/resume", tag = "Activities",
    responses((status = 200, description = "The activity.", body = ActivityBody)),
)]
async fn resume_activity(incoming: Incoming) -> Answered {
    set_pause(incoming, false).await
}

async fn set_pause(incoming: Incoming, paused: bool) -> Answered {
    let mut call = incoming.write(Operation::Activity, Role::Operator, Size::SMALL).await?;
    let (id, body): (_, PauseBody) = (call.param("id")?, call.json()?);
    change(&call, &body, Command::SetPause(SetPause { id, paused, redemptions: body.redemptions }))
        .await
}

async fn change(call: &Call, body: &impl Serialize, command: Command) -> Answered {
    let reply = call.submit(body, command).await?;
    let etag = match &reply {
        Reply::Decided { outcome: Outcome::Activity { standing, .. }, .. } => Some(etag(standing)),
        _ => None,
    };
    Ok((etag, reply).into_response())
}

fn etag(standing: &Standing) -> [(header::HeaderName, String); 1] {
    [(header::ETAG, format!("\"{}\"", standing.activity.version))]
}
