//! A coupon, as part of its activity.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{ActivityBody, within};
use crate::domain::{
    Amount, CodeUse, Counter, Coupon, CouponId, Currency, Discount, Figure, Limits, Moment, Name,
    Offer, OnRefund, Percent, Problem, Terms, Timestamp, Zone,
};

const MAX_STOCK: i64 = 1_000_000_000_000;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Coupon)]
pub(super) struct CouponBody {
    pub id: CouponId,
    /// The id by default.
    name: Option<Name>,
    discount: DiscountBody,
    min_spend: Option<Figure>,
    /// Null is unlimited.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(required, minimum = 0)]
    stock: Option<i64>,
    #[schema(minimum = 0)]
    daily_stock: Option<i64>,
    /// `{"total": 1}` by default; `{}` is no limit.
    per_user: Option<Limits>,
    /// 5 by default; 0 is off.
    #[schema(maximum = 86400)]
    debounce_seconds: Option<u32>,
    /// True by default, unless a reward gives it.
    claimable: Option<bool>,
    /// Local days, of which the claim's is the first.
    #[schema(minimum = 1, maximum = 36500)]
    valid_days: Option<u16>,
    valid_from: Option<Moment>,
    valid_until: Option<Moment>,
    #[serde(default)]
    stackable: bool,
    on_refund: Option<OnRefund>,
    codes: Option<CodeUse>,
    #[schema(read_only)]
    claimed: Option<i64>,
    #[schema(read_only)]
    claimed_today: Option<i64>,
    /// Null if there is no bound.
    #[schema(read_only)]
    remaining: Option<i64>,
}

words! {
    DiscountKind {
        Amount = "amount",
        Percent = "percent",
    }
}

/// `{kind: "amount", amount}` or `{kind: "percent", percent, cap?}`.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Discount)]
pub struct DiscountBody {
    kind: DiscountKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    amount: Option<Figure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    percent: Option<Figure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cap: Option<Figure>,
}

pub(super) fn window(
    zone: &Zone,
    start: Option<Moment>,
    (field, end): (&str, Option<Moment>),
) -> Result<(Option<Timestamp>, Option<Timestamp>), Problem> {
    match (start.map(|start| start.start(zone)), end.map(|end| end.end(zone))) {
        (Some(start), Some(end)) if end <= start => {
            Err(Problem::invalid(field, "must be after the start"))
        }
        window => Ok(window),
    }
}

impl CouponBody {
    pub fn coupon(
        &self,
        index: usize,
        activity: &ActivityBody,
        zone: &Zone,
    ) -> Result<Coupon, Problem> {
        let field = |name: &str| format!("coupons[{index}].{name}");
        let stock = |name, stock: Option<i64>| {
            stock.map(|stock| within(&field(name), stock, 0..=MAX_STOCK)).transpose()
        };
        let discount = self.discount.discount(&field("discount"), activity.currency)?;
        if activity.budget.is_some() && discount.most().is_none() {
            return Err(Problem::invalid(
                &field("discount.cap"),
                "is required, since the activity has a budget",
            ));
        }
        let (valid_from, valid_until) =
            window(zone, self.valid_from, (&field("valid_until"), self.valid_until))?;
        Ok(Coupon {
            id: self.id.clone(),
            name: self.name.clone().unwrap_or_else(|| Name::trusted(self.id.as_str())),
            stock: stock("stock", self.stock)?,
            daily_stock: stock("daily_stock", self.daily_stock)?,
            per_user: self.per_user.unwrap_or(Limits::ONCE),
            debounce_seconds: within(
                &field("debounce_seconds"),
                self.debounce_seconds.unwrap_or(5),
                0..=86_400,
            )?,
            claimable: self.claimable.unwrap_or(!activity.rewards_with(&self.id)),
            offer: Offer {
                discount,
                min_spend: or_zero(activity.currency, &field("min_spend"), self.min_spend)?,
                valid_days: self
                    .valid_days
                    .map(|days| within(&field("valid_days"), days, 1..=36_500))
                    .transpose()?,
                valid_from,
                valid_until,
                stackable: self.stackable,
                on_refund: self.on_refund.unwrap_or(OnRefund::Restore),
                codes: self.codes.unwrap_or(CodeUse::None),
            },
        })
    }

    pub fn new(coupon: &Coupon, counter: &Counter, terms: &Terms, now: Timestamp) -> Self {
        let offer = &coupon.offer;
        Self {
            id: coupon.id.clone(),
            name: Some(coupon.name.clone()),
            discount: DiscountBody::new(offer.discount, terms.currency),
            min_spend: Some(terms.currency.figure(offer.min_spend)),
            stock: coupon.stock,
            daily_stock: coupon.daily_stock,
            per_user: Some(coupon.per_user),
            debounce_seconds: Some(coupon.debounce_seconds),
            claimable: Some(coupon.claimable),
            valid_days: offer.valid_days,
            valid_from: offer.valid_from.map(Moment::from),
            valid_until: offer.valid_until.map(Moment::from),
            stackable: offer.stackable,
            on_refund: Some(offer.on_refund),
            codes: Some(offer.codes),
            claimed: Some(counter.claimed),
            claimed_today: Some(counter.claimed_today(&terms.zone, now)),
            remaining: counter.remaining(coupon),
        }
    }
}

pub(super) fn or_zero(
    currency: Currency,
    field: &str,
    figure: Option<Figure>,
) -> Result<Amount, Problem> {
    figure.map_or(Ok(Amount::ZERO), |figure| currency.amount(field, figure))
}

impl DiscountBody {
    fn discount(&self, field: &str, currency: Currency) -> Result<Discount, Problem> {
        let field = |name| format!("{field}.{name}");
        let stray = |name| {
            Err(Problem::invalid(
                &field(name),
                format_args!("does not go with the kind `{}`", self.kind),
            ))
        };
        match (self.kind, self.amount, self.percent, self.cap) {
            (DiscountKind::Amount, Some(amount), None, None) => {
                currency.positive(&field("amount"), amount).map(Discount::Amount)
            }
            (DiscountKind::Percent, None, Some(percent), cap) => Ok(Discount::Percent {
                percent: Percent::new(&field("percent"), percent)?,
                cap: cap.map(|cap| currency.positive(&field("cap"), cap)).transpose()?,
            }),
            (DiscountKind::Amount, None, ..) | (DiscountKind::Percent, _, None, _) => {
                Err(Problem::invalid(&field(self.kind.as_str()), "is required"))
            }
            (DiscountKind::Amount, _, Some(_), _) => stray("percent"),
            (DiscountKind::Amount, ..) => stray("cap"),
            (DiscountKind::Percent, ..) => stray("amount"),
        }
    }

    pub(super) fn new(discount: Discount, currency: Currency) -> Self {
        match discount {
            Discount::Amount(off) => Self {
                kind: DiscountKind::Amount,
                amount: Some(currency.figure(off)),
                percent: None,
                cap: None,
            },
            Discount::Percent { percent, cap } => Self {
                kind: DiscountKind::Percent,
                amount: None,
                percent: Some(percent.figure()),
                cap: cap.map(|cap| currency.figure(cap)),
            },
        }
    }
}
