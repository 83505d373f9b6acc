//! One row's cells as ids, amounts and times. A value that a spreadsheet has damaged, or that can
//! be read in two ways, is refused.

use std::str::FromStr;

use super::{Cell, excerpt, export::unguarded};
use crate::domain::{Figure, Moment, Problem};

const SPREADSHEET_ERRORS: [&str; 9] =
    ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"];

/// Each reader gives `None` for a cell that is empty or a column that the file lacks.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub(super) columns: &'a [&'a [&'a str]],
    pub(super) places: &'a [Option<usize>],
    pub(super) cells: &'a [Cell],
    pub(super) separator: Option<u8>,
}

type Read<T> = Result<Option<T>, Problem>;

impl Row<'_> {
    /// Reads a column that must have a value: `row.required("user_id", Row::id)`.
    pub fn required<T>(
        &self,
        column: &str,
        read: impl Fn(&Self, &str) -> Read<T>,
    ) -> Result<T, Problem> {
        read(self, column)?.ok_or_else(|| Problem::invalid(column, "is empty"))
    }

    /// An id or a code, letter for letter.
    pub fn id<T: FromStr<Err = String>>(&self, column: &str) -> Read<T> {
        self.read(column, |cell| match (unguarded(&cell.text), damage(cell)) {
            (Some(exact), _) => exact.parse(),
            (None, Some(damage)) => {
                Err(format!("{damage}. Format the column as text, and fill it in again"))
            }
            (None, None) => cell.text.parse(),
        })
    }

    /// A state, a currency or a count, in any letter case.
    pub fn word<T: FromStr<Err: ToString>>(&self, column: &str) -> Read<T> {
        self.read(column, |cell| {
            cell.text.to_lowercase().parse().map_err(|error: T::Err| error.to_string())
        })
    }

    pub fn figure(&self, column: &str) -> Read<Figure> {
        // Semicolons separate the cells where the comma is the decimal mark.
        self.read(column, |cell| plain_number(&cell.text, self.separator == Some(b';'))?.parse())
    }

    pub fn moment(&self, column: &str) -> Read<Moment> {
        self.read(column, |cell| match year_first(&cell.text) {
            Some(iso) => iso.parse(),
            None => Err("must start with the year, like 2027-03-01 09:00, so that day and month cannot be confused".into()),
        })
    }

    fn read<T>(&self, column: &str, parse: impl FnOnce(&Cell) -> Result<T, String>) -> Read<T> {
        let index = self.columns.iter().position(|names| names[0] == column);
        let cell = index.and_then(|index| self.cells.get(self.places[index]?));
        let Some(cell) = cell.filter(|cell| !cell.text.is_empty()) else { return Ok(None) };
        let refuse =
            |rule| Problem::invalid(column, format!("is {}, but {rule}", excerpt(&cell.text)));
        parse(cell).map(Some).map_err(refuse)
    }
}

/// What a spreadsheet has done to an id.
fn damage(cell: &Cell) -> Option<&'static str> {
    let text = cell.text.as_str();
    let is_scientific = text.split_once(['E', 'e']).is_some_and(|(digits, power)| {
        let marked = digits.contains(['.', ',']) || power.starts_with('+');
        marked
            && is_digits(&digits.replacen(['.', ','], "", 1))
            && is_digits(power.trim_start_matches('+'))
    });
    let is_formatted = text
        .split_once('.')
        .is_some_and(|(whole, zeros)| is_digits(whole) && matches!(zeros, "0" | "00"))
        || (text.contains(',') && is_grouped(text, ','));
    if is_scientific {
        Some("a spreadsheet has rounded that from a long number, and its last digits are lost")
    } else if is_formatted {
        Some("a spreadsheet has formatted that as a number")
    } else if cell.is_date {
        Some("the spreadsheet has turned that into a date")
    } else {
        SPREADSHEET_ERRORS.contains(&text).then_some("that is a spreadsheet's error")
    }
}

/// `1,234.50`, `1.234,50` and `1 234,5` without their grouping, and with a decimal point.
fn plain_number(text: &str, comma_country: bool) -> Result<String, String> {
    let spaced = text.replace(['\u{a0}', '\u{202f}'], " ");
    let Some((whole, fraction)) = spaced.rsplit_once(['.', ',']) else {
        return Ok(if is_grouped(&spaced, ' ') { spaced.replace(' ', "") } else { spaced });
    };
    let mark = if spaced[whole.len()..].starts_with(',') { ',' } else { '.' };
    if is_grouped(&spaced, mark) && whole.contains(mark) {
        return Ok(spaced.replace(mark, ""));
    }
    if is_grouped(&spaced, mark) && (mark == ',' || comma_country) {
        return Err("that mark could stand for decimals or for thousands. Write it without a thousands mark, and with other than three decimals".into());
    }
    let grouping =
        [',', '.', ' ', '\''].into_iter().find(|&group| group != mark && is_grouped(whole, group));
    Ok(format!("{}.{fraction}", grouping.map_or(whole.into(), |group| whole.replace(group, ""))))
}

/// Whether `text` is digits in threes, like `12,345,678`.
fn is_grouped(text: &str, mark: char) -> bool {
    text.split_once(mark).is_some_and(|(first, rest)| {
        let leads = is_digits(first) && first.len() <= 3 && !first.starts_with('0');
        leads && rest.split(mark).all(|group| is_digits(group) && group.len() == 3)
    })
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// `2027/3/1 9:00` and `2027年3月1日` in ISO 8601.
fn year_first(text: &str) -> Option<String> {
    let (date, time) = text.split_once([' ', 'T', 't']).unwrap_or((text, ""));
    let parts: Vec<_> = date.trim_end_matches('日').split(['-', '/', '.', '年', '月']).collect();
    let [year, month, day] = parts[..] else { return None };
    let date = (year.len() == 4).then(|| format!("{year}-{month:0>2}-{day:0>2}"))?;
    Some(match time.trim().split_once(':') {
        Some((hour, rest)) => {
            format!("{date}T{hour:0>2}:{}", rest.replace(" UTC", "Z").replace(' ', ""))
        }
        None => format!("{date}{time}"),
    })
}
