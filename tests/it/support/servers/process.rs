//! A child process with captured output that cannot outlive this one.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use parking_lot::Mutex;

use super::scratch::{Scratch, janitor_entry};

/// Long enough for a start on a machine that is busy with other things.
const PATIENCE: Duration = Duration::from_secs(90);
const POLL: Duration = Duration::from_millis(10);

pub struct Process {
    name: String,
    child: Mutex<Child>,
    last_signal: Signal,
    output: Scratch,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        Self::spawn_ended_by(command, Signal::SIGKILL)
    }

    /// For a program that must be given `last_signal` to clean up after itself.
    pub fn spawn_ended_by(command: &mut Command, last_signal: Signal) -> Self {
        let name = command.get_program().to_string_lossy().into_owned();
        let output = Scratch::new();
        let child = command
            .stdin(Stdio::null())
            .stdout(File::create(output.join("stdout")).unwrap())
            .stderr(File::create(output.join("stderr")).unwrap())
            .process_group(0)
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start {name} (see scripts/test): {error}"));
        fs::write(janitor_entry(child.id()), &last_signal.as_str()[3..]).unwrap();
        Self { name, child: Mutex::new(child), last_signal, output }
    }

    /// Runs a command that has to succeed, and returns its standard output.
    pub fn run(command: &mut Command) -> String {
        let process = Self::spawn(command);
        let status = process.wait();
        assert!(status.success(), "{status}: {}", process.report());
        process.stdout()
    }

    pub fn pid(&self) -> u32 {
        self.child.lock().id()
    }

    pub fn stdout(&self) -> String {
        self.read("stdout")
    }

    pub fn stderr(&self) -> String {
        self.read("stderr")
    }

    /// Standard output, then standard error.
    pub fn output(&self) -> String {
        self.stdout() + &self.stderr()
    }

    /// Signals the process and its group, unless it has ended.
    pub fn signal(&self, signal: Signal) {
        if self.status().is_none() {
            // This fails only if the process has ended since.
            let _ = killpg(Pid::from_raw(self.pid().cast_signed()), signal);
        }
    }

    /// How the process ended, if it has.
    pub fn status(&self) -> Option<ExitStatus> {
        let mut child = self.child.lock();
        let status = child.try_wait().unwrap()?;
        let _ = fs::remove_file(janitor_entry(child.id()));
        Some(status)
    }

    pub fn wait(&self) -> ExitStatus {
        self.poll("end", || self.status())
    }

    /// Waits for `condition`, and fails with the output if the process ends first.
    pub fn wait_until(&self, what: &str, mut condition: impl FnMut() -> bool) {
        self.poll(what, || {
            let ended = self.status();
            let met = condition();
            assert!(met || ended.is_none(), "ended early: {}", self.report());
            met.then_some(())
        });
    }

    pub fn wait_for_output(&self, text: &str) {
        self.wait_until(&format!("print {text:?}"), || self.output().contains(text));
    }

    /// Ends the process at once, even if it is paused.
    pub fn kill(&self) {
        self.signal(self.last_signal);
        self.signal(Signal::SIGCONT);
        self.wait();
    }

    /// The program's name and the end of its output.
    pub fn report(&self) -> String {
        let output = self.output();
        let lines: Vec<_> = output.lines().collect();
        let tail = &lines[lines.len().saturating_sub(20)..];
        format!("{} said:\n{}", self.name, tail.join("\n"))
    }

    fn read(&self, stream: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.output.join(stream)).unwrap()).into_owned()
    }

    fn poll<T>(&self, what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(found) = probe() {
                return found;
            }
            assert!(Instant::now() < deadline, "did not {what}: {}", self.report());
            std::thread::sleep(POLL);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
