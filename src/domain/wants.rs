//! What has to be locked and loaded before some commands can be decided. Part of it shows only
//! once other rows are loaded, so it is filled in by steps, in the order of the locks.

use std::collections::{BTreeMap, BTreeSet};

use uuid::Uuid;

use super::{
    ActivityId, Books, Code, CodeUse, Command, CouponId, Currency, EntryKind, Gift, OrderId,
    Reference, RewardState, Timestamp, UserId,
};

#[derive(Debug, Default)]
pub struct Wants {
    /// To lock, with their refunds and redemptions.
    pub orders: BTreeSet<OrderId>,
    /// Those of `orders` whose earnings may change.
    pub earning_orders: BTreeSet<OrderId>,
    /// The first and last `paid_at` reported in each currency.
    pub paid: BTreeMap<Currency, (Timestamp, Timestamp)>,
    /// To lock, with their counters.
    pub activities: BTreeSet<ActivityId>,
    /// Users whose orders and rewards are needed, from a `paid_at` on.
    pub histories: BTreeMap<UserId, Timestamp>,
    /// To lock.
    pub claims: BTreeSet<Uuid>,
    /// Users whose balances are to be locked.
    pub balances: BTreeSet<UserId>,
    /// Whether API keys, token secrets or webhooks may change.
    pub admin: bool,

    pub receipts: BTreeSet<Uuid>,
    pub records: BTreeSet<(UserId, ActivityId)>,
    pub origins: BTreeSet<Uuid>,
    pub grants: BTreeSet<Reference>,
    pub codes: BTreeSet<Code>,
    pub transfers: BTreeSet<(EntryKind, Reference)>,
    /// How many of each coupon may be issued.
    issues: BTreeMap<(ActivityId, CouponId), u64>,
}

impl Wants {
    pub fn add(&mut self, command: &Command) {
        match command {
            Command::Claim(claim) => {
                self.issue(
                    &claim.user_id,
                    &claim.activity_id,
                    &claim.coupon_id,
                    claim.code.as_ref(),
                );
            }
            Command::Grant(grant, user_id) => {
                self.issue(user_id, &grant.activity_id, &grant.coupon_id, None);
                self.origins.insert(grant.origin(user_id));
                self.grants.insert(grant.id.clone());
            }
            Command::ImportClaim(row) => {
                self.issue(&row.user_id, &row.activity_id, &row.coupon_id, row.code.as_ref());
                self.origins.insert(row.origin());
            }
            Command::AddCodes(add) => {
                self.activities.insert(add.activity_id.clone());
                self.codes.extend(add.codes.iter().map(Code::folded));
            }
            Command::PutActivity(put) => {
                self.activities.insert(put.id.clone());
            }
            Command::SetPause(set) => {
                self.activities.insert(set.id.clone());
            }
            Command::Checkout(claim_id, step) => {
                self.claims.insert(*claim_id);
                self.orders.extend(step.order_id().cloned());
            }
            Command::ReportOrder(report) => {
                self.earning_order(&report.order_id);
                self.earner(&report.user_id, report.currency, report.paid_at);
            }
            Command::RefundOrder(refund) => self.earning_order(&refund.order_id),
            Command::RetryOrder(id) => self.earning_order(id),
            Command::Reward(reward) => {
                self.activities.insert(reward.activity_id.clone());
                self.balances.insert(reward.user_id.clone());
                self.histories.entry(reward.user_id.clone()).or_insert(Timestamp::NEVER);
            }
            Command::Transfer(transfer) => {
                self.balances.insert(transfer.user_id.clone());
                self.transfers.insert((transfer.kind, transfer.id.clone()));
            }
            Command::Admin(_) => self.admin = true,
            Command::Many(all) => all.iter().for_each(|each| self.add(each)),
            Command::Conclude(_) => {}
        }
    }

    fn issue(
        &mut self,
        user_id: &UserId,
        activity_id: &ActivityId,
        coupon_id: &CouponId,
        code: Option<&Code>,
    ) {
        self.activities.insert(activity_id.clone());
        self.records.insert((user_id.clone(), activity_id.clone()));
        self.codes.extend(code.map(Code::folded));
        *self.issues.entry((activity_id.clone(), coupon_id.clone())).or_default() += 1;
    }

    fn earning_order(&mut self, id: &OrderId) {
        self.orders.insert(id.clone());
        self.earning_orders.insert(id.clone());
    }

    fn earner(&mut self, user_id: &UserId, currency: Currency, paid_at: Option<Timestamp>) {
        let Some(paid_at) = paid_at else { return };
        self.balances.insert(user_id.clone());
        let since = self.histories.entry(user_id.clone()).or_insert(paid_at);
        *since = paid_at.min(*since);
        let (first, last) = self.paid.entry(currency).or_insert((paid_at, paid_at));
        (*first, *last) = (paid_at.min(*first), paid_at.max(*last));
    }

    /// Adds what the loaded orders lead to: their users, activities and coupons.
    pub fn follow_orders(&mut self, books: &Books) {
        for id in self.earning_orders.clone() {
            let Some(order) = books.orders.get(&id) else {
                continue;
            };
            self.earner(&order.user_id, order.currency, order.paid_at);
            self.activities.extend(order.rebates.iter().map(|rebate| rebate.activity_id.clone()));
            self.activities.extend(order.counts.iter().map(|count| count.activity_id.clone()));
        }
        self.activities.extend(books.ruled.iter().cloned());
        self.claims.extend(books.redemptions.rows().map(|redemption| redemption.claim_id));
    }

    /// Adds the coupons that may be taken back.
    pub fn follow_rewards(&mut self, books: &Books) {
        let given = books.rewards.rows().filter(|reward| reward.state == RewardState::Given);
        self.claims.extend(given.filter_map(|reward| reward.claim_id));
    }

    /// The claims that duplicates will be answered with.
    pub fn earlier_claims(books: &Books) -> BTreeSet<Uuid> {
        let latest = books.records.rows().map(|record| record.last_claim_id);
        let by_code = books.codes.rows().filter_map(|code| code.claim_id);
        latest.chain(by_code).filter(|id| books.claims.get(id).is_none()).collect()
    }

    /// The activities that are needed only for the terms of loaded claims.
    pub fn terms_of_claims(books: &Books) -> BTreeSet<ActivityId> {
        let all = books.claims.rows().map(|claim| &claim.activity_id);
        all.filter(|id| books.activities.get(id).is_none()).cloned().collect()
    }

    /// How many free codes each pool may be asked for.
    pub fn free_codes(&self, books: &Books) -> BTreeMap<(ActivityId, CouponId), u64> {
        let mut pools = self.issues.clone();
        if !self.earning_orders.is_empty() {
            // Each order earns at most one new milestone of a rule, and withheld ones are retried.
            let most = (self.earning_orders.len() + books.rewards.rows().count()) as u64;
            for activity in books.activities.rows() {
                for rule in &activity.terms.rewards {
                    if let Gift::Coupon(coupon_id) = &rule.give {
                        *pools.entry((activity.id.clone(), coupon_id.clone())).or_default() += most;
                    }
                }
            }
        }
        pools.retain(|(activity_id, coupon_id), _| {
            let coupon =
                books.activity(activity_id).and_then(|activity| activity.terms.coupon(coupon_id));
            coupon.is_ok_and(|coupon| coupon.offer.codes == CodeUse::Assigned)
                && books.counter(activity_id, coupon_id).codes_free > 0
        });
        pools
    }
}
