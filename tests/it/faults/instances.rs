//! Faults of an instance, of its clock, and of its clients.

use std::process::Command;
use std::sync::atomic::Ordering::Relaxed;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use serde_json::json;

use super::history::{CUT_OFF, HUNG_UP, Verdict};
use super::rig::{CLIENTS, Rig};
use crate::support::{Backend, Database, Process, Redis, data, eventually};

on_every_database!(
    with_redis: killed_under_load,
    terminated_under_load,
    lock_holder_paused_past_its_lease,
    clients_hang_up,
    ten_times_the_load,
);
// SQLite has no clock but that of the one machine that all its instances share.
on_database_servers!(clocks_skewed);

async fn killed_under_load(backend: Backend) {
    let rig = Rig::start(backend).await;
    let mut kills = 0;
    eventually("kills cut off requests in flight", async || {
        kills += 1;
        rig.app.instances[kills % 2].restart().await;
        rig.until_clients_hear(20, "successes", Verdict::is_done).await;
        kills >= 2 && rig.recorder().count(|verdict| verdict.reason() == CUT_OFF) > 0
    })
    .await;
    rig.check().await;
}

async fn terminated_under_load(backend: Backend) {
    let rig = Rig::start(backend).await;
    for instance in &rig.app.instances {
        assert!(instance.stop().await.success());
        rig.until_clients_hear(1, "refused connection", |verdict| {
            verdict.reason() == "no connection"
        })
        .await;
        instance.restart().await;
    }
    assert_eq!(rig.recorder().count(|verdict| verdict.reason() == "outcome_unknown"), 0);
    rig.check().await;
}

/// Two instances then both believe that they hold one user's lock.
async fn lock_holder_paused_past_its_lease(backend: Backend) {
    let rig = Rig::start(backend).await;
    let holders = || {
        let holds = |node: &&Redis| node.command(&["EXISTS", "lock:coupon:victim"]);
        rig.redis.iter().filter(holds).count()
    };
    // The claim waits for this row with the user's lock in hand.
    let row = rig.app.database.lock_activities().await;
    let victim = rig.stage_claim("victim");
    let first = rig.send(victim, 0);
    eventually("the lock is taken", async || holders() >= 2).await;

    rig.pause(0);
    assert!(holders() >= 2, "the lock was released before the pause");
    row.rollback().await.unwrap();
    eventually("the lease runs out", async || holders() == 0).await;
    rig.retry(victim).await;
    assert!(!first.is_finished());
    rig.resume(0);

    first.await.unwrap();
    assert_eq!(rig.stored_claims_of("victim").await, 1);
    rig.check().await;
}

async fn clients_hang_up(backend: Backend) {
    let rig = Rig::start(backend).await;

    rig.workload.impatient.store(true, Relaxed);
    rig.until_clients_hear(50, "nothing", |verdict| verdict.reason() == HUNG_UP).await;
    eventually("an abandoned request takes effect", async || {
        rig.recorder().history().iter().any(|operation| {
            let verdicts: Vec<_> = operation.verdicts().collect();
            matches!(verdicts[..], [first, retry] if first.reason() == HUNG_UP && retry.is_replay())
        })
    })
    .await;
    rig.workload.impatient.store(false, Relaxed);

    rig.check().await;
}

/// The queues are short, so that this many clients are too many on any machine.
async fn ten_times_the_load(backend: Backend) {
    let database = Database::shared(backend).await;
    let mut rig = Rig::start_on(database, |builder| builder.env("COUPONCE_QUEUE_LIMIT", "2")).await;
    let shed_before = rig.app.metrics().await.count("shed_total");

    rig.set_clients(10 * CLIENTS);

    eventually("load is shed", async || {
        rig.app.metrics().await.count("shed_total") > shed_before + 50
    })
    .await;
    rig.traffic().await;
    rig.set_clients(CLIENTS);
    rig.check().await;
}

/// One instance runs two hours ahead of the database, and the other two hours behind.
async fn clocks_skewed(backend: Backend) {
    let library =
        Process::run(Command::new("faketime").args(["-m", "-f", "+0", "printenv", "LD_PRELOAD"]));
    let rig = Rig::start_on(Database::shared(backend).await, |builder| {
        builder
            .env("LD_PRELOAD", library.trim())
            .env("FAKETIME_DONT_FAKE_MONOTONIC", "1")
            .instance_env(0, "FAKETIME", "+2h".into())
            .instance_env(1, "FAKETIME", "-2h".into())
    })
    .await;
    let hours = |hours: i64| data::seconds_from_now(hours * 3600);
    for (id, from, to) in [("past", -3, -1), ("present", -1, 1), ("future", 1, 3)] {
        let window = json!({"starts_at": hours(from), "ends_at": hours(to)});
        rig.app.create_activity(id, data::activity(window)).await;
    }

    for (instance, user) in ["ann", "bob"].into_iter().enumerate() {
        let claim = |activity| rig.app.on(instance).claim(user, activity, "five");
        claim("future").await.problem(409, "not_started");
        let answer = claim("past").await.problem(409, "ended");
        let its_time = DateTimeParser::new().parse_timestamp(answer.header("date").unwrap());
        let skew = its_time.unwrap().duration_since(Timestamp::now());
        assert!(skew.abs().as_mins() > 100, "the clock is not skewed");

        let claimed_at = claim("present").await.expect(201).time("/claim/claimed_at");
        assert_eq!(claimed_at.duration_since(Timestamp::now()).as_mins(), 0);
    }
    rig.check().await;
}
