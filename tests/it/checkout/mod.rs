//! Spending a coupon: prices, holds, races, and undoing it.

mod holds;
mod prices;
mod undoing;

use serde_json::{Value, json};

use crate::support::{Answer, Backend, Request, TestApp, data, eventually};

/// Two instances, and the user `ann` with one claim of each coupon of the activity `sale`.
struct Shop {
    app: TestApp,
    claims: Vec<String>,
    turn: std::cell::Cell<usize>,
}

impl Shop {
    /// Each coupon is 5.00 off unless its fields say otherwise. Calls name a claim by its index.
    async fn open(backend: Backend, coupons: &[Value]) -> Self {
        let app = TestApp::builder(backend).instances(2).start().await;
        let ids: Vec<_> = (0..coupons.len()).map(|n| n.to_string()).collect();
        let coupon = |(id, fields): (&String, &Value)| data::coupon(id, fields.clone());
        let coupons: Vec<_> = ids.iter().zip(coupons).map(coupon).collect();
        app.create_activity("sale", data::activity(json!({"coupons": coupons}))).await;
        let mut claims = Vec::new();
        for id in &ids {
            claims.push(app.claimed("ann", "sale", id).await);
        }
        let turn = 0.into();
        Self { app, claims, turn }
    }

    /// To the instances in turn.
    fn post(&self, path: &str, body: Value) -> Request {
        self.turn.update(|turn| turn + 1);
        self.app.on(self.turn.get()).post(path, body)
    }

    fn step(&self, step: &str, claim: usize, body: Value) -> Request {
        self.post(&format!("/v1/claims/{}/{step}", self.claims[claim]), body)
    }

    fn hold(&self, claim: usize, order: &str, amount: &str) -> Request {
        self.step("hold", claim, data::checkout("ann", order, amount))
    }

    fn redeem(&self, claim: usize, order: &str, amount: &str) -> Request {
        self.step("redeem", claim, data::checkout("ann", order, amount))
    }

    fn release(&self, claim: usize, order: &str) -> Request {
        self.step("release", claim, json!({"order_id": order}))
    }

    fn refund(&self, claim: usize, order: &str) -> Request {
        self.step("refund", claim, json!({"order_id": order}))
    }

    fn revoke(&self, claim: usize) -> Request {
        self.step("revoke", claim, json!({"reason": "A mistake"}))
    }

    async fn read(&self, claim: usize) -> Answer {
        let path = format!("/v1/claims/{}", self.claims[claim]);
        self.app.api().get(&path).await.expect(200)
    }

    async fn state(&self, claim: usize) -> String {
        self.read(claim).await.string("/state")
    }

    /// Waits for the clock to bring the claim to a state.
    async fn until(&self, claim: usize, state: &str) {
        eventually(state, async || self.state(claim).await == state).await;
    }

    /// What has happened to the claim, oldest first, without the prefix `claim.`.
    async fn story(&self, claim: usize) -> String {
        let path = format!("/v1/events?claim_id={}", self.claims[claim]);
        let events = self.app.api().list(&path).await;
        let types = events.iter().rev().map(|event| event["type"].as_str().unwrap());
        types.collect::<Vec<_>>().join(" ").replace("claim.", "")
    }
}

/// The discount and what is left to pay, from an answer that has to be a success.
#[track_caller]
fn price(answer: Answer) -> [String; 2] {
    let answer = answer.expect(200);
    ["/discount_amount", "/payable"].map(|pointer| answer.string(pointer))
}

fn off(amount: &str) -> Value {
    json!({"discount": {"kind": "amount", "amount": amount}})
}

fn stackable(fields: Value) -> Value {
    data::merge(fields, json!({"stackable": true}))
}
