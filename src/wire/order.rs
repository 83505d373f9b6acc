//! Orders, with their refunds, rewards and rebates.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Applied, GiftBody, within};
use crate::domain::{
    ActivityId, CouponId, Currency, Figure, Order, OrderId, OrderState, OrderStatus, Problem,
    Reason, Reference, Refund, Report, Reward, RewardState, RuleId, Timestamp, UserId,
};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({
    "order_id": "o-1", "user_id": "42", "amount": "100.00", "currency": "CNY",
    "status": "paid", "paid_at": "2027-03-01T09:30:00+08:00",
})))]
pub struct OrderBody {
    pub order_id: OrderId,
    pub user_id: UserId,
    /// What the customer paid, before any refund.
    pub amount: Figure,
    pub currency: Currency,
    pub status: OrderStatus,
    /// Required with `paid` and `settled`.
    pub paid_at: Option<Timestamp>,
    pub commission: Option<Figure>,
    /// A higher one may change `amount` and `commission`. 0 by default.
    #[schema(minimum = 0)]
    pub revision: Option<i64>,
}

impl OrderBody {
    pub fn report(&self) -> Result<Report, Problem> {
        if matches!(self.status, OrderStatus::Paid | OrderStatus::Settled) && self.paid_at.is_none()
        {
            return Err(Problem::invalid(
                "paid_at",
                format_args!("is required with the status `{}`", self.status),
            ));
        }
        Ok(Report {
            order_id: self.order_id.clone(),
            user_id: self.user_id.clone(),
            currency: self.currency,
            status: self.status,
            paid_at: self.paid_at,
            revision: within("revision", self.revision.unwrap_or(0), 0..=i64::MAX)?,
            amount: self.currency.amount("amount", self.amount)?,
            commission: self
                .commission
                .map(|figure| self.currency.amount("commission", figure))
                .transpose()?,
        })
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RefundBody {
    /// Required in a stream message. Over HTTP, the path names it.
    pub order_id: Option<OrderId>,
    pub refund_id: Reference,
    pub amount: Figure,
}

impl RefundBody {
    pub fn refund(&self, in_path: Option<&OrderId>) -> Result<Refund, Problem> {
        let order_id = match (in_path, &self.order_id) {
            (Some(one), Some(other)) if one != other => {
                Err(Problem::invalid("order_id", "must be the one in the path"))
            }
            (one, other) => {
                one.or(other.as_ref()).ok_or_else(|| Problem::invalid("order_id", "is required"))
            }
        }?;
        if !self.amount.is_positive() {
            return Err(Problem::invalid("amount", "must be above zero"));
        }
        Ok(Refund { order_id: order_id.clone(), id: self.refund_id.clone(), amount: self.amount })
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = Order)]
pub struct OrderView {
    order_id: OrderId,
    user_id: UserId,
    amount: Figure,
    currency: Currency,
    status: OrderStatus,
    paid_at: Option<Timestamp>,
    commission: Option<Figure>,
    revision: i64,
    refunded: Figure,
}

impl From<&Order> for OrderView {
    fn from(order: &Order) -> Self {
        let figure = |amount| order.currency.figure(amount);
        Self {
            order_id: order.id.clone(),
            user_id: order.user_id.clone(),
            amount: figure(order.amount),
            currency: order.currency,
            status: order.status,
            paid_at: order.paid_at,
            commission: order.commission.map(figure),
            revision: order.revision,
            refunded: figure(order.refunded),
        }
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = Reward)]
pub struct RewardView {
    user_id: UserId,
    activity_id: ActivityId,
    /// Null for a reward that was paid directly.
    rule_id: Option<RuleId>,
    /// 1 for the rule's first reward to this user, 2 for its second, and so on.
    milestone: Option<i64>,
    state: RewardState,
    /// Why it is withheld.
    reason: Option<Reason>,
    coupon_id: Option<CouponId>,
    claim_id: Option<Uuid>,
    /// Its cash, if it is not a coupon.
    amount: Option<Figure>,
    currency: Currency,
}

impl From<&Reward> for RewardView {
    fn from(reward: &Reward) -> Self {
        let GiftBody { coupon_id, cash } = GiftBody::new(&reward.gift, reward.currency);
        let milestone = Some(reward.milestone).filter(|&milestone| milestone > 0);
        Self {
            user_id: reward.user_id.clone(),
            activity_id: reward.activity_id.clone(),
            rule_id: milestone.map(|_| reward.rule_id.clone()),
            milestone,
            state: reward.state,
            reason: reward.withheld,
            coupon_id,
            claim_id: reward.claim_id,
            amount: cash,
            currency: reward.currency,
        }
    }
}

words! {
    RebateState {
        Pending = "pending",
        Available = "available",
        Withheld = "withheld",
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = Rebate)]
struct RebateView {
    activity_id: ActivityId,
    /// What the user has from it, net of clawbacks.
    amount: Figure,
    /// What the order has earned, which is more while it is withheld.
    due: Figure,
    currency: Currency,
    state: RebateState,
    /// Why it is withheld.
    reason: Option<Reason>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Refund)]
struct RefundView {
    refund_id: Reference,
    amount: Figure,
}

#[derive(Serialize, ToSchema)]
pub struct OrderAnswer {
    /// In the answer to a write.
    #[serde(skip_serializing_if = "Option::is_none")]
    outcome: Option<Applied>,
    order: OrderView,
    rewards: Vec<RewardView>,
    rebates: Vec<RebateView>,
    /// In the answer to a read.
    #[serde(skip_serializing_if = "Option::is_none")]
    refunds: Option<Vec<RefundView>>,
}

impl OrderAnswer {
    pub(super) fn new(OrderState { order, rewards }: &OrderState, repeat: bool) -> Self {
        let rebates = order.rebates.iter().map(|rebate| RebateView {
            activity_id: rebate.activity_id.clone(),
            amount: order.currency.figure(rebate.credited),
            due: order.currency.figure(rebate.due(order)),
            currency: order.currency,
            state: match (rebate.withheld, rebate.settled) {
                (Some(_), _) => RebateState::Withheld,
                (None, true) => RebateState::Available,
                (None, false) => RebateState::Pending,
            },
            reason: rebate.withheld,
        });
        Self {
            outcome: Some(Applied::unless(repeat)),
            order: order.into(),
            rewards: rewards.iter().map(Into::into).collect(),
            rebates: rebates.collect(),
            refunds: None,
        }
    }

    pub fn read((state, refunds): &(OrderState, Vec<Refund>)) -> Self {
        let currency = state.order.currency;
        let view = |refund: &Refund| RefundView {
            refund_id: refund.id.clone(),
            amount: currency.figure(currency.nearest(refund.amount)),
        };
        Self {
            outcome: None,
            refunds: Some(refunds.iter().map(view).collect()),
            ..Self::new(state, false)
        }
    }
}

/// The order that a stored answer tells of, if it tells of one.
pub fn order_in(answer: &[u8]) -> Option<OrderId> {
    let answer: serde_json::Value = serde_json::from_slice(answer).ok()?;
    answer["order"]["order_id"].as_str().map(OrderId::trusted)
}

/// The refund is stored, and applies when its order is reported.
#[derive(Serialize, ToSchema)]
pub struct RefundWaiting {
    pub(super) outcome: Applied,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RewardBody {
    pub user_id: UserId,
    pub activity_id: ActivityId,
    /// In the activity's currency.
    pub amount: Figure,
}

#[derive(Serialize, ToSchema)]
pub struct RewardAnswer {
    pub(super) outcome: Applied,
    pub(super) reward: RewardView,
}

/// How far a user is toward one reward.
#[derive(Serialize, ToSchema)]
#[schema(as = Progress)]
pub struct ProgressView {
    pub activity_id: ActivityId,
    pub rule_id: RuleId,
    pub counted_orders: i64,
    /// The count at which the next reward is earned. Null if there is no next.
    pub next_at: Option<i64>,
}
