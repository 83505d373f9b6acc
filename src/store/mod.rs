//! The only place that knows SQL: SeaORM entities, and the queries on them.

mod cell;
mod connect;
mod error;
mod fetch;
mod leases;
mod load;
mod locks;
mod lookup;
mod migrate;
#[path = "../../migrations/mod.rs"]
mod migrations;
mod order_stream;
mod outbox;
mod pool;
mod read;
mod retention;
mod snapshot;
mod tables;
mod transaction;
mod verification;
mod write;

use std::sync::Arc;

use sea_orm::DbBackend;

pub use connect::DatabaseUrl;
pub use error::{Fault, StoreError};
pub use fetch::Loaded;
pub use locks::LockId;
pub use order_stream::{OrderStream, StreamEntry, StreamLink};
use pool::{Pool, Purpose};
pub use read::*;
pub use snapshot::{Snapshot, Span};
pub use transaction::{Transaction, Writer};

/// One database.
pub struct Store {
    url: DatabaseUrl,
    /// For lists and reports.
    readers: Arc<Pool>,
    /// For reads by key.
    lookups: Arc<Pool>,
    /// For the reads that claims wait on, which a slow report must not hold up.
    urgent: Arc<Pool>,
    /// For writes outside the lanes. On SQLite it is the one connection that lanes use too.
    chores: Arc<Pool>,
    pools: parking_lot::Mutex<Vec<Arc<Pool>>>,
}

impl Store {
    /// Brings the schema up to date. Any number of instances may do so at once.
    pub async fn open(url: DatabaseUrl) -> Result<Self, StoreError> {
        migrate::run(&url).await?;
        let readers = Arc::new(Pool::new(url.clone(), Purpose::Search));
        let chores = Arc::new(Pool::new(url.clone(), Purpose::Write));
        let urgent = Arc::new(Pool::new(url.clone(), Purpose::Read));
        let lookups = Arc::new(Pool::new(url.clone(), Purpose::Read));
        let pools = vec![readers.clone(), lookups.clone(), urgent.clone(), chores.clone()].into();
        Ok(Self { url, readers, lookups, urgent, chores, pools })
    }

    /// Connections for one lane, which no other work can hold up.
    pub fn writer(&self) -> Writer {
        if self.has_one_writer() {
            return Writer::new(self.chores.clone());
        }
        let pool = Arc::new(Pool::new(self.url.clone(), Purpose::Write));
        self.pools.lock().push(pool.clone());
        Writer::new(pool)
    }

    pub fn has_one_writer(&self) -> bool {
        self.url.backend() == DbBackend::Sqlite
    }

    /// The database's name in OpenTelemetry's conventions.
    pub fn system(&self) -> &'static str {
        match self.url.backend() {
            DbBackend::Postgres => "postgresql",
            DbBackend::MySql => "mysql",
            _ => "sqlite",
        }
    }

    /// How many connections are idle, and how many busy.
    pub fn connections(&self) -> (u32, u32) {
        let pools = self.pools.lock();
        pools
            .iter()
            .map(|pool| pool.usage())
            .fold((0, 0), |sum, one| (sum.0 + one.0, sum.1 + one.1))
    }

    /// Closes every connection, which on SQLite folds the log back into the file.
    pub async fn close(&self) {
        let pools = self.pools.lock().clone();
        for pool in pools {
            pool.close().await;
        }
    }
}
