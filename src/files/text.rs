//! Text files: their encoding, and their lines split at a separator.

use std::{borrow::Cow, ops::ControlFlow};

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};

use super::{Cell, Record, unreadable};
use crate::domain::Problem;

/// Cells are held one line at a time, so this bounds the memory of a file without line ends.
const MAX_LINE_BYTES: usize = 1 << 20;

/// The file as UTF-8 without a byte-order mark. A file that already is so is not copied.
pub(super) fn decode(bytes: &Bytes, label: Option<&str>) -> Result<Bytes, Problem> {
    let named =
        label.map_or(Some(UTF_8), |label| Encoding::for_label_no_replacement(label.as_bytes()));
    let named = named
        .ok_or_else(|| Problem::invalid("encoding", "must name an encoding, such as gb18030"))?;
    match named.decode(bytes) {
        (text, encoding, true) => {
            let good = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
            let (line, name) = (1 + line_ends(good.as_bytes()), encoding.name());
            Err(unreadable(format!(
                "Line {line} is not {name} text. Name the file's `encoding`, such as gb18030 or \
                 windows-1252, or save it as CSV UTF-8 or xlsx."
            ))
            .about("encoding"))
        }
        (Cow::Borrowed(text), ..) => Ok(bytes.slice_ref(text.as_bytes())),
        (Cow::Owned(text), ..) => Ok(text.into()),
    }
}

pub(super) fn scan(
    text: &[u8],
    separator: u8,
    visit: &mut dyn FnMut(Record) -> ControlFlow<()>,
) -> Result<(), Problem> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    let mut reader = builder.from_reader(text);
    let mut fields = csv::StringRecord::new();
    // The library's own line count is off after a blank line or a CR.
    let (mut line, mut start, mut end) = (1, 0, 0);
    loop {
        let next = end + text[end..].iter().take_while(|byte| is_line_end(**byte)).count();
        line += line_ends(&text[start..next]);
        start = next;
        if text[start..]
            .iter()
            .take_while(|byte| !is_line_end(**byte))
            .nth(MAX_LINE_BYTES)
            .is_some()
        {
            return Err(unreadable(format!(
                "Line {line} is longer than 1 MiB. Put each row on its own line."
            )));
        }
        let more = reader.read_record(&mut fields);
        if !more.map_err(|error| unreadable(format!("Line {line} cannot be read: {error}.")))? {
            return Ok(());
        }
        end = usize::try_from(reader.position().byte()).unwrap_or(text.len());
        if fields.iter().any(|field| swallowed_lines(field, &text[start..end])) {
            return Err(unreadable(format!(
                "Line {line} opens a quotation mark that is not closed. Close it or remove it."
            )));
        }
        let record = Record { line, cells: fields.iter().map(cell).collect() };
        // One column cannot show which separator its empty rows were saved with.
        let is_blank =
            record.filled().all(|(_, text)| text.bytes().all(|byte| b",; ".contains(&byte)));
        if !is_blank && visit(record).is_break() {
            return Ok(());
        }
    }
}

fn cell(field: &str) -> Cell {
    // After `a, "b"` the library leaves the quotation marks on, because of the space.
    let padded = field.strip_prefix(' ').map(str::trim);
    match padded.and_then(|field| field.strip_prefix('"')?.strip_suffix('"')) {
        Some(quoted) => quoted.replace("\"\"", "\"").as_str().into(),
        None => field.into(),
    }
}

/// The library lets a stray quotation mark join the lines after it into one value, in silence.
fn swallowed_lines(field: &str, raw: &[u8]) -> bool {
    field.bytes().any(is_line_end)
        && !String::from_utf8_lossy(raw).contains(&format!("\"{}\"", field.replace('"', "\"\"")))
}

fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

fn line_ends(text: &[u8]) -> usize {
    let pairs = text.windows(2).filter(|pair| pair == b"\r\n").count();
    text.iter().filter(|byte| is_line_end(**byte)).count() - pairs
}
