//! Giving a batch's user locks back.

use serde_json::json;

use crate::support::servers::Port;
use crate::support::{Backend, Redis, TestApp, at_once, data, eventually, tally};

const USERS: usize = 20;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Redis"]
async fn a_lock_that_has_passed_to_someone_else_is_left_alone() {
    let redis = Redis::start();
    let app = start(&redis).await;
    let take_over = || redis.command(&["SET", "lock:coupon:user3", "somebody else"]);
    claim_together(&app, &redis, take_over).await;
    eventually("the others are released", async || locks(&redis) == ["lock:coupon:user3"]).await;
}

/// Managed services that shard keys behind one address answer alike.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Redis"]
async fn a_node_that_refuses_a_script_over_several_keys_gets_its_locks_back() {
    let bus = Port::reserve();
    let bus_port = bus.number().to_string();
    let redis = Redis::start_with(&["--cluster-enabled", "yes", "--cluster-port", &bus_port]);
    redis.command::<()>(&["CLUSTER", "ADDSLOTSRANGE", "0", "16383"]);
    let is_up = async || redis.command::<String>(&["CLUSTER", "INFO"]).contains("cluster_state:ok");
    eventually("it serves every key", is_up).await;

    let app = start(&redis).await;
    claim_together(&app, &redis, || outlive_the_test(&redis)).await;
    eventually("the locks are released", async || locks(&redis).is_empty()).await;
    assert!(redis.command::<String>(&["INFO", "errorstats"]).contains("CROSSSLOT"));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Redis"]
async fn locks_are_released_after_redis_has_closed_its_connections() {
    let redis = Redis::start();
    let app = start(&redis).await;
    app.claimed("ann", "sale", "five").await;
    eventually("a first lock is released", async || locks(&redis).is_empty()).await;

    claim_together(&app, &redis, || {
        outlive_the_test(&redis);
        assert!(redis.command::<usize>(&["CLIENT", "KILL", "TYPE", "normal"]) > 0);
    })
    .await;
    eventually("the locks are released", async || locks(&redis).is_empty()).await;
}

async fn start(redis: &Redis) -> TestApp {
    let builder = TestApp::builder(Backend::Sqlite).env("COUPONCE_REDIS_URLS", redis.url());
    let app = builder.start().await;
    app.create_activity("sale", data::activity(json!({}))).await;
    app
}

/// Holds up some claims until each has its lock, and does `meanwhile` before they go on.
async fn claim_together(app: &TestApp, redis: &Redis, meanwhile: impl FnOnce()) {
    let row = app.database.lock_activities().await;
    let claim = |n| app.api().claim(&format!("user{n}"), "sale", "five");
    let answers = tokio::spawn(at_once((0..USERS).map(claim).collect::<Vec<_>>()));
    eventually("each claim has its lock", async || locks(redis).len() == USERS).await;
    meanwhile();
    row.rollback().await.unwrap();
    assert_eq!(tally(&answers.await.unwrap()), format!("{USERS} × 201 claimed"));
}

/// So that the end of their lease cannot pass for a release.
fn outlive_the_test(redis: &Redis) {
    for key in locks(redis) {
        redis.command::<()>(&["PERSIST", &key]);
    }
}

fn locks(redis: &Redis) -> Vec<String> {
    redis.command(&["KEYS", "lock:coupon:*"])
}
