//! Random histories of orders, and what a plain reading of the rules says that they earn.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::SliceRandom};
use serde_json::{Value, json};

use super::dollars;
use crate::support::{TestApp, data};

const CAP: i64 = 800;
const MIN_AMOUNT: i64 = 2000;
const CASH: i64 = 300;

pub fn activity() -> Value {
    data::activity(json!({
        "coupons": [data::coupon("five", json!({"stock": null}))],
        "rebate": {"percent": "5", "of": "amount", "cap": dollars(CAP)},
        "rewards": [
            {"id": "second", "nth_order": 2, "repeat": true, "min_amount": dollars(MIN_AMOUNT),
             "give": {"cash": dollars(CASH)}},
            {"id": "third", "nth_order": 3, "give": {"coupon_id": "five"}},
        ],
    }))
}

#[derive(Clone)]
pub struct Message {
    pub id: String,
    /// `order` or `refund`.
    pub kind: &'static str,
    pub body: Value,
}

/// An order as it stands once everything about it has happened.
struct Order {
    user: String,
    minute: i64,
    id: String,
    amount: i64,
    refunded: i64,
    status: &'static str,
}

/// A user's pending cents, available cents and coupons.
type Earned = BTreeMap<String, [i64; 3]>;

pub struct History {
    /// Shuffled, and a third of them repeats.
    pub messages: Vec<Message>,
    earned: Earned,
}

impl History {
    /// At least `size` messages.
    pub fn new(seed: u64, size: usize) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        let (mut orders, mut messages) = (Vec::new(), Vec::new());
        while messages.len() * 3 / 2 < size {
            let user = format!("user-{seed}-{}", random.random_range(0..=size / 40));
            let id = format!("order-{seed}-{}", orders.len());
            orders.push(happen(&mut random, user, id, &mut messages));
        }
        for _ in 0..messages.len() / 2 {
            messages.push(messages[random.random_range(0..messages.len())].clone());
        }
        messages.shuffle(&mut random);
        let earned = earnings(orders);
        Self { messages, earned }
    }

    /// Compares every user's balance, ledger and coupons with the model's.
    pub async fn assert_matches(&self, app: &TestApp) {
        let nothing = || self.earned.keys().map(|user| (user.clone(), [0; 3]));
        let coupons = "SELECT user_id, COUNT(*) FROM claims WHERE state = 'available' GROUP BY 1";
        for table in ["balances", "ledger"] {
            let mut found: Earned = nothing().collect();
            let cash = format!("SELECT user_id, pending, available FROM {table}");
            for (user, pending, available) in app.database.rows::<(String, i64, i64)>(&cash).await {
                let sums = found.entry(user).or_default();
                sums[0] += pending;
                sums[1] += available;
            }
            for (user, count) in app.database.rows::<(String, i64)>(coupons).await {
                found.entry(user).or_default()[2] = count;
            }
            for (user, sums) in &found {
                assert_eq!(Some(sums), self.earned.get(user), "{table} of {user}");
            }
        }
    }
}

/// Makes up one order, and adds the messages that tell of it.
fn happen(random: &mut StdRng, user: String, id: String, messages: &mut Vec<Message>) -> Order {
    let mut tell = |kind, body| {
        let id = format!("{id}/{}", messages.len());
        messages.push(Message { id, kind, body });
    };
    // Few distinct times, so that some orders are paid at the same instant.
    let minute = random.random_range(0..20);
    let (mut amount, mut revision) = (random.random_range(100..20_000), 0);
    let mut smallest = amount;
    let last = ["paid", "settled", "settled", "cancelled"][random.random_range(0..4)];
    for status in ["created", "paid", "settled", "cancelled"] {
        if status == last || random.random_bool(0.6) {
            let mut body = data::order(&id, &user, &dollars(amount), status);
            body["revision"] = json!(revision);
            if matches!(status, "paid" | "settled") {
                body["paid_at"] = json!(format!("2025-06-01T12:{minute:02}:00Z"));
            }
            tell("order", body);
            smallest = smallest.min(amount);
        }
        if status == last {
            break;
        }
        if random.random_bool(0.15) {
            (amount, revision) = (random.random_range(100..20_000), revision + 1);
        }
    }

    // No more than any revision allows, since a larger refund is refused until it is known to fit.
    let mut refunded = 0;
    while refunded < smallest && random.random_bool(0.35) {
        let rest = smallest - refunded;
        let part = random.random_range(1..=rest * 3 / 2).min(rest);
        let refund_id = format!("after-{refunded}");
        let body = json!({"order_id": id, "refund_id": refund_id, "amount": dollars(part)});
        tell("refund", body);
        refunded += part;
    }
    Order { user, minute, id, amount, refunded, status: last }
}

/// Goes through the finished orders once, in the order in which they were paid.
fn earnings(mut orders: Vec<Order>) -> Earned {
    let half_up = |above: i64, below: i64| (2 * above + below) / (2 * below);
    orders.sort_by_key(|order| (order.minute, order.id.clone()));
    let (mut earned, mut counts) = (Earned::new(), BTreeMap::new());
    for order in orders {
        let sums = earned.entry(order.user.clone()).or_default();
        if order.status == "cancelled" || order.refunded == order.amount {
            continue;
        }
        let cash = &mut sums[usize::from(order.status == "settled")];
        let rebate = half_up(order.amount * 5, 100).min(CAP);
        *cash += rebate - half_up(rebate * order.refunded, order.amount);

        let (all, large) = counts.entry(order.user).or_insert((0, 0));
        *all += 1;
        if order.amount >= MIN_AMOUNT {
            *large += 1;
            *cash += if *large % 2 == 0 { CASH } else { 0 };
        }
        sums[2] += i64::from(*all == 3);
    }
    earned
}
