//! How fast the service recovers, and how it bears overload. `scripts/faults` prints these
//! figures; they depend on the machine, so nothing is asserted about their size.

mod load;

use std::ops::Range;
use std::time::{Duration, Instant};

use serde_json::json;
use tokio::time::sleep;

use super::rig::Proxy;
use crate::support::{AppBuilder, Backend, Database, Signal, TestApp, data};
use load::{Load, Sample};

const SECOND: Duration = Duration::from_secs(1);
const BACK_OFF: Duration = Duration::from_millis(50);

on_database_servers!(redis_failure, database_return, paused_instance, overload);

async fn deploy(database: Database, adjust: impl FnOnce(AppBuilder) -> AppBuilder) -> TestApp {
    let builder = TestApp::builder(database.backend()).database(database).redis(3);
    let app = adjust(builder).start().await;
    app.create_activity("hot", endless()).await;
    app
}

fn endless() -> serde_json::Value {
    data::activity_with_coupon(json!({"stock": null}))
}

async fn redis_failure(backend: Backend) {
    for (name, nodes, signal) in [
        ("one Redis node of three froze", 1, Signal::SIGSTOP),
        ("all Redis nodes died", 3, Signal::SIGKILL),
    ] {
        let app = deploy(Database::private(backend).await, |builder| builder).await;
        let load = Load::start(app.instances[0].address(), "hot", 32, BACK_OFF);
        sleep(2 * SECOND).await;
        let struck = Instant::now();
        app.redis[..nodes].iter().for_each(|node| node.signal(signal));
        sleep(5 * SECOND).await;
        let samples = load.finish().await;

        let upset =
            |sample: &&Sample| sample.status != 201 || sample.ended - sample.sent > SECOND / 10;
        let last = samples.iter().filter(upset).map(|sample| sample.ended).max().unwrap_or(struck);
        let failed = samples.iter().filter(|sample| sample.status != 201).count();
        println!(
            "{backend:?}, {name}: {failed} claims failed; the last slower than 100 ms ended after {:.2?}; \
             P99 {:.1?} before, {:.1?} in the second that began 2 s later",
            last.saturating_duration_since(struck),
            p99(&samples, &(struck.checked_sub(SECOND).unwrap()..struck)),
            p99(&samples, &(struck + 2 * SECOND..struck + 3 * SECOND)),
        );
    }
}

async fn database_return(backend: Backend) {
    let app = deploy(Database::private(backend).await, |builder| builder).await;
    let load = Load::start(app.instances[0].address(), "hot", 32, BACK_OFF);
    sleep(2 * SECOND).await;
    app.database.server().kill();
    sleep(15 * SECOND).await;
    let restarted = Instant::now();
    app.database.server().start();
    let returned = Instant::now();
    sleep(8 * SECOND).await;

    let delay = first_success(&load.finish().await, restarted).saturating_duration_since(returned);
    println!("{backend:?}, down for 15 s: claims succeeded {delay:.2?} after it returned");
}

async fn paused_instance(backend: Backend) {
    let database = Database::private(backend).await;
    let proxy = Proxy::to(database.server().address()).await;
    let url = proxy.url_of(&database);
    let app = deploy(database, |builder| {
        builder.instances(2).instance_env(0, "COUPONCE_DATABASE_URL", url)
    })
    .await;
    // Enough of them that some share a lane with the locked one.
    let mut bystanders = Vec::new();
    for other in (0..16).map(|n| format!("other{n}")) {
        app.create_activity(&other, endless()).await;
        bystanders.push(Load::start(app.instances[1].address(), &other, 1, BACK_OFF));
    }
    let load = Load::start(app.instances[1].address(), "hot", 32, BACK_OFF);
    let caught = proxy.catch_commit("victim");
    tokio::spawn(app.on(0).claim("victim", "hot", "five").try_send());
    let _commit = caught.await.unwrap();
    let paused = Instant::now();
    app.instances[0].signal(Signal::SIGSTOP);
    sleep(13 * SECOND).await;

    let own = first_success(&load.finish().await, paused + SECOND) - paused;
    let mut others = Duration::ZERO;
    for load in bystanders {
        let successes: Vec<_> =
            load.finish().await.into_iter().filter(|sample| sample.status == 201).collect();
        let gaps = successes.windows(2).map(|pair| pair[1].ended - pair[0].ended);
        others = others.max(gaps.max().unwrap());
    }
    println!(
        "{backend:?}, an instance paused before COMMIT: its campaign waited {own:.2?}, others at most {others:.2?}"
    );
}

async fn overload(backend: Backend) {
    // With the default queue, a small machine runs out of processor time before the queue fills.
    for (connections, queue, back_off) in [
        (256, "2048", SECOND),
        (10_240, "2048", SECOND),
        (2560, "256", SECOND),
        (2560, "256", Duration::ZERO),
    ] {
        let limit = |builder: AppBuilder| builder.env("COUPONCE_QUEUE_LIMIT", queue);
        let app = deploy(Database::private(backend).await, limit).await;
        let load = Load::start(app.instances[0].address(), "hot", connections, back_off);
        let mut memory = Vec::new();
        let start = Instant::now() + 5 * SECOND;
        for _ in 0..5 {
            sleep(5 * SECOND).await;
            memory.push(app.metrics().await.count("process_resident_memory_bytes") >> 20);
        }
        let window = start..start + 20 * SECOND;
        let samples = load.finish().await;

        let count = |status| {
            samples
                .iter()
                .filter(|sample| sample.status == status && window.contains(&sample.ended))
                .count()
        };
        let successes = samples.iter().filter(|sample| sample.status == 201).count();
        assert_eq!(app.activity("hot").await["coupons"][0]["claimed"], successes);
        println!(
            "{backend:?}, queue of {queue}, {connections} connections that wait {back_off:?} after a 503: \
             {} claims/s, {} shed/s, P99 {:.0?}, MiB every 5 s {memory:?}",
            count(201) / 20,
            count(503) / 20,
            p99(&samples, &window),
        );
    }
}

fn first_success(samples: &[Sample], after: Instant) -> Instant {
    let successes = samples.iter().filter(|sample| sample.status == 201 && sample.ended > after);
    successes.map(|sample| sample.ended).min().expect("claims never succeeded again")
}

/// Of the successes that were sent in `window`.
fn p99(samples: &[Sample], window: &Range<Instant>) -> Duration {
    let within =
        samples.iter().filter(|sample| sample.status == 201 && window.contains(&sample.sent));
    let mut latencies: Vec<_> = within.map(|sample| sample.ended - sample.sent).collect();
    assert!(!latencies.is_empty(), "no claim succeeded");
    latencies.sort();
    latencies[latencies.len() * 99 / 100]
}
