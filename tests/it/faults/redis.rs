//! Faults of the Redlock's nodes: first a minority of them, then a majority.

use super::rig::Rig;
use crate::support::{Backend, Redis, Signal, eventually};

on_every_database!(with_redis: killed, frozen, out_of_memory, flushed, cut_off_from_one_instance);

async fn killed(backend: Backend) {
    lose_nodes(backend, Redis::kill, Redis::start_again).await;
}

async fn frozen(backend: Backend) {
    lose_nodes(backend, |node| node.signal(Signal::SIGSTOP), |node| node.signal(Signal::SIGCONT))
        .await;
}

/// Such a node still answers PING.
async fn out_of_memory(backend: Backend) {
    let allow = |bytes| move |node: &Redis| node.command(&["CONFIG", "SET", "maxmemory", bytes]);
    lose_nodes(backend, allow("1"), allow("0")).await;
}

async fn flushed(backend: Backend) {
    const FLUSH: &str =
        "local locks = redis.call('KEYS', 'lock:coupon:*') redis.call('FLUSHALL') return #locks";
    let rig = Rig::start(backend).await;
    for nodes in [&rig.redis[..1], &rig.redis[..]] {
        let mut hits = 0;
        eventually("flushes take away locks that are held", async || {
            let lost = nodes.iter().map(|node| node.command::<usize>(&["EVAL", FLUSH, "0"]));
            hits += usize::from(lost.min() > Some(0));
            hits == 10
        })
        .await;
    }
    rig.check().await;
}

/// One instance goes on without the lock while the other still relies on it.
async fn cut_off_from_one_instance(backend: Backend) {
    let rig = Rig::start(backend).await;
    let stall = |stalled| {
        rig.redis_proxies[0].iter().for_each(|proxy| proxy.stall(stalled));
    };

    stall(true);
    instances_see(&rig, 3, 1).await;
    rig.traffic().await;

    stall(false);
    instances_see(&rig, 6, 2).await;
    rig.check().await;
}

async fn lose_nodes(backend: Backend, harm: impl Fn(&Redis), heal: impl Fn(&Redis)) {
    let rig = Rig::start(backend).await;
    let unlocked = async || rig.app.metrics().await.count("claims_unlocked_total");

    harm(&rig.redis[0]);
    instances_see(&rig, 4, 2).await;
    rig.traffic().await;

    let before = unlocked().await;
    harm(&rig.redis[1]);
    instances_see(&rig, 2, 0).await;
    rig.traffic().await;
    assert!(unlocked().await > before, "no claim went on without the lock");

    rig.redis[..2].iter().for_each(heal);
    instances_see(&rig, 6, 2).await;
    rig.check().await;
}

/// Both figures are sums over the two instances.
async fn instances_see(rig: &Rig, nodes_up: u64, quorums: u64) {
    eventually(&format!("{nodes_up} nodes up and {quorums} quorums"), async || {
        let metrics = rig.app.metrics().await;
        (metrics.count("redis_node_up"), metrics.count("redis_quorum")) == (nodes_up, quorums)
    })
    .await;
}
