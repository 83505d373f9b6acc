//! Webhooks. Every URL here leads to a receiver that the test has started.

mod delivery;
mod receiver;
mod registration;

use serde_json::{Value, json};

use self::receiver::Receiver;
use crate::support::{AppBuilder, Backend, TestApp, at_once, data, eventually, tally};

fn allowing_loopback(backend: Backend) -> AppBuilder {
    TestApp::builder(backend).env("COUPONCE_WEBHOOK_ALLOW", "127.0.0.1/32")
}

async fn with_sale(builder: AppBuilder) -> TestApp {
    let app = builder.start().await;
    let sale = data::activity_with_coupon(json!({"stock": null}));
    app.create_activity("sale", sale).await;
    app
}

struct Hook {
    path: String,
    secret: String,
}

impl Hook {
    /// Subscribes `url` to new claims.
    async fn create(app: &TestApp, url: &str) -> Self {
        let body = json!({"url": url, "event_types": ["claim.created"]});
        let made = app.api().post("/v1/webhooks", body).await.expect(201);
        Self {
            path: format!("/v1/webhooks/{}", made.string("/id")),
            secret: made.string("/secret"),
        }
    }

    async fn deliveries(&self, app: &TestApp, state: &str) -> Vec<Value> {
        let path = format!("{}/deliveries?state={state}", self.path);
        app.api().list(&path).await
    }

    /// Waits until the only pending delivery has failed once, and returns it.
    async fn refused_delivery(&self, app: &TestApp) -> Value {
        let mut found = None;
        eventually("an attempt is recorded", async || {
            found = self.deliveries(app, "pending").await.pop();
            found.as_ref().is_some_and(|each| each["attempts"] != 0)
        })
        .await;
        found.unwrap()
    }
}

async fn claim_for(app: &TestApp, users: std::ops::Range<usize>) {
    for wave in users.collect::<Vec<_>>().chunks(100) {
        let claims = wave.iter().map(|&n| app.on(n).claim(&format!("user-{n}"), "sale", "five"));
        assert_eq!(tally(&at_once(claims).await), format!("{} × 201 claimed", wave.len()));
    }
}
