//! Bringing in another system's claims, and files of order reports.

use tokio::runtime::Handle;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::Routes;
use crate::{
    domain::{Command, Currency, Foresight, ImportedClaim, Moment, Problem, Role, Zone},
    engine::Engine,
    files::{Layout, Row},
    http::{
        answer::Answered,
        bulk::{Fate, FileParams, Input, Job, Kind, Tally},
        call::Call,
        incoming::{Incoming, Size},
        query::Query,
    },
    telemetry::Operation,
    wire::{self, ClaimImportBody, ClaimRow, ImportAnswer, OrderBody, OrderImportBody},
};

/// An order takes several locks and writes several rows, so fewer go into one transaction.
const ORDER_CHUNK: usize = Engine::CHUNK / 4;

pub(super) fn routes() -> Routes {
    Routes::new().routes(routes!(import_claims)).routes(routes!(import_orders))
}

#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
#[allow(dead_code, reason = "it is read only by the OpenAPI document")]
struct DryRun {
    /// Says what would happen, and changes nothing.
    dry_run: Option<bool>,
}

/// Import another system's claims
///
/// Needs the role `operator`. They count toward stock and limits, ignore the claim window and send
/// no webhooks. The body is JSON, or a file with the same columns.
#[utoipa::path(post, path = "/v1/imports/claims", tag = "Files", params(DryRun, FileParams),
    request_body(content((ClaimImportBody = "application/json"), (String = "text/csv"))),
    responses((status = 200, description = "What became of the rows.", content((ImportAnswer = "application/json"), (String = "text/csv")))),
)]
async fn import_claims(incoming: Incoming) -> Answered {
    let call = incoming.write(Operation::Import, Role::Operator, Size::LARGE).await?;
    let mut query = call.query();
    let file = call.file_options(&mut query)?;
    import(&call, query, Engine::CHUNK, || match file {
        Some(options) => Input::file(&call, Layout::CLAIMS, &options, claim_row),
        None => Ok(Input::items(wire::parse::<ClaimImportBody>(&call.body)?.rows.0, |row| {
            Ok(Command::ImportClaim(wire::parse::<ClaimRow>(row.get().as_bytes())?.into()))
        })),
    })
    .await
}

/// Import order reports
///
/// Needs the role `service`. Each row does what `POST /v1/orders` would. The body is JSON, or a
/// file with the same columns.
#[utoipa::path(post, path = "/v1/imports/orders", tag = "Files",
    params(
        DryRun,
        FileParams,
        ("time_zone" = Option<String>, Query, description = "The zone of a file's times that have no offset."),
        ("currency" = Option<String>, Query, description = "The currency of a file's rows that name none."),
    ),
    request_body(content((OrderImportBody = "application/json"), (String = "text/csv"))),
    responses((status = 200, description = "What became of the rows.", content((ImportAnswer = "application/json"), (String = "text/csv")))),
)]
async fn import_orders(incoming: Incoming) -> Answered {
    let call = incoming.write(Operation::Import, Role::Service, Size::LARGE).await?;
    let mut query = call.query();
    let file = match call.file_options(&mut query)? {
        Some(options) => Some((options, query.optional("time_zone")?, query.optional("currency")?)),
        None => None,
    };
    import(&call, query, ORDER_CHUNK, || match file {
        Some((options, zone, currency)) => {
            Input::file(&call, Layout::ORDERS, &options, move |row| {
                order_row(row, Option::as_ref(&zone), currency)
            })
        }
        None => Ok(Input::items(wire::parse::<OrderImportBody>(&call.body)?.rows.0, |row| {
            wire::parse::<OrderBody>(row.get().as_bytes())?.report().map(Command::ReportOrder)
        })),
    })
    .await
}

async fn import<'a>(
    call: &Call,
    mut query: Query,
    chunk_size: usize,
    open: impl FnOnce() -> Result<Input<'a, Command>, Problem>,
) -> Answered {
    let dry_run = query.optional("dry_run")?.unwrap_or(false);
    let mut job = Job::new(call, query)?;
    job.dry_run = dry_run;
    let work = |tally: &mut Tally| {
        let (mut input, mut foresight) = (open()?, Foresight::default());
        if dry_run {
            input.each_chunk(chunk_size, |chunk| {
                foresight.foresee(&chunk.items);
                call.check_not_stopping()
            })?;
        }
        let mut rehearsal = call.engine().rehearse();
        tally.work_through(&mut input, chunk_size, id_of, |commands| {
            let decisions = if dry_run {
                call.check_not_stopping()?;
                let decisions = Handle::current().block_on(rehearsal.run_all(&commands))?;
                rehearsal.forget(&mut foresight);
                decisions
            } else {
                job.commit(commands)?
            };
            Ok(decisions.into_iter().map(Fate::from).collect())
        })
    };
    job.run(Kind::Import, &call.body, work, Tally::into_import).await
}

fn id_of(command: &Command) -> String {
    match command {
        Command::ImportClaim(claim) => claim.external_id.to_string(),
        Command::ReportOrder(report) => report.order_id.to_string(),
        _ => String::new(),
    }
}

fn claim_row(row: &Row) -> Result<Command, Problem> {
    Ok(Command::ImportClaim(ImportedClaim {
        external_id: row.required("external_id", Row::id)?,
        user_id: row.required("user_id", Row::id)?,
        activity_id: row.required("activity_id", Row::id)?,
        coupon_id: row.required("coupon_id", Row::id)?,
        claimed_at: row.required("claimed_at", Row::moment)?,
        state: row.required("state", Row::word)?,
        valid_until: row.moment("valid_until")?,
        code: row.id("code")?,
        order_id: row.id("order_id")?,
    }))
}

fn order_row(
    row: &Row,
    zone: Option<&Zone>,
    currency: Option<Currency>,
) -> Result<Command, Problem> {
    // An order belongs to no one activity, so there is no zone to assume.
    let instant = |time: Moment| {
        let instant = zone.map(|zone| time.start(zone)).or(time.exact());
        instant.ok_or_else(|| {
            Problem::invalid("paid_at", "has no offset from UTC. Give the file's `time_zone`")
        })
    };
    let no_currency =
        || Problem::invalid("currency", "is empty. Fill it in, or give the file's `currency`");
    let body = OrderBody {
        order_id: row.required("order_id", Row::id)?,
        user_id: row.required("user_id", Row::id)?,
        amount: row.required("amount", Row::figure)?,
        currency: row.word("currency")?.or(currency).ok_or_else(no_currency)?,
        status: row.required("status", Row::word)?,
        paid_at: row.moment("paid_at")?.map(instant).transpose()?,
        commission: row.figure("commission")?,
        revision: row.word("revision")?,
    };
    body.report().map(Command::ReportOrder)
}
