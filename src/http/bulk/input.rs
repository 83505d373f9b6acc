//! The rows of a bulk call, from a file or from a JSON array, a chunk at a time.

use std::ops::ControlFlow;

use utoipa::IntoParams;

use crate::{
    domain::Problem,
    files::{Layout, Options, Row, Table},
    http::{call::Call, query::Query},
};

/// Describes what [`Call::file_options`] and [`super::Job::new`] take.
#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
#[allow(dead_code, reason = "it is read only by the OpenAPI document")]
pub struct FileParams {
    /// A file's encoding if it is not UTF-8, such as `gb18030`.
    encoding: Option<String>,
    /// A file's own headings, such as `user_id:Member No,amount:Paid`.
    columns: Option<String>,
    /// The sheet to read, if a workbook has several.
    sheet: Option<String>,
    /// Answers with the result of every line, and the counts in the header `Couponce-Summary`.
    #[param(inline)]
    report: Option<super::ReportFormat>,
}

impl Call {
    /// How to read the body if it is a file, which is whatever is not declared to be JSON.
    pub fn file_options(&self, query: &mut Query) -> Result<Option<Options>, Problem> {
        let media_type =
            self.header("content-type").and_then(|text| text.split(';').next()).unwrap_or_default();
        match media_type.trim().to_ascii_lowercase().as_str() {
            "application/json" => Ok(None),
            "multipart/form-data" => Err(Problem::malformed(
                "Send the file itself as the body, not a form: with curl, use --data-binary @FILE.",
            )),
            _ => Ok(Some(Options {
                encoding: query.optional("encoding")?,
                columns: query.optional("columns")?,
                sheet: query.optional("sheet")?,
            })),
        }
    }
}

type ReadRow<'a, T> = Box<dyn Fn(&Row) -> Result<T, Problem> + 'a>;

pub enum Input<'a, T> {
    File(Table, ReadRow<'a, T>),
    Items(usize, Box<dyn Fn(usize) -> Result<T, Problem> + 'a>),
}

/// Some consecutive lines.
pub struct Chunk<T> {
    /// Each line's number, and why it cannot be read, if it cannot.
    pub lines: Vec<(usize, Option<Problem>)>,
    /// What the other lines hold.
    pub items: Vec<T>,
}

impl<T> Default for Chunk<T> {
    fn default() -> Self {
        Self { lines: Vec::new(), items: Vec::new() }
    }
}

impl<'a, T> Input<'a, T> {
    pub fn file(
        call: &Call,
        layout: Layout,
        options: &Options,
        read: impl Fn(&Row) -> Result<T, Problem> + 'a,
    ) -> Result<Self, Problem> {
        Ok(Self::File(Table::open(call.body.clone(), layout, options)?, Box::new(read)))
    }

    pub fn items<I: 'a>(items: Vec<I>, read: impl Fn(&I) -> Result<T, Problem> + 'a) -> Self {
        Self::Items(items.len(), Box::new(move |index| read(&items[index])))
    }

    pub fn header_line(&self) -> Option<usize> {
        match self {
            Self::File(table, _) => table.header_line(),
            Self::Items(..) => None,
        }
    }

    /// Goes through all rows from the start, until `visit` fails.
    pub fn each_chunk(
        &mut self,
        size: usize,
        mut visit: impl FnMut(Chunk<T>) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        let (mut chunk, mut result) = (Chunk::default(), Ok(()));
        let mut add = |line, item: Result<T, Problem>| {
            chunk.lines.push((line, item.map(|item| chunk.items.push(item)).err()));
            if chunk.lines.len() == size {
                result = visit(std::mem::take(&mut chunk));
            }
            if result.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        match self {
            Self::File(table, read) => {
                table.each_row(|line, row| add(line, row.and_then(|row| read(&row))))?
            }
            Self::Items(count, read) => {
                let _ = (0..*count).try_for_each(|index| add(index + 1, read(index)));
            }
        }
        if chunk.lines.is_empty() { result } else { visit(chunk) }
    }
}
