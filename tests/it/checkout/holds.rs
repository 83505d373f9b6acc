//! Holds, and orders that compete for one claim.

use serde_json::json;

use super::{Shop, price};
use crate::support::{Backend, at_once, data, tally};

on_every_database!(
    of_five_orders_that_redeem_one_claim_one_wins,
    an_order_that_redeems_twice_at_once_gets_one_redemption,
    an_order_holds_holds_again_and_redeems,
    a_redemption_after_a_lapsed_hold_loses_to_another_order,
    only_the_holder_can_release,
    a_live_hold_outlasts_the_coupons_validity,
    only_a_pause_of_redemptions_stops_checkout,
);

async fn of_five_orders_that_redeem_one_claim_one_wins(backend: Backend) {
    let shop = Shop::open(backend, &[json!({}), json!({})]).await;
    let answers = at_once(["a", "b", "c", "d", "e"].map(|id| shop.redeem(0, id, "30.00"))).await;
    assert_eq!(tally(&answers), "1 × 200, 4 × 409 already_redeemed");
    let answers = at_once(["f", "g", "h", "i", "j"].map(|id| shop.hold(1, id, "30.00"))).await;
    assert_eq!(tally(&answers), "1 × 200, 4 × 409 held_by_other_order");
}

async fn an_order_that_redeems_twice_at_once_gets_one_redemption(backend: Backend) {
    let shop = Shop::open(backend, &[json!({})]).await;
    let answers = at_once([0, 1].map(|_| shop.redeem(0, "a", "30.00"))).await;
    assert_eq!(answers[0].body, answers[1].body);
    assert_eq!(price(answers[0].clone()), ["5.00", "25.00"]);
    shop.redeem(0, "a", "31.00").await.problem(409, "mismatch");

    let late_hold = shop.hold(0, "a", "30.00").await.expect(200);
    assert_eq!(late_hold["claim"]["state"], "redeemed");
    assert_eq!(shop.story(0).await, "created redeemed");
    let duplicates = r#"duplicates_total{operation="redeem",layer="record"}"#;
    assert_eq!(shop.app.metrics().await.count(duplicates), 1);
}

async fn an_order_holds_holds_again_and_redeems(backend: Backend) {
    let shop = Shop::open(backend, &[json!({})]).await;
    let first = shop.hold(0, "a", "30.00").await.expect(200);
    let second = shop.hold(0, "a", "40.00").await;
    let end = second.time("/claim/hold_until");
    assert!(end > first.time("/claim/hold_until"));
    assert_eq!(price(second), ["5.00", "35.00"]);

    for other in [shop.hold(0, "b", "30.00"), shop.redeem(0, "b", "30.00")] {
        assert_eq!(other.await.problem(409, "held_by_other_order").time("/retry_at"), end);
    }
    shop.redeem(0, "a", "30.00").await.problem(409, "mismatch");
    assert_eq!(price(shop.redeem(0, "a", "40.00").await), ["5.00", "35.00"]);
    assert_eq!(shop.story(0).await, "created held held redeemed");
}

async fn a_redemption_after_a_lapsed_hold_loses_to_another_order(backend: Backend) {
    let shop = Shop::open(backend, &[json!({}), json!({})]).await;
    for (claim, order) in [(0, "a"), (1, "unrivalled")] {
        let brief = data::merge(data::checkout("ann", order, "30.00"), json!({"ttl_seconds": 1}));
        shop.step("hold", claim, brief).await.expect(200);
    }
    shop.until(1, "available").await;
    shop.redeem(0, "b", "30.00").await.expect(200);
    shop.redeem(0, "a", "30.00").await.problem(409, "already_redeemed");
    shop.release(0, "a").await.expect(200);
    shop.refund(0, "a").await.expect(200);
    let claim = shop.read(0).await;
    assert_eq!([&claim["state"], &claim["order_id"]], ["redeemed", "b"]);
    shop.redeem(1, "unrivalled", "30.00").await.expect(200);
}

async fn only_the_holder_can_release(backend: Backend) {
    let shop = Shop::open(backend, &[json!({})]).await;
    shop.hold(0, "a", "30.00").await.expect(200);
    assert_eq!(shop.release(0, "b").await["claim"]["state"], "held");
    assert_eq!(shop.release(0, "a").await["claim"]["state"], "available");
    shop.hold(0, "b", "30.00").await.expect(200);
    assert_eq!(shop.release(0, "a").await["claim"]["order_id"], "b");
    assert_eq!(shop.story(0).await, "created held released held");
}

async fn a_live_hold_outlasts_the_coupons_validity(backend: Backend) {
    let mut shop = Shop::open(backend, &[]).await;
    let brief = json!({"valid_until": data::seconds_from_now(6)});
    let coupons = ["a", "b", "c"].map(|id| data::coupon(id, brief.clone()));
    shop.app.create_activity("brief", data::activity(json!({"coupons": coupons}))).await;
    for id in ["a", "b", "c"] {
        shop.claims.push(shop.app.claimed("ann", "brief", id).await);
    }
    let end = shop.hold(0, "a", "30.00").await.time("/claim/hold_until");
    shop.hold(1, "b", "30.00").await.expect(200);
    shop.until(2, "expired").await;

    shop.redeem(2, "c", "30.00").await.problem(409, "expired");
    assert_eq!(shop.hold(0, "a", "30.00").await.time("/claim/hold_until"), end);
    shop.hold(0, "a", "40.00").await.problem(409, "expired");
    shop.redeem(0, "a", "30.00").await.expect(200);
    assert_eq!(shop.release(1, "b").await["claim"]["state"], "expired");
    assert_eq!(shop.refund(0, "a").await["claim"]["state"], "expired");
}

async fn only_a_pause_of_redemptions_stops_checkout(backend: Backend) {
    let shop = Shop::open(backend, &[json!({}), json!({}), json!({})]).await;
    shop.post("/v1/activities/sale/pause", json!({})).await.expect(200);
    shop.redeem(0, "a", "30.00").await.expect(200);
    shop.hold(1, "b", "30.00").await.expect(200);

    shop.post("/v1/activities/sale/pause", json!({"redemptions": true})).await.expect(200);
    shop.redeem(1, "b", "30.00").await.problem(409, "paused");
    shop.hold(2, "c", "30.00").await.problem(409, "paused");
    let quote = json!({"user_id": "ann", "amount": "30.00", "currency": "USD"});
    assert!(shop.post("/v1/quotes", quote).await.data().is_empty());
    // What has happened can still be repeated and undone.
    shop.redeem(0, "a", "30.00").await.expect(200);
    assert_eq!(shop.refund(0, "a").await["claim"]["state"], "available");

    shop.post("/v1/activities/sale/resume", json!({})).await.expect(200);
    shop.redeem(1, "b", "30.00").await.expect(200);
}
