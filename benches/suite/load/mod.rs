//! The load generator. It shares the processors with what it measures, so it does little: one
//! thread copies prebuilt requests onto keep-alive connections and reads the head of each answer.

mod connection;
pub mod ids;
mod template;

use std::cell::RefCell;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::Semaphore;

use crate::report::{Measure, Sample};
use connection::Connection;
pub use template::{Template, hole};

/// How often arrivals are released. Tokio's timers count whole milliseconds, which is too coarse.
const ARRIVAL_STEP: Duration = Duration::from_micros(200);

pub struct Load {
    /// Connections go to these in turn.
    pub addresses: Vec<SocketAddr>,
    pub connections: usize,
    /// Answers during this time count as successes, but are not measured.
    pub warm_up: Duration,
    /// The load ends after this time or after `limit` requests, whichever comes first.
    pub length: Duration,
    pub limit: usize,
    /// Requests a second, however the server keeps up (an open loop). Without it, each connection
    /// sends its next request when it has the last answer (a closed loop).
    pub arrivals: Option<usize>,
}

#[derive(Default)]
pub struct Tally {
    /// Answers with the expected status, the warm-up included: what must be found stored.
    pub successes: usize,
    /// Answers of 429 and 503.
    shed: usize,
    /// Of each measured success.
    microseconds: Vec<u32>,
    /// From the end of the warm-up to the last answer.
    elapsed: Duration,
}

impl Load {
    /// Exactly `count` requests, all measured.
    pub fn counted(self, count: usize) -> Self {
        Self { warm_up: Duration::ZERO, length: Duration::MAX, limit: count, ..self }
    }

    pub fn arriving_at(self, rate: usize) -> Self {
        let milliseconds = usize::try_from((self.warm_up + self.length).as_millis()).unwrap();
        Self {
            // Every arrival is sent however late it gets, or the worst waits would go unmeasured.
            length: Duration::MAX,
            limit: rate * milliseconds / 1000,
            arrivals: Some(rate),
            ..self
        }
    }

    /// `write` puts the nth request into a buffer. Any answer but `status`, 429 or 503 is a fault.
    pub async fn run(&self, status: u16, write: impl Fn(usize, &mut Vec<u8>)) -> Tally {
        self.run_reading(status, write, |_| ()).await
    }

    /// The same, and hands the body of each success to `read`.
    pub async fn run_reading(
        &self,
        status: u16,
        write: impl Fn(usize, &mut Vec<u8>),
        read: impl FnMut(&[u8]),
    ) -> Tally {
        let mut connections = Vec::new();
        for &address in self.addresses.iter().cycle().take(self.connections) {
            connections.push(Connection::open(address).await);
        }
        let schedule = Schedule::start(self);
        let shared = RefCell::new((Tally::default(), read));
        let drive = async |mut connection: Connection| {
            let mut request = Vec::new();
            while let Some((number, due)) = schedule.next().await {
                write(number, &mut request);
                let (answered, body) = connection.exchange(&request).await;
                let (tally, read) = &mut *shared.borrow_mut();
                match answered {
                    _ if answered == status => {
                        tally.succeed(due, schedule.start + self.warm_up);
                        read(body);
                    }
                    429 | 503 => tally.shed += 1,
                    _ => panic!("{answered} {}", String::from_utf8_lossy(body)),
                }
            }
        };
        let drivers: FuturesUnordered<_> = connections.into_iter().map(drive).collect();
        // They are all one task, which Tokio would otherwise interrupt every 128 reads and writes.
        tokio::task::coop::unconstrained(drivers.count()).await;
        shared.into_inner().0
    }
}

/// Hands out the number of each request, with the time from which its latency counts.
struct Schedule<'a> {
    load: &'a Load,
    start: Instant,
    numbers: RefCell<std::ops::Range<usize>>,
    arrived: Arc<Semaphore>,
}

impl<'a> Schedule<'a> {
    fn start(load: &'a Load) -> Self {
        let (start, arrived) = (Instant::now(), Arc::new(Semaphore::new(0)));
        if let Some(rate) = load.arrivals {
            let (arrived, limit) = (Arc::clone(&arrived), load.limit);
            std::thread::spawn(move || {
                for number in 0..limit {
                    let due = start + arrival(number, rate);
                    if let Some(wait) = due.checked_duration_since(Instant::now()) {
                        std::thread::sleep(wait.max(ARRIVAL_STEP));
                    }
                    arrived.add_permits(1);
                }
                // Wakes the connections that are left waiting, to find that it is over.
                arrived.add_permits(Semaphore::MAX_PERMITS - limit);
            });
        }
        Self { load, start, numbers: RefCell::new(0..load.limit), arrived }
    }

    async fn next(&self) -> Option<(usize, Instant)> {
        if let Some(rate) = self.load.arrivals {
            self.arrived.acquire().await.unwrap().forget();
            let number = self.numbers.borrow_mut().next()?;
            return Some((number, self.start + arrival(number, rate)));
        }
        let now = Instant::now();
        let number = self.numbers.borrow_mut().next()?;
        let measured = (now - self.start).saturating_sub(self.load.warm_up);
        (measured < self.load.length).then_some((number, now))
    }
}

fn arrival(number: usize, rate: usize) -> Duration {
    Duration::from_secs_f64(number as f64 / rate as f64)
}

impl Tally {
    fn succeed(&mut self, due: Instant, warm: Instant) {
        let now = Instant::now();
        self.successes += 1;
        if let Some(elapsed) = now.checked_duration_since(warm) {
            self.elapsed = elapsed;
            let latency = (now - due).as_micros();
            self.microseconds.push(latency.try_into().unwrap());
        }
    }

    /// For a load that prepares another: none of it may be missing.
    pub fn assert_complete(&self) {
        assert_eq!(self.shed, 0, "requests were turned away");
    }

    pub fn sample(mut self) -> Sample {
        let count = self.microseconds.len();
        assert!(count > 0, "nothing succeeded after the warm-up");
        self.microseconds.sort_unstable();
        let percentile = |percent: usize| {
            let rank = (count * percent).div_ceil(100);
            f64::from(self.microseconds[rank - 1]) / 1000.0
        };
        Sample::default()
            .with(Measure::Rate, count as f64 / self.elapsed.as_secs_f64())
            .with(Measure::P50, percentile(50))
            .with(Measure::P99, percentile(99))
            .with(Measure::Slowest, percentile(100))
            .with(Measure::Shed, self.shed as f64)
    }
}
