//! What codes, grants and imports share. Rows come from an [`Input`], go to the engine a chunk at
//! a time as a [`Job`], and what became of each is added to a [`Tally`].
//!
//! Reading a file is blocking work, so all of this is plain synchronous code on a thread that the
//! runtime has given up for it.

mod input;
mod tally;

use std::{sync::Arc, time::Duration};

use axum::{
    body::Body,
    http::header,
    response::{IntoResponse, Response},
};
use serde::Serialize;
use serde_json::json;
use tokio::{
    runtime::Handle,
    sync::{OwnedSemaphorePermit, Semaphore},
    task::block_in_place,
};
use tokio_util::io::ReaderStream;

pub(super) use self::{
    input::{FileParams, Input},
    tally::{Fate, Kind, Tally},
};
use super::{answer::Answered, call::Call, query::Query};
use crate::{
    domain::{Command, Decision, Layer, Problem, Reason},
    telemetry::Verdict,
    wire,
};

/// Carries the counts when the body is a report of every line.
pub const SUMMARY_HEADER: &str = "couponce-summary";
pub(super) const CSV: &str = "text/csv; charset=utf-8";

words! {
    ReportFormat {
        Csv = "csv",
    }
}

/// Bounds the bulk calls in progress, since each holds its body in memory.
pub struct BulkPlaces(Arc<Semaphore>);

impl Default for BulkPlaces {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(4)))
    }
}

impl BulkPlaces {
    pub(super) async fn take(&self) -> Result<OwnedSemaphorePermit, Problem> {
        let waited =
            tokio::time::timeout(Duration::from_secs(8), self.0.clone().acquire_owned()).await;
        waited.ok().and_then(Result::ok).ok_or_else(|| Reason::Busy.because("Four other bulk calls are running; this one was not applied. Retry when one has ended."))
    }
}

pub(super) struct Job<'a> {
    pub call: &'a Call,
    pub dry_run: bool,
    pub report: Option<ReportFormat>,
}

impl<'a> Job<'a> {
    /// Takes `report`, and finishes the query.
    pub fn new(call: &'a Call, mut query: Query) -> Result<Self, Problem> {
        let report = query.optional("report")?;
        query.finish()?;
        if report.is_some() && call.header("idempotency-key").is_some() {
            let rule = "cannot be replayed, so send it without an Idempotency-Key. Sending the rows again is safe";
            return Err(Problem::invalid("report", rule));
        }
        Ok(Self { call, dry_run: false, report })
    }

    /// Commits one chunk. It blocks.
    pub fn commit(&self, commands: Vec<Command>) -> Result<Vec<Decision>, Problem> {
        Handle::current().block_on(self.call.commit_chunk(commands))
    }

    /// Runs `work`, at most once for the request's key. `content` is the request's parsed body.
    pub async fn run<A: Serialize>(
        &self,
        kind: Kind,
        content: &[u8],
        work: impl FnOnce(&mut Tally) -> Result<(), Problem>,
        answer: fn(Tally) -> A,
    ) -> Answered {
        let mut tally = Tally::new(kind, self.dry_run, self.report.is_some())?;
        let perform = |tally: &mut Tally| {
            let worked = block_in_place(|| work(tally));
            let changed = tally.new > 0 && !self.dry_run;
            if tally.new == 0 && tally.repeats > 0 && !self.dry_run {
                let repeated = Verdict {
                    outcome: "already_processed",
                    layer: Some(Layer::Record),
                    reason: None,
                };
                self.call.seen.note.lock().verdict = Some(repeated);
            }
            worked.map(|()| changed).map_err(|problem| interrupted(problem, changed))
        };
        if self.report.is_some() {
            perform(&mut tally)?;
            let file = tally.take_report()?;
            return Ok(report(file, &answer(tally)));
        }
        let work = async {
            let changed = perform(&mut tally)?;
            Ok((wire::json(200, &answer(tally)), changed))
        };
        self.call.bulk(content, work).await
    }
}

impl Call {
    pub(super) async fn commit_chunk(
        &self,
        commands: Vec<Command>,
    ) -> Result<Vec<Decision>, Problem> {
        self.check_not_stopping()?;
        if commands.is_empty() {
            return Ok(Vec::new());
        }
        self.engine().run_all(commands, &self.actor(), self.trace()).await
    }

    /// Bulk work can outlast a shutdown, so it ends between two chunks.
    pub(super) fn check_not_stopping(&self) -> Result<(), Problem> {
        if self.app.stopping.is_cancelled() { Err(Reason::Unavailable.into()) } else { Ok(()) }
    }
}

/// Once a chunk has committed, "not applied" would be untrue.
pub(super) fn interrupted(problem: Problem, changed: bool) -> Problem {
    match problem.status {
        429 | 503 if changed => Reason::OutcomeUnknown.because(
            "The work stopped part of the way. Send the request again unchanged to finish it.",
        ),
        _ => problem,
    }
}

fn report(file: std::fs::File, answer: &impl Serialize) -> Response {
    let mut summary = json!(answer);
    if let Some(fields) = summary.as_object_mut() {
        fields.retain(|_, value| !value.is_array());
    }
    let headers = [(header::CONTENT_TYPE.as_str(), CSV), (SUMMARY_HEADER, &summary.to_string())];
    (
        headers,
        Body::from_stream(ReaderStream::with_capacity(tokio::fs::File::from_std(file), 1 << 16)),
    )
        .into_response()
}
