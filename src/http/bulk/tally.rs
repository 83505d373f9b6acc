//! What became of each row: counted in full, listed up to a limit, and spooled to a file when the
//! caller wants every line.

use std::{
    fs::File,
    io::{self, Seek, Write},
};

use super::Input;
use crate::{
    domain::{Decision, Problem, Reason},
    files::{Export, Field},
    wire::{CodesAnswer, GrantAnswer, ImportAnswer, LineResult, Refusal, Rejection, Rejections},
};

/// An answer is stored with its idempotency key, so its lists have an end.
const MAX_LISTED: usize = 1000;
const REPORT: Export = Export { plain: false };

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Codes,
    Grant,
    Import,
}

pub enum Fate {
    New,
    Repeat,
    Refused(Problem),
}

impl From<Decision> for Fate {
    fn from(decision: Decision) -> Self {
        match decision.map(|outcome| outcome.duplicate()) {
            Ok(None) => Self::New,
            Ok(Some(_)) => Self::Repeat,
            Err(problem) => Self::Refused(problem),
        }
    }
}

pub struct Tally {
    kind: Kind,
    dry_run: bool,
    pub new: u64,
    pub repeats: u64,
    refused_count: u64,
    refused: Vec<Refusal>,
    rejections: Rejections,
    results: Vec<LineResult>,
    report: Option<File>,
}

impl Tally {
    pub(super) fn new(kind: Kind, dry_run: bool, with_report: bool) -> Result<Self, Problem> {
        let start = || {
            let mut file = tempfile::tempfile()?;
            file.write_all(&REPORT.header("line,id,outcome,reason")).map(|()| file)
        };
        Ok(Self {
            kind,
            dry_run,
            new: 0,
            repeats: 0,
            refused_count: 0,
            refused: Vec::new(),
            rejections: Rejections::default(),
            results: Vec::new(),
            report: with_report.then(start).transpose().map_err(no_room)?,
        })
    }

    /// Puts all of `input` through `decide`, which returns a fate for each item of a chunk.
    pub fn work_through<T>(
        &mut self,
        input: &mut Input<T>,
        chunk_size: usize,
        id: fn(&T) -> String,
        mut decide: impl FnMut(Vec<T>) -> Result<Vec<Fate>, Problem>,
    ) -> Result<(), Problem> {
        self.rejections.header_line = input.header_line();
        input.each_chunk(chunk_size, |chunk| {
            let ids: Vec<_> = chunk.items.iter().map(id).collect();
            let mut decided = ids.into_iter().map(Some).zip(decide(chunk.items)?);
            let results = chunk.lines.into_iter().filter_map(|(line, fault)| {
                let (id, fate) = fault
                    .map(|problem| (None, Fate::Refused(problem)))
                    .or_else(|| decided.next())?;
                Some(self.count(line, id, fate))
            });
            let results = results.collect();
            self.keep(results).map_err(no_room)
        })
    }

    fn count(&mut self, line: usize, id: Option<String>, fate: Fate) -> LineResult {
        let (new, repeat) = match self.kind {
            Kind::Codes => ("added", "duplicate"),
            Kind::Grant => ("granted", "already_granted"),
            Kind::Import => ("imported", "already_imported"),
        };
        let (count, outcome, reason) = match fate {
            Fate::New => (&mut self.new, new, None),
            Fate::Repeat => (&mut self.repeats, repeat, None),
            Fate::Refused(Problem { reason: code, detail, .. }) => {
                // A message may quote a row, which may be of any length.
                let reason: String = detail.chars().take(300).collect();
                let count = if let (Kind::Grant, Some(user_id)) = (self.kind, &id) {
                    list(&mut self.refused, Refusal { line, user_id: user_id.clone(), code });
                    &mut self.refused_count
                } else {
                    list(
                        &mut self.rejections.rejected,
                        Rejection { line, code, reason: reason.clone() },
                    );
                    &mut self.rejections.rejected_count
                };
                (count, code.as_str(), Some(reason))
            }
        };
        *count += 1;
        LineResult { line, id, outcome, reason }
    }

    fn keep(&mut self, results: Vec<LineResult>) -> io::Result<()> {
        if let Some(file) = &mut self.report {
            file.write_all(&REPORT.page(results.iter().map(|each| {
                vec![
                    Field::value(each.line),
                    Field::text_if(each.id.as_ref()),
                    Field::value(each.outcome),
                    Field::text_if(each.reason.as_ref()),
                ]
            }))?)?;
        }
        self.results.extend(results.into_iter().take(MAX_LISTED - self.results.len()));
        Ok(())
    }

    pub(super) fn take_report(&mut self) -> Result<File, Problem> {
        let mut file = self.report.take().ok_or(Reason::Unavailable)?;
        file.rewind().map(|()| file).map_err(no_room)
    }

    pub fn into_codes(self) -> CodesAnswer {
        CodesAnswer { added: self.new, duplicates: self.repeats, rejections: self.rejections }
    }

    pub fn into_grant(self) -> GrantAnswer {
        let Self { new, repeats, refused_count, refused, rejections, .. } = self;
        GrantAnswer { granted: new, already_granted: repeats, refused_count, refused, rejections }
    }

    pub fn into_import(self) -> ImportAnswer {
        let Self { dry_run, new, repeats, rejections, results, .. } = self;
        ImportAnswer { dry_run, imported: new, already_imported: repeats, rejections, results }
    }
}

fn list<T>(listed: &mut Vec<T>, item: T) {
    if listed.len() < MAX_LISTED {
        listed.push(item);
    }
}

#[allow(clippy::needless_pass_by_value, reason = "it is given to map_err")]
fn no_room(error: io::Error) -> Problem {
    tracing::error!(%error, "a report cannot be written to the temporary folder");
    Reason::Unavailable.because("The server cannot write the report to its temporary folder.")
}
