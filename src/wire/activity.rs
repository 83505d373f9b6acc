//! An activity. What a GET returns can be edited and sent back as it is.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{CouponBody, or_zero, window, within};
use crate::domain::{
    ActivityId, CouponId, Currency, Figure, Gift, Limits, Moment, Name, Percent, Problem,
    RebateBase, RebateRule, RewardRule, RuleId, Standing, Terms, Timestamp, Zone,
};

const MAX_COUPONS: usize = 200;
const MAX_REWARDS: usize = 20;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Activity)]
pub struct ActivityBody {
    /// Read-only.
    id: Option<ActivityId>,
    /// The id by default.
    name: Option<Name>,
    pub(super) currency: Currency,
    /// UTC by default.
    time_zone: Option<Zone>,
    starts_at: Option<Moment>,
    /// Exclusive. A bare date includes that whole day.
    ends_at: Option<Moment>,
    /// Limits across all of its coupons. None by default.
    per_user: Option<Limits>,
    pub(super) budget: Option<Figure>,
    #[serde(default)]
    #[schema(max_items = 200)]
    coupons: Vec<CouponBody>,
    rebate: Option<RebateBody>,
    #[serde(default)]
    #[schema(max_items = 20)]
    rewards: Vec<RewardRuleBody>,
    #[schema(read_only)]
    version: Option<i64>,
    #[schema(read_only)]
    paused: Option<bool>,
    #[schema(read_only)]
    redemptions_paused: Option<bool>,
    /// Read-only.
    budget_used: Option<Figure>,
    /// Read-only.
    created_at: Option<Timestamp>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = RebateRule)]
struct RebateBody {
    percent: Figure,
    /// `amount` by default.
    of: Option<RebateBase>,
    cap: Option<Figure>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = RewardRule)]
struct RewardRuleBody {
    id: RuleId,
    #[schema(minimum = 1)]
    nth_order: u32,
    /// Every Nth order, and not only the first such.
    #[serde(default)]
    repeat: bool,
    /// Smaller orders do not count.
    min_amount: Option<Figure>,
    give: GiftBody,
}

/// `{coupon_id}` or `{cash}`.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Gift)]
pub struct GiftBody {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coupon_id: Option<CouponId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cash: Option<Figure>,
}

impl ActivityBody {
    pub(super) fn rewards_with(&self, id: &CouponId) -> bool {
        self.rewards.iter().any(|rule| rule.give.coupon_id.as_ref() == Some(id))
    }

    pub fn terms(&self, id: &ActivityId) -> Result<Terms, Problem> {
        let (currency, zone) = (self.currency, self.time_zone.clone().unwrap_or_default());
        let (starts_at, ends_at) = window(&zone, self.starts_at, ("ends_at", self.ends_at))?;
        check_list("coupons", self.coupons.iter().map(|coupon| coupon.id.as_str()), MAX_COUPONS)?;
        check_list("rewards", self.rewards.iter().map(|rule| rule.id.as_str()), MAX_REWARDS)?;
        let coupons =
            self.coupons.iter().enumerate().map(|(index, body)| body.coupon(index, self, &zone));
        let rewards = self.rewards.iter().enumerate().map(|(index, body)| body.rule(index, self));
        Ok(Terms {
            name: self.name.clone().unwrap_or_else(|| Name::trusted(id.as_str())),
            currency,
            starts_at,
            ends_at,
            per_user: self.per_user.unwrap_or_default(),
            budget: self.budget.map(|budget| currency.amount("budget", budget)).transpose()?,
            coupons: coupons.collect::<Result<_, _>>()?,
            rebate: self.rebate.as_ref().map(|body| body.rule(currency)).transpose()?,
            rewards: rewards.collect::<Result<_, _>>()?,
            zone,
        })
    }
}

fn check_list<'a>(
    field: &str,
    ids: impl ExactSizeIterator<Item = &'a str>,
    most: usize,
) -> Result<(), Problem> {
    if ids.len() > most {
        return Err(Problem::invalid(field, format_args!("must have at most {most} items")));
    }
    let mut seen = HashSet::new();
    match ids.enumerate().find(|(_, id)| !seen.insert(*id)) {
        Some((index, _)) => Err(Problem::invalid(&format!("{field}[{index}].id"), "is used twice")),
        None => Ok(()),
    }
}

impl RebateBody {
    fn rule(&self, currency: Currency) -> Result<RebateRule, Problem> {
        Ok(RebateRule {
            percent: Percent::new("rebate.percent", self.percent)?,
            of: self.of.unwrap_or(RebateBase::Amount),
            cap: self.cap.map(|cap| currency.positive("rebate.cap", cap)).transpose()?,
        })
    }
}

impl RewardRuleBody {
    fn rule(&self, index: usize, activity: &ActivityBody) -> Result<RewardRule, Problem> {
        let field = |name: &str| format!("rewards[{index}].{name}");
        let give = match (&self.give.coupon_id, self.give.cash) {
            (None, Some(cash)) => {
                Gift::Cash(activity.currency.positive(&field("give.cash"), cash)?)
            }
            (Some(id), None) if activity.coupons.iter().any(|coupon| coupon.id == *id) => {
                Gift::Coupon(id.clone())
            }
            (Some(_), None) => {
                return Err(Problem::invalid(
                    &field("give.coupon_id"),
                    "must name one of the activity's coupons",
                ));
            }
            _ => {
                return Err(Problem::invalid(
                    &field("give"),
                    "must have either `coupon_id` or `cash`",
                ));
            }
        };
        Ok(RewardRule {
            id: self.id.clone(),
            nth_order: within(&field("nth_order"), self.nth_order, 1..=1_000_000)?,
            repeat: self.repeat,
            min_amount: or_zero(activity.currency, &field("min_amount"), self.min_amount)?,
            give,
        })
    }
}

impl GiftBody {
    pub(super) fn new(gift: &Gift, currency: Currency) -> Self {
        match gift {
            Gift::Coupon(id) => Self { coupon_id: Some(id.clone()), cash: None },
            Gift::Cash(cash) => Self { coupon_id: None, cash: Some(currency.figure(*cash)) },
        }
    }
}

impl From<&Standing> for ActivityBody {
    fn from(Standing { activity, counters, budget_used, at }: &Standing) -> Self {
        let terms = &activity.terms;
        let figure = |amount| terms.currency.figure(amount);
        let rewards = terms.rewards.iter().map(|rule| RewardRuleBody {
            id: rule.id.clone(),
            nth_order: rule.nth_order,
            repeat: rule.repeat,
            min_amount: Some(figure(rule.min_amount)),
            give: GiftBody::new(&rule.give, terms.currency),
        });
        Self {
            id: Some(activity.id.clone()),
            name: Some(terms.name.clone()),
            currency: terms.currency,
            time_zone: Some(terms.zone.clone()),
            starts_at: terms.starts_at.map(Moment::from),
            ends_at: terms.ends_at.map(Moment::from),
            per_user: Some(terms.per_user),
            budget: terms.budget.map(figure),
            coupons: terms
                .coupons
                .iter()
                .zip(counters)
                .map(|(coupon, counter)| CouponBody::new(coupon, counter, terms, *at))
                .collect(),
            rebate: terms.rebate.map(|rule| RebateBody {
                percent: rule.percent.figure(),
                of: Some(rule.of),
                cap: rule.cap.map(figure),
            }),
            rewards: rewards.collect(),
            version: Some(activity.version),
            paused: Some(activity.paused),
            redemptions_paused: Some(activity.redemptions_paused),
            budget_used: Some(figure(*budget_used)),
            created_at: Some(activity.created_at),
        }
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PauseBody {
    /// Also stops holds and redemptions.
    #[serde(default)]
    pub redemptions: bool,
}
