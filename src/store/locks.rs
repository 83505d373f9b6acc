//! Row locks, which serialise all instances.
//!
//! They are rows of the `locks` table, made on first use, so that an order or a balance can be
//! locked before it exists: otherwise an order and its early refund would miss each other. Ids are
//! hashed into a fixed range, which bounds the table; two that collide merely share a lock.

use std::collections::BTreeSet;

use sea_orm::{ConnectionTrait, DbBackend, DbErr, Statement};
use uuid::Uuid;

use crate::domain::{ActivityId, OrderId, UserId, digest};

/// Locks are always taken in ascending order: orders, activities, claims, balances.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LockId(u32);

impl LockId {
    pub(super) const ADMIN: Self = Self(5 << Self::BITS);
    const BITS: u32 = 20;

    pub(super) fn order(id: &OrderId) -> Self {
        Self::new(1, id.as_str().as_bytes())
    }

    pub fn activity(id: &ActivityId) -> Self {
        Self::new(2, id.as_str().as_bytes())
    }

    pub(super) fn claim(id: &Uuid) -> Self {
        Self::new(3, id.as_bytes())
    }

    pub(super) fn balance(id: &UserId) -> Self {
        Self::new(4, id.as_str().as_bytes())
    }

    /// Spreads locks evenly over `count` lanes.
    pub fn among(self, count: usize) -> usize {
        self.0 as usize % count
    }

    /// Every version of Couponce that shares a database must hash alike.
    fn new(rank: u32, id: &[u8]) -> Self {
        Self(rank << Self::BITS | digest(&[id]).as_fields().0 >> (32 - Self::BITS))
    }
}

pub(super) async fn take(
    db: &impl ConnectionTrait,
    locks: impl Iterator<Item = LockId>,
) -> Result<(), DbErr> {
    let locks: BTreeSet<_> = locks.collect();
    match db.get_database_backend() {
        _ if locks.is_empty() => Ok(()),
        DbBackend::Postgres => {
            // The update never happens, but the row that it would change is locked.
            let sql = "INSERT INTO locks SELECT unnest($1) ON CONFLICT (id) DO UPDATE SET id = locks.id WHERE false";
            let ids: Vec<_> = locks.iter().map(|lock| i64::from(lock.0)).collect();
            db.execute_raw(Statement::from_sql_and_values(DbBackend::Postgres, sql, [ids.into()]))
                .await
                .map(drop)
        }
        DbBackend::MySql => {
            let sql = format!(
                "INSERT INTO locks VALUES ({}) ON DUPLICATE KEY UPDATE id = id",
                list(&locks, "),(")
            );
            db.execute_unprepared(&sql).await.map(drop)
        }
        // BEGIN IMMEDIATE has locked the whole file.
        _ => Ok(()),
    }
}

/// Those of `locks` that nobody holds at this instant.
pub(super) async fn free(
    db: &impl ConnectionTrait,
    locks: &BTreeSet<LockId>,
) -> Result<BTreeSet<LockId>, DbErr> {
    let backend = db.get_database_backend();
    if locks.is_empty() || backend == DbBackend::Sqlite {
        return Ok(BTreeSet::new());
    }
    let sql =
        format!("SELECT id FROM locks WHERE id IN ({}) FOR UPDATE SKIP LOCKED", list(locks, ","));
    let rows = db.query_all_raw(Statement::from_string(backend, sql)).await?;
    rows.iter()
        .map(|row| Ok(LockId(row.try_get_by_index::<i64>(0)?.try_into().unwrap_or(0))))
        .collect()
}

fn list(locks: &BTreeSet<LockId>, separator: &str) -> String {
    locks.iter().map(|lock| lock.0.to_string()).collect::<Vec<_>>().join(separator)
}
