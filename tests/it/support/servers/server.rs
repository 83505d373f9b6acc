//! A server that keeps its port and its files while it is killed and started again.

use std::net::SocketAddr;
use std::process::Command;

use parking_lot::{Mutex, MutexGuard};

use super::{Port, Process, Scratch, Signal};

pub struct Server {
    // First, so that it ends before its files go and its port is given up.
    process: Mutex<Process>,
    launch: Mutex<Launch>,
    port: Port,
    files: Scratch,
}

pub(super) struct Launch {
    pub command: Command,
    /// What the server prints once it takes connections.
    pub ready: &'static str,
    pub last_signal: Signal,
}

impl Launch {
    fn run(&mut self) -> Process {
        let process = Process::spawn_ended_by(self.command.env("LC_ALL", "C"), self.last_signal);
        process.wait_for_output(self.ready);
        process
    }
}

impl Server {
    pub(super) fn launch(mut launch: Launch, port: Port, files: Scratch) -> Self {
        Self { process: Mutex::new(launch.run()), launch: Mutex::new(launch), port, files }
    }

    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }

    pub fn files(&self) -> &Scratch {
        &self.files
    }

    pub fn process(&self) -> MutexGuard<'_, Process> {
        self.process.lock()
    }

    /// Ends the server with no chance to flush anything.
    pub fn kill(&self) {
        self.process().kill();
    }

    /// Starts a killed server again.
    pub fn start(&self) {
        assert!(self.process().status().is_some(), "it is still running");
        let process = self.launch.lock().run();
        *self.process() = process;
    }
}
