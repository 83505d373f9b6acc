//! Reading and writing JSON bodies.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{Answer, Problem, Reason};

pub fn json(status: u16, body: &impl Serialize) -> Answer {
    Answer { status, body: to_bytes(body).into() }
}

pub fn to_bytes(body: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(448);
    serde_json::to_writer(&mut bytes, body).expect("wire types have string keys and no floats");
    bytes
}

/// Reads a JSON object, for which an empty body stands too. An error names its field.
pub fn parse<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Problem> {
    let bytes = match bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii() {
        [] => b"{}",
        object @ [b'{', ..] => object,
        _ => return Err(Problem::malformed("The body must be a JSON object.")),
    };
    // Tracking the path costs time, so it is done only on a second reading.
    serde_json::from_slice(bytes).map_err(|error| {
        let again = serde_path_to_error::deserialize::<_, T>(
            &mut serde_json::Deserializer::from_slice(bytes),
        );
        let path = again
            .err()
            .map(|error| error.path().to_string())
            .filter(|path| path != "." && path != "?");
        explain(&error, path)
    })
}

fn explain(error: &serde_json::Error, path: Option<String>) -> Problem {
    let message = error.to_string();
    if !error.is_data() {
        let problem = Problem::malformed(format!("The body is not valid JSON: {message}."));
        return Problem { field: path.map(Into::into), ..problem };
    }
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    let within = |name: &str| {
        let name = name.trim_matches('`');
        path.as_ref().map_or_else(|| name.to_owned(), |path| format!("{path}.{name}"))
    };
    match (cause.strip_prefix("missing field "), cause.strip_prefix("duplicate field "), &path) {
        (Some(name), ..) => Problem::invalid(&within(name), "is required"),
        (_, Some(name), _) => Problem::invalid(&within(name), "is given twice"),
        (.., Some(path)) if cause.starts_with("must ") || cause.starts_with("has ") => {
            Problem::invalid(path, cause)
        }
        (.., Some(path)) => Problem::invalid(path, format_args!("is not accepted: {cause}")),
        _ => Reason::InvalidRequest.because(format!("The body is not accepted: {cause}.")),
    }
}

/// Checks that a number lies in a range.
pub fn within<T: PartialOrd + std::fmt::Display>(
    field: &str,
    number: T,
    range: std::ops::RangeInclusive<T>,
) -> Result<T, Problem> {
    if range.contains(&number) {
        return Ok(number);
    }
    Err(Problem::invalid(field, format_args!("must be from {} to {}", range.start(), range.end())))
}

/// One page of a list.
#[derive(Serialize, ToSchema)]
pub struct List<T> {
    pub data: Vec<T>,
    /// Send it as `?cursor=` for the next page. Null on the last.
    pub next_cursor: Option<String>,
}

impl<T> FromIterator<T> for List<T> {
    /// A list that has only this page.
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self { data: items.into_iter().collect(), next_cursor: None }
    }
}

/// The body of a call that takes no fields.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Empty {}

words! {
    /// Whether a write took effect now, or its natural key had been seen before.
    Applied {
        Applied = "applied",
        AlreadyProcessed = "already_processed",
    }
}

impl Applied {
    pub(super) fn unless(repeat: bool) -> Self {
        if repeat { Self::AlreadyProcessed } else { Self::Applied }
    }
}
