//! A batch's transaction: load, write, commit. And the same load as a snapshot, without locks.

use std::{collections::BTreeSet, sync::Arc};

use sea_orm::{
    ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, DbErr,
    SqliteTransactionMode, TransactionOptions, TransactionTrait,
};

use super::{
    Loaded, LockId, Pool, Store, StoreError, load::load, locks, pool::PATIENCE, write::write,
};
use crate::domain::{Delivery, Wants};

/// One lane's connections.
pub struct Writer {
    pool: Arc<Pool>,
    /// An empty transaction that the last commit left open.
    chained: Option<Transaction>,
}

/// Dropping it rolls it back.
pub struct Transaction {
    db: Arc<DatabaseConnection>,
    inner: DatabaseTransaction,
}

pub(super) async fn begin_writing(db: &DatabaseConnection) -> Result<DatabaseTransaction, DbErr> {
    let sqlite_transaction_mode = Some(SqliteTransactionMode::Immediate);
    db.begin_with_options(TransactionOptions { sqlite_transaction_mode, ..Default::default() })
        .await
}

impl Writer {
    pub(super) fn new(pool: Arc<Pool>) -> Self {
        Self { pool, chained: None }
    }

    /// Begins, takes the locks that `wants` needs, and loads its rows.
    pub async fn begin(&mut self, wants: Wants) -> Result<(Transaction, Loaded), StoreError> {
        let (db, chained) = self.chained.take().map(|open| (open.db, open.inner)).unzip();
        let db = db.unwrap_or_else(|| self.pool.connection());
        let mut loaded = Loaded::default();
        let work = async {
            let inner = match chained {
                Some(inner) => inner,
                None => begin_writing(&db).await?,
            };
            load(&inner, wants, true, &mut loaded).await.map(|()| inner)
        };
        let inner = self.pool.guard(&db, PATIENCE, work).await?;
        Ok((Transaction { db, inner }, loaded))
    }

    pub async fn write(
        &self,
        open: &Transaction,
        loaded: &Loaded,
        outbox: &[Delivery],
    ) -> Result<(), StoreError> {
        self.pool.guard(&open.db, PATIENCE, write(&open.inner, loaded, outbox)).await
    }

    /// After an error, the transaction may or may not have committed. The same round trip begins
    /// the next one, so [`Self::begin`] or [`Self::rest`] must follow soon.
    pub async fn commit(&mut self, open: Transaction) -> Result<(), StoreError> {
        if open.db.get_database_backend() == DbBackend::Sqlite {
            return self.pool.guard(&open.db, PATIENCE, open.inner.commit()).await;
        }
        self.pool
            .guard(&open.db, PATIENCE, open.inner.execute_unprepared("COMMIT AND CHAIN"))
            .await?;
        self.chained = Some(open);
        Ok(())
    }

    /// Leaves no transaction open.
    pub fn rest(&mut self) {
        self.chained = None;
    }

    /// Those of `locks` that nobody holds at this instant.
    pub async fn free(&self, locks: &BTreeSet<LockId>) -> Result<BTreeSet<LockId>, StoreError> {
        self.pool.run(PATIENCE, |db| async move { locks::free(&*db, locks).await }).await
    }
}

impl Store {
    /// Loads what `wants` needs, without locks. For claims, it is one snapshot.
    pub async fn peek(&self, wants: Wants, into: &mut Loaded) -> Result<(), StoreError> {
        self.lookups.peek(wants, into).await
    }

    /// [`Self::peek`] for claims, on connections that no other reads can crowd.
    pub async fn peek_urgently(&self, wants: Wants, into: &mut Loaded) -> Result<(), StoreError> {
        self.urgent.peek(wants, into).await
    }
}

impl Pool {
    async fn peek(&self, wants: Wants, into: &mut Loaded) -> Result<(), StoreError> {
        let db = self.connection();
        let work = async {
            if db.get_database_backend() == DbBackend::Postgres {
                // All that a claim is decided by comes in one statement.
                return load(&*db, wants, false, into).await;
            }
            load(&db.begin().await?, wants, false, into).await
        };
        self.guard(&db, PATIENCE, work).await
    }
}
