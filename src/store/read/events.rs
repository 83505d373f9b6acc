//! The audit trail.

use std::cmp::Reverse;

use sea_orm::{ColumnTrait, EntityTrait, Order, QueryFilter, QueryTrait};
use uuid::Uuid;

use super::{ClaimFilter, Page, along, claims::filtered, matching};
use crate::{
    domain::{ActivityId, Claim, Event, EventType, OrderId, Source, Timestamp, UserId},
    store::{
        Store, StoreError,
        fetch::uuids,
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
        let mut filter = filter.clone();
        if let Some(id) = filter.claim_id {
            // Through the claim's user, which spares every event one more index.
            match self.select::<Claim>(claims::Entity::find_by_id(id)).await?.pop() {
                Some(claim) => filter.user_id.get_or_insert(claim.user_id),
                None => return Ok(Vec::new()),
            };
        }
        // A claim's first event is stored without its user and activity, so a filter on either
        // finds it only through the claim.
        let by_owner = filter.user_id.is_some() || filter.activity_id.is_some();
        let of_firsts = filter.kind.map(EventType::is_first_of_claim);
        let mut events = Vec::new();
        if !by_owner || of_firsts != Some(true) {
            events.extend(self.events_by_own_columns(&filter, page).await?);
        }
        if by_owner && of_firsts != Some(false) && filter.order_id.is_none() {
            events.extend(self.first_events_of_claims(&filter, page).await?);
        }
        events.sort_by_key(|event| Reverse(event.id));
        events.truncate(page.limit.try_into().unwrap_or(usize::MAX));

        let firsts = || events.iter().filter(|event| event.kind.is_first_of_claim());
        let ids = || uuids(firsts().map(|event| &event.id));
        let found =
            self.fetch(|f| f.rows("id = ?", ids(), |l, row| l.books.load_claim(row))).await?;
        for event in &mut events {
            if let Some(claim) = found.books.claims.get(&event.id) {
                event.claim(claim);
            }
        }
        Ok(events)
    }

    async fn events_by_own_columns(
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

    async fn first_events_of_claims(
        &self,
        filter: &EventFilter,
        page: &Page<Uuid>,
    ) -> Result<Vec<Event>, StoreError> {
        let EventFilter { user_id, activity_id, claim_id, kind, .. } = filter.clone();
        let owners = ClaimFilter { user_id, activity_id, ..ClaimFilter::default() };
        let (query, import) = (filtered(&owners, Timestamp::NEVER), Source::Import.as_str());
        let query = match kind {
            None => query,
            Some(EventType::ClaimImported) => query.filter(claims::Column::Source.eq(import)),
            Some(_) => query.filter(claims::Column::Source.ne(import)),
        };
        let query = query.apply_if(claim_id, |query, id| query.filter(claims::Column::Id.eq(id)));
        let query = page.of(query, claims::Column::Id, Order::Desc, |id| (*id).into());
        let claims: Vec<Claim> = self.select(query).await?;
        self.select(Entity::find().filter(Column::Id.is_in(claims.iter().map(|claim| claim.id))))
            .await
    }
}
