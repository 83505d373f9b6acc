//! A coupon in a user's wallet, and a user's request for one.

use std::time::Duration;

use uuid::Uuid;

use super::{
    Activity, ActivityId, Books, Code, CodeUse, Coupon, CouponId, Currency, Decision, Desk, Issue,
    Layer, Name, Offer, OrderId, Outcome, Problem, Reason, Timestamp, UserId, keyed,
};

words! {
    ClaimState {
        Available = "available",
        Held = "held",
        Redeemed = "redeemed",
        Expired = "expired",
        Revoked = "revoked",
        /// Spent on an order that was refunded, under `on_refund: forfeit`.
        Forfeited = "forfeited",
    }
}

words! {
    /// How a user came by a coupon.
    Source {
        Claim = "claim",
        Grant = "grant",
        Import = "import",
        Reward = "reward",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    pub id: Uuid,
    pub user_id: UserId,
    pub activity_id: ActivityId,
    pub coupon_id: CouponId,
    pub source: Source,
    /// The natural key of a granted or imported claim, as a digest.
    pub origin: Option<Uuid>,
    /// As last written. Holds and validity lapse without a write: see [`Self::state_at`].
    pub state: ClaimState,
    pub code: Option<Code>,
    pub claimed_at: Timestamp,
    pub valid_until: Option<Timestamp>,
    /// The order that holds it or spent it.
    pub order_id: Option<OrderId>,
    pub hold_until: Option<Timestamp>,
    pub version: i64,
}

keyed!(Claim, id: Uuid);

impl Claim {
    /// The time whose tallies it goes into, when the last claim was at `last`. An import may be of
    /// an earlier period. Any other claim is earlier only if the clock has stepped back.
    pub(super) fn counts_at(&self, last: Timestamp) -> Timestamp {
        if self.source == Source::Import { self.claimed_at } else { self.claimed_at.max(last) }
    }

    /// A live hold outlasts the coupon's validity.
    pub fn state_at(&self, now: Timestamp) -> ClaimState {
        use ClaimState::{Available, Expired, Held};
        match self.state {
            Held if self.hold_until.is_some_and(|end| now < end) => Held,
            Held | Available if self.valid_until.is_some_and(|end| end <= now) => Expired,
            Held => Available,
            state => state,
        }
    }
}

/// A claim as its user sees it at one instant, with what it is worth.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WalletItem {
    pub claim: Claim,
    pub state: ClaimState,
    pub name: Name,
    pub offer: Offer,
    pub currency: Currency,
}

impl WalletItem {
    pub(super) fn new(claim: Claim, coupon: &Coupon, currency: Currency, now: Timestamp) -> Self {
        let state = claim.state_at(now);
        Self { claim, state, name: coupon.name.clone(), offer: coupon.offer, currency }
    }

    pub fn valid_from(&self) -> Timestamp {
        self.offer.valid_from.unwrap_or(self.claim.claimed_at)
    }
}

impl Books {
    pub fn wallet_item(&self, id: Uuid, now: Timestamp) -> Result<WalletItem, Problem> {
        let claim = self.claims.get(&id).ok_or_else(|| Problem::missing("claim", id))?;
        let terms = &self.activity(&claim.activity_id)?.terms;
        Ok(WalletItem::new(claim.clone(), terms.coupon(&claim.coupon_id)?, terms.currency, now))
    }
}

#[derive(Clone, Debug)]
pub struct ClaimRequest {
    pub user_id: UserId,
    pub activity_id: ActivityId,
    pub coupon_id: CouponId,
    pub code: Option<Code>,
    /// Whether a key, token or signature tells its retries from new requests.
    pub keyed: bool,
}

pub(super) fn claim(desk: &mut Desk, request: &ClaimRequest) -> Decision {
    let activity = desk.books.activity(&request.activity_id)?;
    let terms = activity.terms.clone();
    let coupon = terms.coupon(&request.coupon_id)?;

    let repeatable = coupon.per_user.allow_two_a_day() && terms.per_user.allow_two_a_day();
    if repeatable && coupon.claimable && !request.keyed && coupon.offer.codes != CodeUse::Required {
        return Err(Reason::IdempotencyKeyRequired.into());
    }
    // First, so that a winner never hears "sold out" or "ended".
    if let Some(outcome) = earlier_claim(desk, request, activity, coupon)? {
        return Ok(outcome);
    }
    check_open(request, activity, coupon, desk.now)?;

    let issue = Issue {
        code: request.code.as_ref(),
        ..Issue::new(&request.user_id, Source::Claim, desk.now)
    };
    desk.issue(&request.activity_id, &request.coupon_id, &issue).map(Outcome::Claimed)
}

/// The user's latest claim, if it stands in the way of another.
fn earlier_claim(
    desk: &Desk,
    request: &ClaimRequest,
    activity: &Activity,
    coupon: &Coupon,
) -> Result<Option<Outcome>, Problem> {
    let already = |id, next: Timestamp, layer| {
        let next_claim_at = Some(next).filter(|&time| time != Timestamp::NEVER);
        let item = desk.books.wallet_item(id, desk.now)?;
        Ok(Some(Outcome::AlreadyClaimed { item, next_claim_at, layer }))
    };
    if let Some(code) = &request.code {
        // An assigned code is not a way in, and must look no different from a wrong guess.
        let known = desk.books.codes.get(&code.folded());
        let known = known.filter(|_| coupon.offer.codes == CodeUse::Required);
        if let Some(id) = known.ok_or_else(|| Problem::missing("code", code))?.claim_id {
            return match desk.books.claims.get(&id) {
                Some(claim) if claim.user_id == request.user_id => {
                    already(id, Timestamp::NEVER, Layer::Record)
                }
                _ => Err(Reason::CodeUsed.into()),
            };
        }
    }

    let key = (request.user_id.clone(), activity.id.clone(), coupon.id.clone());
    let Some(record) = desk.books.records.get(&key) else {
        return Ok(None);
    };
    let calm_at = record.last_claimed_at + Duration::from_secs(coupon.debounce_seconds.into());
    match coupon.per_user.reached(&[record], &activity.terms.zone, desk.now) {
        Some(next) => already(record.last_claim_id, next.max(calm_at), Layer::Record),
        None if coupon.debounce_seconds > 0 && desk.now < calm_at => {
            already(record.last_claim_id, calm_at, Layer::Debounce)
        }
        None => Ok(None),
    }
}

fn check_open(
    request: &ClaimRequest,
    activity: &Activity,
    coupon: &Coupon,
    now: Timestamp,
) -> Result<(), Problem> {
    match (activity.terms.starts_at, activity.terms.ends_at) {
        _ if !coupon.claimable => Err(Reason::NotClaimable.into()),
        _ if coupon.offer.codes == CodeUse::Required && request.code.is_none() => {
            Err(Reason::NotClaimable.because("This coupon is claimed with a code. Send `code`."))
        }
        (Some(start), _) if now < start => Err(Reason::NotStarted.until(start)),
        (_, Some(end)) if end <= now => Err(Reason::Ended.into()),
        _ => Ok(()),
    }
}
