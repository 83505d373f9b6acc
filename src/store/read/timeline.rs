//! An activity's claims and redemptions over time, counted from its events. Their ids are in time
//! order, so a stretch of time is one range of an index.

use std::sync::Arc;

use sea_orm::{
    ColumnTrait, DatabaseConnection, DbErr, EntityTrait, QueryFilter, QueryOrder, QuerySelect,
    sea_query::Expr,
};
use uuid::Uuid;

use crate::{
    domain::{ActivityId, EventType, FreshIds, Timestamp},
    store::{
        Store, StoreError,
        pool::PATIENCE,
        tables::events::{Column, Entity},
    },
};

/// The most events that one call counts, however large the sale.
const MAX_EVENTS: u64 = 100_000;

#[derive(Clone, Copy, Debug)]
pub struct Bucket {
    pub at: Timestamp,
    pub claims: i64,
    pub redemptions: i64,
}

pub struct Timeline {
    /// Oldest first, without the empty ones.
    pub buckets: Vec<Bucket>,
    /// The id and time of the first event that was not counted, if there were too many.
    pub rest: Option<(Uuid, Timestamp)>,
}

impl Store {
    /// Counts the events from the id `from` up to the time `until`, in buckets of `step_seconds`.
    pub async fn timeline(
        &self,
        id: &ActivityId,
        from: Uuid,
        until: Timestamp,
        step_seconds: u32,
    ) -> Result<Timeline, StoreError> {
        let before = |end: Uuid| {
            Entity::find()
                .select_only()
                .filter(Column::ActivityId.eq(id.as_str()))
                .filter(Column::Id.gte(from))
                .filter(Column::Id.lt(end))
        };
        let of_kind =
            |kind: EventType| Expr::cust(format!("COUNT(CASE WHEN kind = '{kind}' THEN 1 END)"));
        let bucket = || Expr::cust(format!("at - at % {}", i64::from(step_seconds) * 1_000_000));
        let work = |db: Arc<DatabaseConnection>| async move {
            let end = FreshIds::first_at(until);
            let beyond = before(end)
                .columns([Column::Id, Column::At])
                .order_by_asc(Column::Id)
                .offset(MAX_EVENTS);
            let rest: Option<(Uuid, i64)> = beyond.into_tuple().one(&*db).await?;
            let rows: Vec<(i64, i64, i64)> = before(rest.map_or(end, |(id, _)| id))
                .filter(Column::Kind.is_in(
                    [EventType::ClaimCreated, EventType::ClaimRedeemed].map(EventType::as_str),
                ))
                .exprs([
                    bucket(),
                    of_kind(EventType::ClaimCreated),
                    of_kind(EventType::ClaimRedeemed),
                ])
                .group_by(bucket())
                .order_by_asc(bucket())
                .into_tuple()
                .all(&*db)
                .await?;
            let buckets = rows.into_iter().map(|(at, claims, redemptions)| Bucket {
                at: Timestamp::from_micros(at),
                claims,
                redemptions,
            });
            Ok::<_, DbErr>(Timeline {
                buckets: buckets.collect(),
                rest: rest.map(|(id, at)| (id, Timestamp::from_micros(at))),
            })
        };
        self.readers.run(PATIENCE, work).await
    }
}
