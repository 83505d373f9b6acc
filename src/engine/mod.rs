//! Carries commands to the database: lanes, idempotency and retries around load, decide, write.

mod access;
mod batch;
mod bootstrap;
mod claim;
mod lane;
mod once;
mod peek;
mod queue;
mod rehearsal;
mod request;
mod terms;
mod thread;
mod verifier;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use quick_cache::sync::Cache;
use tokio_util::sync::CancellationToken;

use self::{access::Access, lane::Lane, once::ReplayCache, queue::Queue};
pub use self::{
    once::Once,
    rehearsal::Rehearsal,
    request::{Reply, Request},
    verifier::Verifier,
};
use crate::{
    domain::{ActivityId, Command, CouponId, Decision, Name, Outcome, Problem, Reason, Terms},
    guard::{RedisNodes, UserLocks},
    store::{LockId, Store, StoreError},
    telemetry::Trace,
};

/// Each activity belongs to one of these, so that its claims meet in one batch.
const ACTIVITY_LANES: usize = 4;

pub struct Options {
    /// How many requests may wait in one lane.
    pub queue_limit: usize,
    /// How long an answer stays bound to its key.
    pub retention: Duration,
    pub redis: Option<Arc<RedisNodes>>,
}

impl Default for Options {
    fn default() -> Self {
        Self { queue_limit: 2048, retention: Duration::from_hours(24), redis: None }
    }
}

pub struct Engine {
    store: Arc<Store>,
    access: Access,
    /// The activity lanes, then one for orders, then one for the rest. SQLite has one in all.
    lanes: Vec<Queue>,
    /// Takes the requests whose lock someone else has held for too long.
    slow_lane: Queue,
    /// Decides claims on a snapshot, without locks.
    peeks: Queue,
    user_locks: UserLocks,
    replays: ReplayCache,
    /// Coupons that a locked batch has found closed, and why.
    closed: Cache<(ActivityId, CouponId), Reason>,
    terms: Cache<ActivityId, (Arc<Terms>, Instant)>,
    drained: CancellationToken,
}

impl Engine {
    pub async fn start(store: Store, options: Options) -> Result<Arc<Self>, StoreError> {
        let store = Arc::new(store);
        let thread = thread::start();
        let (slow_lane, jobs) = Queue::new(options.queue_limit);
        Lane::new(&store, options.retention, slow_lane.clone(), true).spawn(jobs, &thread);
        let count = if store.has_one_writer() { 1 } else { ACTIVITY_LANES + 2 };
        let lanes = (0..count).map(|_| {
            let (queue, jobs) = Queue::new(options.queue_limit);
            Lane::new(&store, options.retention, slow_lane.clone(), false).spawn(jobs, &thread);
            queue
        });
        let (peeks, jobs) = Queue::new(options.queue_limit);
        peek::spawn(store.clone(), jobs, &thread);

        let engine = Arc::new(Self {
            lanes: lanes.collect(),
            access: Access::load(&store).await?,
            store,
            slow_lane,
            peeks,
            user_locks: UserLocks::new(options.redis),
            replays: ReplayCache::new(),
            closed: Cache::new(20_000),
            terms: Cache::new(1000),
            drained: CancellationToken::new(),
        });
        tokio::spawn(engine.clone().keep_access_fresh());
        Ok(engine)
    }

    /// Answers only once the outcome is committed. The work goes on even if this future is dropped.
    pub fn submit(
        self: &Arc<Self>,
        request: Request,
    ) -> impl Future<Output = Result<Reply, Problem>> {
        self.submit_shared(Arc::new(request))
    }

    async fn submit_shared(self: &Arc<Self>, request: Arc<Request>) -> Result<Reply, Problem> {
        let reply = match &request.command {
            Command::Claim(_) => self.claim(request.clone()).await?,
            command => self.lane(command).reserve()?.send(request.clone()).await?,
        };
        self.replays.remember(&request, &reply);
        if matches!(request.command, Command::Admin(_)) {
            // This instance honours the change at once; if the reload fails, the next one will.
            let _ = Box::pin(self.reload_access()).await;
        }
        Ok(reply)
    }

    /// Queues a stream message now, so that several are decided in the order of the calls.
    pub fn enqueue(
        &self,
        request: Request,
    ) -> Result<impl Future<Output = Result<Reply, Problem>> + use<>, Problem> {
        Ok(self.lane(&request.command).reserve()?.send(Arc::new(request)))
    }

    /// How many single commands fill a transaction.
    pub const BATCH: usize = queue::MAX_BATCH;

    /// Submits a command that has no idempotency key.
    pub async fn run(self: &Arc<Self>, command: Command, actor: &Name, trace: &Trace) -> Decision {
        match self
            .submit(Request { command, once: None, actor: actor.clone(), trace: trace.clone() })
            .await?
        {
            Reply::Decided { outcome, .. } => Ok(outcome),
            Reply::Replayed { .. } => unreachable!("only a key is replayed"),
        }
    }

    /// Runs one chunk of bulk work, of up to [`Self::CHUNK`] commands, in one transaction.
    pub async fn run_all(
        self: &Arc<Self>,
        commands: Vec<Command>,
        actor: &Name,
        trace: &Trace,
    ) -> Result<Vec<Decision>, Problem> {
        match self.run(Command::Many(commands), actor, trace).await? {
            Outcome::Many(decisions) => Ok(decisions),
            _ => unreachable!("many commands have many outcomes"),
        }
    }

    /// Small enough that the claims behind a chunk do not wait long.
    pub const CHUNK: usize = 1000;

    fn lane(&self, command: &Command) -> &Queue {
        let index = match (command.activity_id(), command.is_about_an_order()) {
            (Some(id), _) => LockId::activity(id).among(ACTIVITY_LANES),
            (None, true) => ACTIVITY_LANES,
            (None, false) => ACTIVITY_LANES + 1,
        };
        &self.lanes[index % self.lanes.len()]
    }

    /// For reads.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// How many requests may wait in one lane.
    pub fn queue_limit(&self) -> usize {
        self.slow_lane.limit()
    }

    pub fn queue_depth(&self) -> usize {
        self.lanes.iter().chain([&self.slow_lane, &self.peeks]).map(Queue::depth).sum()
    }

    /// Waits until every claim has released its lock, then closes the database.
    pub async fn drain(&self) {
        self.drained.cancel();
        self.user_locks.drain().await;
        self.store.close().await;
    }
}
