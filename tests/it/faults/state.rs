//! What is stored, as the API tells it.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, stream};
use serde_json::Value;

use super::campaigns;
use super::history::{Call, Operation, Owner};
use crate::support::{Answer, Client};

#[derive(Debug, Default)]
pub struct State {
    pub claims: BTreeMap<String, StoredClaim>,
    /// The `claimed` counter of each activity and coupon.
    pub counters: BTreeMap<(String, String), usize>,
    pub orders: BTreeMap<String, StoredOrder>,
    /// In cents.
    pub balances: BTreeMap<String, i64>,
    /// The claim of each `claim.created` event.
    pub audited: Vec<String>,
}

#[derive(Debug)]
pub struct StoredClaim {
    pub owner: Owner,
    pub redeemed_by: Option<String>,
}

#[derive(Debug)]
pub struct StoredOrder {
    pub user: String,
    pub refunds: Vec<String>,
}

impl State {
    /// Reads every claim, and every order and balance that `history` mentions.
    pub async fn read(api: &Client, history: &[Operation]) -> Self {
        let mut state = Self::default();
        for activity in campaigns::activities() {
            state.read_activity(api, &activity).await;
        }

        let (mut users, mut orders) = (BTreeSet::new(), BTreeSet::new());
        for operation in history {
            if let Call::Order { user, order } = &operation.call {
                users.insert(user.clone());
                orders.insert(order.clone());
            }
        }
        for (order, answer) in read_each(api, orders, "/v1/orders/{}").await {
            if answer.status != 404 {
                let answer = answer.expect(200);
                let refunds = items(&answer["refunds"]).map(|refund| text(&refund["refund_id"]));
                let (user, refunds) = (answer.string("/order/user_id"), refunds.collect());
                state.orders.insert(order, StoredOrder { user, refunds });
            }
        }
        for (user, answer) in read_each(api, users, "/v1/users/{}/balance").await {
            let cents = |balance: &Value| {
                text(&balance["available"]).replace('.', "").parse::<i64>().unwrap()
            };
            state.balances.insert(user, answer.data().iter().map(cents).sum());
        }
        state
    }

    async fn read_activity(&mut self, api: &Client, id: &str) {
        let activity = api.get(&format!("/v1/activities/{id}")).await.expect(200);
        for coupon in items(&activity["coupons"]) {
            let claimed = coupon["claimed"].as_u64().unwrap().try_into().unwrap();
            self.counters.insert((id.to_owned(), text(&coupon["id"])), claimed);
        }
        let events = api.list(&format!("/v1/events?type=claim.created&activity_id={id}")).await;
        self.audited.extend(events.iter().map(|event| text(&event["claim_id"])));
        for claim in api.list(&format!("/v1/activities/{id}/claims")).await {
            let owner = Owner {
                user: text(&claim["user_id"]),
                activity: text(&claim["activity_id"]),
                coupon: text(&claim["coupon_id"]),
            };
            let redeemed_by = (claim["state"] == "redeemed").then(|| text(&claim["order_id"]));
            self.claims.insert(text(&claim["id"]), StoredClaim { owner, redeemed_by });
        }
    }
}

async fn read_each(api: &Client, ids: BTreeSet<String>, path: &str) -> Vec<(String, Answer)> {
    let reads = stream::iter(ids).map(async |id| {
        let answer = api.get(&path.replace("{}", &id)).await;
        (id, answer)
    });
    reads.buffer_unordered(8).collect().await
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("not a string: {value}")).to_owned()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().expect("a list").iter()
}
