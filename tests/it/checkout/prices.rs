//! What a coupon takes off, alone, stacked and in a quote.

use serde_json::{Value, json};

use super::{Shop, off, price, stackable};
use crate::support::{Backend, at_once, data, tally};

on_every_database!(
    a_discount_is_rounded_capped_and_never_more_than_the_order,
    a_coupon_is_refused_outside_its_terms,
    a_quote_lists_what_can_be_spent_best_first,
    one_order_takes_one_coupon_that_does_not_stack,
    stacked_discounts_never_exceed_the_order,
    stacked_holds_are_redeemed_at_one_amount,
);

fn quarter(cap: Option<&str>) -> Value {
    json!({"discount": {"kind": "percent", "percent": "25", "cap": cap}})
}

async fn a_discount_is_rounded_capped_and_never_more_than_the_order(backend: Backend) {
    let shop = Shop::open(backend, &[off("50.00"), quarter(None), quarter(Some("20.00"))]).await;
    assert_eq!(price(shop.redeem(0, "a", "30.00").await), ["30.00", "0.00"]);
    assert_eq!(price(shop.redeem(1, "b", "19.99").await), ["5.00", "14.99"]);
    assert_eq!(price(shop.redeem(2, "c", "100").await), ["20.00", "80.00"]);

    let in_yen = json!({"currency": "JPY", "coupons": [data::coupon("quarter", quarter(None))]});
    shop.app.create_activity("yen", data::activity(in_yen)).await;
    let path = format!("/v1/claims/{}/redeem", shop.app.claimed("ann", "yen", "quarter").await);
    let purchase =
        |amount| data::merge(data::checkout("ann", "d", amount), json!({"currency": "JPY"}));
    shop.post(&path, purchase("999.5")).await.invalid("amount");
    assert_eq!(price(shop.post(&path, purchase("999")).await), ["250", "749"]);
}

async fn a_coupon_is_refused_outside_its_terms(backend: Backend) {
    let start = data::seconds_from_now(3600);
    let shop =
        Shop::open(backend, &[json!({"min_spend": "30.00"}), json!({"valid_from": start})]).await;
    for step in ["hold", "redeem"] {
        let send = |claim, fields| {
            let purchase = data::merge(data::checkout("ann", "a", "30.00"), fields);
            shop.step(step, claim, purchase)
        };
        send(0, json!({"amount": "29.99"})).await.problem(409, "below_min_spend");
        send(0, json!({"currency": "EUR"})).await.problem(409, "currency_mismatch");
        send(0, json!({"user_id": "bob"})).await.problem(404, "not_found");
        send(0, json!({"ttl_seconds": 86_401})).await.invalid("ttl_seconds");
        let early = send(1, json!({})).await.problem(409, "not_yet_valid");
        assert_eq!(early.time("/retry_at"), start.parse().unwrap());
    }
    shop.redeem(0, "a", "30.00").await.expect(200);
}

async fn a_quote_lists_what_can_be_spent_best_first(backend: Backend) {
    let large = data::merge(off("30.00"), json!({"min_spend": "100.00"}));
    let shop = Shop::open(backend, &[off("5.00"), quarter(None), large, off("9.00")]).await;
    shop.hold(3, "other", "20.00").await.expect(200);
    let quote = async |user: &str, amount: &str, currency: &str| -> Value {
        let body = json!({"user_id": user, "amount": amount, "currency": currency});
        let answer = shop.post("/v1/quotes", body).await.expect(200);
        let pair = |quote: &Value| json!([quote["claim"]["coupon_id"], quote["payable"]]);
        answer.data().iter().map(pair).collect()
    };
    assert_eq!(quote("ann", "8.00", "USD").await, json!([["0", "3.00"], ["1", "6.00"]]));
    let all = json!([["2", "70.00"], ["1", "75.00"], ["0", "95.00"]]);
    assert_eq!(quote("ann", "100.00", "USD").await, all);
    assert_eq!(quote("ann", "100.00", "EUR").await, json!([]));
    assert_eq!(quote("bob", "100.00", "USD").await, json!([]));
}

async fn one_order_takes_one_coupon_that_does_not_stack(backend: Backend) {
    let mut coupons = vec![json!({}); 5];
    coupons.push(stackable(json!({})));
    let shop = Shop::open(backend, &coupons).await;
    let answers = at_once((0..5).map(|claim| shop.redeem(claim, "a", "30.00"))).await;
    assert_eq!(tally(&answers), "1 × 200, 4 × 409 order_has_coupon");
    shop.hold(5, "a", "30.00").await.problem(409, "order_has_coupon");

    let unspent = answers.iter().position(|answer| answer.status == 409).unwrap();
    shop.hold(5, "b", "30.00").await.expect(200);
    shop.hold(unspent, "b", "30.00").await.problem(409, "order_has_coupon");
    shop.release(5, "b").await.expect(200);
    shop.hold(unspent, "b", "30.00").await.expect(200);
}

async fn stacked_discounts_never_exceed_the_order(backend: Backend) {
    let shop =
        Shop::open(backend, &[off("20.00"), quarter(None), off("20.00")].map(stackable)).await;
    assert_eq!(price(shop.redeem(0, "a", "40.00").await), ["20.00", "20.00"]);
    shop.redeem(1, "a", "20.00").await.problem(409, "mismatch");
    assert_eq!(price(shop.redeem(1, "a", "40.00").await), ["10.00", "10.00"]);
    assert_eq!(price(shop.redeem(2, "a", "40.00").await), ["10.00", "0.00"]);
}

async fn stacked_holds_are_redeemed_at_one_amount(backend: Backend) {
    let shop = Shop::open(backend, &[off("30.00"), off("50.00")].map(stackable)).await;
    shop.hold(0, "a", "30.00").await.expect(200);
    shop.hold(1, "a", "100.00").await.expect(200);
    // Either would put 80.00 of discounts on an order of 30.00.
    shop.redeem(0, "a", "30.00").await.problem(409, "order_has_coupon");
    shop.redeem(1, "a", "100.00").await.expect(200);
    shop.redeem(0, "a", "30.00").await.problem(409, "mismatch");

    shop.hold(0, "a", "100.00").await.expect(200);
    assert_eq!(price(shop.redeem(0, "a", "100.00").await), ["30.00", "20.00"]);
}
