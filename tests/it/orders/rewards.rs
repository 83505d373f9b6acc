//! Rewards for a user's Nth order, and those paid directly.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{balance, column, every_third, order, read, refund, report, retry, shop};
use crate::support::{Answer, Backend, TestApp, at_once, data, eventually, tally};

on_every_database!(
    every_third_order_that_is_large_enough_earns_a_coupon,
    an_unspent_reward_is_taken_back_and_can_be_earned_again,
    a_spent_reward_is_not_paid_a_second_time,
    a_wholly_refunded_order_stays_out_of_the_count,
    cash_follows_the_order_that_earns_it,
    a_reward_that_cannot_be_given_is_withheld_until_retried,
    a_crash_leaves_each_order_with_its_reward_or_neither,
    a_direct_reward_is_paid_once,
);

fn coupon() -> Value {
    every_third(&json!({"coupon_id": "five"}))
}

/// Reports orders of 30.00 as paid, and returns the last answer. Their ids give their ranks.
async fn pay(app: &TestApp, ids: &[&str]) -> Answer {
    let mut last = None;
    for id in ids {
        last = Some(report(app.api(), order(id, "30.00", "paid")).await.expect(201));
    }
    last.unwrap()
}

/// The states of the coupons that `sale` has issued, sorted.
async fn wallet(app: &TestApp) -> String {
    let claims = app.claims("sale").await;
    let mut states = column(&claims, "state");
    states.sort_unstable();
    states.join(" ")
}

async fn progress(app: &TestApp) -> Value {
    let answer = app.api().get("/v1/users/ann/progress").await.expect(200);
    let pair = |rule: &Value| json!([rule["counted_orders"], rule["next_at"]]);
    answer.data().iter().map(pair).collect()
}

async fn every_third_order_that_is_large_enough_earns_a_coupon(backend: Backend) {
    let mut rules = coupon();
    rules["rewards"][0]["min_amount"] = json!("30.00");
    let once = json!({"id": "welcome", "nth_order": 1, "give": {"cash": "1.00"}});
    rules["rewards"].as_array_mut().unwrap().push(once);
    let app = shop(backend, rules).await;
    assert_eq!(progress(&app).await, json!([[0, 3], [0, 1]]));

    report(app.api(), order("0", "29.99", "paid")).await.expect(201);
    report(app.api(), order("unpaid", "30.00", "created")).await.expect(201);
    assert_eq!(pay(&app, &["a", "b"]).await["rewards"], json!([]));
    assert_eq!(progress(&app).await, json!([[2, 3], [3, null]]));

    assert_eq!(pay(&app, &["c"]).await["rewards"][0]["milestone"], 1);
    assert_eq!(pay(&app, &["d", "e", "f"]).await["rewards"][0]["milestone"], 2);
    assert_eq!(progress(&app).await, json!([[6, 9], [7, null]]));
    // Two, although the coupon's own limit is one for each user.
    assert_eq!(wallet(&app).await, "available available");
    assert_eq!(balance(&app, "ann").await, ["1.00", "0.00"]);
    app.api().claim("bob", "sale", "five").await.problem(409, "not_claimable");
}

async fn an_unspent_reward_is_taken_back_and_can_be_earned_again(backend: Backend) {
    let app = shop(backend, coupon()).await;
    pay(&app, &["a", "b", "c"]).await;
    refund(app.api(), "a", "1", "29.99").await.expect(200);
    assert_eq!(wallet(&app).await, "available");

    refund(app.api(), "a", "2", "0.01").await.expect(200);
    assert_eq!(wallet(&app).await, "revoked");
    assert_eq!(read(&app, "c").await["rewards"][0]["state"], "taken_back");
    assert_eq!(progress(&app).await, json!([[2, 3]]));

    pay(&app, &["d"]).await;
    assert_eq!(wallet(&app).await, "available revoked");
}

async fn a_spent_reward_is_not_paid_a_second_time(backend: Backend) {
    let app = shop(backend, coupon()).await;
    let claim = pay(&app, &["a", "b", "c"]).await.string("/rewards/0/claim_id");
    let spend = data::checkout("ann", "elsewhere", "30.00");
    app.api().post(&format!("/v1/claims/{claim}/redeem"), spend).await.expect(200);

    let refunded = refund(app.api(), "c", "r", "30.00").await;
    assert_eq!(refunded["rewards"][0]["state"], "kept");
    assert_eq!(pay(&app, &["d"]).await["rewards"][0]["claim_id"], claim);
    assert_eq!(wallet(&app).await, "redeemed");

    pay(&app, &["e", "f", "g"]).await;
    assert_eq!(wallet(&app).await, "available redeemed");
}

async fn a_wholly_refunded_order_stays_out_of_the_count(backend: Backend) {
    let app = shop(backend, coupon()).await;
    pay(&app, &["a", "b", "c"]).await;
    refund(app.api(), "c", "r", "30.00").await.expect(200);
    let zeroed = data::merge(order("c", "0.00", "paid"), json!({"revision": 1}));
    report(app.api(), zeroed).await.expect(200);
    assert_eq!(progress(&app).await, json!([[2, 3]]));
    assert_eq!(wallet(&app).await, "revoked");
}

async fn cash_follows_the_order_that_earns_it(backend: Backend) {
    let app = shop(backend, every_third(&json!({"cash": "8.00"}))).await;
    pay(&app, &["a", "b", "c", "d"]).await;
    for (id, status, cash) in [
        ("a", "settled", ["8.00", "0.00"]),
        ("c", "settled", ["0.00", "8.00"]),
        // That makes `d` the third, and it is not settled.
        ("b", "cancelled", ["8.00", "0.00"]),
        ("d", "settled", ["0.00", "8.00"]),
        ("a", "cancelled", ["0.00", "0.00"]),
    ] {
        report(app.api(), order(id, "30.00", status)).await.expect(200);
        assert_eq!(balance(&app, "ann").await, cash, "{id} {status}");
    }
    assert_eq!(app.activity("sale").await["budget_used"], "0.00");
}

async fn a_reward_that_cannot_be_given_is_withheld_until_retried(backend: Backend) {
    let stock = |n| json!({"coupons": [data::coupon("five", json!({"stock": n}))]});
    let app = shop(backend, data::merge(coupon(), stock(0))).await;
    let api = app.api();
    let third = pay(&app, &["a", "b", "c"]).await;
    assert_eq!(third["rewards"][0]["state"], "withheld");
    assert_eq!(third["rewards"][0]["reason"], "sold_out");
    assert_eq!(api.list("/v1/withheld").await[0]["order"]["order_id"], "c");

    app.edit_activity("sale", stock(5)).await.expect(200);
    api.post("/v1/activities/sale/pause", json!({})).await.expect(200);
    assert_eq!(retry(api, "c").await["rewards"][0]["reason"], "paused");
    api.post("/v1/activities/sale/resume", json!({})).await.expect(200);

    let retries = at_once((0..5).map(|_| retry(api, "c"))).await;
    assert_eq!(tally(&retries), "4 × 200 already_processed, 1 × 200 applied");
    assert_eq!(wallet(&app).await, "available");
    assert!(api.list("/v1/withheld").await.is_empty());
}

async fn a_crash_leaves_each_order_with_its_reward_or_neither(backend: Backend) {
    const ORDERS: i64 = 150;
    let rule = json!({"id": "each", "nth_order": 1, "give": {"coupon_id": "five"}});
    let coupons = [data::coupon("five", json!({"stock": null}))];
    let app = shop(backend, json!({"rewards": [rule], "coupons": coupons})).await;
    let send = |n: i64| {
        let id = n.to_string();
        report(app.api(), data::order(&id, &id, "30.00", "paid"))
    };
    // One statement, since the killed process's last commit may still be landing.
    let counts = "SELECT (SELECT COUNT(*) FROM orders), (SELECT COUNT(*) FROM rewards), \
        (SELECT COUNT(*) FROM claims)";
    let stored = async || app.database.rows::<(i64, i64, i64)>(counts).await[0];

    let sender = async |first: i64| {
        for n in (first..ORDERS).step_by(5) {
            if send(n).try_send().await.is_err() {
                break;
            }
        }
    };
    let crash = async {
        eventually("some are stored", async || stored().await.0 > 0).await;
        app.instances[0].kill();
    };
    tokio::join!(join_all((0..5).map(sender)), crash);
    let (orders, rewards, claims) = stored().await;
    assert_eq!((rewards, claims), (orders, orders));

    app.instances[0].restart().await;
    for answer in at_once((0..ORDERS).map(send)).await {
        assert_eq!(answer["rewards"][0]["state"], "given", "{}", answer.text);
    }
    assert_eq!(stored().await, (ORDERS, ORDERS, ORDERS));
}

async fn a_direct_reward_is_paid_once(backend: Backend) {
    let app = TestApp::builder(backend).instances(2).start().await;
    app.create_activity("sale", data::activity(json!({"budget": "10.00"}))).await;
    let pay = |turn, user: &str, amount: &str| {
        let body = json!({"user_id": user, "activity_id": "sale", "amount": amount});
        app.on(turn).post("/v1/rewards", body)
    };
    let answers = at_once((0..20).map(|turn| pay(turn, "ann", "8.00"))).await;
    assert_eq!(tally(&answers), "19 × 200 already_processed, 1 × 201 applied");
    pay(0, "ann", "1.00").await.problem(409, "mismatch");
    assert_eq!(balance(&app, "ann").await, ["0.00", "8.00"]);

    pay(0, "bob", "2.01").await.problem(409, "budget_exhausted");
    pay(0, "bob", "0").await.invalid("amount");
    pay(0, "bob", "2.00").await.expect(201);
}
