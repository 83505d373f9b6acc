//! Starts PostgreSQL.

use std::net::SocketAddr;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::unistd::{User, geteuid};

use super::server::Launch;
use super::{PASSWORD, Port, Process, Scratch, Server, Signal};

/// Starts a new cluster with default settings, fsync among them, except for `name=value` in
/// `settings`.
pub fn start(settings: &[&str]) -> Server {
    let files = Scratch::new();
    hand_over(files.path());
    Process::run(
        program("initdb")
            .args(["--username=admin", "--auth=scram-sha-256", "--no-sync"])
            .args(["--encoding=UTF8", "--locale=C", "--pwfile"])
            .arg(files.write("password", PASSWORD))
            .arg(files.join("data")),
    );
    launch(files, settings)
}

/// Starts a streaming copy of `primary`.
pub fn start_standby(primary: &Server) -> Server {
    let files = Scratch::new();
    hand_over(files.path());
    Process::run(
        program("pg_basebackup")
            .args(["--write-recovery-conf", "--checkpoint=fast", "--no-sync"])
            .args(["--dbname", &admin_url(primary.address()), "--pgdata"])
            .arg(files.join("data")),
    );
    launch(files, &[])
}

pub fn admin_url(address: SocketAddr) -> String {
    format!("postgres://admin:{PASSWORD}@{address}/postgres")
}

/// One of PostgreSQL's programs, run as the server's user.
pub fn program(name: &str) -> Command {
    let mut command = Command::new(programs().join(name));
    command.current_dir("/");
    if let Some(user) = stand_in() {
        command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
    }
    command
}

/// Gives a file or directory to the server's user.
pub fn hand_over(path: &Path) {
    if let Some(user) = stand_in() {
        chown(path, Some(user.uid.as_raw()), Some(user.gid.as_raw())).unwrap();
    }
}

fn launch(files: Scratch, settings: &[&str]) -> Server {
    let port = Port::reserve();
    let mut command = program("postgres");
    command.arg("-D").arg(files.join("data"));
    command.args(["-h", "127.0.0.1", "-p", &port.number().to_string()]);
    for setting in ["unix_socket_directories="].iter().chain(settings) {
        command.args(["-c", setting]);
    }
    let launch = Launch {
        command,
        ready: "database system is ready to accept",
        // An immediate shutdown: a crash as far as the data goes, but shared memory is freed.
        last_signal: Signal::SIGQUIT,
    };
    Server::launch(launch, port, files)
}

/// PostgreSQL refuses to run as root.
fn stand_in() -> Option<User> {
    let nobody = || User::from_name("nobody").unwrap().expect("a user nobody");
    geteuid().is_root().then(nobody)
}

/// Debian keeps the programs off the PATH; elsewhere the empty path leaves the search to it.
fn programs() -> PathBuf {
    let debian = || {
        let versions = std::fs::read_dir("/usr/lib/postgresql").ok()?.flatten();
        let directories = versions.map(|version| version.path().join("bin"));
        directories.filter(|bin| bin.join("initdb").exists()).max()
    };
    let chosen = std::env::var_os("TEST_POSTGRES_BIN").map(PathBuf::from);
    chosen.or_else(debian).unwrap_or_default()
}
