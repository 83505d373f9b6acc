//! A connection pool whose every use has a deadline, and which starts afresh after a failure.

use std::{sync::Arc, time::Duration};

use arc_swap::ArcSwap;
use sea_orm::{DatabaseConnection, DbBackend};

use super::{DatabaseUrl, Fault, StoreError};

/// How long any one step waits for the database.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// Lookups by key.
    Read,
    /// Lists and reports, whose best plan depends on the values asked for.
    Search,
    Write,
    Migrate,
}

pub(super) struct Pool {
    url: DatabaseUrl,
    purpose: Purpose,
    current: ArcSwap<DatabaseConnection>,
}

impl Pool {
    pub fn new(url: DatabaseUrl, purpose: Purpose) -> Self {
        Self { current: ArcSwap::from_pointee(url.pool(purpose)), url, purpose }
    }

    pub fn connection(&self) -> Arc<DatabaseConnection> {
        self.current.load_full()
    }

    /// Awaits `work` on `db` for at most `patience`. If the server is lost, the whole pool is
    /// replaced: its other connections are as dead, or lead to a primary that has been demoted.
    pub async fn guard<T, E: Into<StoreError>>(
        &self,
        db: &Arc<DatabaseConnection>,
        patience: Duration,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, StoreError> {
        let result = match tokio::time::timeout(patience, work).await {
            Ok(result) => result.map_err(Into::into),
            Err(_) => Err(StoreError::new(Fault::TimedOut, "the database did not answer in time")),
        };
        if result.as_ref().is_err_and(|error| matches!(error.fault, Fault::Lost | Fault::TimedOut))
        {
            self.current.compare_and_swap(db, Arc::new(self.url.pool(self.purpose)));
        }
        result
    }

    /// Runs work that is safe to repeat, a second time if its connection had gone stale.
    pub async fn run<T, E: Into<StoreError>, F: Future<Output = Result<T, E>>>(
        &self,
        patience: Duration,
        work: impl Fn(Arc<DatabaseConnection>) -> F,
    ) -> Result<T, StoreError> {
        let mut last_try = false;
        loop {
            let db = self.connection();
            match self.guard(&db, patience, work(db.clone())).await {
                Err(error) if error.fault == Fault::Lost && !last_try => last_try = true,
                result => return result,
            }
        }
    }

    /// How many connections are idle, and how many busy.
    pub fn usage(&self) -> (u32, u32) {
        fn of<Db: sqlx::Database>(pool: &sqlx::Pool<Db>) -> (u32, u32) {
            let idle = u32::try_from(pool.num_idle()).unwrap_or(u32::MAX);
            (idle, pool.size().saturating_sub(idle))
        }
        let db = self.connection();
        match self.url.backend() {
            DbBackend::Postgres => of(db.get_postgres_connection_pool()),
            DbBackend::MySql => of(db.get_mysql_connection_pool()),
            _ => of(db.get_sqlite_connection_pool()),
        }
    }

    pub async fn close(&self) {
        // A server that does not answer must not hold up the exit.
        let _ = tokio::time::timeout(Duration::from_millis(500), self.connection().close_by_ref())
            .await;
    }
}
