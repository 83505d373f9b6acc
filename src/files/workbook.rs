//! Excel workbooks: one sheet, read cell by cell, each value as the spreadsheet shows it.

use std::{
    fmt,
    io::{self, Cursor, Read},
    mem,
    ops::ControlFlow,
};

use bytes::Bytes;
use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Style, Xlsx};

use super::{Cell, Record, excerpt, unreadable};
use crate::domain::{Problem, Reason};

const MAX_SHEETS_BYTES: u64 = 1 << 30;
/// Every part but the sheets is held in memory.
const MAX_HELD_BYTES: u64 = 128 << 20;
/// Excel's own limit.
const MAX_COLUMNS: usize = 16_384;

pub(super) struct Workbook {
    xlsx: Xlsx<Cursor<Bytes>>,
    sheet: String,
}

impl Workbook {
    /// Opens the sheet that is named, or else the only one that shows anything.
    pub fn open(bytes: Bytes, sheet: Option<&str>) -> Result<Self, Problem> {
        check_unpacked_size(&bytes)?;
        let mut book =
            Self { xlsx: Xlsx::new(Cursor::new(bytes)).map_err(damaged)?, sheet: String::new() };
        let mut filled = Vec::new();
        for each in book.xlsx.sheets_metadata().to_vec() {
            let wanted =
                sheet.map_or(each.visible == SheetVisible::Visible, |name| name == each.name);
            if wanted && each.typ == SheetType::WorkSheet {
                book.sheet.clone_from(&each.name);
                book.scan(&mut |_| {
                    filled.push(each.name.clone());
                    ControlFlow::Break(())
                })?;
            }
        }
        match (filled.as_slice(), sheet) {
            ([only], _) => Ok(Self { sheet: only.clone(), ..book }),
            ([], None) => Err(unreadable("The file is empty.")),
            ([], Some(_)) => {
                Err(Problem::invalid("sheet", "must name a sheet of the workbook that has rows"))
            }
            (several, _) => {
                let names: Vec<_> = several.iter().take(10).map(|name| excerpt(name)).collect();
                Err(Problem::invalid(
                    "sheet",
                    format!("must say which to read of {}", names.join(", ")),
                ))
            }
        }
    }

    pub fn scan(
        &mut self,
        visit: &mut dyn FnMut(Record) -> ControlFlow<()>,
    ) -> Result<(), Problem> {
        let mut reader = self.xlsx.worksheet_cells_reader(&self.sheet).map_err(damaged)?;
        let widths: Vec<_> = reader.styles().iter().map(zero_padding).collect();
        let mut record = Record { line: 0, cells: Vec::new() };
        while let Some((found, style)) = reader.next_cell_with_style_id().map_err(damaged)? {
            let cell = shown(found.get_value(), widths.get(style).copied().unwrap_or(0));
            let (row, column) = found.get_position();
            let (line, column) = (row as usize + 1, column as usize);
            if cell.text.is_empty() || column >= MAX_COLUMNS {
                continue;
            }
            if line != record.line {
                let done = mem::replace(&mut record, Record { line, cells: Vec::new() });
                if !done.cells.is_empty() && visit(done).is_break() {
                    return Ok(());
                }
            }
            record.cells.resize(record.cells.len().max(column + 1), Cell::default());
            record.cells[column] = cell;
        }
        if !record.cells.is_empty() {
            let _ = visit(record);
        }
        Ok(())
    }
}

/// Unpacks everything once into nothing, since the sizes that an archive declares may be false.
fn check_unpacked_size(bytes: &[u8]) -> Result<(), Problem> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let (mut sheets, mut held) = (MAX_SHEETS_BYTES, MAX_HELD_BYTES);
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(damaged)?;
        let room =
            if part.name_raw().starts_with(b"xl/worksheets/") { &mut sheets } else { &mut held };
        let size = io::copy(&mut part.take(*room + 1), &mut io::sink()).map_err(damaged)?;
        *room = room.checked_sub(size).ok_or_else(|| {
            Reason::TooLarge.because("The workbook unpacks to more than 1 GiB of cells or 128 MiB of text. Save it as CSV.")
        })?;
    }
    Ok(())
}

fn damaged(error: impl fmt::Display) -> Problem {
    unreadable(format!(
        "The file is not a readable xlsx workbook ({error}). Save it as xlsx or CSV."
    ))
}

/// The format `00000` shows 7 as 00007, and that is what the operator means by it.
fn zero_padding(style: &Style) -> usize {
    let format = style.number_format.as_ref().map_or("", |format| &format.format_code);
    if format.bytes().all(|byte| byte == b'0') { format.len() } else { 0 }
}

fn shown(value: &DataRef, width: usize) -> Cell {
    let text = match value {
        DataRef::String(text) => return text.as_str().into(),
        DataRef::SharedString(text) => return (*text).into(),
        DataRef::DateTime(time) => return Cell { text: date(time), is_date: true },
        DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            return Cell { text: text.clone(), is_date: true };
        }
        DataRef::Int(number) => format!("{number:0width$}"),
        DataRef::Float(number) => digits(*number, width),
        DataRef::Bool(truth) => truth.to_string().to_uppercase(),
        DataRef::Error(error) => error.to_string(),
        DataRef::Empty => String::new(),
    };
    Cell { text, is_date: false }
}

/// A spreadsheet keeps 15 digits. A longer number has lost its end, so it is spelled the way that
/// a CSV would have it, which no column accepts.
fn digits(number: f64, width: usize) -> String {
    if number.abs() >= 1e15 {
        return format!("{number:.5E}").replace('E', "E+");
    }
    let rounded: f64 = format!("{number:.14e}").parse().unwrap_or(number);
    format!("{rounded:0width$}")
}

fn date(time: &ExcelDateTime) -> String {
    match time.to_ymd_hms_milli() {
        _ if time.is_duration() || time.as_f64() < 1.0 => "a time without a date".into(),
        (year, month, day, 0, 0, 0, 0) => format!("{year:04}-{month:02}-{day:02}"),
        (year, month, day, hour, minute, second, milli) => {
            format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{milli:03}")
        }
    }
}
