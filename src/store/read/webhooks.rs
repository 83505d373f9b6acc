//! Webhooks and their deliveries.

use sea_orm::{ColumnTrait, EntityTrait, Order, PaginatorTrait, QueryFilter};
use uuid::Uuid;

use super::{Page, matching};
use crate::{
    domain::{Delivery, DeliveryState, Webhook},
    store::{
        Store, StoreError,
        outbox::deliveries_in,
        pool::PATIENCE,
        tables::{webhook_deliveries as deliveries, webhooks},
    },
};

impl Store {
    pub async fn webhooks(&self, page: &Page<Uuid>) -> Result<Vec<Webhook>, StoreError> {
        let live = webhooks::Entity::find().filter(webhooks::Column::Deleted.eq(false));
        self.select(page.of(live, webhooks::Column::Id, Order::Asc, |id| (*id).into())).await
    }

    /// With the deleted ones that have not been cleared away yet.
    pub async fn all_webhooks(&self) -> Result<Vec<Webhook>, StoreError> {
        self.select(webhooks::Entity::find()).await
    }

    pub async fn webhook(&self, id: Uuid) -> Result<Option<Webhook>, StoreError> {
        Ok(self.select(webhooks::Entity::find_by_id(id)).await?.pop())
    }

    pub async fn deliveries(
        &self,
        webhook_id: Uuid,
        state: Option<DeliveryState>,
        page: &Page<Uuid>,
    ) -> Result<Vec<Delivery>, StoreError> {
        let all = deliveries::Entity::find().filter(deliveries::Column::WebhookId.eq(webhook_id));
        let query = matching(all, deliveries::Column::State, state.as_ref());
        self.select(page.of(query, deliveries::Column::EventId, Order::Asc, |id| (*id).into()))
            .await
    }

    pub async fn count_pending_deliveries(&self, webhook_id: Uuid) -> Result<u64, StoreError> {
        let pending = || deliveries_in(webhook_id, DeliveryState::Pending);
        self.readers.run(PATIENCE, |db| async move { pending().count(&*db).await }).await
    }
}
