//! Finds the table in a file: its format, its header, and which lines are its rows.

use std::ops::ControlFlow;

use bytes::Bytes;

use super::{
    Layout, Record, Row, excerpt,
    layout::{Headings, plain},
    text, unreadable,
    workbook::Workbook,
};
use crate::domain::{Problem, Reason};

/// The most rows that one bulk call takes.
pub const MAX_ROWS: usize = 2_000_000;
/// The header is looked for in this many lines.
const HEAD_LINES: usize = 30;
/// Some user ids contain the last, so it counts only where a header shows it.
const SEPARATORS: [u8; 4] = *b",\t;|";
const TOTALS: [&str; 8] =
    ["total", "totals", "subtotal", "grandtotal", "sum", "合计", "总计", "小计"];
/// Words that head a list more often than they belong to it.
const LABELS: [&str; 18] = [
    "id",
    "ids",
    "uid",
    "user",
    "users",
    "username",
    "name",
    "email",
    "phone",
    "customer",
    "customers",
    "customerid",
    "member",
    "memberid",
    "recipient",
    "recipients",
    "coupon",
    "voucher",
];

/// What a file cannot say about itself.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub encoding: Option<String>,
    pub columns: Option<String>,
    pub sheet: Option<String>,
}

/// A file that has been read through once, so that no fault of the whole can turn up after some of
/// its rows have been acted on.
pub struct Table {
    source: Source,
    shape: Shape,
}

enum Source {
    Text { text: Bytes, separator: u8 },
    Workbook(Box<Workbook>),
}

struct Shape {
    layout: Layout,
    /// Where each of the layout's columns is.
    places: Vec<Option<usize>>,
    header: Option<Record>,
    /// In a list without a header, the first line that is surely a value.
    sure_from: usize,
}

impl Table {
    pub fn open(bytes: Bytes, layout: Layout, options: &Options) -> Result<Self, Problem> {
        let headings = Headings::new(layout, options.columns.as_deref())?;
        let mut readings = Vec::new();
        for mut source in Source::candidates(bytes, options)? {
            // Under the wrong separator, sound quotation marks can look unclosed.
            let mut head = Vec::new();
            let fault = source.head(&mut head).err();
            readings.push((source, head, fault));
        }

        // The right separator is the one that splits the header, and then the rows, into the most cells.
        let header = |head: &[Record]| head.iter().position(|record| headings.fit(record));
        let is_list = layout.columns.len() == 1 && options.columns.is_none();
        let no_header = headings.not_found(readings.iter().flat_map(|(_, head, _)| head));
        let best = readings.into_iter().rev().max_by_key(|(source, head, _)| {
            let is_bar = matches!(source, Source::Text { separator: b'|', .. });
            let cells: usize =
                head.iter().filter(|_| !is_bar).map(|record| record.cells.len()).sum();
            (header(head).map(|index| head[index].cells.len()), cells)
        });
        let (source, head) = match best {
            Some((_, _, Some(fault))) => return Err(fault),
            Some((source, head, None)) => (source, head),
            None => return Err(no_header),
        };
        let shape = match header(&head) {
            Some(index) => Shape::under_header(layout, &headings, &head[..index], &head[index])?,
            None if is_list => Shape::of_list(layout, &head).ok_or(no_header)?,
            None => return Err(no_header),
        };

        let mut table = Self { source, shape };
        let mut rows = 0;
        table.each_row(|_, _| {
            rows += 1;
            if rows > MAX_ROWS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        match rows {
            0 => Err(unreadable("The file has a header but no rows.")),
            1..=MAX_ROWS => Ok(table),
            _ => Err(Reason::TooLarge
                .because(format!("The file has more than {MAX_ROWS} rows. Split it."))),
        }
    }

    /// The line that was taken for the header. Whatever stands above it is not read.
    pub fn header_line(&self) -> Option<usize> {
        self.shape.header.as_ref().map(|header| header.line)
    }

    /// Calls `visit` with each row's line, and the row or the reason that it is none.
    pub fn each_row(
        &mut self,
        mut visit: impl FnMut(usize, Result<Row, Problem>) -> ControlFlow<()>,
    ) -> Result<(), Problem> {
        let separator = match self.source {
            Source::Text { separator, .. } => Some(separator),
            Source::Workbook(_) => None,
        };
        let shape = &self.shape;
        self.source.scan(&mut |record| {
            if shape.skips(&record) {
                return ControlFlow::Continue(());
            }
            let row = Row {
                columns: shape.layout.columns,
                places: &shape.places,
                cells: &record.cells,
                separator,
            };
            visit(record.line, shape.check(&record, separator.is_some()).map(|()| row))
        })
    }
}

impl Source {
    fn candidates(bytes: Bytes, options: &Options) -> Result<Vec<Self>, Problem> {
        if bytes.starts_with(b"PK\x03\x04") {
            return Ok(vec![Self::Workbook(Box::new(Workbook::open(
                bytes,
                options.sheet.as_deref(),
            )?))]);
        }
        if bytes.starts_with(b"\xd0\xcf\x11\xe0") {
            return Err(unreadable(
                "This is an xls workbook, or one with a password. Save it as xlsx or CSV, without one.",
            ));
        }
        let text = text::decode(&bytes, options.encoding.as_deref())?;
        if matches!(text.trim_ascii_start(), [b'{' | b'[', b'"' | b'{' | b'\n' | b'\r' | b' ', ..])
        {
            return Err(unreadable(
                "This looks like JSON. Send it with `Content-Type: application/json`.",
            ));
        }
        Ok(SEPARATORS.map(|separator| Self::Text { text: text.clone(), separator }).into())
    }

    fn scan(&mut self, visit: &mut dyn FnMut(Record) -> ControlFlow<()>) -> Result<(), Problem> {
        match self {
            Self::Text { text, separator } => text::scan(text, *separator, visit),
            Self::Workbook(book) => book.scan(visit),
        }
    }

    fn head(&mut self, head: &mut Vec<Record>) -> Result<(), Problem> {
        self.scan(&mut |record| {
            head.push(record);
            if head.len() < HEAD_LINES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })
    }
}

impl Shape {
    fn under_header(
        layout: Layout,
        headings: &Headings,
        above: &[Record],
        header: &Record,
    ) -> Result<Self, Problem> {
        let is_value = |record: &&Record| {
            record.filled().count() == 1 && record.first().is_ascii() && is_numbered(record.first())
        };
        if let Some(record) = above.iter().find(is_value).filter(|_| header.filled().count() == 1) {
            return Err(unreadable(format!(
                "Line {} has {}, which could be a title or a value, above the header on line {}. Make the header the first line.",
                record.line,
                excerpt(record.first()),
                header.line
            )));
        }
        Ok(Self {
            layout,
            places: headings.places(header)?,
            header: Some(header.clone()),
            sure_from: 0,
        })
    }

    /// One column without a header. Its first lines are in doubt if they are unlike the rest.
    fn of_list(layout: Layout, head: &[Record]) -> Option<Self> {
        let singles: Vec<_> = head.iter().filter(|record| record.filled().count() == 1).collect();
        if singles.len() * 2 <= head.len() {
            return None;
        }
        let unlike_the_rest = |is_usual: fn(&str) -> bool, fewest: usize| {
            let start = head.iter().position(|record| is_usual(record.first()))?;
            let rest = &head[start..];
            (start <= rest.len()
                && rest.len() >= fewest
                && rest.iter().all(|record| is_usual(record.first())))
            .then_some(start)
        };
        let labelled = LABELS.contains(&plain(head[0].first()).as_str()).then_some(1);
        let doubtful =
            labelled.max(unlike_the_rest(is_numbered, 3)).max(unlike_the_rest(is_one_word, 1));
        let sure_from = head.get(doubtful.unwrap_or(0)).map_or(usize::MAX, |record| record.line);
        let place = singles.last()?.filled().next()?.0;
        Some(Self { layout, places: vec![Some(place)], header: None, sure_from })
    }

    /// The title, the header, and the header again where files were joined.
    fn skips(&self, record: &Record) -> bool {
        self.header
            .as_ref()
            .is_some_and(|header| record.line <= header.line || record.filled().eq(header.filled()))
    }

    fn check(&self, record: &Record, is_text: bool) -> Result<(), Problem> {
        let first = record.first();
        let spills = match &self.header {
            Some(header) if header.cells.len() > 1 => {
                is_text && record.cells.len() > header.cells.len()
            }
            Some(_) if !is_text => false,
            _ => record.filled().count() > 1,
        };
        let fault = if first.starts_with("```") {
            "is a code fence. Remove the line.".into()
        } else if record.line < self.sure_from {
            format!(
                "looks like a heading. If it is a value, put the header `{}` above it.",
                self.layout.columns[0][0]
            )
        } else if first.len() < 16 && TOTALS.contains(&plain(first).as_str()) {
            "starts a row of totals. Remove the row.".into()
        } else if spills {
            "starts a row with more cells than the file has columns. Put quotation marks around a value that contains the separator.".into()
        } else {
            return Ok(());
        };
        Err(unreadable(format!("{} {fault}", excerpt(first))))
    }
}

fn is_one_word(text: &str) -> bool {
    !text.contains(char::is_whitespace)
}

fn is_numbered(text: &str) -> bool {
    is_one_word(text) && text.contains(|c: char| c.is_ascii_digit() || c == '@')
}
