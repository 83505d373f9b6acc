//! Writing CSV that a spreadsheet opens without running or rewriting anybody's text.

use std::{fmt::Display, io};

use bytes::Bytes;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// One cell of an export.
pub enum Field {
    /// Chosen by a caller, so it may look like a formula, a number or a date.
    Text(String),
    /// A number, a time or a word of Couponce's own.
    Value(String),
}

impl Field {
    pub fn text(text: impl Display) -> Self {
        Self::Text(text.to_string())
    }

    pub fn value(value: impl Display) -> Self {
        Self::Value(value.to_string())
    }

    pub fn text_if(text: Option<impl Display>) -> Self {
        text.map_or(Self::Value(String::new()), Self::text)
    }

    pub fn value_if(value: Option<impl Display>) -> Self {
        value.map_or(Self::Value(String::new()), Self::value)
    }
}

/// A CSV file, written a page at a time.
#[derive(Clone, Copy, Debug)]
pub struct Export {
    /// For programs: no byte-order mark, and every value exactly as it is.
    pub plain: bool,
}

impl Export {
    pub fn header(self, columns: &str) -> Bytes {
        // Without the mark, Excel reads UTF-8 in the system's legacy encoding.
        let mark = if self.plain { "" } else { "\u{feff}" };
        format!("{mark}{columns}\r\n").into()
    }

    pub fn page(self, rows: impl IntoIterator<Item = Vec<Field>>) -> io::Result<Bytes> {
        let mut writer =
            csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new());
        for row in rows {
            writer.write_record(row.into_iter().map(|field| match field {
                Field::Text(text) if !self.plain => guarded(&text),
                Field::Text(text) | Field::Value(text) => text,
            }))?;
        }
        writer.into_inner().map(Bytes::from).map_err(csv::IntoInnerError::into_error)
    }
}

/// Puts an apostrophe where a spreadsheet would otherwise take `text` for something else. Excel in
/// much of Europe starts a new cell at each semicolon, so what follows one is guarded too.
fn guarded(text: &str) -> String {
    let mut parts = text.split(';');
    let first = parts.next().unwrap_or_default();
    let mut cell = if needs_guard(text) { format!("'{first}") } else { first.into() };
    for part in parts {
        cell.extend([if starts_formula(part) { ";'" } else { ";" }, part]);
    }
    cell
}

/// The exact text of a cell that was guarded, by an export of ours or in the form `="007"`.
pub(super) fn unguarded(cell: &str) -> Option<String> {
    if let Some(text) = cell.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"')) {
        return Some(text.into());
    }
    if !cell.contains('\'') {
        return None;
    }
    let text = cell.strip_prefix('\'').unwrap_or(cell).replace(";'", ";");
    (guarded(&text) == cell).then_some(text)
}

fn starts_formula(text: &str) -> bool {
    text.trim_start_matches([' ', '"'])
        .starts_with(['=', '+', '-', '@', '\'', '＝', '＋', '－', '＠'])
}

fn needs_guard(text: &str) -> bool {
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        // Excel drops leading zeros, and shows twelve digits or more as 1.23457E+11.
        return text.len() > 11 || (text.len() > 1 && text.starts_with('0'));
    }
    let lower = text.to_lowercase();
    let is_unit = |word: &str| {
        matches!(word, "" | "am" | "pm" | "年" | "月" | "日")
            || (word == "e" && !lower.starts_with('e'))
            || (word.len() >= 3 && MONTHS.iter().any(|month| month.starts_with(word)))
    };
    let is_number_or_date =
        lower.contains(char::is_numeric) && lower.split(|c: char| !c.is_alphabetic()).all(is_unit);
    is_number_or_date
        || starts_formula(text)
        || text.starts_with('#')
        || matches!(lower.as_str(), "true" | "false")
}
