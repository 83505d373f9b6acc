//! CSV downloads. Each page is read when the client has taken the one before, so an export of any
//! size holds one page in memory and no transaction open.

use std::{ops::Range, sync::Arc};

use axum::{body::Body, http::header, response::IntoResponse};
use futures_util::{StreamExt, TryStreamExt, stream};
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::Routes;
use crate::{
    domain::{
        ActivityId, Claim, CouponId, Moment, Problem, Redemption, RedemptionState, Role, Timestamp,
        Zone,
    },
    files::{Export, Field},
    http::{answer::Answered, bulk::CSV, call::Call, incoming::Incoming, query::Query},
    store::{Page, StoreError},
    wire::code_seen_by,
};

const PAGE_ROWS: u64 = 2000;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(export_claims))
        .routes(routes!(export_redemptions))
        .routes(routes!(export_codes))
        .routes(routes!(export_ledger))
}

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
#[allow(dead_code, reason = "it is read only by the OpenAPI document")]
struct Period {
    /// A time or a date, in the activity's time zone (UTC for the ledger) unless it has an offset.
    from: Option<String>,
    /// The end, exclusive. A bare date includes that day.
    to: Option<String>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
#[allow(dead_code, reason = "it is read only by the OpenAPI document")]
struct Plain {
    /// For programs: no byte-order mark, and no apostrophe before text that a spreadsheet would change.
    plain: Option<bool>,
}

/// Export an activity's claims
///
/// The period applies to `claimed_at`.
#[utoipa::path(get, path = "/v1/activities/{id}/claims.csv", tag = "Files", params(Period, Plain),
    responses((status = 200, description = "One row for each claim.", body = String, content_type = "text/csv")),
)]
async fn export_claims(incoming: Incoming) -> Answered {
    let mut call = incoming.read(Role::Viewer).await?;
    let (id, mut query): (ActivityId, _) = (call.param("id")?, call.query());
    let period = period(&mut query, &call.engine().recent_terms(&id, None).await?.zone)?;
    let columns =
        "id,user_id,activity_id,coupon_id,state,source,code,claimed_at,valid_until,order_id";
    download(call, query, "claims", columns, move |call, page| {
        let (id, period) = (id.clone(), period.clone());
        async move {
            let (claims, now) = (call.store().all_claims(&id, &page).await?, call.now());
            let row = |claim: &Claim| {
                vec![
                    Field::value(claim.id),
                    Field::text(&claim.user_id),
                    Field::text(&claim.activity_id),
                    Field::text(&claim.coupon_id),
                    Field::value(claim.state_at(now)),
                    Field::value(claim.source),
                    Field::text_if(claim.code.as_ref().map(|code| code_seen_by(call.role(), code))),
                    Field::value(claim.claimed_at),
                    Field::value_if(claim.valid_until),
                    // A hold that has lapsed is still in the row.
                    Field::text_if(
                        claim.order_id.as_ref().filter(|_| claim.state == claim.state_at(now)),
                    ),
                ]
            };
            let rows = claims.iter().filter(|claim| period.contains(&claim.claimed_at)).map(row);
            Ok((rows.collect(), claims.last().map(|claim| claim.id)))
        }
    })
}

/// Export an activity's redemptions
///
/// The period applies to `redeemed_at`. Refunded ones are included; holds are not.
#[utoipa::path(get, path = "/v1/activities/{id}/redemptions.csv", tag = "Files", params(Period, Plain),
    responses((status = 200, description = "One row for each redemption.", body = String, content_type = "text/csv")),
)]
async fn export_redemptions(incoming: Incoming) -> Answered {
    let mut call = incoming.read(Role::Viewer).await?;
    let (id, mut query): (ActivityId, _) = (call.param("id")?, call.query());
    let period = period(&mut query, &call.engine().recent_terms(&id, None).await?.zone)?;
    let columns = "claim_id,order_id,user_id,coupon_id,state,currency,order_amount,discount_amount,redeemed_at,refunded_at";
    download(call, query, "redemptions", columns, move |call, page| {
        let (id, period) = (id.clone(), period.clone());
        async move {
            let all = call.store().all_redemptions(&id, &page).await?;
            let claims =
                call.store().claims_by_id(&all.iter().map(|each| each.claim_id).collect()).await?;
            let wanted = |each: &&Redemption| match each.redeemed_at {
                Some(time) => period.contains(&time),
                // An imported one has no time, and so belongs to no period with a start.
                None => each.state == RedemptionState::Redeemed && period.start == ALWAYS.start,
            };
            let row = |each: &Redemption| {
                vec![
                    Field::value(each.claim_id),
                    Field::text(&each.order_id),
                    Field::text(&each.user_id),
                    Field::text_if(claims.get(&each.claim_id).map(|claim| &claim.coupon_id)),
                    Field::value(each.state),
                    Field::value(each.currency),
                    Field::value_if(each.amount.map(|amount| each.currency.figure(amount))),
                    Field::value_if(each.amount.map(|_| each.currency.figure(each.discount))),
                    Field::value_if(each.redeemed_at),
                    Field::value_if(each.refunded_at),
                ]
            };
            Ok((
                all.iter().filter(wanted).map(row).collect(),
                all.last().map(|each| (each.claim_id, each.order_id.clone())),
            ))
        }
    })
}

/// Export a coupon's codes
///
/// They are masked for the `viewer` and `finance` roles.
#[utoipa::path(get, path = "/v1/activities/{activity_id}/coupons/{coupon_id}/codes.csv", tag = "Files", params(Plain),
    responses((status = 200, description = "One row for each code, in the order they were added.", body = String, content_type = "text/csv")),
)]
async fn export_codes(incoming: Incoming) -> Answered {
    let mut call = incoming.read(Role::Viewer).await?;
    let (pool, query): ((ActivityId, CouponId), _) =
        ((call.param("activity_id")?, call.param("coupon_id")?), call.query());
    call.engine().recent_terms(&pool.0, Some(&pool.1)).await?;
    download(call, query, "codes", "code,state,claim_id,user_id", move |call, page| {
        let (activity_id, coupon_id) = pool.clone();
        async move {
            let codes = call.store().all_codes(&activity_id, &coupon_id, &page).await?;
            let claims = call
                .store()
                .claims_by_id(&codes.iter().filter_map(|code| code.claim_id).collect())
                .await?;
            let rows = codes.iter().map(|code| {
                vec![
                    Field::text(code_seen_by(call.role(), &code.code)),
                    Field::value(if code.claim_id.is_some() { "claimed" } else { "free" }),
                    Field::value_if(code.claim_id),
                    Field::text_if(
                        code.claim_id.and_then(|id| claims.get(&id)).map(|claim| &claim.user_id),
                    ),
                ]
            });
            Ok((rows.collect(), codes.last().map(|code| code.position)))
        }
    })
}

/// Export the ledger
#[utoipa::path(get, path = "/v1/ledger.csv", tag = "Files", params(Period, Plain),
    responses((status = 200, description = "One row for each movement of cash, oldest first.", body = String, content_type = "text/csv")),
)]
async fn export_ledger(incoming: Incoming) -> Answered {
    let call = incoming.read(Role::Viewer).await?;
    let mut query = call.query();
    let period = period(&mut query, &Zone::default())?;
    let columns = "id,at,user_id,kind,currency,pending,available,activity_id,order_id,reference";
    download(call, query, "ledger", columns, move |call, page| {
        let period = period.clone();
        async move {
            let entries = call.store().all_entries(&period, &page).await?;
            let rows = entries.iter().map(|entry| {
                vec![
                    Field::value(entry.id),
                    Field::value(entry.at),
                    Field::text(&entry.user_id),
                    Field::value(entry.kind),
                    Field::value(entry.currency),
                    Field::value(entry.currency.figure(entry.pending)),
                    Field::value(entry.currency.figure(entry.available)),
                    Field::text_if(entry.activity_id.as_ref()),
                    Field::text_if(entry.order_id.as_ref()),
                    Field::text_if(entry.reference.as_ref()),
                ]
            });
            Ok((rows.collect(), entries.last().map(|entry| entry.id)))
        }
    })
}

const ALWAYS: Range<Timestamp> = Timestamp::from_micros(i64::MIN)..Timestamp::NEVER;

fn period(query: &mut Query, zone: &Zone) -> Result<Range<Timestamp>, Problem> {
    let start = query.optional::<Moment>("from")?.map_or(ALWAYS.start, |from| from.start(zone));
    let end = query.optional::<Moment>("to")?.map_or(ALWAYS.end, |to| to.end(zone));
    if end < start {
        return Err(Problem::invalid("to", "must not be before `from`"));
    }
    Ok(start..end)
}

/// `read` returns a page's rows, and the key of the last one that it saw, if it saw any.
fn download<K, F>(
    call: Call,
    mut query: Query,
    name: &str,
    columns: &str,
    read: impl Fn(Arc<Call>, Page<K>) -> F + Send + 'static,
) -> Answered
where
    K: Send + 'static,
    F: Future<Output = Result<(Vec<Vec<Field>>, Option<K>), StoreError>> + Send + 'static,
{
    let export = Export { plain: query.optional("plain")?.unwrap_or(false) };
    query.finish()?;
    let call = Arc::new(call);
    let pages = stream::try_unfold(None, move |after| {
        let page = read(call.clone(), Page { after, limit: PAGE_ROWS });
        async move {
            let (rows, last) =
                page.await.map_err(|error| std::io::Error::other(Problem::from(error)))?;
            export.page(rows).map(|bytes| last.map(|key| (bytes, Some(key))))
        }
    });
    // An error breaks the connection before the last chunk, so no client takes a part for the whole.
    let body = stream::iter([Ok(export.header(columns))])
        .chain(pages)
        .inspect_err(|error| tracing::warn!(%error, "an export broke off"));
    let headers = [
        (header::CONTENT_TYPE, CSV),
        (header::CONTENT_DISPOSITION, &format!("attachment; filename=\"{name}.csv\"")),
        (header::CACHE_CONTROL, "no-store"),
    ];
    Ok((headers, Body::from_stream(body)).into_response())
}
