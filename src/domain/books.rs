//! The rows that a batch has loaded, and what its commands have done to them.

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use uuid::Uuid;

use super::{
    Activity, ActivityId, ApiKey, Balance, Claim, Code, Counter, CouponId, CouponRecord, Event,
    Grant, LedgerEntry, Order, OrderId, PoolCode, Progress, Redemption, Refund, Reward,
    TokenSecret, Transfer, UserId, Webhook,
};

/// A row with a natural key.
pub trait Keyed {
    type Key: Ord + Clone;

    fn key(&self) -> Self::Key;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Loaded,
    Added,
    Changed,
}

/// Some rows of one table, each marked with whether it has to be written.
#[derive(Clone)]
pub struct Table<R: Keyed>(BTreeMap<R::Key, (R, Mark)>);

impl<R: Keyed> Default for Table<R> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<R: Keyed> Table<R> {
    /// Takes in a stored row, unless a command has already changed it.
    pub fn load(&mut self, row: R) {
        let key = row.key();
        if self.0.get(&key).is_none_or(|(_, mark)| *mark == Mark::Loaded) {
            self.0.insert(key, (row, Mark::Loaded));
        }
    }

    pub fn load_all(&mut self, rows: Vec<R>) {
        for row in rows {
            self.load(row);
        }
    }

    pub fn get(&self, key: &R::Key) -> Option<&R> {
        self.0.get(key).map(|(row, _)| row)
    }

    /// Adds a row, or replaces the one with its key.
    pub fn put(&mut self, row: R) {
        match self.0.entry(row.key()) {
            Entry::Vacant(slot) => {
                slot.insert((row, Mark::Added));
            }
            Entry::Occupied(slot) => *Self::touch(slot.into_mut()) = row,
        }
    }

    pub fn edit(&mut self, key: &R::Key) -> Option<&mut R> {
        self.0.get_mut(key).map(Self::touch)
    }

    fn touch((row, mark): &mut (R, Mark)) -> &mut R {
        if *mark == Mark::Loaded {
            *mark = Mark::Changed;
        }
        row
    }

    pub fn rows(&self) -> impl Iterator<Item = &R> {
        self.0.values().map(|(row, _)| row)
    }

    /// The rows from `first` on, in the order of their keys.
    pub fn starting_at(&self, first: R::Key) -> impl Iterator<Item = &R> {
        self.0.range(first..).map(|(_, (row, _))| row)
    }

    pub fn marked(&self, wanted: Mark) -> impl Iterator<Item = &R> {
        self.0.values().filter(move |(_, mark)| *mark == wanted).map(|(row, _)| row)
    }
}

/// Everything that [`decide`](super::decide) may look at or change. A row that a command
/// [wants](super::Wants) and that is not here does not exist.
#[derive(Clone, Default)]
pub struct Books {
    pub activities: Table<Activity>,
    pub counters: Table<Counter>,
    pub records: Table<CouponRecord>,
    pub claims: Table<Claim>,
    pub codes: Table<PoolCode>,
    pub grants: Table<Grant>,
    pub redemptions: Table<Redemption>,
    pub orders: Table<Order>,
    pub refunds: Table<Refund>,
    pub progress: Table<Progress>,
    pub rewards: Table<Reward>,
    pub balances: Table<Balance>,
    pub transfers: Table<Transfer>,
    pub api_keys: Table<ApiKey>,
    pub token_secrets: Table<TokenSecret>,
    pub webhooks: Table<Webhook>,
    pub ledger: Vec<LedgerEntry>,
    /// Every change records one, so a command changed something if it added to these.
    pub events: Vec<Event>,

    /// The activities whose rules apply to the orders that this batch sees paid.
    pub ruled: BTreeSet<ActivityId>,
    /// Claims by their [origin](Claim::origin).
    pub origins: BTreeMap<Uuid, Uuid>,
    /// Which of `orders` each user has.
    pub orders_by_user: BTreeSet<(UserId, OrderId)>,
    /// Unused codes by their position in a coupon's pool.
    pub free_codes: BTreeMap<(ActivityId, CouponId, i64), Code>,
}

impl Books {
    pub fn load_claim(&mut self, claim: Claim) {
        self.origins.extend(claim.origin.map(|origin| (origin, claim.id)));
        self.claims.load(claim);
    }

    pub fn load_order(&mut self, order: Order) {
        self.orders_by_user.insert((order.user_id.clone(), order.id.clone()));
        self.orders.load(order);
    }

    pub(super) fn put_order(&mut self, order: Order) {
        self.orders_by_user.insert((order.user_id.clone(), order.id.clone()));
        self.orders.put(order);
    }

    pub(super) fn orders_of<'a>(&'a self, user_id: &'a UserId) -> impl Iterator<Item = &'a Order> {
        let all = self.orders_by_user.range((user_id.clone(), OrderId::least())..);
        all.take_while(move |(user, _)| user == user_id).filter_map(|(_, id)| self.orders.get(id))
    }
}

/// Declares which fields are a row's natural key.
macro_rules! keyed {
    ($row:ty, $field:ident: $key:ty) => {
        impl $crate::domain::Keyed for $row {
            type Key = $key;

            fn key(&self) -> Self::Key {
                Clone::clone(&self.$field)
            }
        }
    };
    ($row:ty, $($field:ident: $key:ty),+) => {
        impl $crate::domain::Keyed for $row {
            type Key = ($($key),+);

            fn key(&self) -> Self::Key {
                ($(Clone::clone(&self.$field)),+)
            }
        }
    };
}

pub(crate) use keyed;
