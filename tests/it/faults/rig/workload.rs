//! Seeded clients that claim, redeem, order and refund, with double clicks and retries.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use super::super::campaigns::{self, REPEATABLE};
use super::super::history::{Call, Guard, Owner, Verdict};
use super::recorder::{Id, Recorder};

/// How many times a wave is heard to be over before the clients move to the next.
const REFUSALS_IN_A_WAVE: usize = 6;

/// What the clients share.
pub struct Workload {
    pub recorder: Recorder,
    /// How many clients should be at work.
    pub clients: AtomicUsize,
    /// Clients hang up on most requests after a few milliseconds.
    pub impatient: AtomicBool,
    operations: AtomicUsize,
    wave_refusals: AtomicUsize,
    /// The user and id of each claim won.
    wallet: Mutex<Vec<(String, String)>>,
    /// Refunds that earlier operations have made possible.
    refunds: Mutex<Vec<Call>>,
}

impl Workload {
    pub fn new(recorder: Recorder) -> Self {
        Self {
            recorder,
            clients: AtomicUsize::default(),
            impatient: AtomicBool::default(),
            operations: AtomicUsize::default(),
            wave_refusals: AtomicUsize::default(),
            wallet: Mutex::default(),
            refunds: Mutex::default(),
        }
    }

    /// One client, for as long as it is needed.
    pub async fn client(self: Arc<Self>, index: usize, seed: u64) {
        let mut rng = StdRng::seed_from_u64((seed << 16) + index as u64);
        while index < self.clients.load(Relaxed) {
            let number = self.operations.fetch_add(1, Relaxed);
            let call = self.choose_call(number, &mut rng);
            let guard = self.choose_guard(&call, number, &mut rng).await;
            let id = self.recorder.begin(call.clone(), guard);
            let verdicts = self.perform(id, &mut rng).await;
            self.learn(call, &verdicts);
            tokio::time::sleep(Duration::from_millis(rng.random_range(0..80))).await;
        }
    }

    fn choose_call(&self, number: usize, rng: &mut StdRng) -> Call {
        // A small crowd that changes slowly, so that its members meet themselves.
        let user = format!("user{}", number / 8 + rng.random_range(0..16));
        let follow_up = match rng.random_range(0..100) {
            0..15 => self.redemption(number, rng),
            15..27 => self.refunds.lock().pop(),
            27..39 => {
                return Call::Order { user, order: format!("order{number}") };
            }
            _ => None,
        };
        follow_up.unwrap_or_else(|| {
            let (activity, coupon) = if rng.random_bool(0.6) {
                campaigns::wave(self.wave_refusals.load(Relaxed) / REFUSALS_IN_A_WAVE)
            } else {
                (REPEATABLE.to_owned(), "five".to_owned())
            };
            Call::Claim(Owner { user, activity, coupon })
        })
    }

    /// Of one of the last few claims, so that orders compete for it.
    fn redemption(&self, number: usize, rng: &mut StdRng) -> Option<Call> {
        let (user, claim) = self.wallet.lock().iter().nth_back(rng.random_range(0..4))?.clone();
        Some(Call::Redeem { user, claim, order: format!("checkout{number}") })
    }

    async fn choose_guard(&self, call: &Call, number: usize, rng: &mut StdRng) -> Guard {
        let key = Guard::Key(format!("key{number}"));
        match (call, rng.random_range(0..3)) {
            (Call::Claim(_), 0) => self.token("claim", number).await.unwrap_or(key),
            (Call::Order { .. }, 0) => self.token("order", number).await.unwrap_or(key),
            (Call::Claim(owner), _) if owner.activity == REPEATABLE => key,
            (_, 1) => Guard::NaturalKeyOnly,
            _ => key,
        }
    }

    async fn token(&self, purpose: &str, turn: usize) -> Option<Guard> {
        let api = &self.recorder.instances[self.recorder.route(turn)];
        let request = api.post("/v1/tokens", json!({"purpose": purpose, "ttl_seconds": 1800}));
        let answer = request.timeout(Duration::from_secs(1)).try_send().await.ok()?;
        Some(Guard::Token(answer["tokens"][0].as_str()?.to_owned()))
    }

    /// Sends an operation once or twice at a time. What stays unknown is left for the end.
    async fn perform(&self, id: Id, rng: &mut StdRng) -> Vec<Verdict> {
        let turn = rng.random_range(0..self.recorder.instances.len());
        let hangs_up = self.impatient.load(Relaxed) && rng.random_bool(0.7);
        let patience = hangs_up.then(|| Duration::from_micros(rng.random_range(500..15_000)));
        let send =
            |turn, patience| self.recorder.attempt_within(id, self.recorder.route(turn), patience);

        let mut verdicts = if rng.random_bool(0.2) {
            <[_; 2]>::from(tokio::join!(send(turn, patience), send(turn + 1, None))).to_vec()
        } else {
            vec![send(turn, patience).await]
        };
        let answered = verdicts.iter().any(Verdict::is_final);
        if rng.random_bool(if answered { 0.1 } else { 0.6 }) {
            verdicts.push(send(turn + 1, None).await);
        }
        verdicts
    }

    fn learn(&self, call: Call, verdicts: &[Verdict]) {
        let any = |kind: fn(&Verdict) -> bool| verdicts.iter().any(kind);
        match call {
            Call::Claim(owner) => {
                if let Some(claim) = verdicts.iter().find_map(Verdict::new_claim) {
                    self.wallet.lock().push((owner.user, claim.to_owned()));
                } else if any(|verdict| matches!(verdict.reason(), "sold_out" | "budget_exhausted"))
                {
                    self.wave_refusals.fetch_add(1, Relaxed);
                }
            }
            Call::Redeem { claim, order, .. } if any(Verdict::is_done) => {
                self.refunds.lock().push(Call::RefundRedemption { claim, order });
            }
            // After an unknown outcome, the refund may well overtake its order.
            Call::Order { order, .. } if any(Verdict::is_done) || any(Verdict::is_unknown) => {
                let refund = format!("refund-of-{order}");
                self.refunds.lock().push(Call::RefundOrder { order, refund });
            }
            _ => {}
        }
    }
}
