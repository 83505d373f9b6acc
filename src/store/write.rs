//! Writes what a batch added and changed. PostgreSQL gets one statement for all tables; the others
//! get multi-row inserts.

use std::mem::take;

use sea_orm::{ConnectionTrait, DbBackend, DbErr, Statement};

use super::{
    Loaded,
    cell::{Cells, array, blank},
    lookup::tuples,
    tables::{Shape, Stored},
};
use crate::domain::{ClaimEvent, Delivery, Keyed, Mark, Table};

/// Rows for one table.
struct Insert {
    shape: &'static Shape,
    /// New rows are plain inserts, so that a unique index can refuse them.
    replace: bool,
    rows: usize,
    cells: Vec<Cells>,
}

#[derive(Default)]
struct Writes(Vec<Insert>);

impl Writes {
    fn rows<'a, R: Stored>(
        &mut self,
        rows: impl IntoIterator<Item = &'a R>,
        replace: bool,
    ) -> &mut Self {
        let rows: Vec<_> = rows.into_iter().collect();
        if !rows.is_empty() {
            let cells = R::columns(&rows);
            self.0.push(Insert { shape: R::shape(), replace, rows: rows.len(), cells });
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
    let (mut claim_events, mut events) = (Vec::new(), Vec::new());
    for event in &books.events {
        match ClaimEvent::of(event) {
            Some(created) => claim_events.push(created),
            None => events.push(event),
        }
    }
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
        .rows(&claim_events, false)
        .rows(events, false)
        .rows(outbox, false);

    let backend = db.get_database_backend();
    if backend == DbBackend::Postgres {
        return db.execute_raw(all_at_once(writes.0)).await.map(drop);
    }
    for mut table in writes.0 {
        let mut rows = 0..table.rows;
        while !rows.is_empty() {
            // Few distinct sizes, so that their prepared statements stay cached.
            let count = if rows.len() < 16 { rows.len() } else { rows.len().min(256) / 16 * 16 };
            let sql = table.sql(backend, &format!("VALUES {}", tuples(table.cells.len(), count)));
            let mut values = Vec::with_capacity(count * table.cells.len());
            for row in rows.by_ref().take(count) {
                values.extend(table.cells.iter_mut().map(|column| column.take(row)));
            }
            db.execute_raw(Statement::from_sql_and_values(backend, sql, values)).await?;
        }
    }
    Ok(())
}

impl Insert {
    fn sql(&self, backend: DbBackend, source: &str) -> String {
        let names: Vec<_> = self.shape.columns.iter().map(|column| column.name).collect();
        let (key, rest) = names.split_at(self.shape.key_len);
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
        format!("INSERT INTO {} ({}) {source} {on_conflict}", self.shape.table, names.join(","))
    }
}

/// Each column travels as one array, so the statement's text does not depend on the batch's size.
/// A column that is the same in every row is far cheaper as one value, but that does change the
/// text. So it is done only where the next batch is likely to be alike: for a lone row in each
/// table, and for more rows than agree by chance.
fn all_at_once(tables: Vec<Insert>) -> Statement {
    let lone = tables.iter().all(|table| table.rows == 1);
    let (mut inserts, mut values) = (Vec::new(), Vec::new());
    for mut table in tables {
        let (mut cells, mut arrays) = (Vec::new(), Vec::new());
        for (Cells(mut column), shape) in
            take(&mut table.cells).into_iter().zip(&table.shape.columns)
        {
            let n = values.len() + 1;
            if column.len() == 1 && (lone || table.rows >= 16) {
                cells.push(format!("${n}"));
                values.append(&mut column);
                continue;
            }
            cells.push(match blank(&column[0]) {
                (_, blank) if shape.nullable => format!("NULLIF(c{n}, {blank})"),
                _ => format!("c{n}"),
            });
            arrays.push(format!("unnest(${n}) c{n}"));
            column.resize(table.rows, column[0].clone());
            values.push(array(column));
        }
        let mut source = format!("SELECT {}", cells.join(","));
        if !arrays.is_empty() {
            source.extend([" FROM (SELECT ", &arrays.join(","), ") cells"]);
        }
        inserts.push(format!(
            "w{} AS ({})",
            inserts.len(),
            table.sql(DbBackend::Postgres, &source)
        ));
    }
    let sql = format!("WITH {} SELECT", inserts.join(", "));
    Statement::from_sql_and_values(DbBackend::Postgres, sql, values)
}
