//! Starts MariaDB or MySQL.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;

use nix::unistd::geteuid;

use super::server::Launch;
use super::{PASSWORD, Port, Process, Scratch, Server, Signal};

/// Starts a new server with default settings, except for `name=value` in `settings`.
pub fn start(settings: &[&str]) -> Server {
    let files = Scratch::new();
    let port = Port::reserve();
    install(&files);
    let admin = format!(
        "CREATE USER IF NOT EXISTS admin@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n\
         GRANT ALL ON *.* TO admin@'127.0.0.1' WITH GRANT OPTION;\n"
    );
    let init_file = files.write("admin.sql", admin);
    let mut command = on_files(mysqld(), &files);
    command
        .args(["--bind-address=127.0.0.1", "--skip-name-resolve"])
        .arg("--loose-mysqlx=off")
        .arg(format!("--port={}", port.number()))
        .arg(format!("--socket={}", files.join("socket").display()))
        .arg(format!("--init-file={}", init_file.display()))
        .args(settings.iter().map(|setting| format!("--{setting}")));
    let launch = Launch { command, ready: "ready for connections", last_signal: Signal::SIGKILL };
    Server::launch(launch, port, files)
}

pub fn admin_url(address: SocketAddr) -> String {
    format!("mysql://admin:{PASSWORD}@{address}/mysql")
}

fn install(files: &Scratch) {
    if Process::run(Command::new(mysqld()).arg("--version")).contains("MariaDB") {
        let beside = mysqld().with_file_name("mariadb-install-db");
        let installer = existing_or_on_path(beside);
        Process::run(on_files(installer, files).arg("--skip-test-db"));
    } else {
        Process::run(on_files(mysqld(), files).arg("--initialize-insecure"));
    }
}

fn on_files(program: PathBuf, files: &Scratch) -> Command {
    let mut command = Command::new(program);
    command
        .arg("--no-defaults")
        .arg(format!("--datadir={}", files.join("data").display()))
        // A starting server deletes every temporary table that it finds, whoever made it.
        .arg(format!("--tmpdir={}", files.path().display()))
        .args(geteuid().is_root().then_some("--user=root"));
    command
}

fn mysqld() -> PathBuf {
    let chosen = std::env::var_os("TEST_MYSQLD").map(PathBuf::from);
    chosen.unwrap_or_else(|| existing_or_on_path("/usr/sbin/mysqld".into()))
}

fn existing_or_on_path(program: PathBuf) -> PathBuf {
    if program.exists() { program } else { program.file_name().unwrap().into() }
}
