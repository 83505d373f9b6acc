//! Whole tables, oldest first, a page at a time. Each query only follows an index, so it takes as
//! long on the last page as on the first; callers do any further filtering.

use std::{collections::BTreeSet, ops::Range};

use sea_orm::{
    ColumnTrait, EntityTrait, Order, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
    sea_query::ExprTrait,
};
use uuid::Uuid;

use super::{Page, along, matching};
use crate::{
    domain::{
        ActivityId, Claim, CouponId, FreshIds, LedgerEntry, OrderId, PoolCode, Redemption, Table,
        Timestamp,
    },
    store::{
        Store, StoreError,
        fetch::uuids,
        tables::{claims, codes, ledger, redemptions},
    },
};

impl Store {
    pub async fn all_claims(
        &self,
        activity_id: &ActivityId,
        page: &Page<Uuid>,
    ) -> Result<Vec<Claim>, StoreError> {
        let query = matching(
            along(claims::Entity, "claims_by_activity"),
            claims::Column::ActivityId,
            Some(activity_id),
        );
        self.select(page.of(query, claims::Column::Id, Order::Asc, |id| (*id).into())).await
    }

    pub async fn all_redemptions(
        &self,
        activity_id: &ActivityId,
        page: &Page<(Uuid, OrderId)>,
    ) -> Result<Vec<Redemption>, StoreError> {
        use redemptions::Column::{ActivityId, ClaimId, OrderId};
        let query = matching(
            along(redemptions::Entity, "redemptions_by_activity"),
            ActivityId,
            Some(activity_id),
        )
        .apply_if(page.after.as_ref(), |query, (claim, order)| {
            query
                .filter(ClaimId.gte(*claim))
                .filter(ClaimId.gt(*claim).or(OrderId.gt(order.as_str())))
        });
        self.select(query.order_by_asc(ClaimId).order_by_asc(OrderId).limit(page.limit)).await
    }

    pub async fn all_codes(
        &self,
        activity_id: &ActivityId,
        coupon_id: &CouponId,
        page: &Page<i64>,
    ) -> Result<Vec<PoolCode>, StoreError> {
        let query = matching(
            along(codes::Entity, "codes_by_position"),
            codes::Column::ActivityId,
            Some(activity_id),
        );
        let query = matching(query, codes::Column::CouponId, Some(coupon_id));
        self.select(
            page.of(query, codes::Column::Position, Order::Asc, |position| (*position).into()),
        )
        .await
    }

    pub async fn all_entries(
        &self,
        period: &Range<Timestamp>,
        page: &Page<Uuid>,
    ) -> Result<Vec<LedgerEntry>, StoreError> {
        let end = Some(period.end).filter(|&end| end != Timestamp::NEVER);
        let query = ledger::Entity::find()
            .filter(ledger::Column::Id.gte(FreshIds::first_at(period.start)))
            .apply_if(end, |query, end| {
                query.filter(ledger::Column::Id.lt(FreshIds::first_at(end)))
            });
        self.select(page.of(query, ledger::Column::Id, Order::Asc, |id| (*id).into())).await
    }

    pub async fn claims_by_id(&self, ids: &BTreeSet<Uuid>) -> Result<Table<Claim>, StoreError> {
        let loaded = self
            .fetch(|fetch| fetch.rows("id = ?", uuids(ids), |l, row| l.books.load_claim(row)))
            .await?;
        Ok(loaded.books.claims)
    }
}
