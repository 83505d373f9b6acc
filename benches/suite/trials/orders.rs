//! Paid orders under a 5% rebate and a coupon for every third order, by each way that they come.

use serde_json::{Value, json};

use super::bulk::{file, upload};
use super::subject::{PATIENCE, Watch, assert_stored, load_on, sale};
use super::{COUPON, SALE};
use crate::load::{Load, Template, hole, ids};
use crate::report::Sample;
use crate::rig::{Rig, Setup};
use crate::support::{AppBuilder, Redis, TestApp, data, eventually, eventually_within};

pub async fn singly(rig: &Rig) -> Sample {
    let app = start(rig.couponce(Setup::USUAL).await).await;
    let customers = ids::many::<{ ids::USER }>(rig.size(20_000).max(rig.options.connections));
    let report = data::order(&hole(ids::ORDER), &hole(ids::USER), "42.50", "paid");
    let template = Template::post("/v1/orders", &report);
    let write = |_, request: &mut _| {
        let order = ids::random::<{ ids::ORDER }>();
        template.write(request, &[&order, ids::any_of(&customers).as_bytes()]);
    };
    let (sample, successes) = Watch::app(&app).load(load_on(rig, &app).run(201, write).await);
    assert_paid(&app, successes).await;
    sample
}

/// The same 50,000 orders whatever the size of a batch, from four connections.
pub async fn in_batches(rig: &Rig, size: usize) -> Sample {
    let app = start(rig.couponce(Setup::USUAL).await).await;
    let orders = reports(rig.size(50_000).next_multiple_of(size));
    let batch = |orders| Template::post("/v1/orders/batch", &json!({"orders": orders}));
    let batches: Vec<_> = orders.chunks(size).map(batch).collect();
    let load = Load { connections: 4, ..load_on(rig, &app).counted(batches.len()) };
    let write = |n: usize, request: &mut _| batches[n].write(request, &[]);
    let (sample, _) = Watch::app(&app).load(load.run(200, write).await);
    assert_paid(&app, orders.len()).await;
    sample.with_items_each(size)
}

/// From the first message added to the last one applied.
pub async fn streamed(rig: &Rig, size: usize) -> Sample {
    let (redis, count) = (Redis::start(), rig.size(size));
    let couponce = rig.couponce(Setup::USUAL).await;
    let app = start(couponce.env("COUPONCE_ORDER_STREAM_URL", redis.url())).await;
    let connected = async || app.metrics().await.find("stream_up") == Some(1.0);
    eventually("the consumer is connected", connected).await;
    let mut messages = redis::pipe();
    for report in reports(count) {
        let (id, body) = (ids::text::<32>(), report.to_string());
        let fields = [("message_id", &*id), ("type", "order"), ("body", &body)];
        messages.xadd("couponce:orders", "*", &fields).ignore();
    }
    let mut producer = redis::Client::open(redis.url()).unwrap();

    let watch = Watch::app(&app);
    messages.exec(&mut producer).unwrap();
    let consumed = async || app.metrics().await.count("stream_messages_total") >= count as u64;
    eventually_within(PATIENCE, "every message is consumed", consumed).await;
    let sample = watch.job(count);
    assert_paid(&app, count).await;
    sample
}

pub async fn imported(rig: &Rig, size: usize) -> Sample {
    const COLUMNS: [&str; 6] = ["order_id", "user_id", "amount", "currency", "status", "paid_at"];
    let app = start(rig.couponce(Setup::USUAL).await).await;
    let orders = reports(rig.size(size));
    let line = |report: &Value| COLUMNS.map(|name| report[name].as_str().unwrap()).join(",");
    let file = file(&COLUMNS.join(","), orders.iter().map(line));
    let sample = upload(&app, "/v1/imports/orders", file, orders.len()).await;
    assert_paid(&app, orders.len()).await;
    sample
}

async fn start(couponce: AppBuilder) -> TestApp {
    let rules = json!({
        "rebate": {"percent": "5", "of": "amount", "cap": "50.00"},
        "rewards": [{"id": "third", "nth_order": 3, "repeat": true, "give": {"coupon_id": COUPON}}],
    });
    let app = couponce.start().await;
    app.create_activity(SALE, data::merge(sale(json!({})), rules)).await;
    app
}

/// Orders of random amounts, three to a customer on average.
fn reports(count: usize) -> Vec<Value> {
    let customers = ids::many::<{ ids::USER }>(count.div_ceil(3));
    let report = |order: &String| {
        let cents = rand::random_range(500..50_000);
        let amount = format!("{}.{:02}", cents / 100, cents % 100);
        data::order(order, ids::any_of(&customers), &amount, "paid")
    };
    ids::many::<{ ids::ORDER }>(count).iter().map(report).collect()
}

/// Every order is stored with its rebate, and every customer has a coupon for each third one.
async fn assert_paid(app: &TestApp, orders: usize) {
    assert_stored(&app.database, "orders", orders).await;
    assert_stored(&app.database, "ledger", orders).await;
    let thirds = "SELECT COUNT(*) / 3 FROM orders GROUP BY user_id";
    let earned: i64 = app.database.rows::<i64>(thirds).await.iter().sum();
    assert_stored(&app.database, "claims", earned.try_into().unwrap()).await;
}
