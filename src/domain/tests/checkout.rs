//! The checkout state machine under any sequence of calls.

use std::time::Duration;

use proptest::{collection::vec, prelude::*};

use super::*;

#[derive(Clone, Copy, Debug)]
enum Call {
    Hold,
    Redeem,
    Release,
    Refund,
    Revoke,
    CancelOrder,
    Wait,
}

const AMOUNT: Amount = Amount(800);

fn purchase(order: &str) -> Purchase {
    Purchase {
        user_id: parse("ann"),
        order_id: parse(order),
        amount: AMOUNT,
        currency: parse("USD"),
    }
}

fn claimed(shop: &mut Shop, coupon: &str) -> uuid::Uuid {
    let Ok(Outcome::Claimed(item)) = shop.run(&claim("ann", coupon)) else { panic!("refused") };
    item.claim.id
}

#[test]
fn a_live_hold_outlasts_validity_but_cannot_be_stretched() {
    let mut shop = Shop::new(
        &json!({"currency": "USD", "coupons": [coupon("a", &json!({"valid_until": "2027-03-01T12:05:00Z"}))]}),
    );
    let id = claimed(&mut shop, "a");
    let hold = Command::Checkout(id, Step::Hold(purchase("o"), Duration::from_mins(15)));
    let redeem = Command::Checkout(id, Step::Redeem(purchase("o")));
    shop.run(&hold).unwrap();
    assert_eq!(word(&shop.at("2027-03-01T12:10:00Z").run(&hold)), "already_processed");
    assert_eq!(word(&shop.clone().at("2027-03-01T12:15:00Z").run(&redeem)), "expired");
    assert_eq!(word(&shop.at("2027-03-01T12:14:59Z").run(&redeem)), "applied");
}

fn calls() -> impl Strategy<Value = Vec<(Call, usize, u8)>> {
    use Call::{CancelOrder, Hold, Redeem, Refund, Release, Revoke, Wait};
    let call = prop_oneof![8 => Just(Hold), 8 => Just(Redeem), 3 => Just(Release), 5 => Just(Refund), 1 => Just(Revoke), 1 => Just(CancelOrder), 4 => Just(Wait)];
    vec((call, 0..4_usize, 0..6_u8), 1..100)
}

proptest! {
    #![proptest_config(seeded())]

    /// It keeps its own account, from the answers alone.
    #[test]
    fn a_claim_is_never_spent_on_two_live_orders(calls in calls()) {
        let stackable = json!({"stackable": true});
        let coupons = [coupon("0", &json!({})), coupon("1", &json!({"on_refund": "forfeit"})), coupon("2", &stackable), coupon("3", &stackable)];
        let mut shop = Shop::new(&json!({"currency": "USD", "coupons": coupons}));
        let ids = ["0", "1", "2", "3"].map(|coupon| claimed(&mut shop, coupon));
        let mut spent: [Option<(u8, Amount)>; 4] = [None; 4];
        let (mut refunded, mut ever_spent) = (Vec::new(), [0; 4]);

        for (call, which, order) in calls {
            let purchase = purchase(&order.to_string());
            let order_id = purchase.order_id.clone();
            let step = match call {
                Call::Hold => Step::Hold(purchase, Duration::from_mins(15)),
                Call::Redeem => Step::Redeem(purchase),
                Call::Release => Step::Release(order_id),
                Call::Refund => Step::Refund(order_id),
                Call::Revoke => Step::Revoke(parse("a mistake")),
                Call::Wait => {
                    shop.now = shop.now + Duration::from_mins(10);
                    continue;
                }
                Call::CancelOrder => {
                    shop.run(&Command::ReportOrder(Report {
                        order_id, user_id: purchase.user_id, currency: purchase.currency, status: OrderStatus::Cancelled,
                        paid_at: None, revision: 0, amount: AMOUNT, commission: None,
                    })).unwrap();
                    refunded.extend((0..4).map(|each| (each, order)));
                    spent = spent.map(|on| on.filter(|(spender, _)| *spender != order));
                    continue;
                }
            };
            match (call, shop.run(&Command::Checkout(ids[which], step))) {
                (Call::Redeem, Ok(Outcome::Checkout { priced, repeat })) => {
                    prop_assert!(!refunded.contains(&(which, order)), "spent on a refunded order");
                    prop_assert_eq!(spent[which], repeat.then_some((order, priced.discount)), "spent twice");
                    spent[which] = Some((order, priced.discount));
                    ever_spent[which] += usize::from(!repeat);
                }
                (Call::Refund, Ok(_)) => {
                    refunded.push((which, order));
                    spent[which].take_if(|(spender, _)| *spender == order);
                }
                _ => {}
            }

            prop_assert!(ever_spent[1] <= 1, "a forfeited coupon came back");
            for (id, spent) in ids.iter().zip(spent) {
                let claim = shop.books.claims.get(id).unwrap();
                let spender = claim.order_id.clone().filter(|_| claim.state == ClaimState::Redeemed);
                prop_assert_eq!(spender, spent.map(|(order, _)| parse(order.to_string())));
            }
            let on_order = |each: &usize| spent[*each].is_some_and(|(spender, _)| spender == order);
            let together: Vec<_> = (0..4).filter(on_order).collect();
            prop_assert!(together.len() <= 1 || together == [2, 3], "stacked {together:?}");
            prop_assert!(together.iter().filter_map(|each| spent[*each]).map(|(_, off)| off).sum::<Amount>() <= AMOUNT);
        }
    }
}
