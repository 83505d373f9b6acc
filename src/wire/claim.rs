//! Claims.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::DiscountBody;
use crate::domain::{
    ActivityId, ClaimState, Code, CouponId, Currency, Decision, Figure, Name, OrderId, Outcome,
    Role, Source, Timestamp, UserId, WalletItem,
};

/// Either the three ids, or `user_id` and `code`. A token that names its claim needs none of them.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"user_id": "42", "activity_id": "spring", "coupon_id": "5-off"})))]
pub struct ClaimBody {
    pub user_id: Option<UserId>,
    pub activity_id: Option<ActivityId>,
    pub coupon_id: Option<CouponId>,
    pub code: Option<Code>,
}

/// A direct claim from a plain HTML form. Other fields, such as its button's, are ignored.
#[derive(Deserialize, ToSchema)]
pub struct ClaimForm {
    pub token: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Claim)]
pub struct ClaimView {
    id: Uuid,
    user_id: UserId,
    activity_id: ActivityId,
    coupon_id: CouponId,
    /// The coupon's name.
    name: Name,
    state: ClaimState,
    source: Source,
    discount: DiscountBody,
    min_spend: Figure,
    currency: Currency,
    /// Masked for the `viewer` and `finance` roles.
    code: Option<Code>,
    claimed_at: Timestamp,
    valid_from: Timestamp,
    valid_until: Option<Timestamp>,
    /// The order that holds it or spent it.
    order_id: Option<OrderId>,
    hold_until: Option<Timestamp>,
}

impl From<&WalletItem> for ClaimView {
    fn from(item: &WalletItem) -> Self {
        let claim = &item.claim;
        // A hold that has lapsed is still in the row.
        let lapsed = claim.state != item.state;
        Self {
            id: claim.id,
            user_id: claim.user_id.clone(),
            activity_id: claim.activity_id.clone(),
            coupon_id: claim.coupon_id.clone(),
            name: item.name.clone(),
            state: item.state,
            source: claim.source,
            discount: DiscountBody::new(item.offer.discount, item.currency),
            min_spend: item.currency.figure(item.offer.min_spend),
            currency: item.currency,
            code: claim.code.clone(),
            claimed_at: claim.claimed_at,
            valid_from: item.valid_from(),
            valid_until: claim.valid_until,
            order_id: claim.order_id.clone().filter(|_| !lapsed),
            hold_until: claim.hold_until.filter(|_| !lapsed),
        }
    }
}

impl ClaimView {
    pub fn seen_by(role: Role, item: &WalletItem) -> Self {
        Self { code: item.claim.code.as_ref().map(|code| code_seen_by(role, code)), ..item.into() }
    }
}

/// A masked code shows at most its last quarter.
pub fn code_seen_by(role: Role, code: &Code) -> Code {
    if role.sees_codes() {
        return code.clone();
    }
    let length = code.as_str().chars().count();
    let tail: String = code.as_str().chars().skip(length - (length / 4).min(4)).collect();
    Code::trusted(format!("****{tail}"))
}

words! {
    ClaimOutcome {
        Claimed = "claimed",
        AlreadyClaimed = "already_claimed",
    }
}

#[derive(Serialize, ToSchema)]
pub struct ClaimAnswer {
    outcome: ClaimOutcome,
    claim: ClaimView,
    /// With `already_claimed`: when the user may claim again, or null for never.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Timestamp>)]
    #[allow(clippy::option_option, reason = "absent and null differ")]
    next_claim_at: Option<Option<Timestamp>>,
}

impl ClaimAnswer {
    pub(super) fn claimed(item: &WalletItem) -> Self {
        Self { outcome: ClaimOutcome::Claimed, claim: item.into(), next_claim_at: None }
    }

    pub(super) fn already(item: &WalletItem, next_claim_at: Option<Timestamp>) -> Self {
        Self {
            outcome: ClaimOutcome::AlreadyClaimed,
            claim: item.into(),
            next_claim_at: Some(next_claim_at),
        }
    }
}

/// What a claim would be answered now.
#[derive(Serialize, ToSchema)]
pub struct Eligibility {
    eligible: bool,
    /// `claimed`, `already_claimed`, or the code of the refusal.
    outcome: &'static str,
    detail: String,
    retry_at: Option<Timestamp>,
    /// With `already_claimed`: the user's latest.
    claim: Option<ClaimView>,
}

impl Eligibility {
    pub fn seen_by(role: Role, decision: Decision) -> Self {
        let (outcome, detail, retry_at, claim) = match decision {
            Ok(Outcome::AlreadyClaimed { item, next_claim_at, .. }) => {
                let claim = Some(ClaimView::seen_by(role, &item));
                (
                    "already_claimed",
                    "The user has claimed this coupon.".into(),
                    next_claim_at,
                    claim,
                )
            }
            Ok(_) => ("claimed", "The user could claim this coupon now.".into(), None, None),
            Err(problem) => {
                (problem.reason.as_str(), problem.detail.into(), problem.retry_at, None)
            }
        };
        Self { eligible: outcome == "claimed", outcome, detail, retry_at, claim }
    }
}
