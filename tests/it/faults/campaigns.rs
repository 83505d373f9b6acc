//! The activities that the clients work on, whose limits the checker knows.

use serde_json::json;

use crate::support::{TestApp, data};

/// Flash sales are worked through one coupon (a wave) after another, so that something is
/// always about to sell out.
pub const FLASH_SALES: usize = 8;
pub const WAVES_IN_A_SALE: usize = 6;
pub const WAVE_STOCK: usize = 10;
pub const CLAIMS_OF_A_USER_IN_A_SALE: usize = 2;
/// Fewer than the stock of a sale, so that its last wave ends on the budget.
pub const CLAIMS_IN_A_SALES_BUDGET: usize = 55;

/// An activity that never sells out, where only a key or a token stops a second claim.
pub const REPEATABLE: &str = "repeatable";
pub const REPEATS: usize = 3;

/// Every order is 100.00 and every refund 10.00; these are what they are worth, in cents.
pub const REBATE: i64 = 1000;
pub const REBATE_OF_A_REFUND: i64 = 100;
pub const SECOND_ORDER_REWARD: i64 = 800;

/// The activity and the coupon of a wave.
pub fn wave(number: usize) -> (String, String) {
    let number = number % (FLASH_SALES * WAVES_IN_A_SALE);
    let (sale, coupon) = (number / WAVES_IN_A_SALE, number % WAVES_IN_A_SALE);
    (format!("flash{sale}"), format!("wave{coupon}"))
}

/// The activities that have coupons.
pub fn activities() -> impl Iterator<Item = String> {
    flash_sales().chain([REPEATABLE.to_owned()])
}

fn flash_sales() -> impl Iterator<Item = String> {
    (0..FLASH_SALES).map(|sale| wave(sale * WAVES_IN_A_SALE).0)
}

pub async fn create(app: &TestApp) {
    let coupons =
        (0..WAVES_IN_A_SALE).map(|n| data::coupon(&wave(n).1, json!({"stock": WAVE_STOCK})));
    let sale = data::activity(json!({
        "coupons": coupons.collect::<Vec<_>>(),
        "per_user": {"total": CLAIMS_OF_A_USER_IN_A_SALE},
        "budget": (5 * CLAIMS_IN_A_SALES_BUDGET).to_string(),
    }));
    for id in flash_sales() {
        app.create_activity(&id, sale.clone()).await;
    }

    let repeatable = json!({"stock": null, "per_user": {"total": REPEATS}, "debounce_seconds": 0});
    app.create_activity(REPEATABLE, data::activity_with_coupon(repeatable)).await;

    let cashback = data::activity(json!({
        "coupons": [],
        "rebate": {"percent": "10", "of": "amount"},
        "rewards": [{"id": "second", "nth_order": 2, "give": {"cash": "8.00"}}],
    }));
    app.create_activity("cashback", cashback).await;
}
