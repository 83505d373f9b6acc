//! Spending a coupon. The state machine:
//!
//! ```text
//!              hold               redeem                 refund (forfeit)
//! available ─────────▶ held ───────────────▶ redeemed ──────────────────▶ forfeited
//!   │ ▲ ▲  release or lapse │                 ▲   │
//!   │ │ └───────────────────┘                 │   │ refund (restore)
//!   │ └───────────────────────────────────────┼───┘
//!   ├──────────────── redeem ─────────────────┘
//!   └─▶ expired (by the clock), revoked (also from held)
//! ```
//!
//! Each order's dealings with a claim are remembered in a [`Redemption`], which is what makes late
//! and repeated calls harmless.

use std::time::Duration;

use serde_json::json;
use uuid::Uuid;

use super::{
    ActivityId, Amount, Books, Claim, ClaimState, Currency, Decision, Desk, EventType, OnRefund,
    Order, OrderId, Outcome, Problem, Reason, Remark, Timestamp, UserId, WalletItem, keyed,
};

words! {
    RedemptionState {
        Held = "held",
        Released = "released",
        Redeemed = "redeemed",
        Refunded = "refunded",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Redemption {
    pub order_id: OrderId,
    pub claim_id: Uuid,
    pub user_id: UserId,
    pub activity_id: ActivityId,
    pub state: RedemptionState,
    pub currency: Currency,
    /// The order's amount before any discount; unknown if it was imported or only refunded.
    pub amount: Option<Amount>,
    pub discount: Amount,
    pub redeemed_at: Option<Timestamp>,
    pub refunded_at: Option<Timestamp>,
}

keyed!(Redemption, order_id: OrderId, claim_id: Uuid);

impl Redemption {
    fn new(item: &WalletItem, order_id: &OrderId, state: RedemptionState) -> Self {
        Self {
            order_id: order_id.clone(),
            claim_id: item.claim.id,
            user_id: item.claim.user_id.clone(),
            activity_id: item.claim.activity_id.clone(),
            state,
            currency: item.currency,
            amount: None,
            discount: Amount::ZERO,
            redeemed_at: None,
            refunded_at: None,
        }
    }

    pub(super) fn imported(item: &WalletItem, order_id: &OrderId) -> Self {
        Self::new(item, order_id, RedemptionState::Redeemed)
    }
}

#[derive(Clone, Debug)]
pub struct Purchase {
    pub user_id: UserId,
    pub order_id: OrderId,
    pub amount: Amount,
    pub currency: Currency,
}

#[derive(Clone, Debug)]
pub enum Step {
    Hold(Purchase, Duration),
    Redeem(Purchase),
    Release(OrderId),
    Refund(OrderId),
    Revoke(Remark),
}

impl Step {
    pub fn order_id(&self) -> Option<&OrderId> {
        match self {
            Self::Hold(purchase, _) | Self::Redeem(purchase) => Some(&purchase.order_id),
            Self::Release(id) | Self::Refund(id) => Some(id),
            Self::Revoke(_) => None,
        }
    }
}

/// A claim, and what it takes off one order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Priced {
    pub item: WalletItem,
    pub discount: Amount,
    /// What is left to pay after all of the order's coupons, if its amount is known.
    pub payable: Option<Amount>,
}

impl Books {
    /// What a claim would take off an order by itself, or why it cannot be spent on one.
    pub fn quote(
        &self,
        item: WalletItem,
        amount: Amount,
        currency: Currency,
        now: Timestamp,
    ) -> Result<Priced, Problem> {
        if self.activity(&item.claim.activity_id)?.redemptions_paused {
            return Err(Reason::Paused.into());
        }
        if let Some(start) = item.offer.valid_from.filter(|&start| now < start) {
            return Err(Reason::NotYetValid.until(start));
        }
        if currency != item.currency {
            return Err(Reason::CurrencyMismatch.into());
        }
        if amount < item.offer.min_spend {
            return Err(Reason::BelowMinSpend.into());
        }
        let discount = item.offer.discount.on(amount);
        Ok(Priced { item, discount, payable: Some(amount - discount) })
    }

    pub fn redemptions_of(&self, order_id: &OrderId) -> impl Iterator<Item = &Redemption> {
        let all = self.redemptions.starting_at((order_id.clone(), Uuid::nil()));
        all.take_while(move |redemption| redemption.order_id == *order_id)
    }

    /// The claims that an order has spent or still holds.
    fn live_redemptions(
        &self,
        order_id: &OrderId,
        now: Timestamp,
    ) -> impl Iterator<Item = &Redemption> {
        self.redemptions_of(order_id).filter(move |redemption| match redemption.state {
            RedemptionState::Redeemed => true,
            RedemptionState::Held => (self.claims.get(&redemption.claim_id))
                .is_some_and(|claim| holds(claim, &redemption.order_id, now)),
            RedemptionState::Released | RedemptionState::Refunded => false,
        })
    }
}

fn holds(claim: &Claim, order_id: &OrderId, now: Timestamp) -> bool {
    claim.state_at(now) == ClaimState::Held && claim.order_id.as_ref() == Some(order_id)
}

pub(super) fn step(desk: &mut Desk, claim_id: Uuid, step: &Step) -> Decision {
    let item = desk.books.wallet_item(claim_id, desk.now)?;
    let events = desk.books.events.len();
    match step {
        Step::Hold(purchase, ttl) => spend(desk, item, purchase, Some(desk.now + *ttl))?,
        Step::Redeem(purchase) => spend(desk, item, purchase, None)?,
        Step::Release(order_id) => release(desk, &item, order_id),
        Step::Refund(order_id) => refund(desk, &item, order_id),
        Step::Revoke(remark) => revoke(desk, &item.claim, remark.as_str())?,
    }

    let own = step.order_id().and_then(|id| desk.books.redemptions.get(&(id.clone(), claim_id)));
    let payable = own.and_then(|own| {
        let live = desk.books.live_redemptions(&own.order_id, desk.now);
        Some((own.amount? - live.map(|each| each.discount).sum()).max(Amount::ZERO))
    });
    let priced = Priced {
        item: desk.books.wallet_item(claim_id, desk.now)?,
        discount: own.map_or(Amount::ZERO, |own| own.discount),
        payable,
    };
    Ok(Outcome::Checkout { priced, repeat: desk.books.events.len() == events })
}

/// Holds the claim until `hold_until`, or else redeems it.
fn spend(
    desk: &mut Desk,
    item: WalletItem,
    purchase: &Purchase,
    hold_until: Option<Timestamp>,
) -> Result<(), Problem> {
    let Purchase { order_id, amount, currency, .. } = purchase;
    if item.claim.user_id != purchase.user_id {
        return Err(Problem::missing("claim", item.claim.id));
    }
    let own = desk.books.redemptions.get(&(order_id.clone(), item.claim.id));
    let same_price = || match own {
        _ if *currency != item.currency => Err(Problem::mismatch("currency")),
        Some(own) if own.amount.is_some_and(|first| first != *amount) => {
            Err(Problem::mismatch("amount"))
        }
        _ => Ok(()),
    };
    match own.map(|own| own.state) {
        Some(RedemptionState::Refunded) => return Err(Reason::OrderRefunded.into()),
        Some(RedemptionState::Redeemed) => return same_price(),
        _ if desk.books.orders.get(order_id).is_some_and(Order::is_void) => {
            return Err(Reason::OrderRefunded.into());
        }
        _ => {}
    }

    let lapsed = item.claim.valid_until.is_some_and(|end| end <= desk.now);
    let held_price = match item.state {
        ClaimState::Held if !holds(&item.claim, order_id, desk.now) => {
            return Err(Reason::HeldByOtherOrder.until(item.claim.hold_until));
        }
        ClaimState::Held if hold_until.is_none() => {
            same_price().map(|()| own.map(|own| own.discount))?
        }
        // A hold outlasts the coupon's validity, but cannot be stretched any further.
        ClaimState::Held if lapsed => return same_price().map_err(|_| Reason::Expired.into()),
        ClaimState::Available | ClaimState::Held => None,
        ClaimState::Redeemed | ClaimState::Forfeited => return Err(Reason::AlreadyRedeemed.into()),
        ClaimState::Expired => return Err(Reason::Expired.into()),
        ClaimState::Revoked => return Err(Reason::Revoked.into()),
    };
    let Priced { item, discount, .. } = desk.books.quote(item, *amount, *currency, desk.now)?;
    // A held price is checked too: another coupon may since have been held at another amount.
    let room = room_on_order(desk, &item, purchase, held_price.unwrap_or_default())?;
    let discount = held_price.unwrap_or(discount.min(room));

    let (state, claim_state, kind) = match hold_until {
        Some(_) => (RedemptionState::Held, ClaimState::Held, EventType::ClaimHeld),
        None => (RedemptionState::Redeemed, ClaimState::Redeemed, EventType::ClaimRedeemed),
    };
    desk.books.redemptions.put(Redemption {
        amount: Some(*amount),
        discount,
        redeemed_at: hold_until.is_none().then_some(desk.now),
        ..Redemption::new(&item, order_id, state)
    });
    move_claim(desk, &item.claim, claim_state, Some(order_id), hold_until);
    let data =
        json!({"amount": currency.figure(*amount), "discount_amount": currency.figure(discount)});
    desk.record(kind).claim(&item.claim).order(order_id).data(data);
    Ok(())
}

/// How much of the order its other coupons leave to be taken off, which must be at least `needed`.
fn room_on_order(
    desk: &Desk,
    item: &WalletItem,
    purchase: &Purchase,
    needed: Amount,
) -> Result<Amount, Problem> {
    let mut room = purchase.amount;
    let live = desk.books.live_redemptions(&purchase.order_id, desk.now);
    for other in live.filter(|other| other.claim_id != item.claim.id) {
        if !item.offer.stackable
            || !desk.books.wallet_item(other.claim_id, desk.now)?.offer.stackable
        {
            return Err(Reason::OrderHasCoupon.into());
        }
        if other.currency != purchase.currency {
            return Err(Problem::mismatch("currency"));
        }
        // Once a coupon is spent, the amount that it was priced on is fixed.
        if other.state == RedemptionState::Redeemed
            && other.amount.is_some_and(|first| first != purchase.amount)
        {
            return Err(Problem::mismatch("amount"));
        }
        room = room - other.discount;
    }
    if room < needed {
        return Err(Reason::OrderHasCoupon.because("The order's coupons exceed this amount. Hold each of them again at the same amount first."));
    }
    Ok(room)
}

fn release(desk: &mut Desk, item: &WalletItem, order_id: &OrderId) {
    if !holds(&item.claim, order_id, desk.now) {
        return;
    }
    if let Some(own) = desk.books.redemptions.edit(&(order_id.clone(), item.claim.id)) {
        own.state = RedemptionState::Released;
    }
    move_claim(desk, &item.claim, ClaimState::Available, None, None);
    desk.record(EventType::ClaimReleased).claim(&item.claim).order(order_id);
}

/// Leaves a refunded [`Redemption`] even if none was there, so that a late redeem is refused.
fn refund(desk: &mut Desk, item: &WalletItem, order_id: &OrderId) {
    let own = desk.books.redemptions.get(&(order_id.clone(), item.claim.id)).cloned();
    match (own.as_ref().map(|own| own.state), item.offer.on_refund) {
        (Some(RedemptionState::Refunded), _) => return,
        (Some(RedemptionState::Redeemed), OnRefund::Restore) => {
            move_claim(desk, &item.claim, ClaimState::Available, None, None)
        }
        (Some(RedemptionState::Redeemed), OnRefund::Forfeit) => {
            move_claim(desk, &item.claim, ClaimState::Forfeited, Some(order_id), None)
        }
        _ => release(desk, item, order_id),
    }
    let state = RedemptionState::Refunded;
    let own = own.unwrap_or_else(|| Redemption::new(item, order_id, state));
    desk.books.redemptions.put(Redemption { state, refunded_at: Some(desk.now), ..own });
    desk.record(EventType::ClaimRefunded).claim(&item.claim).order(order_id);
}

pub(super) fn revoke(desk: &mut Desk, claim: &Claim, why: &str) -> Result<(), Problem> {
    match claim.state {
        ClaimState::Redeemed | ClaimState::Forfeited => return Err(Reason::AlreadyRedeemed.into()),
        ClaimState::Revoked => {}
        ClaimState::Available | ClaimState::Held | ClaimState::Expired => {
            move_claim(desk, claim, ClaimState::Revoked, None, None);
            desk.record(EventType::ClaimRevoked).claim(claim).data(json!({"reason": why}));
        }
    }
    Ok(())
}

/// Releases and refunds the claims of an order that was cancelled or wholly refunded.
pub(super) fn unwind(desk: &mut Desk, order_id: &OrderId) {
    let live = desk.books.live_redemptions(order_id, desk.now);
    let items: Vec<_> =
        live.flat_map(|each| desk.books.wallet_item(each.claim_id, desk.now)).collect();
    for item in items {
        match item.state {
            ClaimState::Held => release(desk, &item, order_id),
            _ => refund(desk, &item, order_id),
        }
    }
}

fn move_claim(
    desk: &mut Desk,
    claim: &Claim,
    state: ClaimState,
    order_id: Option<&OrderId>,
    hold_until: Option<Timestamp>,
) {
    let (order_id, version) = (order_id.cloned(), claim.version + 1);
    desk.books.claims.put(Claim { state, order_id, hold_until, version, ..claim.clone() });
}
