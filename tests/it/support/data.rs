//! Request bodies with plain defaults, so that a test states only what it is about.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

/// An open activity in USD with one default coupon, `five`, unless `fields` say otherwise.
pub fn activity(fields: Value) -> Value {
    let coupons = [coupon("five", json!({}))];
    merge(json!({"name": "Sale", "currency": "USD", "coupons": coupons}), fields)
}

/// An activity whose only coupon, `five`, has these `fields`.
pub fn activity_with_coupon(fields: Value) -> Value {
    activity(json!({"coupons": [coupon("five", fields)]}))
}

/// 5.00 off, with a stock of 100 and one for each user, unless `fields` say otherwise.
pub fn coupon(id: &str, fields: Value) -> Value {
    let discount = json!({"kind": "amount", "amount": "5.00"});
    merge(json!({"id": id, "name": id, "discount": discount, "stock": 100}), fields)
}

pub fn claim(user: &str, activity: &str, coupon: &str) -> Value {
    json!({"user_id": user, "activity_id": activity, "coupon_id": coupon})
}

/// The body of a hold or a redemption, in USD.
pub fn checkout(user: &str, order: &str, amount: &str) -> Value {
    json!({"user_id": user, "order_id": order, "amount": amount, "currency": "USD"})
}

/// An order report in USD. Its `paid_at` is fixed, so that two reports of one order agree.
pub fn order(order: &str, user: &str, amount: &str, status: &str) -> Value {
    let mut report = merge(checkout(user, order, amount), json!({"status": status}));
    if matches!(status, "paid" | "settled") {
        report["paid_at"] = json!("2025-06-01T12:00:00Z");
    }
    report
}

/// `base` with its top-level fields replaced by those of `fields`.
pub fn merge(mut base: Value, fields: Value) -> Value {
    let Value::Object(fields) = fields else {
        panic!("not an object: {fields}");
    };
    base.as_object_mut().unwrap().extend(fields);
    base
}

/// RFC 3339, in whole seconds.
pub fn seconds_from_now(seconds: i64) -> String {
    let time = Timestamp::now() + SignedDuration::from_secs(seconds);
    format!("{time:.0}")
}
