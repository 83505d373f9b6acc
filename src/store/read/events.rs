//! The audit trail.

use std::cmp::Reverse;

use sea_orm::{ColumnTrait, EntityTrait, Order, QueryFilter, QueryTrait};
use uuid::Uuid;

use super::{ClaimFilter, Page, along, claims::filtered, matching};
use crate::{
    domain::{ActivityId, Claim, ClaimEvent, Event, EventType, OrderId, Source, Timestamp, UserId},
    store::{
        Store, StoreError,
        tables::{
            claim_events, claims,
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
        let mut filter = filter.clone();
        if let Some(id) = filter.claim_id {
            // Through the claim's user, which spares every event one more index.
            match self.select::<Claim>(claims::Entity::find_by_id(id)).await?.pop() {
                Some(claim) => filter.user_id.get_or_insert(claim.user_id),
                None => return Ok(Vec::new()),
            };
        }
        let mut events = Vec::new();
        if filter.kind != Some(EventType::ClaimCreated) {
            events = self.other_events(&filter, page).await?;
        }
        if filter.kind.is_none_or(|kind| kind == EventType::ClaimCreated)
            && filter.order_id.is_none()
        {
            events.extend(self.claim_events(filter, page).await?.into_iter().map(Event::from));
        }
        events.sort_by_key(|event| Reverse(event.id));
        events.truncate(page.limit.try_into().unwrap_or(usize::MAX));
        Ok(events)
    }

    async fn other_events(
        &self,
        filter: &EventFilter,
        page: &Page<Uuid>,
    ) -> Result<Vec<Event>, StoreError> {
        let index = match filter {
            EventFilter { user_id: Some(_), .. } => "events_by_user",
            EventFilter { order_id: Some(_), .. } => "events_by_order",
            EventFilter { activity_id: Some(_), .. } => "events_by_activity",
            EventFilter { kind: Some(_), .. } => "events_by_kind",
            _ => "PRIMARY",
        };
        let mut query = matching(along(Entity, index), Column::UserId, filter.user_id.as_ref());
        query = matching(query, Column::ActivityId, filter.activity_id.as_ref());
        query = matching(query, Column::OrderId, filter.order_id.as_ref());
        query = matching(query, Column::Kind, filter.kind.as_ref());
        query = query.apply_if(filter.claim_id, |query, id| query.filter(Column::ClaimId.eq(id)));
        self.select(page.of(query, Column::Id, Order::Desc, |id| (*id).into())).await
    }

    async fn claim_events(
        &self,
        EventFilter { user_id, activity_id, claim_id, kind, .. }: EventFilter,
        page: &Page<Uuid>,
    ) -> Result<Vec<ClaimEvent>, StoreError> {
        let (all, id) = (claim_events::Entity::find(), claim_events::Column::Id);
        if user_id.is_none() && activity_id.is_none() {
            return self.select(page.of(all, id, Order::Desc, |id| (*id).into())).await;
        }
        let owner = ClaimFilter { user_id, activity_id, ..ClaimFilter::default() };
        let query = filtered(&owner, Timestamp::NEVER)
            .apply_if(claim_id, |query, id| query.filter(claims::Column::Id.eq(id)))
            // Imported claims have no such event. Without a `kind`, their own fill the page.
            .apply_if(kind, |query, _| {
                query.filter(claims::Column::Source.ne(Source::Import.as_str()))
            });
        let query = page.of(query, claims::Column::Id, Order::Desc, |id| (*id).into());
        let claims: Vec<Claim> = self.select(query).await?;
        self.select(all.filter(id.is_in(claims.iter().map(|claim| claim.id)))).await
    }
}
