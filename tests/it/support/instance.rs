//! One `couponce serve` process, which keeps its ports across restarts.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::process::{Command, ExitStatus};

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use serde_json::Value;

use super::{ADMIN_KEY, Client, Metrics, Port, Process, Signal, eventually};

pub struct Instance {
    /// Every process that this instance has been, the current one last.
    lives: Mutex<Vec<Process>>,
    env: Mutex<BTreeMap<String, String>>,
    pub(super) wrapper: Vec<String>,
    api: Client,
    scraper: Client,
    port: Port,
    metrics_port: Port,
}

impl Instance {
    /// The binary, deaf to any settings in the environment of whoever runs the tests.
    /// `TEST_COUPONCE` names another build of it.
    pub fn command() -> Command {
        Self::command_under(&[])
    }

    pub(super) fn command_under(wrapper: &[String]) -> Command {
        let binary = std::env::var("TEST_COUPONCE");
        let binary = binary.unwrap_or_else(|_| env!("CARGO_BIN_EXE_couponce").to_owned());
        let words = [wrapper, &[binary]].concat();
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            if text.starts_with("COUPONCE_") || text.starts_with("OTEL_") {
                command.env_remove(name);
            }
        }
        command
    }

    /// Starts the process without waiting for it to be ready.
    pub fn spawn(env: BTreeMap<String, String>, wrapper: Vec<String>) -> Self {
        let (port, metrics_port) = (Port::reserve(), Port::reserve());
        let instance = Self {
            lives: Mutex::default(),
            env: Mutex::new(env),
            wrapper,
            api: Client::new(format!("http://{}", port.address())).with_key(ADMIN_KEY),
            scraper: Client::new(format!("http://{}", metrics_port.address())),
            port,
            metrics_port,
        };
        instance.spawn_process();
        instance
    }

    fn spawn_process(&self) {
        let process = Process::spawn(
            Self::command_under(&self.wrapper)
                .arg("serve")
                .env("COUPONCE_LISTEN", self.address().to_string())
                .env("COUPONCE_METRICS_LISTEN", self.metrics_address().to_string())
                .envs(self.env.lock().iter()),
        );
        self.lives.lock().push(process);
    }

    pub async fn ready(&self) {
        eventually("the instance is ready", async || {
            let ended = self.process().status();
            assert!(ended.is_none(), "the instance ended: {ended:?}");
            let answer = self.api.get("/readyz").try_send().await;
            answer.is_ok_and(|answer| answer.status == 200)
        })
        .await;
    }

    /// A client with the admin key.
    pub fn api(&self) -> &Client {
        &self.api
    }

    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }

    pub fn metrics_address(&self) -> SocketAddr {
        self.metrics_port.address()
    }

    pub async fn metrics(&self) -> Metrics {
        Metrics(self.scraper.get("/metrics").await.expect(200).text)
    }

    pub fn process(&self) -> MappedMutexGuard<'_, Process> {
        MutexGuard::map(self.lives.lock(), |lives| lives.last_mut().unwrap())
    }

    pub fn signal(&self, signal: Signal) {
        self.process().signal(signal);
    }

    pub fn kill(&self) {
        self.process().kill();
    }

    /// Sends SIGTERM and waits for the end, by which time every log line is written.
    pub async fn stop(&self) -> ExitStatus {
        self.signal(Signal::SIGTERM);
        let ended = async || self.process().status().is_some();
        eventually("the instance ends on SIGTERM", ended).await;
        self.process().wait()
    }

    /// Kills the process if it still runs, starts another and waits until that is ready.
    pub async fn restart(&self) {
        self.kill();
        self.spawn_process();
        self.ready().await;
    }

    /// Changes a variable for the next restart.
    pub fn set_env(&self, name: &str, value: &str) {
        self.env.lock().insert(name.to_owned(), value.to_owned());
    }

    /// Standard output and standard error, since the first start.
    pub fn output(&self) -> String {
        self.lives.lock().iter().map(Process::output).collect()
    }

    /// The JSON log lines with this `message`. They are written a moment after the event.
    pub fn logged(&self, message: &str) -> Vec<Value> {
        let output = self.output();
        let lines = output.lines().flat_map(serde_json::from_str::<Value>);
        lines.filter(|line| line["message"] == message).collect()
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.process().report());
        }
    }
}
