//! No false alarms.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::join_all;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

use super::{add_codes, assert_sound, shop};
use crate::support::{
    Backend, Instance, Process, Scratch, TestApp, data, eventually, eventually_within,
};

on_every_database!(
    both_checks_are_silent_under_traffic,
    lowered_limits_imports_and_rewards_are_no_violation,
    books_of_several_pages_are_counted_whole,
);

/// One random step of one of a few users. Many are refused, which is part of the mix.
async fn act(app: &TestApp, random: &mut StdRng, round: usize) {
    let api = app.on(round);
    let user = format!("user-{}", random.random_range(0..6) + round / 40);
    let number = random.random_range(0..5);
    let order = format!("{user}-order-{number}");
    let answer = match random.random_range(0..10) {
        0..3 => {
            let coupon = ["five", "coded"][random.random_range(0..2)];
            api.claim(&format!("{user}-{round}"), "shop", coupon).await;
            api.claim(&user, "shop", coupon).await
        }
        3..5 => {
            let wallet = api.get(&format!("/v1/users/{user}/claims")).await;
            let Some(claim) = wallet["data"][random.random_range(0..3)]["id"].as_str() else {
                return;
            };
            let step = ["hold", "redeem", "redeem", "release", "refund"][random.random_range(0..5)];
            let body = match step {
                "hold" | "redeem" => data::checkout(&user, &order, "40.00"),
                _ => json!({"order_id": order}),
            };
            api.post(&format!("/v1/claims/{claim}/{step}"), body).await
        }
        5..8 => {
            let status =
                ["paid", "paid", "settled", "settled", "cancelled"][random.random_range(0..5)];
            let paid_at = json!({"paid_at": format!("2025-06-0{}T12:00:00Z", 1 + number % 3)});
            let report = data::merge(data::order(&order, &user, "40.00", status), paid_at);
            api.post("/v1/orders", report).await
        }
        8 => {
            let refund = json!({"refund_id": random.random_range(0..2), "amount": "20.00"});
            api.post(&format!("/v1/orders/{order}/refunds"), refund).await
        }
        _ => {
            let payout =
                json!({"payout_id": random.random::<u32>(), "amount": "3.00", "currency": "USD"});
            api.post(&format!("/v1/users/{user}/payouts"), payout).await
        }
    };
    assert!(![400, 422, 500].contains(&answer.status), "{}", answer.text);
}

async fn both_checks_are_silent_under_traffic(backend: Backend) {
    let builder = TestApp::builder(backend).instances(2);
    let app = builder.env("COUPONCE_VERIFY_INTERVAL", "1").start().await;
    app.create_activity("shop", shop()).await;
    add_codes(&app, "code", 800).await;

    let done = AtomicBool::new(false);
    let traffic = (0..4).map(async |seed| {
        let mut random = StdRng::seed_from_u64(seed);
        for round in (0..).take_while(|&round| round < 200 || !done.load(Ordering::Relaxed)) {
            act(&app, &mut random, round).await;
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    });
    let checks = async {
        let passed = async || {
            assert_sound(&app).await;
            app.metrics().await.count("verify_runs_total") > 0
        };
        eventually_within(Duration::from_mins(3), "a background pass ends", passed).await;
        done.store(true, Ordering::Relaxed);
    };
    tokio::join!(join_all(traffic), checks);

    let checked = assert_sound(&app).await;
    for (name, table) in [
        ("claims", "claims"),
        ("codes", "codes"),
        ("redemptions", "redemptions"),
        ("orders", "orders"),
        ("ledger_entries", "ledger"),
    ] {
        let rows = app.database.count(table).await;
        assert!(rows > 0 && checked[name] == rows, "{rows} {name}: {checked}");
    }
    for instance in &app.instances {
        assert_eq!(instance.logged("the books disagree"), Vec::<Value>::new());
    }
}

async fn lowered_limits_imports_and_rewards_are_no_violation(backend: Backend) {
    let app = TestApp::start(backend).await;
    let terms = |most: u32| {
        let coupon = json!({"daily_stock": most + 1, "per_user": {"day": most}, "debounce_seconds": 0, "claimable": true});
        json!({
            "per_user": {"week": most},
            "coupons": [data::coupon("five", coupon)],
            "rewards": [{"id": "each", "nth_order": 1, "repeat": true, "give": {"coupon_id": "five"}}],
        })
    };
    app.create_activity("sale", data::activity(terms(3))).await;
    for key in ["a", "b", "c"] {
        app.api().claim("ann", "sale", "five").key(key).await.expect(201);
    }
    let order = data::order("o", "ann", "40.00", "paid");
    assert_eq!(app.api().post("/v1/orders", order).await["rewards"][0]["state"], "given");
    assert_sound(&app).await;

    app.edit_activity("sale", terms(1)).await.expect(200);
    let now = data::seconds_from_now(-1);
    let rows = format!(
        "external_id,user_id,activity_id,coupon_id,claimed_at,state,order_id\n\
         1,ann,sale,five,{now},available,\n2,ann,sale,five,{now},redeemed,old\n\
         3,ann,sale,five,2020-02-03,redeemed,old\n4,bob,sale,five,1969-02-03,redeemed,\n"
    );
    app.api().post_raw("/v1/imports/claims", "text/csv", rows).await;
    assert_eq!(assert_sound(&app).await["claims"], 8);
}

async fn books_of_several_pages_are_counted_whole(backend: Backend) {
    let app = TestApp::start(backend).await;
    app.create_activity("shop", shop()).await;
    add_codes(&app, "code", 4100).await;
    let users: Vec<_> = (0..4500).map(|n| format!("{}ser {n}", ["u", "U", "ü"][n % 3])).collect();
    let grant = json!({"id": "g", "activity_id": "shop", "coupon_id": "five", "user_ids": users});
    assert_eq!(app.api().post("/v1/grants", grant).await["granted"], 4500);
    let checked = assert_sound(&app).await;
    assert_eq!((&checked["claims"], &checked["codes"]), (&json!(4500), &json!(4100)));

    app.database.execute("UPDATE coupon_records SET total = 2").await;
    let findings = super::verify(&app).await;
    assert_eq!(findings["violation_count"], 4500);
    assert_eq!(findings["violations"].as_array().unwrap().len(), 1000);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_database_that_is_not_there_is_an_error_and_is_not_created() {
    let scratch = Scratch::new();
    let file = scratch.path().join("mistyped.db");
    let url = format!("sqlite://{}", file.display());
    let process = Process::spawn(Instance::command().args(["verify", "--database-url", &url]));
    eventually("it ends", async || process.status().is_some()).await;
    assert!(!process.wait().success() && !file.exists());
    assert!(process.stderr().contains("cannot read sqlite://"), "{}", process.report());
}
