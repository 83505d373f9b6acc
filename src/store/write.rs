//! Writes what a batch added and changed. PostgreSQL gets one statement for all tables; the others
//! get multi-row inserts.

use sea_orm::{
    ColumnTrait, ConnectionTrait, DbBackend, DbErr, EntityName, EntityTrait, IdenStatic, Iterable,
    Statement, Value,
};
use uuid::Uuid;

use super::{Loaded, tables::Stored};
use crate::domain::{Delivery, Keyed, Mark, Table};

/// Rows for one table.
struct Insert {
    table: &'static str,
    /// Each name, and whether it may be NULL. The key comes first.
    columns: Vec<(&'static str, bool)>,
    key_len: usize,
    /// New rows are plain inserts, so that a unique index can refuse them.
    replace: bool,
    rows: Vec<Vec<Value>>,
}

#[derive(Default)]
struct Writes(Vec<Insert>);

impl Writes {
    fn rows<'a, R: Stored>(
        &mut self,
        rows: impl IntoIterator<Item = &'a R>,
        replace: bool,
    ) -> &mut Self {
        let rows: Vec<_> = rows.into_iter().map(R::cells).collect();
        if !rows.is_empty() {
            let columns = <R::Entity as EntityTrait>::Column::iter();
            self.0.push(Insert {
                table: R::Entity::default().table_name(),
                columns: columns.map(|column| (column.as_str(), column.def().is_null())).collect(),
                key_len: <R::Entity as EntityTrait>::PrimaryKey::iter().count(),
                replace,
                rows,
            });
        }
        self
    }

    fn table<R: Stored + Keyed>(&mut self, table: &Table<R>) -> &mut Self {
        self.rows(table.marked(Mark::Added), false).rows(table.marked(Mark::Changed), true)
    }
}

pub(super) async fn write(
    db: &impl ConnectionTrait,
    loaded: &Loaded,
    outbox: &[Delivery],
) -> Result<(), DbErr> {
    let books = &loaded.books;
    let mut writes = Writes::default();
    writes
        .table(&books.records)
        .table(&loaded.receipts)
        .table(&books.activities)
        .table(&books.counters)
        .table(&books.claims)
        .table(&books.codes)
        .table(&books.grants)
        .table(&books.redemptions)
        .table(&books.orders)
        .table(&books.refunds)
        .table(&books.progress)
        .table(&books.rewards)
        .table(&books.balances)
        .table(&books.transfers)
        .table(&books.api_keys)
        .table(&books.token_secrets)
        .table(&books.webhooks)
        .rows(&books.ledger, false)
        .rows(&books.events, false)
        .rows(outbox, false);

    let backend = db.get_database_backend();
    if backend == DbBackend::Postgres {
        return db.execute_raw(all_at_once(writes.0)).await.map(drop);
    }
    for mut table in writes.0 {
        let mut rows = std::mem::take(&mut table.rows).into_iter();
        while rows.len() > 0 {
            // Few distinct sizes, so that their prepared statements stay cached.
            let count = if rows.len() < 16 { rows.len() } else { rows.len().min(256) / 16 * 16 };
            let tuple = format!("({})", vec!["?"; table.columns.len()].join(","));
            let sql =
                table.sql(backend, &format!("VALUES {}", vec![tuple.as_str(); count].join(",")));
            let values: Vec<_> = rows.by_ref().take(count).flatten().collect();
            db.execute_raw(Statement::from_sql_and_values(backend, sql, values)).await?;
        }
    }
    Ok(())
}

impl Insert {
    fn sql(&self, backend: DbBackend, source: &str) -> String {
        let names: Vec<_> = self.columns.iter().map(|(name, _)| *name).collect();
        let (key, rest) = names.split_at(self.key_len);
        let set = |each: fn(&&str) -> String| rest.iter().map(each).collect::<Vec<_>>().join(",");
        let on_conflict = match backend {
            _ if !self.replace => String::new(),
            DbBackend::MySql => {
                format!("ON DUPLICATE KEY UPDATE {}", set(|name| format!("{name}=VALUES({name})")))
            }
            _ => format!(
                "ON CONFLICT ({}) DO UPDATE SET {}",
                key.join(","),
                set(|name| format!("{name}=excluded.{name}"))
            ),
        };
        format!("INSERT INTO {} ({}) {source} {on_conflict}", self.table, names.join(","))
    }
}

/// Each column travels as one array, so the statement's text does not depend on the batch's size.
/// Most columns of a batch are the same in every row, and then their array has just that value.
fn all_at_once(tables: Vec<Insert>) -> Statement {
    let mut values = Vec::new();
    let mut inserts = Vec::new();
    for mut table in tables {
        let (mut cells, mut sources) = (Vec::new(), Vec::new());
        for ((cell, &(_, nullable)), n) in
            table.rows[0].iter().zip(&table.columns).zip(values.len() + 1..)
        {
            let value = format!("COALESCE(c{n}, (SELECT (${n})[1]))");
            cells.push(if nullable {
                format!("NULLIF({value}, {})", blank(cell).1)
            } else {
                value
            });
            sources.push(format!("unnest(${n}) c{n}"));
        }
        let source =
            format!("SELECT {} FROM (SELECT {}) cells", cells.join(","), sources.join(","));
        inserts.push(format!(
            "w{} AS ({})",
            inserts.len(),
            table.sql(DbBackend::Postgres, &source)
        ));
        // Rows differ in their keys, so some array always has the full length.
        let mut columns = columns(std::mem::take(&mut table.rows));
        for column in
            columns.iter_mut().filter(|column| column.iter().all(|cell| *cell == column[0]))
        {
            column.truncate(1);
        }
        values.extend(columns.into_iter().map(array));
    }
    Statement::from_sql_and_values(
        DbBackend::Postgres,
        format!("WITH {} SELECT", inserts.join(", ")),
        values,
    )
}

pub(super) fn columns(rows: Vec<Vec<Value>>) -> Vec<Vec<Value>> {
    let width = rows.first().map_or(0, Vec::len);
    let mut columns: Vec<_> = (0..width).map(|_| Vec::with_capacity(rows.len())).collect();
    for row in rows {
        columns.iter_mut().zip(row).for_each(|(column, cell)| column.push(cell));
    }
    columns
}

/// `cells` is not empty.
pub(super) fn array(mut cells: Vec<Value>) -> Value {
    for cell in cells.iter_mut().filter(|cell| !cell.is_some()) {
        *cell = blank(cell).0;
    }
    Value::Array(cells[0].array_type(), Some(Box::new(cells)))
}

/// SeaORM cannot bind a NULL inside an array, so it travels as a value that no optional column
/// ever holds. This gives that value and its SQL.
fn blank(like: &Value) -> (Value, &'static str) {
    match like {
        Value::BigInt(_) => (i64::MIN.into(), "'-9223372036854775808'"),
        Value::Uuid(_) => (Uuid::nil().into(), "'00000000-0000-0000-0000-000000000000'"),
        _ => (String::new().into(), "''"),
    }
}
