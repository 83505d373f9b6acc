//! Turns one table definition into each database's DDL.

use sea_orm::{ConnectionTrait, DbBackend, DbErr, Statement};
use sea_orm_migration::SchemaManager;

pub struct Table {
    pub name: &'static str,
    /// SQL, in which `$id`, `$word`, `$uuid`, `$text` and `$blob` stand for column types.
    pub columns: &'static str,
    pub indexes: &'static [Index],
}

/// A name and its columns.
pub enum Index {
    Plain(&'static str, &'static str),
    /// Leaves out the rows whose first column is NULL, where the database can.
    Sparse(&'static str, &'static str),
    SparseUnique(&'static str, &'static str),
}

/// Creates the tables, or none of them if a name is taken by a table of someone else's.
pub async fn create(manager: &SchemaManager<'_>, tables: &[Table]) -> Result<(), DbErr> {
    let db = manager.get_connection();
    let mut missing = Vec::new();
    for table in tables {
        if !manager.has_table(table.name).await? {
            missing.push(table);
        } else if !left_by_a_crash(db, table.name).await? {
            return Err(DbErr::Migration(format!(
                "the database has a table `{}` that Couponce did not create; give Couponce a database of its own",
                table.name
            )));
        }
    }
    for statement in missing.iter().flat_map(|table| table.statements(db.get_database_backend())) {
        db.execute_unprepared(&statement).await?;
    }
    Ok(())
}

/// Keeps PostgreSQL from gathering statistics on a column that leads an index. If it knew that one
/// value is common, it would look for that value's newest rows along the primary key instead, and
/// pass over every row of a later sale on the way.
pub async fn hide_skew(
    manager: &SchemaManager<'_>,
    table: &str,
    column: &str,
) -> Result<(), DbErr> {
    if manager.get_database_backend() == DbBackend::Postgres {
        let sql = format!("ALTER TABLE {table} ALTER {column} SET STATISTICS 0");
        manager.get_connection().execute_unprepared(&sql).await?;
    }
    Ok(())
}

/// MySQL commits each CREATE by itself, so a migration that was cut short leaves tables behind.
/// Their comment tells them from foreign ones.
async fn left_by_a_crash(db: &impl ConnectionTrait, table: &str) -> Result<bool, DbErr> {
    if db.get_database_backend() != DbBackend::MySql {
        return Ok(false);
    }
    let sql = "SELECT 1 FROM information_schema.tables \
               WHERE table_schema = DATABASE() AND table_name = ? AND table_comment = 'couponce'";
    let statement = Statement::from_sql_and_values(DbBackend::MySql, sql, [table.into()]);
    Ok(db.query_one_raw(statement).await?.is_some())
}

impl Table {
    fn statements(&self, backend: DbBackend) -> Vec<String> {
        // Ids compare byte by byte everywhere, so that `Alice` and `alice` are two users.
        let types = match backend {
            DbBackend::Postgres => {
                ["TEXT COLLATE \"C\"", "TEXT COLLATE \"C\"", "UUID", "TEXT", "BYTEA"]
            }
            DbBackend::MySql => {
                ["VARCHAR(128)", "VARCHAR(32)", "BINARY(16)", "LONGTEXT", "LONGBLOB"]
            }
            _ => ["TEXT", "TEXT", "BLOB", "TEXT", "BLOB"],
        };
        let placeholders = ["$id", "$word", "$uuid", "$text", "$blob"].into_iter().zip(types);
        let columns =
            placeholders.fold(self.columns.to_owned(), |sql, (from, to)| sql.replace(from, to));

        let name = self.name;
        let indexes = self.indexes.iter().map(|index| match *index {
            Index::Plain(index, on) => ("INDEX", index, on, false),
            Index::Sparse(index, on) => ("INDEX", index, on, true),
            Index::SparseUnique(index, on) => ("UNIQUE INDEX", index, on, true),
        });
        if backend == DbBackend::MySql {
            // One statement, so that a table never exists without its indexes.
            let indexes = indexes.map(|(kind, index, on, _)| format!("{kind} {index} ({on})"));
            let parts = std::iter::once(columns).chain(indexes).collect::<Vec<_>>().join(", ");
            let options = "ENGINE InnoDB CHARSET utf8mb4 COLLATE utf8mb4_bin COMMENT 'couponce'";
            return vec![format!("CREATE TABLE {name} ({parts}) {options}")];
        }

        // SQLite stores small rows best in the primary key's own tree.
        let clustered = backend == DbBackend::Sqlite && !self.columns.contains("$blob");
        let options = if clustered { "WITHOUT ROWID" } else { "" };
        let indexes = indexes.map(|(kind, index, on, sparse)| {
            let first = on.split(',').next().unwrap_or(on);
            let filter = if sparse { format!("WHERE {first} IS NOT NULL") } else { String::new() };
            format!("CREATE {kind} {index} ON {name} ({on}) {filter}")
        });
        std::iter::once(format!("CREATE TABLE {name} ({columns}) {options}"))
            .chain(indexes)
            .collect()
    }
}
