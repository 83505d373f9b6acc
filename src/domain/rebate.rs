//! Rebates: a percentage of an order, paid as cash and clawed back with its refunds.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    ActivityId, Amount, Desk, Earning, EntryKind, EventType, Order, OrderStatus, Reason,
    RebateBase, RebateRule,
};

/// One activity's rebate on one order. It is stored as this JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rebate {
    pub activity_id: ActivityId,
    pub rule: RebateRule,
    /// What the user has from it, net of clawbacks.
    pub credited: Amount,
    /// Whether that is in the available balance, not the pending one.
    pub settled: bool,
    /// Why `credited` is less than what is due.
    pub withheld: Option<Reason>,
}

impl Rebate {
    pub(super) fn new(activity_id: &ActivityId, rule: RebateRule) -> Self {
        Self {
            activity_id: activity_id.clone(),
            rule,
            credited: Amount::ZERO,
            settled: false,
            withheld: None,
        }
    }

    /// Rounds once, on the total refunded, so that partial refunds add up to the cent.
    pub fn due(&self, order: &Order) -> Amount {
        if order.is_void() {
            return Amount::ZERO;
        }
        let base = match self.rule.of {
            RebateBase::Amount => order.amount,
            RebateBase::Commission => order.commission.unwrap_or_default(),
        };
        let full = self.rule.percent.of(base).capped(self.rule.cap);
        full - full.share(order.refunded, order.amount)
    }
}

pub(super) fn reconcile(desk: &mut Desk, order: &mut Order) {
    let mut rebates = std::mem::take(&mut order.rebates);
    for rebate in &mut rebates {
        post_difference(desk, order, rebate);
    }
    order.withheld = rebates.iter().find_map(|rebate| rebate.withheld);
    order.rebates = rebates;
}

fn post_difference(desk: &mut Desk, order: &Order, rebate: &mut Rebate) {
    let earning = Earning {
        user_id: &order.user_id,
        currency: order.currency,
        activity_id: &rebate.activity_id,
        order_id: Some(&order.id),
    };
    if order.status == OrderStatus::Settled && !rebate.settled {
        desk.settle(&earning, rebate.credited);
        rebate.settled = true;
    }

    let change = rebate.due(order) - rebate.credited;
    let was_withheld = rebate.withheld.take();
    match change.0 {
        0 => return,
        ..0 => desk.claw_back(&earning, -change, rebate.settled),
        1.. => {
            let paid = desk.pay(&earning, EntryKind::Rebate, change, rebate.settled);
            rebate.withheld = paid.err().map(|problem| problem.reason);
        }
    }
    let kind = match rebate.withheld {
        None => {
            rebate.credited += change;
            if change > Amount::ZERO { EventType::RebatePosted } else { EventType::RebateTakenBack }
        }
        still if still == was_withheld => return,
        Some(_) => EventType::RebateWithheld,
    };
    let data = json!({"amount": order.currency.figure(change), "currency": order.currency, "reason": rebate.withheld});
    desk.record(kind)
        .user(&order.user_id)
        .activity(&rebate.activity_id)
        .order(&order.id)
        .data(data);
}
