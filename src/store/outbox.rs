//! Works off the outbox of webhook deliveries. Rows are found first and then changed by key, a few
//! hundred at a time, so that no range is ever locked against the claims that add to it.

use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect,
    QueryTrait, Select, Statement, UpdateMany,
    sea_query::{BinOper, Expr, ExprTrait},
};
use uuid::Uuid;

use super::{
    Pool, Store, StoreError,
    pool::PATIENCE,
    read::{along, select},
    tables::{
        webhook_deliveries::{Column, Entity},
        webhooks,
    },
};
use crate::domain::{Delivery, DeliveryState, Timestamp};

const STEP: u16 = 512;

pub(super) fn deliveries_in(webhook_id: Uuid, state: DeliveryState) -> Select<Entity> {
    along(Entity, "webhook_deliveries_due")
        .filter(Column::WebhookId.eq(webhook_id))
        .filter(Column::State.eq(state.as_str()))
}

impl Store {
    /// The pending deliveries that are due, the longest overdue first.
    pub async fn due_deliveries(
        &self,
        webhook_id: Uuid,
        now: Timestamp,
        most: u64,
    ) -> Result<Vec<Delivery>, StoreError> {
        let query = &deliveries_in(webhook_id, DeliveryState::Pending)
            .filter(Column::DueAt.lte(now.micros()))
            .order_by_asc(Column::DueAt)
            .limit(most);
        self.by_index().run(PATIENCE, |db| async move { select(&*db, query.clone()).await }).await
    }

    pub async fn delete_deliveries(
        &self,
        webhook_id: Uuid,
        ids: &[Uuid],
    ) -> Result<(), StoreError> {
        for ids in ids.chunks(STEP.into()) {
            self.chore(&Entity::delete_many().filter(by_key(webhook_id, ids))).await?;
        }
        Ok(())
    }

    /// Records a failed attempt at each. Without `retry_at`, it was their last.
    pub async fn postpone_deliveries(
        &self,
        webhook_id: Uuid,
        ids: &[Uuid],
        attempts: i64,
        error: &str,
        retry_at: Option<Timestamp>,
    ) -> Result<(), StoreError> {
        let update = match retry_at {
            Some(time) => due_again(attempts, time),
            None => moved_to(DeliveryState::Failed, attempts),
        };
        let update = update.col_expr(Column::LastError, Expr::value(error));
        for ids in ids.chunks(STEP.into()) {
            self.chore(&update.clone().filter(by_key(webhook_id, ids))).await?;
        }
        Ok(())
    }

    /// Makes the failed deliveries pending again, and says how many there were.
    pub async fn replay_deliveries(
        &self,
        webhook_id: Uuid,
        now: Timestamp,
    ) -> Result<u64, StoreError> {
        let mut replayed = 0;
        loop {
            let ids = self.some_deliveries(webhook_id, DeliveryState::Failed).await?;
            if ids.is_empty() {
                return Ok(replayed);
            }
            // Checked again, so that two replays at once do not both count a delivery.
            let still_failed = Column::State.eq(DeliveryState::Failed.as_str());
            let update = due_again(0, now).filter(by_key(webhook_id, &ids)).filter(still_failed);
            replayed += self.chore(&update).await?;
        }
    }

    /// Deletes some of a webhook's deliveries, and says whether there were any.
    pub async fn discard_deliveries(&self, webhook_id: Uuid) -> Result<bool, StoreError> {
        let mut ids = Vec::new();
        for &state in DeliveryState::ALL {
            ids.extend(self.some_deliveries(webhook_id, state).await?);
        }
        self.delete_deliveries(webhook_id, &ids).await.map(|()| !ids.is_empty())
    }

    /// Removes the row of a deleted webhook, and its secret with it.
    pub async fn forget_webhook(&self, id: Uuid) -> Result<(), StoreError> {
        let row = webhooks::Column::Id.eq(id);
        self.chore(&webhooks::Entity::delete_many().filter(row)).await.map(drop)
    }

    async fn some_deliveries(
        &self,
        webhook_id: Uuid,
        state: DeliveryState,
    ) -> Result<Vec<Uuid>, StoreError> {
        let query = deliveries_in(webhook_id, state).select_only().column(Column::EventId);
        let query = &query.limit(u64::from(STEP));
        let work = |db: std::sync::Arc<sea_orm::DatabaseConnection>| async move {
            query.clone().into_tuple().all(&*db).await
        };
        self.by_index().run(PATIENCE, work).await
    }

    /// The outbox goes from empty to huge within seconds, faster than statistics follow. A server's
    /// writing sessions use an index whatever those say.
    fn by_index(&self) -> &Pool {
        if self.has_one_writer() { &self.readers } else { &self.chores }
    }

    /// Runs a change that is safe to repeat, and says how many rows it matched.
    pub(super) async fn chore(&self, change: &impl QueryTrait) -> Result<u64, StoreError> {
        let statement: &Statement = &change.build(self.url.backend());
        let work = |db: std::sync::Arc<sea_orm::DatabaseConnection>| async move {
            db.execute_raw(statement.clone()).await
        };
        Ok(self.chores.run(PATIENCE, work).await?.rows_affected())
    }
}

fn moved_to(state: DeliveryState, attempts: i64) -> UpdateMany<Entity> {
    Entity::update_many()
        .col_expr(Column::State, Expr::value(state.as_str()))
        .col_expr(Column::Attempts, Expr::value(attempts))
}

fn due_again(attempts: i64, at: Timestamp) -> UpdateMany<Entity> {
    moved_to(DeliveryState::Pending, attempts).col_expr(Column::DueAt, Expr::value(at.micros()))
}

fn by_key(webhook_id: Uuid, ids: &[Uuid]) -> Condition {
    // Padded with repeats, so that a few prepared statements serve every count.
    let padded = ids.iter().copied().cycle().take(ids.len().next_power_of_two());
    // `IS TRUE` keeps the planner from walking the webhook's whole backlog in the other index.
    let of_webhook =
        Column::WebhookId.eq(webhook_id).binary(BinOper::Is, Expr::Constant(true.into()));
    Condition::all().add(Column::EventId.is_in(padded)).add(of_webhook)
}
