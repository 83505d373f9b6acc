//! Queries that change nothing. None holds a lock or keeps a transaction open.

mod access;
mod activities;
mod claims;
mod events;
mod exports;
mod orders;
mod summary;
mod timeline;
mod webhooks;

use sea_orm::{
    ColumnTrait, ConnectionTrait, DbErr, EntityTrait, Order, QueryFilter, QueryOrder, QuerySelect,
    QueryTrait, Select, Value,
    sea_query::extension::mysql::{IndexHintScope, MySqlSelectStatementExt},
};

pub use self::{
    access::Access,
    claims::ClaimFilter,
    events::EventFilter,
    summary::SummaryLine,
    timeline::{Bucket, Timeline},
};
use super::{Loaded, Pool, Store, StoreError, fetch::Fetch, pool::PATIENCE, tables::Stored};

/// Up to `limit` rows that follow the one whose key is `after`.
#[derive(Clone, Debug)]
pub struct Page<K> {
    pub after: Option<K>,
    pub limit: u64,
}

impl<K> Page<K> {
    fn of<E: EntityTrait>(
        &self,
        query: Select<E>,
        key: impl ColumnTrait,
        order: Order,
        value: impl Fn(&K) -> Value,
    ) -> Select<E> {
        let beyond = self.after.as_ref().map(|after| match order {
            Order::Desc => key.lt(value(after)),
            _ => key.gt(value(after)),
        });
        query.apply_if(beyond, QueryFilter::filter).order_by(key, order).limit(self.limit)
    }
}

/// A table's rows, read along `index`. Left to itself, MariaDB may use only the columns that are
/// compared for equality, and so reach each page by walking over all the pages before it.
pub(super) fn along<E: EntityTrait>(_: E, index: &'static str) -> Select<E> {
    let mut query = E::find();
    QueryTrait::query(&mut query).force_index(index, IndexHintScope::All);
    query
}

/// Keeps the rows whose `column` is `value`, if there is one.
fn matching<E: EntityTrait>(
    query: Select<E>,
    column: impl ColumnTrait,
    value: Option<&impl ToString>,
) -> Select<E> {
    query.apply_if(value, |query, value| query.filter(column.eq(value.to_string())))
}

pub(super) async fn select<R: Stored>(
    db: &impl ConnectionTrait,
    query: Select<R::Entity>,
) -> Result<Vec<R>, DbErr> {
    db.query_all(&query.into_query()).await?.iter().map(|row| R::read(row, 0..)).collect()
}

impl Store {
    pub(super) async fn select<R: Stored>(
        &self,
        query: Select<R::Entity>,
    ) -> Result<Vec<R>, StoreError> {
        let query = &query;
        self.readers.run(PATIENCE, |db| async move { select(&*db, query.clone()).await }).await
    }

    pub(super) async fn fetch(
        &self,
        plan: impl Fn(&mut Fetch) -> &mut Fetch,
    ) -> Result<Loaded, StoreError> {
        self.lookups.fetch(plan).await
    }
}

impl Pool {
    /// Runs the lookups that `plan` adds.
    pub(super) async fn fetch(
        &self,
        plan: impl Fn(&mut Fetch) -> &mut Fetch,
    ) -> Result<Loaded, StoreError> {
        let plan = &plan;
        let work = |db: std::sync::Arc<sea_orm::DatabaseConnection>| async move {
            let (mut fetch, mut loaded) = (Fetch::default(), Loaded::default());
            plan(&mut fetch).run(&*db, &mut loaded).await.map(|()| loaded)
        };
        self.run(PATIENCE, work).await
    }
}
