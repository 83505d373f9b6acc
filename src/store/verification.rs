//! The result of the background check, which outlives the instance that ran it.

use sea_orm::{ActiveValue::Set, EntityTrait, sea_query::OnConflict};

use super::{
    Store, StoreError,
    tables::verification::{ActiveModel, Column, Entity},
};
use crate::domain::Verification;

impl Store {
    pub async fn verification(&self) -> Result<Verification, StoreError> {
        Ok(self.select(Entity::find()).await?.pop().unwrap_or_default())
    }

    pub async fn put_verification(&self, result: &Verification) -> Result<(), StoreError> {
        let row = ActiveModel {
            id: Set(result.id),
            finished_at: Set(result.finished_at.micros()),
            violations: Set(result.violations),
        };
        let mut replace = OnConflict::column(Column::Id);
        replace.update_columns([Column::FinishedAt, Column::Violations]);
        self.chore(&Entity::insert(row).on_conflict(replace)).await.map(drop)
    }
}
