//! Looks up many keys in many tables at once. PostgreSQL gets one statement for all of them, whose
//! text does not depend on the number of keys; the others get one for each table.

use std::{fmt::Write, time::Duration};

use sea_orm::{
    ConnectionTrait, DbBackend, DbErr, EntityName, EntityTrait, IdenStatic, Iterable, QueryResult,
    Statement, Value,
};

use super::{
    tables::Stored,
    write::{array, columns},
};
use crate::domain::{Books, Receipt, Table, Timestamp};

/// What has been read so far.
#[derive(Default)]
pub struct Loaded {
    pub books: Books,
    pub receipts: Table<Receipt>,
    /// The database's clock at the last fetch that asked for it.
    pub now: Timestamp,
    /// How long the fetch took that looked for earlier answers and records.
    pub check_time: Duration,
}

type Sink = Box<dyn Fn(&mut Loaded, &QueryResult, usize) -> Result<(), DbErr> + Send + Sync>;

struct Lookup {
    table: &'static str,
    columns: Vec<&'static str>,
    condition: &'static str,
    keys: Vec<Vec<Value>>,
    sink: Sink,
}

#[derive(Default)]
pub(super) struct Fetch {
    lookups: Vec<Lookup>,
    clock: bool,
}

const POSTGRES_CLOCK: &str = "(SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint)";
const MYSQL_CLOCK: &str = "SELECT CAST(UNIX_TIMESTAMP(NOW(6)) * 1000000 AS SIGNED)";

impl Fetch {
    /// Hands `sink` each row that meets `condition` for some key, whose parts fill in its `?`s.
    pub fn rows<R: Stored, const PARTS: usize>(
        &mut self,
        condition: &'static str,
        keys: impl IntoIterator<Item = [Value; PARTS]>,
        sink: fn(&mut Loaded, R),
    ) -> &mut Self {
        let keys: Vec<_> = keys.into_iter().map(Vec::from).collect();
        if !keys.is_empty() {
            self.lookups.push(Lookup {
                table: R::Entity::default().table_name(),
                columns: <R::Entity as EntityTrait>::Column::iter()
                    .map(|column| column.as_str())
                    .collect(),
                condition,
                keys,
                sink: Box::new(move |loaded, row, first| {
                    R::read(row, first).map(|row| sink(loaded, row))
                }),
            });
        }
        self
    }

    pub fn clock(&mut self) -> &mut Self {
        self.clock = true;
        self
    }

    pub async fn run(&mut self, db: &impl ConnectionTrait, into: &mut Loaded) -> Result<(), DbErr> {
        let Self { lookups, clock } = std::mem::take(self);
        let backend = db.get_database_backend();
        if lookups.is_empty() && !clock {
            return Ok(());
        }
        if backend == DbBackend::Postgres {
            return all_at_once(db, lookups, clock, into).await;
        }
        if clock && backend == DbBackend::Sqlite {
            into.now = jiff::Timestamp::now().into();
        } else if clock {
            for row in db.query_all_raw(Statement::from_string(backend, MYSQL_CLOCK)).await? {
                into.now = Timestamp::from_micros(row.try_get_by_index(0)?);
            }
        }
        for lookup in &lookups {
            for keys in lookup.keys.chunks(256) {
                for row in db.query_all_raw(lookup.statement(backend, keys)).await? {
                    (lookup.sink)(into, &row, 0)?;
                }
            }
        }
        Ok(())
    }
}

impl Lookup {
    /// The condition with each `?` replaced by a column of the key table `k`.
    fn joined(&self) -> String {
        let mut pieces = self.condition.split('?');
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces
            .enumerate()
            .fold(start, |sql, (index, piece)| format!("{sql}k.column{}{piece}", index + 1))
    }

    fn statement(&self, backend: DbBackend, keys: &[Vec<Value>]) -> Statement {
        // Padded with repeats, so that a few prepared statements serve every batch size.
        let count = keys.len().next_power_of_two();
        let values: Vec<_> = keys.iter().cycle().take(count).flatten().cloned().collect();
        let (table, columns) = (self.table, self.columns.join(", "));
        let sql = if backend == DbBackend::Sqlite && count > 1 {
            let tuples = vec![format!("({})", vec!["?"; keys[0].len()].join(",")); count].join(",");
            format!(
                "SELECT {columns} FROM (VALUES {tuples}) k CROSS JOIN {table} ON {}",
                self.joined()
            )
        } else {
            format!(
                "SELECT {columns} FROM {table} WHERE {}",
                vec![self.condition; count].join(" OR ")
            )
        };
        Statement::from_sql_and_values(backend, sql, values)
    }
}

/// Lays the lookups side by side. Each result row belongs to one of them, and is NULL elsewhere.
/// `OFFSET 0` keeps each lookup one index probe for each key, whatever the statistics say.
async fn all_at_once(
    db: &impl ConnectionTrait,
    mut lookups: Vec<Lookup>,
    clock: bool,
    into: &mut Loaded,
) -> Result<(), DbErr> {
    let mut sql = format!(
        "SELECT {POSTGRES_CLOCK}, * FROM generate_series(0, {}) part",
        lookups.len().max(1) - 1
    );
    let mut values = Vec::new();
    let mut starts = vec![2];
    for (part, lookup) in lookups.iter_mut().enumerate() {
        let columns = columns(std::mem::take(&mut lookup.keys));
        let list = |each: &dyn Fn(usize) -> String| {
            (1..=columns.len()).map(each).collect::<Vec<_>>().join(",")
        };
        let keys = match columns.len() {
            0 => String::new(),
            _ => format!(
                "unnest({}) k({}),",
                list(&|n| format!("${}", values.len() + n)),
                list(&|n| format!("column{n}"))
            ),
        };
        let _ = write!(
            sql,
            " LEFT JOIN LATERAL (SELECT true, t.* FROM {keys} LATERAL (SELECT {} FROM {} WHERE {} OFFSET 0) t \
             WHERE part = {part} OFFSET 0) t{part} ON true",
            lookup.columns.join(", "),
            lookup.table,
            lookup.joined(),
        );
        values.extend(columns.into_iter().map(array));
        starts.push(starts[part] + 1 + lookup.columns.len());
    }

    for row in
        db.query_all_raw(Statement::from_sql_and_values(DbBackend::Postgres, sql, values)).await?
    {
        if clock {
            into.now = Timestamp::from_micros(row.try_get_by_index(0)?);
        }
        let part = row.try_get_by_index::<i32>(1)?.unsigned_abs() as usize;
        if let Some(lookup) = lookups.get(part)
            && row.try_get_by_index::<Option<bool>>(starts[part])?.is_some()
        {
            (lookup.sink)(into, &row, starts[part] + 1)?;
        }
    }
    Ok(())
}

/// One-part keys from ids.
pub(super) fn texts<'a, T: ToString + 'a>(
    ids: impl IntoIterator<Item = &'a T>,
) -> impl Iterator<Item = [Value; 1]> {
    ids.into_iter().map(|id| [id.to_string().into()])
}

pub(super) fn uuids<'a>(
    ids: impl IntoIterator<Item = &'a uuid::Uuid>,
) -> impl Iterator<Item = [Value; 1]> {
    ids.into_iter().map(|id| [(*id).into()])
}

/// The one key of a condition that has no `?`.
pub(super) const NO_KEY: [[Value; 0]; 1] = [[]];
