//! Sends operations to instances and writes down what happens.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::super::history::{Attempt, Call, Guard, Operation, Verdict};
use crate::support::Client;

/// Far beyond the service's deadline, so that a late answer is seen as one.
const PATIENCE: Duration = Duration::from_secs(45);

pub struct Recorder {
    pub instances: Vec<Client>,
    start: Instant,
    history: Mutex<Vec<Operation>>,
    /// Every verdict so far, in the order heard.
    heard: Mutex<Vec<Verdict>>,
    pause: Mutex<Option<Pause>>,
}

#[derive(Clone, Copy)]
struct Pause {
    instance: usize,
    resumed: Option<Duration>,
}

/// An operation's place in the history.
#[derive(Clone, Copy)]
pub struct Id(usize);

impl Recorder {
    pub fn new(instances: Vec<Client>) -> Self {
        Self {
            instances,
            start: Instant::now(),
            history: Mutex::default(),
            heard: Mutex::default(),
            pause: Mutex::default(),
        }
    }

    pub fn begin(&self, call: Call, guard: Guard) -> Id {
        let mut history = self.history.lock();
        history.push(Operation { call, guard, attempts: Vec::new() });
        Id(history.len() - 1)
    }

    pub async fn attempt(&self, id: Id, instance: usize) -> Verdict {
        self.attempt_within(id, instance, None).await
    }

    pub async fn attempt_within(
        &self,
        id: Id,
        instance: usize,
        patience: Option<Duration>,
    ) -> Verdict {
        let request = self.history.lock()[id.0].request(&self.instances[instance]);
        let sent = self.start.elapsed();
        let verdict = Verdict::of(request.timeout(patience.unwrap_or(PATIENCE)).try_send().await);
        let ended = self.start.elapsed();
        let pause = self.pause.lock().filter(|pause| pause.instance == instance);
        let excused = pause.map(|pause| pause.resumed.unwrap_or(ended).saturating_sub(sent));
        self.heard.lock().push(verdict.clone());
        self.history.lock()[id.0].attempts.push(Attempt {
            sent,
            ended,
            excused: excused.unwrap_or_default(),
            verdict: verdict.clone(),
        });
        verdict
    }

    /// The instance whose turn it is. Like a load balancer, it passes over a paused one.
    pub fn route(&self, turn: usize) -> usize {
        let paused = self.pause.lock().filter(|pause| pause.resumed.is_none());
        let skip = paused.is_some_and(|pause| pause.instance == turn % self.instances.len());
        (turn + usize::from(skip)) % self.instances.len()
    }

    pub fn note_pause(&self, instance: usize) {
        *self.pause.lock() = Some(Pause { instance, resumed: None });
    }

    pub fn note_resumption(&self) {
        self.pause.lock().as_mut().unwrap().resumed = Some(self.start.elapsed());
    }

    /// How many verdicts of a kind the clients have heard.
    pub fn count(&self, kind: impl Fn(&Verdict) -> bool) -> usize {
        self.heard.lock().iter().filter(|verdict| kind(verdict)).count()
    }

    pub fn history(&self) -> Vec<Operation> {
        self.history.lock().clone()
    }

    /// The operations that may or may not have happened.
    pub fn unknowns(&self) -> Vec<Id> {
        let history = self.history.lock();
        let open = |&i: &usize| history[i].was_unknown() && !history[i].is_done();
        (0..history.len()).filter(open).map(Id).collect()
    }
}
