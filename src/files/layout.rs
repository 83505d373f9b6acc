//! The columns that each kind of file has, and how its header is recognised.

use super::{Record, excerpt, unreadable};
use crate::domain::Problem;

/// The columns of one kind of file. Others in the file are ignored.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// Each column's name, then the other headings that it is known by.
    pub(super) columns: &'static [&'static [&'static str]],
    /// How many of the first columns every file must have.
    required: usize,
}

const USER_ID: &[&str] = &["user_id", "user_ids", "用户ID", "用户编号"];
const CODE: &[&str] =
    &["code", "codes", "coupon_code", "promo_code", "voucher_code", "券码", "兑换码", "优惠码"];
const ORDER_ID: &[&str] = &["order_id", "订单号", "订单编号"];

impl Layout {
    pub const RECIPIENTS: Self = Self { columns: &[USER_ID], required: 1 };
    pub const CODES: Self = Self { columns: &[CODE], required: 1 };
    pub const CLAIMS: Self = Self {
        columns: &[
            &["external_id"],
            USER_ID,
            &["activity_id"],
            &["coupon_id"],
            &["claimed_at"],
            &["state"],
            &["valid_until"],
            CODE,
            ORDER_ID,
        ],
        required: 6,
    };
    pub const ORDERS: Self = Self {
        columns: &[
            ORDER_ID,
            USER_ID,
            &["amount"],
            &["status"],
            &["currency"],
            &["paid_at"],
            &["commission"],
            &["revision"],
        ],
        required: 4,
    };
}

/// A layout with the caller's own headings in place of the usual ones.
pub(super) struct Headings(Vec<Heading>);

struct Heading {
    column: &'static str,
    /// The first is the one to ask for in a message.
    names: Vec<String>,
    required: bool,
}

impl Headings {
    /// `mapping` is like `user_id:Customer No,amount:Paid`.
    pub fn new(layout: Layout, mapping: Option<&str>) -> Result<Self, Problem> {
        let usual = layout.columns.iter().enumerate().map(|(index, names)| Heading {
            column: names[0],
            names: names.iter().map(ToString::to_string).collect(),
            required: index < layout.required,
        });
        let mut all: Vec<_> = usual.collect();
        for pair in mapping.into_iter().flat_map(|mapping| mapping.split(',')) {
            let (column, name) = pair.split_once([':', '=']).unwrap_or_default();
            let known = all.iter_mut().find(|heading| heading.column == column.trim());
            let Some(heading) = known.filter(|_| !plain(name).is_empty()) else {
                let columns: Vec<_> = layout.columns.iter().map(|names| names[0]).collect();
                let rule = format!(
                    "must be pairs like `{}:Heading`, joined by commas, for any of {}",
                    columns[0],
                    columns.join(", ")
                );
                return Err(Problem::invalid("columns", rule));
            };
            (heading.names, heading.required) = (vec![name.trim().into()], true);
        }
        Ok(Self(all))
    }

    /// Whether `record` names every required column.
    pub fn fit(&self, record: &Record) -> bool {
        self.missing(record).next().is_none()
    }

    /// Where each column of the layout is in the header `record`.
    pub fn places(&self, record: &Record) -> Result<Vec<Option<usize>>, Problem> {
        let place = |heading: &Heading| match heading.places(record)[..] {
            [] => Ok(None),
            [only] => Ok(Some(only)),
            _ => Err(unreadable(format!(
                "Line {} has more than one column for `{}`. Rename or remove the others.",
                record.line, heading.column
            ))),
        };
        self.0.iter().map(place).collect()
    }

    /// Why none of `records` is the header, told of the one that comes closest.
    pub fn not_found<'a>(&self, records: impl Iterator<Item = &'a Record>) -> Problem {
        let closest = records.min_by_key(|record| {
            (self.missing(record).count(), usize::MAX - record.filled().count())
        });
        let Some(record) = closest else { return unreadable("The file is empty.") };
        let missing: Vec<_> = self.missing(record).collect();
        let wanted: Vec<_> = missing.iter().map(|heading| excerpt(&heading.names[0])).collect();
        let found: Vec<_> = record.filled().take(20).map(|(_, text)| excerpt(text)).collect();
        unreadable(format!(
            "The file has no column {}. Line {} has {}. Add a header, or give the file's own \
             headings in `columns`, like `{}:Heading`.",
            wanted.join(", "),
            record.line,
            found.join(", "),
            missing.first().map_or("", |heading| heading.column),
        ))
        .about("columns")
    }

    fn missing(&self, record: &Record) -> impl Iterator<Item = &Heading> {
        self.0.iter().filter(|heading| heading.required && heading.places(record).is_empty())
    }
}

impl Heading {
    fn places(&self, record: &Record) -> Vec<usize> {
        let names: Vec<_> = self.names.iter().map(|name| plain(name)).collect();
        record
            .filled()
            .filter(|(_, text)| names.contains(&plain(text)))
            .map(|(place, _)| place)
            .collect()
    }
}

/// The spelling in which `User ID`, `userId` and `user_id` are the same.
pub(super) fn plain(heading: &str) -> String {
    let letters = heading.chars().filter(|c| !c.is_whitespace() && !"_-.:：*".contains(*c));
    letters.flat_map(char::to_lowercase).collect()
}
