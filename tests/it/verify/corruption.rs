//! Each kind of damage, made by SQL, is named.

use sea_orm::ConnectionTrait;
use serde_json::json;

use super::{add_codes, assert_sound, shop, verify};
use crate::support::{Backend, Process, TestApp, data};

on_every_database!(each_kind_is_named);

/// A table, what is done to it (`%` is its name), and the start of a line that must be printed.
#[rustfmt::skip]
const DAMAGE: &[(&str, &str, &str)] = &[
    ("coupons", "UPDATE % SET claimed = 3 WHERE coupon_id = 'five'", "counter: activity `shop`, coupon `five`: claimed is 3, but the claims give 2"),
    ("coupons", "UPDATE % SET claimed_in_day = 9 WHERE coupon_id = 'five'", "counter: … claimed_in_day is 9"),
    ("coupons", "UPDATE % SET stock = 9 WHERE coupon_id = 'five'", "counter: … stock is not that of the terms"),
    ("coupons", "UPDATE % SET codes_free = 9 WHERE coupon_id = 'coded'", "code: … codes_free is 9, but the codes give 2"),
    ("coupons", "UPDATE % SET next_code = 3 WHERE coupon_id = 'coded'", "code: … position 2 is free"),
    ("claims", "DELETE FROM % WHERE user_id = 'bob'", "record: activity `shop`, coupon `five`, user `bob`"),
    ("claims", "UPDATE % SET user_id = 'ann' WHERE user_id = 'bob'", "user_limit: … claim 2, and the coupon's `total` limit is 1"),
    ("claims", "UPDATE % SET activity_id = 'gone' WHERE user_id = 'bob'", "claim: activity `gone` … no such activity"),
    ("claims", "UPDATE % SET state = 'redeemed' WHERE user_id = 'bob'", "redemption: … its redemption is missing"),
    ("claims", "UPDATE % SET state = 'available', order_id = NULL", "redemption: … order `one`: this order redeemed the claim"),
    ("claims", "UPDATE % SET state = 'odd' WHERE user_id = 'bob'", "unreadable: activity `shop`"),
    ("activities", r#"UPDATE % SET terms = REPLACE(terms, '"stock":7000', '"stock":1')"#, "stock: … there are 2 claims, and the stock is 1"),
    ("activities", r#"UPDATE % SET terms = REPLACE(terms, '"daily_stock":6000', '"daily_stock":0')"#, "daily_stock: activity `shop`, coupon `five`"),
    ("activities", r#"UPDATE % SET terms = REPLACE(terms, '"per_user":{}', '"per_user":{"total":1}')"#, "user_limit: … the activity's `total` limit is 1"),
    ("activities", r#"UPDATE % SET terms = REPLACE(terms, '"budget":9000000', '"budget":100')"#, "budget: activity `shop`: 32.00 is used, and the budget is 1.00"),
    ("activities", "UPDATE % SET cash_used = 1", "budget: … cash_used is 0.01, but the ledger entries give 12.00"),
    ("coupon_records", "UPDATE % SET total = 2 WHERE user_id = 'bob'", "record: … user `bob`: total is 2, but the claims give 1"),
    ("coupon_records", "UPDATE % SET in_week = 0 WHERE user_id = 'bob'", "record: … in_week is 0"),
    ("coupon_records", "DELETE FROM % WHERE user_id = 'bob'", "record: … user `bob`: there are claims, but no record"),
    ("codes", "UPDATE % SET claim_id = NULL", "code: … user `ann` … not marked as its own"),
    ("codes", "UPDATE % SET claim_id = (SELECT id FROM claims WHERE user_id = 'bob') WHERE position = 3", "code: … position 3 is marked as used"),
    ("redemptions", "INSERT INTO % SELECT 'two', claim_id, user_id, activity_id, state, currency, amount, discount, redeemed_at, refunded_at FROM saved", "redemption: … order `two` … redeemed by order `one`"),
    ("redemptions", "UPDATE % SET discount = 600", "redemption: … takes off 6.00, and the coupon is worth 5.00"),
    ("redemptions", "UPDATE % SET discount = 4001", "redemption: order `one`: its discounts exceed its amount"),
    ("orders", "UPDATE % SET status = 'cancelled' WHERE id = 'one'", "redemption: order `one` … still spent"),
    ("orders", "UPDATE % SET refunded = 1 WHERE id = 'two'", "refund: user `ann`, order `two`: refunded is 0.01"),
    ("orders", "UPDATE % SET amount = 8000 WHERE id = 'two'", "rebate: … 2.00 is credited, but 4.00 is due"),
    ("progress", "UPDATE % SET orders = 5 WHERE rule_id = 'second'", "progress: … reward `second` is 5, but the orders give 2"),
    ("rewards", "DELETE FROM % WHERE rule_id = 'second'", "reward: … milestone 1 of reward `second` is earned, but not given"),
    ("rewards", "UPDATE % SET milestone = 2 WHERE rule_id = 'second'", "reward: … milestone 2 of reward `second` is given, but not earned"),
    ("rewards", "UPDATE % SET claim_id = NULL", "reward: … no reward stands behind this claim"),
    ("ledger", "DELETE FROM % WHERE kind = 'reward'", "ledger: activity `shop`, user `ann`: available USD is 2.00, but the rebates and rewards give 10.00"),
    ("ledger", "UPDATE % SET available = -9900 WHERE kind = 'payout'", "transfer: user `ann` … overdrew"),
    ("balances", "UPDATE % SET available = 1", "balance: user `ann`: available USD is 0.01, but the ledger entries give 7.00"),
    ("balances", "DELETE FROM %", "balance: user `ann`: pending USD is 0.00, but the ledger entries give 2.00"),
    ("transfers", "DELETE FROM %", "transfer: user `ann`: payout `p` is 0.00, but the ledger entries give -3.00"),
];

async fn small_shop(backend: Backend) -> TestApp {
    let app = TestApp::start(backend).await;
    app.create_activity("shop", shop()).await;
    add_codes(&app, "code", 3).await;
    let claim = app.claimed("ann", "shop", "five").await;
    app.claimed("ann", "shop", "coded").await;
    app.claimed("bob", "shop", "five").await;
    for (path, body) in [
        (&*format!("/v1/claims/{claim}/redeem"), data::checkout("ann", "one", "40.00")),
        ("/v1/orders", data::order("one", "ann", "40.00", "settled")),
        ("/v1/orders", data::order("two", "ann", "40.00", "paid")),
        ("/v1/users/ann/payouts", json!({"payout_id": "p", "amount": "3.00", "currency": "USD"})),
    ] {
        let answer = app.api().post(path, body).await;
        assert!(answer.status < 300, "{}", answer.text);
    }
    app.instances[0].stop().await;
    app
}

/// Whether `line` starts with the first part of `pattern`, and has the other parts in order.
fn fits(line: &str, pattern: &str) -> bool {
    let mut parts = pattern.split(" … ");
    let rest = line.strip_prefix(parts.next().unwrap());
    parts.fold(rest, |rest, part| Some(rest?.split_once(part)?.1)).is_some()
}

async fn each_kind_is_named(backend: Backend) {
    let app = small_shop(backend).await;
    assert_sound(&app).await;
    let db = app.database.connect().await;
    let run = async |sql: String| db.execute_unprepared(&sql).await.expect(&sql);
    for (table, damage, expected) in DAMAGE {
        run(format!("CREATE TEMPORARY TABLE saved AS SELECT * FROM {table}")).await;
        run(damage.replace('%', table)).await;
        let process = Process::spawn(&mut app.command(&["verify"]));
        assert_eq!(process.wait().code(), Some(1), "{damage}");
        let printed = process.output();
        assert!(printed.lines().any(|line| fits(line, expected)), "{damage}\n{printed}");
        run(format!(
            "DELETE FROM {table}; INSERT INTO {table} SELECT * FROM saved; DROP TABLE saved"
        ))
        .await;
    }
    assert_sound(&app).await;

    run("UPDATE balances SET pending = 0".into()).await;
    let expected = json!([{
        "check": "balance", "user_id": "ann",
        "activity_id": null, "coupon_id": null, "claim_id": null, "order_id": null,
        "detail": "pending USD is 0.00, but the ledger entries give 2.00",
    }]);
    assert_eq!(verify(&app).await["violations"], expected);
}
