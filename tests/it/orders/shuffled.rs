//! Reports and refunds in any sequence, any number of times, end where the model does.

use futures_util::{StreamExt, stream};

use super::model::{self, History};
use crate::support::{Backend, TestApp};

on_every_database!(shuffled_and_repeated_reports_end_at_the_models_balances);

async fn shuffled_and_repeated_reports_end_at_the_models_balances(backend: Backend) {
    // One at a time, a failure can be repeated exactly; many at a time, the instances race.
    for (seed, size, at_a_time) in [(1, 200, 1), (2, 1500, 48)] {
        let app = TestApp::builder(backend).instances(2).start().await;
        app.create_activity("sale", model::activity()).await;
        let history = History::new(seed, size);

        let requests = history.messages.iter().enumerate().map(|(turn, message)| {
            let path = match (message.kind, message.body["order_id"].as_str().unwrap()) {
                ("refund", order) => format!("/v1/orders/{order}/refunds"),
                _ => "/v1/orders".to_owned(),
            };
            app.on(turn).post(&path, message.body.clone()).into_future()
        });
        let mut answers = stream::iter(requests).buffer_unordered(at_a_time);
        while let Some(answer) = answers.next().await {
            assert!(answer.status < 300, "seed {seed}: {}", answer.text);
        }
        history.assert_matches(&app).await;
    }
}
