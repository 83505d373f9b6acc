//! Refunds, revoking, and orders that are cancelled.

use serde_json::json;

use super::{Shop, stackable};
use crate::support::{Backend, at_once, data, tally};

on_every_database!(
    ten_refunds_at_once_restore_a_claim_once,
    a_refund_before_its_redemption_is_remembered,
    a_forfeited_claim_is_never_spent_again,
    only_an_unspent_claim_is_revoked,
    a_cancelled_order_gives_its_claims_back,
    only_a_whole_refund_of_an_order_gives_its_claim_back,
    a_redemption_that_races_a_cancellation_never_stands,
);

async fn ten_refunds_at_once_restore_a_claim_once(backend: Backend) {
    let shop = Shop::open(backend, &[json!({})]).await;
    shop.redeem(0, "a", "30.00").await.expect(200);
    assert_eq!(tally(&at_once((0..10).map(|_| shop.refund(0, "a"))).await), "10 × 200");
    assert_eq!(shop.state(0).await, "available");
    shop.redeem(0, "a", "30.00").await.problem(409, "order_refunded");

    shop.redeem(0, "b", "30.00").await.expect(200);
    let late = shop.refund(0, "a").await.expect(200);
    assert_eq!([&late["claim"]["state"], &late["claim"]["order_id"]], ["redeemed", "b"]);
    assert_eq!(shop.story(0).await, "created redeemed refunded redeemed");
    assert_eq!(shop.app.api().list("/v1/events?order_id=a").await.len(), 2);
}

async fn a_refund_before_its_redemption_is_remembered(backend: Backend) {
    let shop = Shop::open(backend, &[json!({})]).await;
    shop.refund(0, "a").await.expect(200);
    shop.hold(0, "a", "30.00").await.problem(409, "order_refunded");
    shop.redeem(0, "a", "30.00").await.problem(409, "order_refunded");

    shop.hold(0, "b", "30.00").await.expect(200);
    assert_eq!(shop.refund(0, "b").await["claim"]["state"], "available");
    shop.redeem(0, "b", "30.00").await.problem(409, "order_refunded");
}

async fn a_forfeited_claim_is_never_spent_again(backend: Backend) {
    let shop = Shop::open(backend, &[json!({"on_refund": "forfeit"})]).await;
    shop.hold(0, "only-held", "30.00").await.expect(200);
    assert_eq!(shop.refund(0, "only-held").await["claim"]["state"], "available");

    shop.redeem(0, "a", "30.00").await.expect(200);
    assert_eq!(shop.refund(0, "a").await["claim"]["state"], "forfeited");
    shop.redeem(0, "b", "30.00").await.problem(409, "already_redeemed");
    shop.revoke(0).await.problem(409, "already_redeemed");
}

async fn only_an_unspent_claim_is_revoked(backend: Backend) {
    let shop = Shop::open(backend, &[json!({}), json!({})]).await;
    shop.hold(0, "a", "30.00").await.expect(200);
    assert_eq!(tally(&at_once([shop.revoke(0), shop.revoke(0)]).await), "2 × 200");
    shop.redeem(0, "a", "30.00").await.problem(409, "revoked");
    assert_eq!(shop.release(0, "a").await["claim"]["state"], "revoked");
    assert_eq!(shop.story(0).await, "created held revoked");

    // The order is free to take another coupon.
    shop.redeem(1, "a", "30.00").await.expect(200);
    shop.revoke(1).await.problem(409, "already_redeemed");
    assert_eq!(shop.app.activity("sale").await["coupons"][0]["claimed"], 1);
}

async fn a_cancelled_order_gives_its_claims_back(backend: Backend) {
    let coupons = [json!({}), json!({}), json!({"on_refund": "forfeit"})];
    let shop = Shop::open(backend, &coupons.map(stackable)).await;
    shop.hold(0, "a", "30.00").await.expect(200);
    shop.redeem(1, "a", "30.00").await.expect(200);
    shop.redeem(2, "a", "30.00").await.expect(200);
    shop.post("/v1/orders", data::order("a", "ann", "15.00", "cancelled")).await.expect(201);

    for (claim, state) in ["available", "available", "forfeited"].into_iter().enumerate() {
        assert_eq!(shop.state(claim).await, state);
        shop.redeem(claim, "a", "30.00").await.problem(409, "order_refunded");
    }
}

async fn only_a_whole_refund_of_an_order_gives_its_claim_back(backend: Backend) {
    let shop = Shop::open(backend, &[json!({})]).await;
    let refund = |order: &str, id: &str, amount: &str| {
        let body = json!({"refund_id": id, "amount": amount});
        shop.post(&format!("/v1/orders/{order}/refunds"), body)
    };
    let paid = |order| shop.post("/v1/orders", data::order(order, "ann", "25.00", "paid"));

    shop.redeem(0, "a", "30.00").await.expect(200);
    paid("a").await.expect(201);
    refund("a", "1", "24.99").await.expect(200);
    assert_eq!(shop.state(0).await, "redeemed");
    refund("a", "2", "0.01").await.expect(200);
    assert_eq!(shop.state(0).await, "available");

    shop.redeem(0, "b", "30.00").await.expect(200);
    refund("b", "early", "25.00").await.expect(202);
    paid("b").await.expect(201);
    assert_eq!(shop.state(0).await, "available");
}

async fn a_redemption_that_races_a_cancellation_never_stands(backend: Backend) {
    let shop = Shop::open(backend, &[json!({})]).await;
    for n in 0..25 {
        let order = n.to_string();
        let cancel = shop.post("/v1/orders", data::order(&order, "ann", "25.00", "cancelled"));
        let answers = at_once([shop.redeem(0, &order, "30.00"), cancel]).await;
        assert!(matches!(answers[0].outcome(), "" | "order_refunded"), "{}", answers[0].text);
        assert_eq!(shop.state(0).await, "available");
    }
}
