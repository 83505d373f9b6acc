//! An empty database for one test, and plain SQL on it.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};

use sea_orm::{
    ConnectOptions, ConnectionTrait, DatabaseConnection, DatabaseTransaction, QueryResult,
    Statement, TransactionTrait, TryGetableMany,
};

use super::{Scratch, Server, mysql, postgres};

/// The password of every database user.
pub const PASSWORD: &str = "database-password-of-the-tests";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Sqlite,
    Postgres,
    MySql,
}

pub struct Database {
    backend: Backend,
    home: Home,
}

enum Home {
    File(Scratch),
    Server { server: Arc<Server>, name: String },
}

// Shared servers are never crashed, so they need not wait for the disk.
static POSTGRES: LazyLock<Arc<Server>> =
    LazyLock::new(|| Arc::new(postgres::start(&["fsync=off", "max_connections=400"])));
static MYSQL: LazyLock<Arc<Server>> = LazyLock::new(|| {
    Arc::new(mysql::start(&[
        "innodb-flush-log-at-trx-commit=2",
        "innodb-file-per-table=off",
        "max-connections=400",
    ]))
});

impl Database {
    /// A database on the server that all tests of this process share.
    pub async fn shared(backend: Backend) -> Self {
        match backend {
            Backend::Sqlite => Self::file(),
            Backend::Postgres => Self::create(backend, Arc::clone(&POSTGRES)).await,
            Backend::MySql => Self::create(backend, Arc::clone(&MYSQL)).await,
        }
    }

    /// A database on a server of its own with default settings, to crash or to measure.
    pub async fn private(backend: Backend) -> Self {
        match backend {
            Backend::Sqlite => Self::file(),
            Backend::Postgres => Self::create(backend, Arc::new(postgres::start(&[]))).await,
            Backend::MySql => Self::create(backend, Arc::new(mysql::start(&[]))).await,
        }
    }

    /// Makes a database on `server`, with an owner of the same name who has no other rights.
    pub async fn create(backend: Backend, server: Arc<Server>) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let name = format!("shop{}", COUNT.fetch_add(1, Ordering::Relaxed));
        let statements = if backend == Backend::Postgres {
            vec![
                format!("CREATE USER {name} PASSWORD '{PASSWORD}'"),
                format!("CREATE DATABASE {name} OWNER {name}"),
            ]
        } else {
            vec![
                format!("CREATE USER {name}@'127.0.0.1' IDENTIFIED BY '{PASSWORD}'"),
                format!("CREATE DATABASE {name}"),
                format!("GRANT ALL ON {name}.* TO {name}@'127.0.0.1'"),
            ]
        };
        let home = Home::Server { server, name };
        let database = Self { backend, home };
        administer(&database.connect_as_admin().await, &statements).await;
        database
    }

    fn file() -> Self {
        Self { backend: Backend::Sqlite, home: Home::File(Scratch::new()) }
    }

    pub fn backend(&self) -> Backend {
        self.backend
    }

    pub fn server(&self) -> &Server {
        match &self.home {
            Home::File(_) => panic!("SQLite has no server"),
            Home::Server { server, .. } => server,
        }
    }

    /// The value for `COUPONCE_DATABASE_URL`.
    pub fn url(&self) -> String {
        match &self.home {
            Home::File(directory) => format!("sqlite://{}", directory.join("shop.db").display()),
            Home::Server { server, .. } => self.url_via(server.address()),
        }
    }

    /// The URL of this database behind a proxy, or on a standby.
    pub fn url_via(&self, address: SocketAddr) -> String {
        let Home::Server { name, .. } = &self.home else {
            panic!("SQLite has no address");
        };
        let scheme = match self.backend {
            Backend::Postgres => "postgres",
            _ => "mysql",
        };
        format!("{scheme}://{name}:{PASSWORD}@{address}/{name}")
    }

    /// One connection with the service's own rights, which keeps its session between statements.
    pub async fn connect(&self) -> DatabaseConnection {
        match self.backend {
            Backend::Sqlite => connect(self.url() + "?mode=rwc").await,
            _ => connect(self.url()).await,
        }
    }

    /// One connection as the administrator of the whole server.
    pub async fn connect_as_admin(&self) -> DatabaseConnection {
        match self.backend {
            Backend::Postgres => connect(postgres::admin_url(self.server().address())).await,
            _ => connect(mysql::admin_url(self.server().address())).await,
        }
    }

    /// Runs a statement and returns how many rows it changed.
    pub async fn execute(&self, sql: &str) -> u64 {
        let connection = self.connect().await;
        let result = connection.execute_unprepared(sql).await.expect(sql);
        connection.close().await.unwrap();
        result.rows_affected()
    }

    /// The rows of a query, each as one value or a tuple, such as `(String, i64)`.
    pub async fn rows<T: TryGetableMany>(&self, sql: &str) -> Vec<T> {
        let connection = self.connect().await;
        let statement = Statement::from_string(connection.get_database_backend(), sql);
        let rows = connection.query_all_raw(statement).await.expect(sql);
        connection.close().await.unwrap();
        let parsed = rows.iter().map(QueryResult::try_get_many_by_index);
        parsed.collect::<Result<_, _>>().expect(sql)
    }

    /// Holds the locks of all activities (on SQLite, of the whole file) until rolled back.
    pub async fn lock_activities(&self) -> DatabaseTransaction {
        let sql = match self.backend {
            Backend::Sqlite => "DELETE FROM locks",
            // In the service's own order, so that the two cannot deadlock.
            _ => "SELECT id FROM locks WHERE id BETWEEN 2 << 20 AND 3 << 20 ORDER BY id FOR UPDATE",
        };
        let transaction = self.connect().await.begin().await.unwrap();
        transaction.execute_unprepared(sql).await.expect(sql);
        transaction
    }

    /// Counts the rows of `from`: a table, perhaps with a WHERE clause.
    pub async fn count(&self, from: &str) -> i64 {
        self.rows(&format!("SELECT COUNT(*) FROM {from}")).await[0]
    }
}

/// A pool of one connection to any URL.
pub async fn connect(url: String) -> DatabaseConnection {
    let mut options = ConnectOptions::new(&url);
    options.max_connections(1).sqlx_logging(false);
    sea_orm::Database::connect(options).await.expect(&url)
}

/// Runs statements one by one, as those that may not be in a transaction require.
pub async fn administer(admin: &DatabaseConnection, statements: &[impl AsRef<str>]) {
    for sql in statements.iter().map(AsRef::as_ref) {
        admin.execute_unprepared(sql).await.expect(sql);
    }
}
