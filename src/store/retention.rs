//! Deletes expired idempotency records.

use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
use uuid::Uuid;

use super::{
    Store, StoreError,
    pool::PATIENCE,
    tables::idempotency_records::{Column, Entity},
};
use crate::domain::Timestamp;

impl Store {
    /// Deletes up to `most` of them, by key, so that no range is ever locked against claims.
    pub async fn delete_expired_receipts(
        &self,
        now: Timestamp,
        most: u64,
    ) -> Result<u64, StoreError> {
        let expired = Column::ExpiresAt.lt(now.micros());
        let oldest =
            Entity::find().filter(expired.clone()).order_by_asc(Column::ExpiresAt).limit(most);
        let oldest = &oldest.select_only().column(Column::Digest);
        let digests: Vec<Uuid> = self
            .readers
            .run(PATIENCE, |db| async move { oldest.clone().into_tuple().all(&*db).await })
            .await?;
        if digests.is_empty() {
            return Ok(0);
        }
        // Checked again: another instance may have deleted one, and its key been used anew.
        let delete = &Entity::delete_many().filter(Column::Digest.is_in(digests)).filter(expired);
        Ok(self
            .chores
            .run(PATIENCE, |db| async move { delete.clone().exec(&*db).await })
            .await?
            .rows_affected)
    }
}
