//! The demo's simulated customers. They double-click, retry, check out and return things, all
//! through the public API.

use std::time::Duration;

use anyhow::Result;
use rand::{random_bool, random_range};
use serde_json::{Value, json};
use uuid::Uuid;

use super::remote::{Api, call, text};

pub const ACTIVITY: &str = "flash-sale";
const CUSTOMERS: u32 = 20_000;

/// Lets customers in for ever, in waves.
pub async fn arrive(api: Api) {
    let start = tokio::time::Instant::now();
    let mut visits = tokio::task::JoinSet::new();
    loop {
        let per_second = 14.0 + 9.0 * (start.elapsed().as_secs_f64() / 12.0).sin();
        tokio::time::sleep(Duration::from_secs_f64(random_range(0.0..2.0) / per_second)).await;
        // A refusal ends a visit, as it would a real one.
        while visits.try_join_next().is_some() {}
        if visits.len() < 200 {
            visits.spawn(visit(api.clone()));
        }
    }
}

async fn visit(api: Api) -> Result<()> {
    // A few regulars keep coming back for more.
    let user =
        format!("customer-{}", random_range(1..=if random_bool(0.15) { 20 } else { CUSTOMERS }));
    let coupon = match random_range(0..10) {
        0..6 => "5-off",
        6..9 => "20-percent",
        _ => "50-off",
    };
    let claim = json!({"user_id": user, "activity_id": ACTIVITY, "coupon_id": coupon});
    let click = |key: Uuid| {
        call(api.post(&["claims"]).header("Idempotency-Key", key.to_string()).json(&claim))
    };
    let key = Uuid::now_v7();
    let answer = if random_bool(0.15) {
        tokio::join!(click(key), click(Uuid::now_v7())).0?
    } else {
        click(key).await?
    };
    if random_bool(0.1) {
        // The answer was lost on the way, so the app asks again.
        click(key).await?;
    }
    if random_bool(0.45) {
        tokio::time::sleep(Duration::from_millis(random_range(500..6000))).await;
        check_out(&api, &user, &text(&answer["claim"]["id"])).await?;
    }
    Ok(())
}

async fn check_out(api: &Api, user: &str, claim: &str) -> Result<Value> {
    let order = format!("order-{}", random_range(10_000_000..100_000_000));
    let amount = format!("{}.{:02}", random_range(25..250), random_range(0..100));
    let mut basket =
        json!({"user_id": user, "order_id": order, "amount": amount, "currency": "USD"});
    call(api.post(&["claims", claim, "hold"]).json(&basket)).await?;
    if random_bool(0.15) {
        return call(api.post(&["claims", claim, "release"]).json(&json!({"order_id": order})))
            .await;
    }
    let redeemed = call(api.post(&["claims", claim, "redeem"]).json(&basket)).await?;

    basket["amount"] = redeemed["payable"].clone();
    basket["paid_at"] = redeemed["claim"]["claimed_at"].clone();
    // The shop's message queue delivers some reports twice.
    let second = if random_bool(0.2) { "paid" } else { "settled" };
    for status in ["paid", second] {
        basket["status"] = status.into();
        call(api.post(&["orders"]).json(&basket)).await?;
    }
    if random_bool(0.08) {
        let refund = json!({"refund_id": "returned", "amount": basket["amount"]});
        return call(api.post(&["orders", &order, "refunds"]).json(&refund)).await;
    }
    Ok(redeemed)
}
