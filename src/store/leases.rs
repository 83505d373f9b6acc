//! Leases, by which instances agree on who does a job. Times are the database's.

use sea_orm::{ActiveValue::Set, ColumnTrait, EntityTrait, QueryFilter, sea_query::Expr};
use uuid::Uuid;

use super::{
    Fault, Store, StoreError,
    tables::leases::{ActiveModel, Column, Entity},
};
use crate::domain::{Lease, Timestamp};

impl Store {
    /// Takes or extends a lease, unless someone else has it at `now`.
    pub async fn take_lease(&self, lease: &Lease, now: Timestamp) -> Result<bool, StoreError> {
        // Read first, so that the instances that wait their turn write nothing.
        let Some(current) = self.select::<Lease>(Entity::find_by_id(lease.job)).await?.pop() else {
            let insert = Entity::insert(ActiveModel {
                job: Set(lease.job),
                holder: Set(lease.holder),
                expires_at: Set(lease.expires_at.micros()),
            });
            return match self.chore(&insert).await {
                Err(error) if error.fault == Fault::Duplicate => Ok(false),
                inserted => inserted.map(|_| true),
            };
        };
        if current.holder != lease.holder && now < current.expires_at {
            return Ok(false);
        }
        let update = Entity::update_many()
            .col_expr(Column::Holder, Expr::value(lease.holder))
            .col_expr(Column::ExpiresAt, Expr::value(lease.expires_at.micros()))
            .filter(Column::Job.eq(lease.job))
            .filter(Column::Holder.eq(current.holder))
            .filter(Column::ExpiresAt.eq(current.expires_at.micros()));
        Ok(self.chore(&update).await? == 1)
    }

    pub async fn end_lease(&self, job: Uuid, holder: Uuid) -> Result<(), StoreError> {
        let own =
            Entity::delete_many().filter(Column::Job.eq(job)).filter(Column::Holder.eq(holder));
        self.chore(&own).await.map(drop)
    }
}
