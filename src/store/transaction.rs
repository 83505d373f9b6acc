//! A batch's transaction: load, write, commit. And the same load as a snapshot, without locks.

use std::{collections::BTreeSet, sync::Arc};

use sea_orm::{
    DatabaseConnection, DatabaseTransaction, DbBackend, DbErr, SqliteTransactionMode,
    TransactionOptions, TransactionTrait,
};

use super::{
    Loaded, LockId, Pool, Store, StoreError, load::load, locks, pool::PATIENCE, write::write,
};
use crate::domain::{Delivery, Wants};

/// One lane's connections.
pub struct Writer(pub(super) Arc<Pool>);

/// Dropping it rolls it back.
pub struct Transaction<'a> {
    pool: &'a Pool,
    db: Arc<DatabaseConnection>,
    inner: DatabaseTransaction,
}

pub(super) async fn begin_writing(db: &DatabaseConnection) -> Result<DatabaseTransaction, DbErr> {
    let sqlite_transaction_mode = Some(SqliteTransactionMode::Immediate);
    db.begin_with_options(TransactionOptions { sqlite_transaction_mode, ..Default::default() })
        .await
}

impl Writer {
    /// Begins, takes the locks that `wants` needs, and loads its rows.
    pub async fn begin(&self, wants: Wants) -> Result<(Transaction<'_>, Loaded), StoreError> {
        let db = self.0.connection();
        let mut loaded = Loaded::default();
        let work = async {
            let inner = begin_writing(&db).await?;
            load(&inner, wants, true, &mut loaded).await.map(|()| inner)
        };
        let inner = self.0.guard(&db, PATIENCE, work).await?;
        Ok((Transaction { pool: &self.0, db, inner }, loaded))
    }

    /// Those of `locks` that nobody holds at this instant.
    pub async fn free(&self, locks: &BTreeSet<LockId>) -> Result<BTreeSet<LockId>, StoreError> {
        self.0.run(PATIENCE, |db| async move { locks::free(&*db, locks).await }).await
    }
}

impl Transaction<'_> {
    pub async fn write(&self, loaded: &Loaded, outbox: &[Delivery]) -> Result<(), StoreError> {
        self.pool.guard(&self.db, PATIENCE, write(&self.inner, loaded, outbox)).await
    }

    /// After an error, the transaction may or may not have committed.
    pub async fn commit(self) -> Result<(), StoreError> {
        self.pool.guard(&self.db, PATIENCE, self.inner.commit()).await
    }
}

impl Store {
    /// Loads what `wants` needs, without locks. For claims, it is one snapshot.
    pub async fn peek(&self, wants: Wants, into: &mut Loaded) -> Result<(), StoreError> {
        let db = self.urgent.connection();
        let work = async {
            if self.url.backend() == DbBackend::Postgres {
                // All that a claim is decided by comes in one statement.
                return load(&*db, wants, false, into).await;
            }
            load(&db.begin().await?, wants, false, into).await
        };
        self.urgent.guard(&db, PATIENCE, work).await
    }
}
