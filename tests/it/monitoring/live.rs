//! A sale with a duplicate storm and a lost Redis node, as Prometheus and Alertmanager see it.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use regex::Regex;
use serde_json::json;

use super::prometheus::Prometheus;
use super::shipped;
use super::sink::Sink;
use crate::support::{Backend, Redis, TestApp, data, eventually};

/// Two instances with every feature in use.
struct Sale {
    app: TestApp,
    stream: Redis,
    customers: usize,
    duplicates: usize,
}

impl Sale {
    async fn open(receiver: &Sink) -> Self {
        let stream = Redis::start();
        let app = TestApp::builder(Backend::Postgres)
            .instances(2)
            .redis(3)
            .env("COUPONCE_ORDER_STREAM_URL", stream.url())
            .env("COUPONCE_WEBHOOK_ALLOW", "127.0.0.1/32")
            .env("COUPONCE_VERIFY_INTERVAL", "1")
            .start()
            .await;
        let activity = data::activity(json!({
            "budget": "1000000.00",
            "coupons": [data::coupon("five", json!({"stock": 100_000}))],
            "rebate": {"percent": "5", "of": "amount", "cap": "5.00"},
        }));
        app.create_activity("sale", activity).await;
        let webhook = json!({"url": receiver.url("/shop"), "event_types": ["claim.redeemed"]});
        app.api().post("/v1/webhooks", webhook).await.expect(201);
        Self { app, stream, customers: 0, duplicates: 0 }
    }

    /// One customer claims with a token, repeats the claim `clicks` times, and pays with the coupon.
    async fn serve(&mut self, clicks: usize) {
        self.customers += 1;
        self.duplicates += clicks;
        let (api, user) = (self.app.on(self.customers), self.customers.to_string());
        let tokens = api.post("/v1/tokens", json!({"purpose": "claim"})).await;
        let claim = api.claim(&user, "sale", "five");
        let claim = claim.token(&tokens.string("/tokens/0")).await.expect(201);
        for click in 0..clicks {
            let again = self.app.on(click).claim(&user, "sale", "five");
            again.await.expect(200);
        }
        let redeem = format!("/v1/claims/{}/redeem", claim.string("/claim/id"));
        let checkout = data::checkout(&user, &user, "40.00");
        api.post(&redeem, checkout).await.expect(200);
        let order = data::order(&user, &user, "35.00", "paid").to_string();
        let entry = ["message_id", &user, "type", "order", "body", &order];
        let command = [&["XADD", "couponce:orders", "*"], &entry[..]].concat();
        self.stream.command::<String>(&command);
        // The pace of the traffic, which leaves the other tests some of the machine.
        tokio::time::sleep(Duration::from_millis(50)).await;
    }

    /// Keeps the traffic going until `missing` has nothing left to name.
    async fn serve_until(&mut self, clicks: usize, mut missing: impl AsyncFnMut() -> Vec<String>) {
        let deadline = Instant::now() + Duration::from_mins(3);
        loop {
            self.serve(clicks).await;
            let missing = missing().await;
            if missing.is_empty() {
                return;
            }
            assert!(Instant::now() < deadline, "still missing: {missing:#?}");
        }
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis, Prometheus and Alertmanager"]
async fn a_storm_and_a_lost_redis_node_reach_the_webhook_and_every_panel_has_data() {
    let shop = Sink::start().await;
    let mut sale = Sale::open(&shop).await;
    let prometheus = Prometheus::watch(&sale.app).await;

    let baseline = "job:couponce_duplicates_per_claim:baseline == 0".to_owned();
    let mut wanted = vec![baseline];
    sale.serve_until(0, async || unanswered(&prometheus, &mut wanted).await).await;
    let alerts = [
        "CouponceDuplicateRateHigh",
        "CouponceDuplicateRateSpike",
        "CouponceUniqueKeyConflictsHigh",
        "CouponceRedisNodeDown",
    ];
    let unheard = || {
        let unheard = |name: &&str| prometheus.received("ticket", name).is_none();
        let names = alerts.into_iter().filter(unheard);
        names.map(String::from).collect::<Vec<_>>()
    };
    assert_eq!(unheard(), alerts, "an alert fired during calm traffic");

    sale.app.redis[0].kill();
    sale.serve_until(5, async || unheard()).await;
    let node_down = prometheus.received("ticket", alerts[3]).unwrap();
    let node = sale.app.redis[0].address().to_string();
    assert_eq!(node_down["labels"]["node"], node);

    let mut wanted = panel_queries_and_selectors();
    sale.serve_until(5, async || unanswered(&prometheus, &mut wanted).await).await;
    let rules = prometheus.rules().await;
    assert_eq!(rules.len(), shipped::rules().len());
    for rule in rules {
        assert_eq!(rule["health"], "ok", "{rule}");
    }

    let (customers, duplicates) = (sale.customers, sale.duplicates);
    for (counter, sent) in [
        (r#"requests_total{operation="claim"}"#, customers + duplicates),
        (r#"claims_total{outcome="claimed"}"#, customers),
        (r#"duplicates_total{operation="claim"}"#, duplicates),
        (r#"requests_total{operation="redeem"}"#, customers),
        (r#"stream_messages_total{outcome="applied"}"#, customers),
        (r#"webhook_deliveries_total{outcome="delivered"}"#, customers),
        ("token_validations_total", customers),
    ] {
        let query = format!("sum(couponce_{counter}) == {sent}");
        eventually(&query, async || !prometheus.query(&query).await.is_empty()).await;
    }
    assert_the_reference_lists_exactly_the_metrics_of(&sale.app).await;

    for instance in &sale.app.instances {
        instance.kill();
    }
    let paged = async || prometheus.received("page", "CouponceDown").is_some();
    eventually("the outage pages", paged).await;
}

/// Strikes the queries that return data off the list, and returns the rest.
async fn unanswered(prometheus: &Prometheus, queries: &mut Vec<String>) -> Vec<String> {
    for query in std::mem::take(queries) {
        if prometheus.query(&query).await.is_empty() {
            queries.push(query);
        }
    }
    queries.clone()
}

/// Each panel's query, and alone each selector in a panel or rule, which shows a misspelt label too.
fn panel_queries_and_selectors() -> Vec<String> {
    let expressions = shipped::expressions().join("\n");
    let selector = Regex::new(r"[^:\w]((?:couponce|process)_\w+(?:\{[^}]*\})?)").unwrap();
    let selectors = selector.captures_iter(&expressions).map(|c| c[1].to_owned());
    let queries = shipped::panel_queries().into_iter().map(|(_, query)| query);
    let as_grafana_would = |query: String| {
        query
            .replace("$job", "couponce")
            .replace("$instance", ".+")
            .replace("$__rate_interval", "10s")
            .replace("$__range", "1h")
    };
    queries.chain(selectors).map(as_grafana_would).collect()
}

async fn assert_the_reference_lists_exactly_the_metrics_of(app: &TestApp) {
    let names = |pattern: &str, text: &str| -> BTreeSet<String> {
        let pattern = Regex::new(pattern).unwrap();
        pattern.captures_iter(text).map(|c| c[1].into()).collect()
    };
    let exported = names(r"# TYPE couponce_(\w+)", &app.metrics().await.0);
    let reference = shipped::text("docs/metrics.md");
    assert_eq!(names(r"\n\| `couponce_(\w+)", &reference), exported);
}
