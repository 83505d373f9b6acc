//! Orders, and what users have earned with them.

use std::collections::BTreeSet;

use sea_orm::{ColumnTrait, EntityTrait, Order as Direction, QueryFilter, QueryOrder, QuerySelect};
use uuid::Uuid;

use super::{Page, along, matching};
use crate::{
    domain::{
        Activity, Balance, LedgerEntry, Order, OrderId, OrderState, Progress, Refund, Timestamp,
        UserId,
    },
    store::{
        Store, StoreError,
        fetch::texts,
        pool::PATIENCE,
        tables::{balances, ledger, orders, progress, rewards},
    },
};

impl Store {
    /// Those of the orders that are known, each with its rewards and refunds.
    pub async fn orders(
        &self,
        ids: &BTreeSet<OrderId>,
    ) -> Result<Vec<(OrderState, Vec<Refund>)>, StoreError> {
        let mut books = self
            .fetch(|fetch| {
                fetch.rows("id = ?", texts(ids), |l, row| l.books.orders.load(row)).rows(
                    "order_id = ?",
                    texts(ids),
                    |l, row| l.books.refunds.load(row),
                )
            })
            .await?
            .books;
        let owners = || {
            books
                .orders
                .rows()
                .map(|order| [order.user_id.as_str().into(), order.id.as_str().into()])
        };
        let earned = self
            .fetch(|fetch| {
                fetch.rows("user_id = ? AND order_id = ?", owners(), |l, row| {
                    l.books.rewards.load(row)
                })
            })
            .await?;
        books.rewards = earned.books.rewards;
        let known = ids.iter().filter_map(|id| {
            Some((books.order_state(id).ok()?, books.refunds_of(id).cloned().collect()))
        });
        Ok(known.collect())
    }

    /// The orders from which a rebate or a reward is withheld.
    pub async fn withheld(&self, page: &Page<OrderId>) -> Result<BTreeSet<OrderId>, StoreError> {
        let key = |id: &OrderId| id.as_str().into();
        let query = orders::Entity::find().filter(orders::Column::Withheld.is_not_null());
        let by_rebate: Vec<Order> =
            self.select(page.of(query, orders::Column::Id, Direction::Asc, key)).await?;
        let query = rewards::Entity::find().filter(rewards::Column::Withheld.is_not_null());
        let query = page.of(query, rewards::Column::OrderId, Direction::Asc, key);
        let query = &query.select_only().column(rewards::Column::OrderId).distinct();
        let by_reward: Vec<String> = (self.readers)
            .run(PATIENCE, |db| async move { query.clone().into_tuple().all(&*db).await })
            .await?;
        let all = by_rebate
            .into_iter()
            .map(|order| order.id)
            .chain(by_reward.into_iter().map(OrderId::trusted));
        let limit = usize::try_from(page.limit).unwrap_or(usize::MAX);
        Ok(all.collect::<BTreeSet<_>>().into_iter().take(limit).collect())
    }

    /// The user's counts, and the activities whose rewards are still to be had.
    pub async fn progress(
        &self,
        user_id: &UserId,
        now: Timestamp,
    ) -> Result<(Vec<Progress>, Vec<Activity>), StoreError> {
        let counts = self
            .select(matching(progress::Entity::find(), progress::Column::UserId, Some(user_id)))
            .await?;
        let open = "rules_currency IS NOT NULL AND (ends_at IS NULL OR ends_at > ?)";
        let loaded = self
            .fetch(|fetch| {
                fetch.rows(open, [[now.micros().into()]], |l, row| l.books.activities.load(row))
            })
            .await?;
        Ok((counts, loaded.books.activities.rows().cloned().collect()))
    }

    pub async fn balances(&self, user_id: &UserId) -> Result<Vec<Balance>, StoreError> {
        let query = matching(balances::Entity::find(), balances::Column::UserId, Some(user_id));
        self.select(query.order_by_asc(balances::Column::Currency)).await
    }

    /// Newest first.
    pub async fn ledger(
        &self,
        user_id: &UserId,
        page: &Page<Uuid>,
    ) -> Result<Vec<LedgerEntry>, StoreError> {
        let query = matching(
            along(ledger::Entity, "ledger_by_user"),
            ledger::Column::UserId,
            Some(user_id),
        );
        self.select(page.of(query, ledger::Column::Id, Direction::Desc, |id| (*id).into())).await
    }
}
