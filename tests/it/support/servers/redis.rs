//! Starts Redis.

use std::net::SocketAddr;
use std::process::Command;

use redis::FromRedisValue;

use super::server::Launch;
use super::{Port, Scratch, Server, Signal};

/// A node that keeps nothing on disk.
pub struct Redis(Server);

impl Redis {
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    pub fn nodes(count: usize) -> Vec<Self> {
        (0..count).map(|_| Self::start()).collect()
    }

    /// `arguments` are those of `redis-server`, such as `["--maxmemory", "1mb"]`.
    pub fn start_with(arguments: &[&str]) -> Self {
        let (port, files) = (Port::reserve(), Scratch::new());
        let program = std::env::var_os("TEST_REDIS_SERVER");
        let mut command = Command::new(program.unwrap_or_else(|| "redis-server".into()));
        command
            .current_dir(files.path())
            .args(["--bind", "127.0.0.1", "--port", &port.number().to_string()])
            .args(["--save", ""])
            .args(arguments);
        let launch =
            Launch { command, ready: "Ready to accept connections", last_signal: Signal::SIGKILL };
        Self(Server::launch(launch, port, files))
    }

    pub fn address(&self) -> SocketAddr {
        self.0.address()
    }

    pub fn url(&self) -> String {
        format!("redis://{}", self.address())
    }

    /// Runs one command, such as `["GET", "key"]`.
    pub fn command<T: FromRedisValue>(&self, words: &[&str]) -> T {
        let client = redis::Client::open(self.url()).unwrap();
        let mut connection = client.get_connection().unwrap();
        let answer = redis::cmd(words[0]).arg(&words[1..]).query(&mut connection);
        answer.unwrap_or_else(|error| panic!("{words:?}: {error}"))
    }

    pub fn signal(&self, signal: Signal) {
        self.0.process().signal(signal);
    }

    pub fn kill(&self) {
        self.0.kill();
    }

    /// Starts a killed node again, empty, on the same port.
    pub fn start_again(&self) {
        self.0.start();
    }
}
