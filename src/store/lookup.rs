//! The SQL of a [`Fetch`](super::fetch::Fetch): a UNION with a branch for each lookup.
//!
//! A result row starts with the number of its lookup. The other columns are shared by all lookups
//! that have one of that type, since setting up a wide statement costs more than running it.

use std::{fmt::Write, ops::Range};

use sea_orm::{DbBackend, Statement, Value};

use super::{cell::array, tables::Shape};

/// Where the clock is, in the row that follows the last lookup's number.
pub(super) const CLOCK_AT: usize = 1;
const POSTGRES_CLOCK: &str = "(extract(epoch FROM clock_timestamp()) * 1000000)::bigint";
const MYSQL_CLOCK: &str = "CAST(UNIX_TIMESTAMP(NOW(6)) * 1000000 AS SIGNED)";

/// Without arrays, a branch lists its keys.
const KEYS_IN_BRANCH: usize = 256;
/// With three parts to a key, that stays well below SQLite's 32,766 parameters.
const BRANCHES_IN_STATEMENT: usize = 24;

pub(super) struct Lookup {
    pub shape: &'static Shape,
    /// The parts of a key fill in its `?`s.
    pub condition: &'static str,
    pub count: usize,
    /// A column for each part of the keys.
    pub keys: Vec<Vec<Value>>,
}

/// The statements, and where each lookup's columns are in their rows.
pub(super) fn plan(
    backend: DbBackend,
    lookups: Vec<Lookup>,
    clock: bool,
) -> (Vec<Statement>, Vec<Vec<usize>>) {
    let mut types = vec!["", "bigint"];
    let places: Vec<_> = lookups.iter().map(|lookup| place(lookup.shape, &mut types)).collect();
    let select = |part: usize, filled: &mut dyn Iterator<Item = (usize, &str)>| {
        let mut cells = vec![None; types.len()];
        filled.for_each(|(place, cell)| cells[place] = Some(cell));
        let mut sql = format!("SELECT {part}");
        for (cell, kind) in cells.into_iter().zip(&types).skip(1) {
            sql.extend([",", cell.unwrap_or("NULL")]);
            if cell.is_none() && backend == DbBackend::Postgres {
                sql.extend(["::", kind]);
            }
        }
        sql
    };

    let mut branches = Vec::new();
    if clock {
        let now = if backend == DbBackend::Postgres { POSTGRES_CLOCK } else { MYSQL_CLOCK };
        branches.push((select(lookups.len(), &mut [(CLOCK_AT, now)].into_iter()), Vec::new()));
    }
    let mut arrays = 0;
    for (part, lookup) in lookups.into_iter().enumerate() {
        let names = lookup.shape.columns.iter().map(|column| column.name);
        let select = select(part, &mut places[part].iter().copied().zip(names));
        if backend == DbBackend::Postgres {
            let sql = format!("{select} FROM {}", lookup.by_arrays(arrays + 1));
            arrays += lookup.keys.len();
            branches.push((sql, lookup.keys.into_iter().map(array).collect()));
            continue;
        }
        for first in (0..lookup.count).step_by(KEYS_IN_BRANCH) {
            let keys = first..lookup.count.min(first + KEYS_IN_BRANCH);
            let (source, values) = lookup.by_list(backend, keys);
            branches.push((format!("{select} FROM {source}"), values));
        }
    }

    let (mut branches, mut statements) = (branches.into_iter(), Vec::new());
    while branches.len() > 0 {
        let (sql, values): (Vec<_>, Vec<_>) = branches.by_ref().take(BRANCHES_IN_STATEMENT).unzip();
        let (sql, values) = (sql.join(" UNION ALL "), values.into_iter().flatten());
        statements.push(Statement::from_sql_and_values(backend, sql, values));
    }
    (statements, places)
}

/// Finds each column a place of its type, and adds to `types` where none is left.
fn place(shape: &Shape, types: &mut Vec<&'static str>) -> Vec<usize> {
    let mut places = Vec::with_capacity(shape.columns.len());
    for column in &shape.columns {
        let free = |place: &usize| types[*place] == column.kind && !places.contains(place);
        let place = (0..types.len()).find(free).unwrap_or_else(|| {
            types.push(column.kind);
            types.len() - 1
        });
        places.push(place);
    }
    places
}

impl Lookup {
    /// What follows FROM on PostgreSQL, where the text does not depend on the number of keys.
    fn by_arrays(&self, first_parameter: usize) -> String {
        let table = self.shape.table;
        match self.equal_columns().as_deref() {
            _ if self.keys.is_empty() => format!("{table} WHERE {}", self.condition),
            // The order singles out the index that starts with the column. On a table of one row,
            // which is when the plan may be made, walking all of another index looks as cheap.
            Some([column]) => format!(
                "(SELECT * FROM {table} WHERE {column} = ANY(${first_parameter}) ORDER BY {column}) found"
            ),
            _ => {
                let part = |n| format!("unnest(${}) column{}", first_parameter + n, n + 1);
                let parts: Vec<_> = (0..self.keys.len()).map(part).collect();
                // `OFFSET 0` keeps it one index probe for each key, whatever the statistics say.
                let probe = format!("SELECT * FROM {table} WHERE {} OFFSET 0", self.joined());
                format!("(SELECT {}) k, LATERAL ({probe}) found", parts.join(","))
            }
        }
    }

    /// What follows FROM on MySQL and SQLite, and its parameters.
    fn by_list(&self, backend: DbBackend, keys: Range<usize>) -> (String, Vec<Value>) {
        // Padded with repeats, so that a few prepared statements serve every batch size.
        let count = keys.len().next_power_of_two();
        let parts = |key: usize| self.keys.iter().map(move |part| part[key].clone());
        let values = keys.cycle().take(count).flat_map(parts).collect();
        let (table, condition) = (self.shape.table, self.condition);
        let sql = match (self.equal_columns(), tuples(self.keys.len(), count)) {
            _ if count == 1 => format!("{table} WHERE {condition}"),
            (_, tuples) if backend == DbBackend::Sqlite => {
                format!("(VALUES {tuples}) k CROSS JOIN {table} ON {}", self.joined())
            }
            // MySQL plans a list in half the time of as many ORs.
            (Some(columns), tuples) => {
                format!("{table} WHERE ({}) IN ({tuples})", columns.join(","))
            }
            (None, _) => format!("{table} WHERE {}", vec![condition; count].join(" OR ")),
        };
        (sql, values)
    }

    /// The condition's columns, if it only compares each with one part of the key.
    fn equal_columns(&self) -> Option<Vec<&str>> {
        self.condition.split(" AND ").map(|term| term.strip_suffix(" = ?")).collect()
    }

    /// The condition with each `?` replaced by a column of the key table `k`.
    fn joined(&self) -> String {
        let mut pieces = self.condition.split('?');
        let mut sql = pieces.next().unwrap_or_default().to_owned();
        for (index, piece) in pieces.enumerate() {
            let _ = write!(sql, "k.column{}{piece}", index + 1);
        }
        sql
    }
}

/// `(?,?),(?,?),…`
pub(super) fn tuples(width: usize, count: usize) -> String {
    let tuple = format!("({})", vec!["?"; width].join(","));
    vec![tuple.as_str(); count].join(",")
}
