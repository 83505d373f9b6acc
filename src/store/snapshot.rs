//! Reads the books for a consistency check: a page at a time, along an index, and without locks.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use sea_orm::{
    ColumnTrait, ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, DbErr,
    EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select, TransactionTrait,
    TryGetable, Value,
};
use uuid::Uuid;

use super::{
    DatabaseUrl, Fault, Loaded, Pool, Purpose, Store, StoreError,
    fetch::{Fetch, texts, uuids},
    load::terms_of_claims,
    read::{along, select},
    tables::{
        Stored, activities, balances, claims, codes, coupon_records, ledger, orders, progress,
        redemptions, refunds, rewards, transfers,
    },
};
use crate::domain::{ActivityId, Books, Claim, Code, CouponId, LedgerEntry, PoolCode};

const PAGE: u64 = 2000;
const PATIENCE: Duration = Duration::from_mins(1);

/// Every page must come from an index, however stale the statistics are.
const POSTGRES_SNAPSHOT: &str = "
    SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;
    SET LOCAL enable_seqscan = off;
    SET LOCAL enable_bitmapscan = off;
    SET LOCAL enable_sort = off";

/// The database as it was at the first read.
pub struct Snapshot {
    pool: Arc<Pool>,
    db: Arc<DatabaseConnection>,
    inner: DatabaseTransaction,
}

/// The keys after `after`, up to and with `last`.
#[derive(Clone, Debug)]
pub struct Span<K> {
    pub after: K,
    pub last: K,
}

/// An activity with its counters, and how far its rows reached at that instant. They are added
/// under its lock with rising keys, so a later snapshot finds the same ones within these spans.
pub struct Opening {
    pub books: Books,
    pub claims: Option<Span<Uuid>>,
    pub ledger: Option<Span<Uuid>>,
    pub pools: Vec<(CouponId, Span<i64>)>,
}

impl Store {
    pub async fn snapshot(&self) -> Result<Snapshot, StoreError> {
        Snapshot::begin(self.readers.clone()).await
    }
}

impl Snapshot {
    /// Neither creates nor migrates the database, so a wrong URL is an error and not a clean bill.
    pub async fn open(url: DatabaseUrl) -> Result<Self, StoreError> {
        let lost = |cause: String| StoreError::new(Fault::Lost, cause);
        let connected = tokio::time::timeout(Duration::from_secs(10), url.try_connect()).await;
        connected
            .map_err(|_| lost("it did not answer".into()))?
            .map_err(|error| lost(error.to_string()))?;
        Self::begin(Arc::new(Pool::new(url, Purpose::Read))).await
    }

    async fn begin(pool: Arc<Pool>) -> Result<Self, StoreError> {
        let db = pool.connection();
        let work = async {
            // A reader's transaction is a snapshot as it is on MySQL and SQLite.
            let inner = db.begin().await?;
            if inner.get_database_backend() == DbBackend::Postgres {
                inner.execute_unprepared(POSTGRES_SNAPSHOT).await?;
            }
            Ok::<_, DbErr>(inner)
        };
        let inner = pool.guard(&db, PATIENCE, work).await?;
        Ok(Self { pool, db, inner })
    }

    pub async fn activity_after(
        &self,
        after: &ActivityId,
    ) -> Result<Option<ActivityId>, StoreError> {
        Ok(self
            .key_after(activities::Entity, activities::Column::Id, after.as_str(), 0)
            .await?
            .map(ActivityId::trusted))
    }

    pub async fn opening(&self, id: &ActivityId) -> Result<Opening, StoreError> {
        let mut fetch = Fetch::default();
        fetch.rows("id = ?", texts([id]), |l, row| l.books.activities.load(row)).rows(
            "activity_id = ?",
            texts([id]),
            |l, row| l.books.counters.load(row),
        );
        let books = self.fetch(fetch, Books::default()).await?;
        let mut pools = Vec::new();
        for counter in books.counters.rows() {
            let pool = pool_of(id, &counter.coupon_id);
            let span = self.whole(pool, codes::Column::Position, i64::MIN).await?;
            pools.extend(span.map(|span| (counter.coupon_id.clone(), span)));
        }
        Ok(Opening {
            claims: self.whole(claims_of(id), claims::Column::Id, Uuid::nil()).await?,
            ledger: self.whole(ledger_of(id), ledger::Column::Id, Uuid::nil()).await?,
            books,
            pools,
        })
    }

    /// The first claims of the span, with the codes and redemptions that they name.
    pub async fn claims(
        &self,
        id: &ActivityId,
        span: &Span<Uuid>,
    ) -> Result<(Vec<Claim>, Books), StoreError> {
        let claims: Vec<Claim> = self.select(page(claims_of(id), claims::Column::Id, span)).await?;
        let codes: Vec<_> =
            claims.iter().filter_map(|claim| claim.code.as_ref().map(Code::folded)).collect();
        let spent = claims
            .iter()
            .filter_map(|claim| Some([claim.order_id.as_ref()?.as_str().into(), claim.id.into()]));
        let mut fetch = Fetch::default();
        fetch.rows("folded = ?", texts(&codes), |l, row| l.books.codes.load(row)).rows(
            "order_id = ? AND claim_id = ?",
            spent,
            |l, row| l.books.redemptions.load(row),
        );
        Ok((claims, self.fetch(fetch, Books::default()).await?))
    }

    /// The first codes of the span, with the claims that they name.
    pub async fn codes(
        &self,
        id: &ActivityId,
        coupon_id: &CouponId,
        span: &Span<i64>,
    ) -> Result<(Vec<PoolCode>, Books), StoreError> {
        let codes: Vec<PoolCode> =
            self.select(page(pool_of(id, coupon_id), codes::Column::Position, span)).await?;
        let mut fetch = Fetch::default();
        fetch.rows("id = ?", uuids(codes.iter().flat_map(|code| &code.claim_id)), |l, row| {
            l.books.claims.load(row)
        });
        Ok((codes, self.fetch(fetch, Books::default()).await?))
    }

    pub async fn ledger(
        &self,
        id: &ActivityId,
        span: &Span<Uuid>,
    ) -> Result<Vec<LedgerEntry>, StoreError> {
        self.select(page(ledger_of(id), ledger::Column::Id, span)).await
    }

    /// The last of the users who follow `after` and fill a page of some table, unless all fit.
    pub async fn page_of_users(&self, after: &str) -> Result<Option<String>, StoreError> {
        let ends = [
            self.key_after(claims::Entity, claims::Column::UserId, after, PAGE).await?,
            self.key_after(coupon_records::Entity, coupon_records::Column::UserId, after, PAGE)
                .await?,
            self.key_after(orders::Entity, orders::Column::UserId, after, PAGE).await?,
            self.key_after(progress::Entity, progress::Column::UserId, after, PAGE).await?,
            self.key_after(rewards::Entity, rewards::Column::UserId, after, PAGE).await?,
            self.key_after(ledger::Entity, ledger::Column::UserId, after, PAGE).await?,
            self.key_after(balances::Entity, balances::Column::UserId, after, PAGE).await?,
            self.key_after(transfers::Entity, transfers::Column::UserId, after, PAGE).await?,
        ];
        Ok(ends.into_iter().flatten().min())
    }

    /// Every row of these users, and the activities that those name.
    pub async fn users(&self, after: &str, last: Option<&str>) -> Result<Books, StoreError> {
        let (mut books, users) = (Books::default(), (after, last));
        books.claims.load_all(self.between(claims::Column::UserId, users).await?);
        books.records.load_all(self.between(coupon_records::Column::UserId, users).await?);
        books.orders.load_all(self.between(orders::Column::UserId, users).await?);
        books.progress.load_all(self.between(progress::Column::UserId, users).await?);
        books.rewards.load_all(self.between(rewards::Column::UserId, users).await?);
        books.balances.load_all(self.between(balances::Column::UserId, users).await?);
        books.transfers.load_all(self.between(transfers::Column::UserId, users).await?);
        books.ledger = self.between(ledger::Column::UserId, users).await?;

        let counts = books.orders.rows().flat_map(|order| &order.counts);
        let ruled: BTreeSet<_> = counts.map(|count| &count.activity_id).collect();
        let mut fetch = Fetch::default();
        fetch.rows("id = ?", texts(ruled), |l, row| l.books.activities.load(row));
        self.fetch_with_terms(fetch, books).await
    }

    /// Like [`Self::page_of_users`]. An order may have redemptions without having been reported.
    pub async fn page_of_orders(&self, after: &str) -> Result<Option<String>, StoreError> {
        let ends = [
            self.key_after(orders::Entity, orders::Column::Id, after, PAGE).await?,
            self.key_after(refunds::Entity, refunds::Column::OrderId, after, PAGE).await?,
            self.key_after(redemptions::Entity, redemptions::Column::OrderId, after, PAGE).await?,
        ];
        Ok(ends.into_iter().flatten().min())
    }

    /// Every row of these orders, and the claims and activities that those name.
    pub async fn orders(&self, after: &str, last: Option<&str>) -> Result<Books, StoreError> {
        let (mut books, ids) = (Books::default(), (after, last));
        books.orders.load_all(self.between(orders::Column::Id, ids).await?);
        books.refunds.load_all(self.between(refunds::Column::OrderId, ids).await?);
        books.redemptions.load_all(self.between(redemptions::Column::OrderId, ids).await?);
        let mut fetch = Fetch::default();
        let claim_ids = uuids(books.redemptions.rows().map(|each| &each.claim_id));
        fetch.rows("id = ?", claim_ids, |l, row| l.books.claims.load(row));
        self.fetch_with_terms(fetch, books).await
    }

    async fn between<R: Stored>(
        &self,
        key: <R::Entity as EntityTrait>::Column,
        (after, last): (&str, Option<&str>),
    ) -> Result<Vec<R>, StoreError> {
        let query = R::Entity::find().filter(key.gt(after));
        self.select(query.apply_if(last, |query, last| query.filter(key.lte(last)))).await
    }

    /// The key of the row that comes `skip` rows after the first one beyond `after`.
    async fn key_after<E: EntityTrait>(
        &self,
        _: E,
        key: E::Column,
        after: &str,
        skip: u64,
    ) -> Result<Option<String>, StoreError> {
        self.first(E::find().filter(key.gt(after)).order_by_asc(key).offset(skip), key).await
    }

    /// The span of all the rows of `query`, if it has any.
    async fn whole<E: EntityTrait, K: TryGetable>(
        &self,
        query: Select<E>,
        key: E::Column,
        least: K,
    ) -> Result<Option<Span<K>>, StoreError> {
        Ok(self.first(query.order_by_desc(key), key).await?.map(|last| Span { after: least, last }))
    }

    async fn first<E: EntityTrait, K: TryGetable>(
        &self,
        query: Select<E>,
        key: E::Column,
    ) -> Result<Option<K>, StoreError> {
        let query = query.select_only().column(key).limit(1).into_query();
        let row = self.guard(self.inner.query_one(&query)).await?;
        Ok(row.map(|row| row.try_get_by_index(0)).transpose()?)
    }

    async fn select<R: Stored>(&self, query: Select<R::Entity>) -> Result<Vec<R>, StoreError> {
        self.guard(select(&self.inner, query)).await
    }

    async fn fetch(&self, mut fetch: Fetch, books: Books) -> Result<Books, StoreError> {
        let mut loaded = Loaded { books, ..Loaded::default() };
        self.guard(fetch.run(&self.inner, &mut loaded)).await?;
        Ok(loaded.books)
    }

    async fn fetch_with_terms(&self, fetch: Fetch, books: Books) -> Result<Books, StoreError> {
        let (books, mut terms) = (self.fetch(fetch, books).await?, Fetch::default());
        terms_of_claims(&mut terms, &books);
        self.fetch(terms, books).await
    }

    async fn guard<T>(
        &self,
        work: impl Future<Output = Result<T, DbErr>>,
    ) -> Result<T, StoreError> {
        self.pool.guard(&self.db, PATIENCE, work).await
    }
}

fn claims_of(id: &ActivityId) -> Select<claims::Entity> {
    along(claims::Entity, "claims_by_activity").filter(claims::Column::ActivityId.eq(id.as_str()))
}

fn ledger_of(id: &ActivityId) -> Select<ledger::Entity> {
    along(ledger::Entity, "ledger_by_activity").filter(ledger::Column::ActivityId.eq(id.as_str()))
}

fn pool_of(id: &ActivityId, coupon_id: &CouponId) -> Select<codes::Entity> {
    let of_activity =
        along(codes::Entity, "codes_by_position").filter(codes::Column::ActivityId.eq(id.as_str()));
    of_activity.filter(codes::Column::CouponId.eq(coupon_id.as_str()))
}

fn page<E: EntityTrait, K: Copy + Into<Value>>(
    query: Select<E>,
    key: E::Column,
    span: &Span<K>,
) -> Select<E> {
    query.filter(key.gt(span.after)).filter(key.lte(span.last)).order_by_asc(key).limit(PAGE)
}
