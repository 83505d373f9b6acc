//! A deployment under load: two instances, three Redis nodes and a database, with a proxy on
//! every path between them.

mod proxy;
mod recorder;
mod workload;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::task::{JoinHandle, JoinSet};

pub use proxy::{HeldCommit, Proxy};
pub use recorder::{Id, Recorder};
use workload::Workload;

use super::campaigns::{self, REPEATABLE};
use super::checker::{self, Violation};
use super::history::{Call, Guard, Operation, Owner, Verdict};
use super::state::State;
use crate::support::{
    AppBuilder, Backend, Database, Process, Redis, Signal, TestApp, eventually, eventually_within,
};

pub const CLIENTS: usize = 12;
const INSTANCES: usize = 2;

pub struct Rig {
    clients: JoinSet<()>,
    pub workload: Arc<Workload>,
    pub app: TestApp,
    pub redis: Vec<Redis>,
    /// One for each instance; none for SQLite.
    pub database_proxies: Vec<Proxy>,
    /// By instance, then by node.
    pub redis_proxies: Vec<Vec<Proxy>>,
}

impl Rig {
    pub async fn start(backend: Backend) -> Self {
        Self::start_on(Database::shared(backend).await, |builder| builder).await
    }

    /// Returns once the clients are well under way.
    pub async fn start_on(
        database: Database,
        adjust: impl FnOnce(AppBuilder) -> AppBuilder,
    ) -> Self {
        let redis = Redis::nodes(3);
        let mut builder = TestApp::builder(database.backend()).instances(INSTANCES);
        let (mut database_proxies, mut redis_proxies) = (Vec::new(), Vec::new());
        for i in 0..INSTANCES {
            if database.backend() != Backend::Sqlite {
                let proxy = Proxy::to(database.server().address()).await;
                builder = builder.instance_env(i, "COUPONCE_DATABASE_URL", proxy.url_of(&database));
                database_proxies.push(proxy);
            }
            let proxies: Vec<_> =
                stream::iter(&redis).then(|node| Proxy::to(node.address())).collect().await;
            let urls: Vec<_> =
                proxies.iter().map(|proxy| format!("redis://{}", proxy.address())).collect();
            builder = builder.instance_env(i, "COUPONCE_REDIS_URLS", urls.join(","));
            redis_proxies.push(proxies);
        }
        let app = adjust(builder.database(database)).start().await;
        campaigns::create(&app).await;

        let recorder = Recorder::new((0..INSTANCES).map(|i| app.on(i).clone()).collect());
        let mut rig = Self {
            clients: JoinSet::new(),
            workload: Arc::new(Workload::new(recorder)),
            app,
            redis,
            database_proxies,
            redis_proxies,
        };
        rig.set_clients(CLIENTS);
        rig.traffic().await;
        rig
    }

    /// Clients that are no longer needed finish their operation first.
    pub fn set_clients(&mut self, count: usize) {
        for index in self.workload.clients.swap(count, Relaxed)..count {
            self.clients.spawn(Arc::clone(&self.workload).client(index, seed()));
        }
    }

    pub fn recorder(&self) -> &Recorder {
        &self.workload.recorder
    }

    /// Waits while the clients have a good many successes.
    pub async fn traffic(&self) {
        let count = setting("FAULTS_TRAFFIC", 100).try_into().unwrap();
        self.until_clients_hear(count, "successes", Verdict::is_done).await;
    }

    /// Waits while the clients hear that the database is out.
    pub async fn outage(&self) {
        self.until_clients_hear(10, "answers of 503", Verdict::is_outage).await;
    }

    /// Waits until the clients have heard `count` more verdicts of a kind.
    pub async fn until_clients_hear(&self, count: usize, what: &str, kind: fn(&Verdict) -> bool) {
        let wanted = self.recorder().count(kind) + count;
        let what = format!("the clients hear {count} {what}");
        eventually(&what, async || self.recorder().count(kind) >= wanted).await;
    }

    /// A claim under a key, by a user whom no client knows, for a fault to aim at.
    pub fn stage_claim(&self, user: &str) -> Id {
        let owner = Owner { user: user.into(), activity: REPEATABLE.into(), coupon: "five".into() };
        self.recorder().begin(Call::Claim(owner), Guard::Key(user.into()))
    }

    /// Sends an attempt while the test goes on.
    pub fn send(&self, id: Id, instance: usize) -> JoinHandle<Verdict> {
        let workload = Arc::clone(&self.workload);
        tokio::spawn(async move { workload.recorder.attempt(id, instance).await })
    }

    /// Asks the database itself.
    pub async fn stored_claims_of(&self, user: &str) -> i64 {
        self.app.database.count(&format!("claims WHERE user_id = '{user}'")).await
    }

    pub fn pause(&self, instance: usize) {
        self.recorder().note_pause(instance);
        self.app.instances[instance].signal(Signal::SIGSTOP);
    }

    pub fn resume(&self, instance: usize) {
        self.app.instances[instance].signal(Signal::SIGCONT);
        self.recorder().note_resumption();
    }

    /// Call it once the fault is healed: lets traffic recover, stops it, and judges the run.
    pub async fn check(mut self) {
        for instance in &self.app.instances {
            instance.ready().await;
        }
        self.traffic().await;
        self.verify();
        self.set_clients(0);
        std::mem::take(&mut self.clients).join_all().await;

        let history = self.recorder().history();
        let state = State::read(self.app.api(), &history).await;
        fail_on(&checker::lost(&history, &state));

        let unknowns = self.recorder().unknowns();
        stream::iter(&unknowns).for_each_concurrent(8, |&id| self.retry(id)).await;
        let history = self.recorder().history();
        let state = State::read(self.app.on(1), &history).await;
        fail_on(&checker::check(&history, &state));
        self.verify();

        let mut heard = BTreeMap::new();
        for verdict in history.iter().flat_map(Operation::verdicts) {
            *heard.entry(verdict.reason()).or_insert(0) += 1;
        }
        println!("{} operations, {} left unknown: {heard:?}", history.len(), unknowns.len());
    }

    /// The service's own check, which must pass under traffic as well as after it.
    fn verify(&self) {
        let mut verify = self.app.command(&["verify"]);
        // After a failover, only a proxy knows where the database is.
        if let Some(proxy) = self.database_proxies.first() {
            verify.env("COUPONCE_DATABASE_URL", proxy.url_of(&self.app.database));
        }
        Process::run(&mut verify);
    }

    /// Retries until the answer is final. A dead instance's locks may say `busy` for 10 s.
    pub async fn retry(&self, id: Id) {
        let answered = async || self.recorder().attempt(id, 1).await.is_final();
        eventually_within(Duration::from_secs(20), "a retry is answered", answered).await;
    }
}

#[track_caller]
fn fail_on(violations: &[Violation]) {
    let (count, first) = (violations.len(), &violations[..violations.len().min(5)]);
    let seed = seed();
    assert!(count == 0, "{count} violations with FAULTS_SEED={seed}, among them {first:#?}");
}

fn seed() -> u64 {
    setting("FAULTS_SEED", 1)
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}
