//! An activity's claims and redemptions over time. Ids of claims and of events are in time order,
//! so a stretch of time is one range of an index.

use std::{collections::BTreeMap, sync::Arc};

use sea_orm::{
    ConnectionTrait, DatabaseConnection, DbErr, Order,
    sea_query::{Expr, ExprTrait, Query, SelectStatement},
};
use uuid::Uuid;

use crate::{
    domain::{ActivityId, EventType, FreshIds, Source, Timestamp},
    store::{Store, StoreError, pool::PATIENCE},
};

/// The most rows of each table that one call looks at, however large the sale.
const MAX_ROWS: u64 = 25_000;

#[derive(Clone, Copy, Debug)]
pub struct Bucket {
    pub at: Timestamp,
    pub claims: i64,
    pub redemptions: i64,
}

pub struct Timeline {
    /// Oldest first, without the empty ones.
    pub buckets: Vec<Bucket>,
    /// The id and time of the first row that was not counted, if there were too many.
    pub rest: Option<(Uuid, Timestamp)>,
}

impl Store {
    /// Counts from the id `from` up to the time `until`, in buckets of `step_seconds`.
    pub async fn timeline(
        &self,
        id: &ActivityId,
        from: Uuid,
        until: Timestamp,
        step_seconds: u32,
    ) -> Result<Timeline, StoreError> {
        let before = |table: &'static str, end: Uuid| -> SelectStatement {
            Query::select()
                .from(table)
                .and_where(Expr::col("activity_id").eq(id.as_str()))
                .and_where(Expr::col("id").gte(from))
                .and_where(Expr::col("id").lt(end))
                .take()
        };
        let step = i64::from(step_seconds) * 1_000_000;
        let work = |db: Arc<DatabaseConnection>| async move {
            let (mut end, mut rest) = (FreshIds::first_at(until), None);
            for table in ["claims", "events"] {
                let mut beyond = before(table, end);
                beyond.column("id").order_by("id", Order::Asc).limit(1).offset(MAX_ROWS);
                if let Some(row) = db.query_one(&beyond).await? {
                    end = row.try_get_by_index(0)?;
                    rest = Some((end, FreshIds::time_of(end)));
                }
            }

            let series = [
                ("claims", "claimed_at", Expr::col("source").ne(Source::Import.as_str())),
                ("events", "at", Expr::col("kind").eq(EventType::ClaimRedeemed.as_str())),
            ];
            let mut counts = BTreeMap::<i64, [i64; 2]>::new();
            for (index, (table, time, counted)) in series.into_iter().enumerate() {
                let bucket = Expr::cust(format!("{time} - {time} % {step}"));
                let mut query = before(table, end);
                query.and_where(counted).exprs([bucket.clone(), Expr::cust("COUNT(*)")]);
                for row in db.query_all(query.add_group_by([bucket])).await? {
                    counts.entry(row.try_get_by_index(0)?).or_default()[index] =
                        row.try_get_by_index(1)?;
                }
            }
            let buckets = counts.into_iter().map(|(at, [claims, redemptions])| Bucket {
                at: Timestamp::from_micros(at),
                claims,
                redemptions,
            });
            Ok::<_, DbErr>(Timeline { buckets: buckets.collect(), rest })
        };
        self.readers.run(PATIENCE, work).await
    }
}
