//! Claims against their redemptions, and orders against their coupons and refunds.

use super::{Check, Findings, Subject};
use crate::domain::{
    Amount, Books, Claim, ClaimState, Offer, Order, Redemption, RedemptionState, Source,
};

/// A claim that is held or spent has its order's redemption behind it.
pub(super) fn claim(claim: &Claim, related: &Books, found: &mut Findings) {
    use RedemptionState::{Held, Redeemed, Refunded};
    let redemption = claim.order_id.clone().and_then(|id| related.redemptions.get(&(id, claim.id)));
    let agrees = match (claim.state, redemption.map(|redemption| redemption.state)) {
        // A refund that comes after the hold has lapsed leaves the claim's row as it was.
        (ClaimState::Held, Some(Held | Refunded))
        | (ClaimState::Redeemed, Some(Redeemed))
        | (ClaimState::Forfeited, Some(Refunded)) => true,
        (ClaimState::Held, _) => false,
        (ClaimState::Redeemed | ClaimState::Forfeited, _) => {
            claim.source == Source::Import && claim.order_id.is_none()
        }
        (ClaimState::Available | ClaimState::Expired | ClaimState::Revoked, _) => {
            claim.order_id.is_none()
        }
    };
    if !agrees {
        let subject = Subject { order_id: claim.order_id.clone(), ..Subject::claim(claim) };
        let theirs = redemption.map_or("missing", |redemption| redemption.state.as_str());
        let detail = format_args!("the claim is {}, but its redemption is {theirs}", claim.state);
        found.add(Check::Redemption, &subject, detail);
    }
}

/// Checks some orders. `books` has all of their rows, and the claims and activities that those name.
pub fn orders(books: &Books, found: &mut Findings) {
    let redemptions: Vec<_> = books.redemptions.rows().collect();
    found.checked.redemptions += redemptions.len();
    for of_order in redemptions.chunk_by(|a, b| a.order_id == b.order_id) {
        for each in of_order {
            redemption(books, each, found);
        }
        coupons_of_order(books, of_order, found);
    }
    for order in books.orders.rows() {
        found.checked.orders += 1;
        let money = |amount| order.currency.figure(amount);
        let refunded = books.refunded(order);
        let subject = Subject::default().user(&order.user_id).order(&order.id);
        found.compare(
            Check::Refund,
            &subject,
            ("refunded", money(order.refunded)),
            ("refunds", money(refunded)),
        );
    }
}

fn offer(books: &Books, redemption: &Redemption) -> Option<Offer> {
    let claim = books.claims.get(&redemption.claim_id)?;
    Some(books.activities.get(&claim.activity_id)?.terms.coupon(&claim.coupon_id).ok()?.offer)
}

fn redemption(books: &Books, redemption: &Redemption, found: &mut Findings) {
    let Redemption { order_id, claim_id, user_id, activity_id, .. } = redemption;
    let subject = Subject::activity(activity_id).user(user_id).order(order_id);
    let subject = Subject { claim_id: Some(*claim_id), ..subject };
    let claim = books.claims.get(claim_id);
    let Some(claim) =
        claim.filter(|claim| (&claim.user_id, &claim.activity_id) == (user_id, activity_id))
    else {
        return found.add(Check::Redemption, &subject, "the user has no such claim");
    };
    // A claim names one order, so this also finds a claim that was spent twice.
    if redemption.state == RedemptionState::Redeemed
        && (claim.state, claim.order_id.as_ref()) != (ClaimState::Redeemed, Some(order_id))
    {
        let other =
            claim.order_id.as_ref().map(|id| format!(" by order `{id}`")).unwrap_or_default();
        let detail =
            format_args!("this order redeemed the claim, but the claim is {}{other}", claim.state);
        found.add(Check::Redemption, &subject, detail);
    }
    let worth = offer(books, redemption)
        .zip(redemption.amount)
        .map(|(offer, amount)| offer.discount.on(amount));
    if let Some(worth) = worth.filter(|worth| redemption.discount > *worth) {
        let [taken, worth] =
            [redemption.discount, worth].map(|amount| redemption.currency.figure(amount));
        found.add(
            Check::Redemption,
            &subject,
            format_args!("it takes off {taken}, and the coupon is worth {worth}"),
        );
    }
}

fn coupons_of_order(books: &Books, redemptions: &[&Redemption], found: &mut Findings) {
    // Imported ones have no time: another system's rules governed them.
    let is_spent =
        |each: &&Redemption| each.state == RedemptionState::Redeemed && each.redeemed_at.is_some();
    let spent: Vec<_> = redemptions.iter().copied().filter(is_spent).collect();
    let Some(first) = spent.first() else { return };
    let mut note =
        |detail| found.add(Check::Redemption, &Subject::default().order(&first.order_id), detail);

    if spent.len() > 1
        && spent.iter().filter_map(|each| offer(books, each)).any(|offer| !offer.stackable)
    {
        note("it has several coupons, and one of them is not stackable");
    }
    let amount = spent.iter().filter_map(|each| each.amount).max().unwrap_or_default();
    if spent.iter().map(|each| each.discount).sum::<Amount>() > amount {
        note("its discounts exceed its amount");
    }
    if books.orders.get(&first.order_id).is_some_and(Order::is_void) {
        note("it is cancelled or wholly refunded, but its coupon is still spent");
    }
}
