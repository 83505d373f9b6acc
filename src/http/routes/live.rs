//! Watching an activity as it runs.

use utoipa_axum::routes;
use uuid::Uuid;

use super::Routes;
use crate::{
    domain::{ActivityId, FreshIds, Role, Timestamp},
    http::{
        answer::{Answered, ok},
        incoming::Incoming,
    },
    store::{Bucket, Timeline},
    telemetry::Tally,
    wire::{BucketView, OutcomesView, TimelineView, within},
};

const YEAR_SECONDS: u32 = 366 * 86_400;

/// An event's time is read before its transaction commits, so the last moments are still filling.
const SETTLING_SECONDS: u32 = 2;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(get_timeline)).routes(routes!(get_outcomes))
}

/// Count an activity's claims and redemptions over time
///
/// A page counts at most 25,000 of each, up to two seconds ago. To follow a sale, keep asking with
/// the last `next_cursor`; that misses a write which took over two seconds to commit.
#[utoipa::path(get, path = "/v1/activities/{id}/timeline", tag = "Activities",
    params(
        ("seconds" = Option<u32>, Query, nullable = false, minimum = 1, maximum = 31_622_400, description = "How far back the first page starts. 3600 by default."),
        ("step" = Option<u32>, Query, nullable = false, minimum = 1, maximum = 31_622_400, description = "Seconds in a bucket. 60 by default."),
        ("cursor" = Option<String>, Query, nullable = false, format = Uuid, description = "The `next_cursor` of the page before."),
    ),
    responses((status = 200, description = "One page.", body = TimelineView)),
)]
async fn get_timeline(incoming: Incoming) -> Answered {
    let mut call = incoming.read(Role::Viewer).await?;
    let id: ActivityId = call.param("id")?;
    let mut query = call.query();
    let seconds = within("seconds", query.optional("seconds")?.unwrap_or(3600), 1..=YEAR_SECONDS)?;
    let step = within("step", query.optional("step")?.unwrap_or(60), 1..=YEAR_SECONDS)?;
    let cursor: Option<Uuid> = query.optional("cursor")?;
    query.finish()?;
    call.engine().recent_terms(&id, None).await?;

    let settled = before(call.now(), SETTLING_SECONDS);
    let from = cursor.unwrap_or_else(|| FreshIds::first_at(before(settled, seconds)));
    let Timeline { buckets, rest } = call.store().timeline(&id, from, settled, step).await?;
    // Another instance's reading of the clock may be ahead, and the cursor must never move back.
    let (next_cursor, until) = rest.unwrap_or((FreshIds::first_at(settled).max(from), settled));
    let data = buckets.into_iter().map(|Bucket { at, claims, redemptions }| BucketView {
        at,
        claims,
        redemptions,
    });
    ok(&TimelineView { data: data.collect(), until, has_more: rest.is_some(), next_cursor })
}

/// Count an activity's duplicate and refused claims, by cause
///
/// Only those that this instance answered since it started: they are never written to the database.
#[utoipa::path(get, path = "/v1/activities/{id}/outcomes", tag = "Activities",
    responses((status = 200, description = "This instance's counts.", body = OutcomesView)),
)]
async fn get_outcomes(incoming: Incoming) -> Answered {
    let mut call = incoming.read(Role::Viewer).await?;
    let id: ActivityId = call.param("id")?;
    call.engine().recent_terms(&id, None).await?;
    let Tally { since, duplicates, refusals } = call.app.outcomes.of(&id);
    ok(&OutcomesView { since, duplicates, refusals })
}

fn before(time: Timestamp, seconds: u32) -> Timestamp {
    Timestamp::from_micros(time.micros() - i64::from(seconds) * 1_000_000)
}
