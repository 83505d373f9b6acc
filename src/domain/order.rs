//! Orders. Each report or refund is merged into what is known, in a way that does not depend on
//! their sequence; what the order earns is then worked out afresh, and the difference is posted.

use serde_json::json;

use super::{
    Amount, Books, Count, Currency, Decision, Desk, EventType, Figure, OrderId, Outcome, Problem,
    Reason, Rebate, Reference, Reward, Timestamp, UserId, checkout, keyed, rebate, reward,
};

words! {
    /// Each state beats the ones before it.
    OrderStatus {
        Created = "created",
        Paid = "paid",
        Settled = "settled",
        Cancelled = "cancelled",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Order {
    pub id: OrderId,
    pub user_id: UserId,
    pub currency: Currency,
    pub status: OrderStatus,
    pub paid_at: Option<Timestamp>,
    pub revision: i64,
    pub amount: Amount,
    /// The most that any revision has said, which bounds the refunds that are accepted.
    pub highest_amount: Amount,
    pub commission: Option<Amount>,
    /// The revision that `commission` came with, since a report may leave it out.
    pub commission_revision: i64,
    /// The sum of its refunds, at most `amount` unless that is zero.
    pub refunded: Amount,
    /// The terms that it was paid under, and what they have paid.
    pub rebates: Vec<Rebate>,
    pub counts: Vec<Count>,
    /// Why one of `rebates` is withheld, so that the database can list such orders.
    pub withheld: Option<Reason>,
}

keyed!(Order, id: OrderId);

impl Order {
    pub fn is_void(&self) -> bool {
        self.status == OrderStatus::Cancelled
            || (self.refunded > Amount::ZERO && self.refunded >= self.amount)
    }

    fn is_paid(&self) -> bool {
        matches!(self.status, OrderStatus::Paid | OrderStatus::Settled)
    }

    fn merge(&self, report: &Report) -> Result<Self, Problem> {
        let differs = [
            ("user_id", self.user_id != report.user_id),
            ("currency", self.currency != report.currency),
            ("paid_at", self.paid_at.zip(report.paid_at).is_some_and(|(a, b)| a != b)),
            ("amount", self.revision == report.revision && self.amount != report.amount),
            (
                "commission",
                self.commission_revision == report.revision
                    && self.commission.zip(report.commission).is_some_and(|(a, b)| a != b),
            ),
        ];
        if let Some((field, _)) = differs.into_iter().find(|(_, differs)| *differs) {
            return Err(Problem::mismatch(field));
        }
        let mut order = self.clone();
        order.status = self.status.max(report.status);
        order.paid_at = self.paid_at.or(report.paid_at);
        order.highest_amount = self.highest_amount.max(report.amount);
        if report.revision > self.revision {
            (order.revision, order.amount) = (report.revision, report.amount);
        }
        if report.commission.is_some()
            && (self.commission.is_none() || report.revision > self.commission_revision)
        {
            (order.commission_revision, order.commission) = (report.revision, report.commission);
        }
        Ok(order)
    }
}

/// What a shop says about an order.
#[derive(Clone, Debug)]
pub struct Report {
    pub order_id: OrderId,
    pub user_id: UserId,
    pub currency: Currency,
    pub status: OrderStatus,
    pub paid_at: Option<Timestamp>,
    pub revision: i64,
    pub amount: Amount,
    pub commission: Option<Amount>,
}

impl From<&Report> for Order {
    fn from(report: &Report) -> Self {
        Self {
            id: report.order_id.clone(),
            user_id: report.user_id.clone(),
            currency: report.currency,
            status: report.status,
            paid_at: report.paid_at,
            revision: report.revision,
            amount: report.amount,
            highest_amount: report.amount,
            commission: report.commission,
            commission_revision: report.revision,
            refunded: Amount::ZERO,
            rebates: Vec::new(),
            counts: Vec::new(),
            withheld: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refund {
    pub order_id: OrderId,
    pub id: Reference,
    /// A figure, since a refund may arrive before its order has named the currency.
    pub amount: Figure,
}

keyed!(Refund, order_id: OrderId, id: Reference);

/// An order with the rewards that it has earned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OrderState {
    pub order: Order,
    pub rewards: Vec<Reward>,
}

impl Books {
    pub fn refunds_of(&self, order_id: &OrderId) -> impl Iterator<Item = &Refund> {
        let all = self.refunds.starting_at((order_id.clone(), Reference::least()));
        all.take_while(move |refund| refund.order_id == *order_id)
    }

    pub(super) fn refund_total(&self, order: &Order) -> Amount {
        self.refunds_of(&order.id).map(|refund| order.currency.nearest(refund.amount)).sum()
    }

    /// What [`Order::refunded`] has to be.
    pub(super) fn refunded(&self, order: &Order) -> Amount {
        // Cutting its refunds down to nothing would revive an order that is revised to zero.
        let most = if order.amount == Amount::ZERO { order.highest_amount } else { order.amount };
        self.refund_total(order).min(most)
    }

    pub fn order_state(&self, id: &OrderId) -> Result<OrderState, Problem> {
        let order = self.orders.get(id).ok_or_else(|| Problem::missing("order", id))?.clone();
        let rewards =
            self.rewards_of(&order.user_id).filter(|reward| reward.order_id.as_ref() == Some(id));
        Ok(OrderState { rewards: rewards.cloned().collect(), order })
    }
}

pub(super) fn report(desk: &mut Desk, report: &Report) -> Decision {
    let known = desk.books.orders.get(&report.order_id);
    let mut order = match known {
        Some(known) => known.merge(report)?,
        None => Order::from(report),
    };
    let (new, changed) = (known.is_none(), known != Some(&order));
    // A late, lower revision may still raise the bound on refunds, which is no news to its sender.
    let repeat = known.is_some_and(|known| {
        order == Order { highest_amount: order.highest_amount, ..known.clone() }
    });
    if changed {
        if order.is_paid() && !known.is_some_and(Order::is_paid) {
            pin_terms(desk, &mut order);
        }
        let data = json!({"status": order.status, "revision": order.revision, "amount": order.currency.figure(order.amount)});
        desk.record(EventType::OrderUpdated).user(&order.user_id).order(&order.id).data(data);
        reconcile(desk, order);
    }
    outcome(desk, &report.order_id, new, repeat)
}

pub(super) fn refund(desk: &mut Desk, refund: &Refund) -> Decision {
    let order = desk.books.orders.get(&refund.order_id).cloned();
    let repeat = match desk.books.refunds.get(&(refund.order_id.clone(), refund.id.clone())) {
        Some(first) if first.amount != refund.amount => return Err(Problem::mismatch("amount")),
        first => first.is_some(),
    };
    if !repeat {
        if let Some(order) = &order {
            let amount = order.currency.positive("amount", refund.amount)?;
            if desk.books.refund_total(order) + amount > order.highest_amount {
                return Err(Reason::RefundExceedsOrder.into());
            }
        }
        desk.books.refunds.put(refund.clone());
        let event = desk.record(EventType::OrderRefunded).order(&refund.order_id);
        event.data(json!({"refund_id": refund.id, "amount": refund.amount}));
        event.user_id = order.as_ref().map(|order| order.user_id.clone());
    }
    let Some(order) = order else {
        return Ok(Outcome::RefundWaiting { repeat });
    };
    if !repeat {
        reconcile(desk, order);
    }
    outcome(desk, &refund.order_id, false, repeat)
}

/// Tries again to give what was withheld from an order.
pub(super) fn retry(desk: &mut Desk, id: &OrderId) -> Decision {
    let events = desk.books.events.len();
    reconcile(desk, desk.books.order_state(id)?.order);
    outcome(desk, id, false, desk.books.events.len() == events)
}

fn outcome(desk: &Desk, id: &OrderId, new: bool, repeat: bool) -> Decision {
    Ok(Outcome::Order { state: Box::new(desk.books.order_state(id)?), new, repeat })
}

/// Copies the rules in force onto an order that has just been paid, so that later edits of an
/// activity do not change what it earns or gives back.
fn pin_terms(desk: &mut Desk, order: &mut Order) {
    for id in desk.books.ruled.clone() {
        let Some(activity) = desk.books.activities.get(&id) else {
            continue;
        };
        if !order.paid_at.is_some_and(|at| activity.terms.rules_cover(order.currency, at)) {
            continue;
        }
        let rules = &activity.terms.rewards;
        order.rebates.extend(activity.terms.rebate.map(|rule| Rebate::new(&id, rule)));
        order.counts.extend(rules.iter().map(|rule| Count::new(&id, rule)));
        let used_rules: Vec<_> = rules.iter().map(|rule| rule.id.clone()).collect();
        if !activity.has_earnings || used_rules != activity.used_rules {
            let used = super::Activity { has_earnings: true, used_rules, ..activity.clone() };
            desk.books.activities.put(used);
        }
    }
}

/// Stores the order, and brings its rebates, its user's rewards and its coupons in line with it.
fn reconcile(desk: &mut Desk, mut order: Order) {
    order.refunded = desk.books.refunded(&order);
    rebate::reconcile(desk, &mut order);
    reward::recount(desk, &mut order);
    desk.books.put_order(order.clone());
    // Coupons first: a reward that this order spent is unspent again before it is judged.
    if order.is_void() {
        checkout::unwind(desk, &order.id);
    }
    reward::reconcile(desk, &order);
}
