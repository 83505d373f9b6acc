//! The files that operators bring and take away. One reader turns CSV, TSV, plain lists and xlsx
//! into [`Row`]s; [`Export`] writes CSV; [`Pattern`] makes codes.

mod export;
mod layout;
mod pattern;
mod row;
mod table;
mod text;
mod workbook;

#[cfg(test)]
mod tests;

pub use export::{Export, Field};
pub use layout::Layout;
pub use pattern::Pattern;
pub use row::Row;
pub use table::{MAX_ROWS, Options, Table};

use crate::domain::{Problem, Reason};

/// A line that is not blank, split into cells.
#[derive(Clone, Debug)]
struct Record {
    /// As an editor or a spreadsheet numbers it.
    line: usize,
    cells: Vec<Cell>,
}

/// A value without the spaces around it.
#[derive(Clone, Debug, Default)]
struct Cell {
    text: String,
    /// A workbook holds it as a date, whatever was typed.
    is_date: bool,
}

impl Record {
    /// The cells that hold something, with their places.
    fn filled(&self) -> impl Iterator<Item = (usize, &str)> {
        let texts = self.cells.iter().map(|cell| cell.text.as_str());
        texts.enumerate().filter(|(_, text)| !text.is_empty())
    }

    fn first(&self) -> &str {
        self.filled().next().map_or("", |(_, text)| text)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        // Pasting from a web page and joining files leave invisible characters at the edges.
        let padding = |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}');
        Self { text: text.trim_matches(padding).into(), is_date: false }
    }
}

/// Refuses a whole file.
fn unreadable(detail: impl Into<String>) -> Problem {
    Reason::InvalidRequest.because(detail.into())
}

/// Enough of a value to recognise it in a message.
fn excerpt(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("`{}…`", &text[..end]),
        None => format!("`{text}`"),
    }
}
