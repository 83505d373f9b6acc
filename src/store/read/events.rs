//! The audit trail.

use sea_orm::{ColumnTrait, EntityTrait, Order, QueryFilter};
use uuid::Uuid;

use super::{Page, along, matching};
use crate::{
    domain::{ActivityId, Claim, Event, EventType, OrderId, UserId},
    store::{
        Store, StoreError,
        tables::{
            claims,
            events::{Column, Entity},
        },
    },
};

#[derive(Clone, Debug, Default)]
pub struct EventFilter {
    pub user_id: Option<UserId>,
    pub activity_id: Option<ActivityId>,
    pub claim_id: Option<Uuid>,
    pub order_id: Option<OrderId>,
    pub kind: Option<EventType>,
}

impl Store {
    /// Newest first.
    pub async fn events(
        &self,
        filter: &EventFilter,
        page: &Page<Uuid>,
    ) -> Result<Vec<Event>, StoreError> {
        let index = match filter {
            EventFilter { user_id: Some(_), .. } | EventFilter { claim_id: Some(_), .. } => {
                "events_by_user"
            }
            EventFilter { order_id: Some(_), .. } => "events_by_order",
            EventFilter { activity_id: Some(_), .. } => "events_by_activity",
            _ => "PRIMARY",
        };
        let mut query = matching(along(Entity, index), Column::UserId, filter.user_id.as_ref());
        query = matching(query, Column::ActivityId, filter.activity_id.as_ref());
        query = matching(query, Column::OrderId, filter.order_id.as_ref());
        query = matching(query, Column::Kind, filter.kind.as_ref());
        if let Some(id) = filter.claim_id {
            // Through the claim's user, which spares every claim one more index.
            let found = self.select::<Claim>(claims::Entity::find_by_id(id)).await?;
            let Some(claim) = found.first() else {
                return Ok(Vec::new());
            };
            query = matching(query, Column::UserId, Some(&claim.user_id))
                .filter(Column::ClaimId.eq(id));
        }
        self.select(page.of(query, Column::Id, Order::Desc, |id| (*id).into())).await
    }
}
