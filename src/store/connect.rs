//! Database URLs, and the session settings that the promises rest on.

use std::{fmt, path::Path, str::FromStr, time::Duration};

use sea_orm::{DatabaseConnection, DbBackend};
use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection, Executor,
    mysql::MySqlConnectOptions,
    pool::PoolOptions,
    postgres::PgConnectOptions,
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous},
};

use super::Purpose;

/// A checked database URL. It prints without its password.
#[derive(Clone)]
pub struct DatabaseUrl(Box<Options>);

#[derive(Clone)]
enum Options {
    Postgres(PgConnectOptions),
    MySql(MySqlConnectOptions),
    Sqlite(SqliteConnectOptions),
}

/// A bitmap scan reads all that follows a page and then sorts it. The planner picks one whenever it
/// expects few rows, as it does of a sale that began after the last ANALYZE.
const POSTGRES: &str = "SET jit = off; SET enable_bitmapscan = off";
/// The idle limit frees the locks of an instance that stalls inside a transaction.
const POSTGRES_WRITER: &str = "
    SET default_transaction_isolation = 'read committed';
    SET lock_timeout = '500ms';
    SET idle_in_transaction_session_timeout = '5s';
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'";
const POSTGRES_READER: &str = "SET idle_in_transaction_session_timeout = '30s'";
/// Planning a lookup costs more than running it, so it is planned once; and that plan must not
/// depend on how small a table was at the time.
const POSTGRES_BY_KEY: &str = "
    SET plan_cache_mode = force_generic_plan;
    SET max_parallel_workers_per_gather = 0;
    SET enable_seqscan = off;
    SET enable_sort = off";
/// The best plan for a list or a report depends on the range that is asked for.
const POSTGRES_BY_VALUE: &str = "SET plan_cache_mode = force_custom_plan";
/// Otherwise MySQL looks each key up twice: first to estimate how many rows it will find.
const MYSQL_BY_KEY: &str = "SET SESSION eq_range_index_dive_limit = 2";
const MYSQL_WRITER: &str = "
    SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED;
    SET SESSION innodb_lock_wait_timeout = 1, wait_timeout = 5";
const MYSQL_READER: &str = "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ";

/// Statements come in one size for each of a few row counts.
const CACHED_STATEMENTS: usize = 250;

impl DatabaseUrl {
    pub(super) fn backend(&self) -> DbBackend {
        match *self.0 {
            Options::Postgres(_) => DbBackend::Postgres,
            Options::MySql(_) => DbBackend::MySql,
            Options::Sqlite(_) => DbBackend::Sqlite,
        }
    }

    pub(super) fn file(&self) -> Option<&Path> {
        match &*self.0 {
            Options::Sqlite(options) => Some(options.get_filename()),
            _ => None,
        }
    }

    /// Connects once, for the cause of a failure: a pool reports only that it timed out.
    pub(super) async fn try_connect(&self) -> Result<(), sqlx::Error> {
        match &*self.0 {
            Options::Postgres(options) => options.connect().await?.close().await,
            Options::MySql(options) => options.connect().await?.close().await,
            Options::Sqlite(options) => options.connect().await?.close().await,
        }
    }

    /// A pool that connects when it is first used.
    pub(super) fn pool(&self, purpose: Purpose) -> DatabaseConnection {
        let session = |writer, reader| match purpose {
            Purpose::Write => writer,
            Purpose::Read | Purpose::Search | Purpose::Migrate => reader,
        };
        let by_key = matches!(purpose, Purpose::Read | Purpose::Write);
        match (*self.0).clone() {
            Options::Postgres(options) => {
                let plans = if by_key { POSTGRES_BY_KEY } else { POSTGRES_BY_VALUE };
                let sql = [POSTGRES, plans, session(POSTGRES_WRITER, POSTGRES_READER)];
                let pool = pool_options::<sqlx::Postgres>(purpose).after_connect(move |db, _| {
                    let sql = AssertSqlSafe(sql.join(";"));
                    Box::pin(async move { db.execute(sql).await.map(drop) })
                });
                pool.connect_lazy_with(options).into()
            }
            Options::MySql(options) => {
                let sql = session(MYSQL_WRITER, MYSQL_READER);
                let pool = pool_options::<sqlx::MySql>(purpose)
                    .after_connect(move |db, _| {
                        Box::pin(async move {
                            if by_key {
                                db.execute(MYSQL_BY_KEY).await?;
                            }
                            db.execute(sql).await.map(drop)
                        })
                    })
                    // `wait_timeout` also ends a writer that is idle between transactions.
                    .before_acquire(move |_, age| {
                        let fresh =
                            purpose != Purpose::Write || age.idle_for < Duration::from_secs(4);
                        Box::pin(async move { Ok(fresh) })
                    });
                pool.connect_lazy_with(options).into()
            }
            Options::Sqlite(options) => {
                let pool = pool_options::<sqlx::Sqlite>(purpose);
                match purpose {
                    Purpose::Read | Purpose::Search => pool
                        .max_connections(4)
                        .connect_lazy_with(options.pragma("query_only", "on")),
                    Purpose::Migrate => {
                        pool.connect_lazy_with(options.busy_timeout(Duration::from_mins(1)))
                    }
                    Purpose::Write => pool.max_connections(1).connect_lazy_with(
                        options
                            .pragma("cache_size", "-32000")
                            .pragma("temp_store", "memory")
                            .pragma("wal_autocheckpoint", "10000"),
                    ),
                }
                .into()
            }
        }
    }
}

fn pool_options<Db: sqlx::Database>(purpose: Purpose) -> PoolOptions<Db> {
    let size = match purpose {
        Purpose::Search => 8,
        Purpose::Read => 4,
        // sqlx pings a connection as it comes back; a second lets the next batch start meanwhile.
        Purpose::Write => 2,
        Purpose::Migrate => 1,
    };
    PoolOptions::new()
        .max_connections(size)
        .test_before_acquire(false)
        .acquire_timeout(Duration::from_secs(3))
}

impl FromStr for DatabaseUrl {
    type Err = String;

    fn from_str(url: &str) -> Result<Self, String> {
        let cause = |error: sqlx::Error| error.to_string();
        let options = match url.split_once(':').map(|(scheme, _)| scheme) {
            Some("postgres" | "postgresql") => {
                let options = PgConnectOptions::from_str(url).map_err(cause)?;
                let name = options.get_application_name().unwrap_or("couponce").to_owned();
                Options::Postgres(options.application_name(&name).disable_statement_logging())
            }
            Some("mysql" | "mariadb") => {
                let options = MySqlConnectOptions::from_str(url).map_err(cause)?;
                Options::MySql(
                    options.statement_cache_capacity(CACHED_STATEMENTS).disable_statement_logging(),
                )
            }
            Some("sqlite") => {
                let options = SqliteConnectOptions::from_str(url).map_err(cause)?;
                if url.contains(":memory:")
                    || url.contains("mode=memory")
                    || options.get_filename() == Path::new("")
                {
                    return Err("SQLite needs a file, since claims must outlive the process".into());
                }
                Options::Sqlite(
                    options
                        .journal_mode(SqliteJournalMode::Wal)
                        .synchronous(SqliteSynchronous::Full)
                        .busy_timeout(Duration::from_secs(2))
                        .statement_cache_capacity(CACHED_STATEMENTS)
                        .disable_statement_logging(),
                )
            }
            _ => return Err("must start with sqlite://, postgres:// or mysql://".into()),
        };
        Ok(Self(Box::new(options)))
    }
}

impl fmt::Display for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scheme, host, port, name) = match &*self.0 {
            Options::Postgres(o) => ("postgres", o.get_host(), o.get_port(), o.get_database()),
            Options::MySql(o) => ("mysql", o.get_host(), o.get_port(), o.get_database()),
            Options::Sqlite(o) => return write!(f, "sqlite://{}", o.get_filename().display()),
        };
        write!(f, "{scheme}://{host}:{port}/{}", name.unwrap_or_default())
    }
}
