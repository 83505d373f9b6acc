//! Claims, as their users see them.

use sea_orm::{
    ColumnTrait, EntityTrait, Order, QueryFilter, QuerySelect, QueryTrait,
    sea_query::{Expr, ExprTrait},
};
use uuid::Uuid;

use super::{Page, along, matching};
use crate::{
    domain::{
        ActivityId, Amount, Books, Claim, ClaimState, Code, CouponId, Currency, PoolCode, Priced,
        Timestamp, UserId, WalletItem,
    },
    store::{
        Store, StoreError,
        load::terms_of_claims,
        tables::{
            claims::{Column, Entity},
            codes,
        },
    },
};

#[derive(Clone, Debug, Default)]
pub struct ClaimFilter {
    pub user_id: Option<UserId>,
    pub activity_id: Option<ActivityId>,
    pub coupon_id: Option<CouponId>,
    pub state: Option<ClaimState>,
}

/// The most available claims of one user that a quote looks at, newest first.
const MAX_QUOTED: u64 = 10_000;

impl Store {
    pub async fn claim(&self, id: Uuid, now: Timestamp) -> Result<Option<WalletItem>, StoreError> {
        Ok(self.wallet(self.select(Entity::find_by_id(id)).await?, now).await?.0.pop())
    }

    /// Newest first.
    pub async fn claims(
        &self,
        filter: &ClaimFilter,
        page: &Page<Uuid>,
        now: Timestamp,
    ) -> Result<Vec<WalletItem>, StoreError> {
        let query = page.of(filtered(filter, now), Column::Id, Order::Desc, |id| (*id).into());
        Ok(self.wallet(self.select(query).await?, now).await?.0)
    }

    pub async fn code(&self, code: &Code) -> Result<Option<PoolCode>, StoreError> {
        Ok(self.select(codes::Entity::find_by_id(code.folded().as_str())).await?.pop())
    }

    /// The user's claims that could be spent on such an order: the largest discount first, and of
    /// equal ones, the first to expire.
    pub async fn quotes(
        &self,
        user_id: &UserId,
        amount: Amount,
        currency: Currency,
        now: Timestamp,
    ) -> Result<Vec<Priced>, StoreError> {
        let filter = ClaimFilter {
            user_id: Some(user_id.clone()),
            state: Some(ClaimState::Available),
            ..Default::default()
        };
        let query = sea_orm::QueryOrder::order_by_desc(filtered(&filter, now), Column::Id)
            .limit(MAX_QUOTED);
        let (items, books) = self.wallet(self.select(query).await?, now).await?;
        let mut quotes: Vec<_> =
            items.into_iter().flat_map(|item| books.quote(item, amount, currency, now)).collect();
        quotes.sort_by_key(|quote| {
            (
                -quote.discount,
                quote.item.claim.valid_until.unwrap_or(Timestamp::NEVER),
                quote.item.claim.id,
            )
        });
        Ok(quotes)
    }

    /// Adds each claim's terms, and also returns the books that hold them.
    pub(in crate::store) async fn wallet(
        &self,
        claims: Vec<Claim>,
        now: Timestamp,
    ) -> Result<(Vec<WalletItem>, Books), StoreError> {
        let ids: Vec<_> = claims.iter().map(|claim| claim.id).collect();
        let mut books = Books::default();
        for claim in claims {
            books.load_claim(claim);
        }
        books.activities =
            self.fetch(|fetch| terms_of_claims(fetch, &books)).await?.books.activities;
        Ok((ids.into_iter().flat_map(|id| books.wallet_item(id, now)).collect(), books))
    }
}

pub(super) fn filtered(filter: &ClaimFilter, now: Timestamp) -> sea_orm::Select<Entity> {
    let index = if filter.user_id.is_some() { "claims_by_user" } else { "claims_by_activity" };
    let query = matching(along(Entity, index), Column::UserId, filter.user_id.as_ref());
    let query = matching(query, Column::ActivityId, filter.activity_id.as_ref());
    matching(query, Column::CouponId, filter.coupon_id.as_ref())
        .apply_if(filter.state, |query, state| query.filter(in_state(state, now)))
}

/// [`Claim::state_at`], as a condition.
fn in_state(state: ClaimState, now: Timestamp) -> Expr {
    let stored = |state: ClaimState| Column::State.eq(state.as_str());
    let now = now.micros();
    let unheld = || {
        stored(ClaimState::Available).or(stored(ClaimState::Held).and(Column::HoldUntil.lte(now)))
    };
    match state {
        ClaimState::Held => stored(state).and(Column::HoldUntil.gt(now)),
        ClaimState::Available => {
            unheld().and(Column::ValidUntil.is_null().or(Column::ValidUntil.gt(now)))
        }
        ClaimState::Expired => stored(state).or(unheld().and(Column::ValidUntil.lte(now))),
        _ => stored(state),
    }
}
