//! Activities with their counters.

use sea_orm::{
    ColumnTrait, EntityTrait, Order, QueryFilter, QueryOrder, QuerySelect, sea_query::ExprTrait,
};

use super::Page;
use crate::{
    domain::{Activity, ActivityId, Standing, Timestamp},
    store::{
        Store, StoreError,
        fetch::texts,
        tables::activities::{Column, Entity},
    },
};

impl Store {
    pub async fn activity(&self, id: &ActivityId) -> Result<Option<Standing>, StoreError> {
        let found = self.select(Entity::find_by_id(id.as_str())).await?;
        Ok(self.standings(found).await?.pop())
    }

    pub async fn activities(&self, page: &Page<ActivityId>) -> Result<Vec<Standing>, StoreError> {
        let query = page.of(Entity::find(), Column::Id, Order::Asc, |id| id.as_str().into());
        self.standings(self.select(query).await?).await
    }

    /// The newest activities whose window is open.
    pub async fn running_activities(
        &self,
        now: Timestamp,
        most: u64,
    ) -> Result<Vec<Standing>, StoreError> {
        let query = Entity::find()
            .filter(Column::StartsAt.is_null().or(Column::StartsAt.lte(now.micros())))
            .filter(Column::EndsAt.is_null().or(Column::EndsAt.gt(now.micros())))
            .order_by_desc(Column::CreatedAt)
            .order_by_asc(Column::Id)
            .limit(most);
        self.standings(self.select(query).await?).await
    }

    async fn standings(&self, activities: Vec<Activity>) -> Result<Vec<Standing>, StoreError> {
        let ids = || texts(activities.iter().map(|activity| &activity.id));
        let loaded = self
            .fetch(|fetch| {
                fetch.rows("activity_id = ?", ids(), |l, row| l.books.counters.load(row)).clock()
            })
            .await?;
        Ok(activities.iter().map(|activity| loaded.books.standing(activity, loaded.now)).collect())
    }
}
