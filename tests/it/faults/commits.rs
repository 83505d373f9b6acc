//! Faults aimed at the moment of COMMIT, which a proxy holds in flight.

use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::history::Verdict;
use super::rig::{HeldCommit, Id, Rig};
use crate::support::Backend;

on_database_servers!(
    killed_before_commit,
    killed_after_commit,
    commit_lost,
    reply_to_commit_lost,
    commit_delayed_until_after_the_retry,
    paused_inside_a_transaction,
);

/// A claim on the first instance whose transaction has done everything but commit.
struct Victim {
    id: Id,
    answer: JoinHandle<Verdict>,
    commit: HeldCommit,
}

async fn catch(rig: &Rig, user: &str) -> Victim {
    let caught = rig.database_proxies[0].catch_commit(user);
    let id = rig.stage_claim(user);
    let answer = rig.send(id, 0);
    let commit = timeout(Duration::from_secs(30), caught).await;
    let commit = commit.expect("no COMMIT was caught").unwrap();
    assert_eq!(rig.stored_claims_of(user).await, 0, "it has already committed");
    assert!(!answer.is_finished(), "answered before COMMIT");
    Victim { id, answer, commit }
}

async fn ends_with_one_claim(rig: &Rig, id: Id, user: &str) {
    rig.retry(id).await;
    assert_eq!(rig.stored_claims_of(user).await, 1);
}

async fn killed_before_commit(backend: Backend) {
    let rig = Rig::start(backend).await;
    let victim = catch(&rig, "victim").await;

    rig.app.instances[0].kill();
    drop(victim.commit);

    assert!(victim.answer.await.unwrap().is_unknown());
    assert_eq!(rig.stored_claims_of("victim").await, 0);
    rig.app.instances[0].restart().await;
    ends_with_one_claim(&rig, victim.id, "victim").await;
    rig.check().await;
}

async fn killed_after_commit(backend: Backend) {
    let rig = Rig::start(backend).await;
    let mut victim = catch(&rig, "victim").await;

    victim.commit.deliver().await;
    rig.app.instances[0].kill();

    assert!(victim.answer.await.unwrap().is_unknown());
    assert_eq!(rig.stored_claims_of("victim").await, 1);
    rig.app.instances[0].restart().await;
    ends_with_one_claim(&rig, victim.id, "victim").await;
    rig.check().await;
}

async fn commit_lost(backend: Backend) {
    let rig = Rig::start(backend).await;
    for user in ["victim-a", "victim-b", "victim-c"] {
        let victim = catch(&rig, user).await;

        drop(victim.commit);

        assert_eq!(victim.answer.await.unwrap().reason(), "outcome_unknown");
        assert_eq!(rig.stored_claims_of(user).await, 0);
        ends_with_one_claim(&rig, victim.id, user).await;
    }
    rig.check().await;
}

async fn reply_to_commit_lost(backend: Backend) {
    let rig = Rig::start(backend).await;
    for user in ["victim-a", "victim-b", "victim-c"] {
        let mut victim = catch(&rig, user).await;

        victim.commit.deliver().await;
        assert_eq!(rig.stored_claims_of(user).await, 1);
        drop(victim.commit);

        assert_eq!(victim.answer.await.unwrap().reason(), "outcome_unknown");
        ends_with_one_claim(&rig, victim.id, user).await;
    }
    rig.check().await;
}

/// The retry finds nothing stored, which does not mean that nothing will be.
async fn commit_delayed_until_after_the_retry(backend: Backend) {
    let rig = Rig::start(backend).await;
    let mut victim = catch(&rig, "victim").await;
    victim.commit.cut_off_the_client().await;
    assert_eq!(victim.answer.await.unwrap().reason(), "outcome_unknown");

    let retry = rig.send(victim.id, 1);
    let early = timeout(Duration::from_secs(2), retry).await;
    assert!(
        !early.is_ok_and(|verdict| verdict.unwrap().is_final()),
        "the retry overtook the COMMIT"
    );
    victim.commit.deliver().await;

    assert_eq!(rig.stored_claims_of("victim").await, 1);
    assert!(rig.recorder().attempt(victim.id, 1).await.is_replay(), "the late COMMIT did not take");
    rig.check().await;
}

async fn paused_inside_a_transaction(backend: Backend) {
    let rig = Rig::start(backend).await;
    let mut victim = catch(&rig, "victim").await;

    rig.pause(0);

    let ended = timeout(Duration::from_secs(20), victim.commit.wait_for_the_server_to_give_up());
    ended.await.expect("the database never ended the idle transaction");
    ends_with_one_claim(&rig, rig.stage_claim("bystander"), "bystander").await;
    rig.traffic().await;
    drop(victim.commit);
    rig.resume(0);
    assert!(!victim.answer.await.unwrap().is_done());
    rig.check().await;
}
