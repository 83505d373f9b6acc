//! The README's commands, run as they are written.

use std::process::Command;

use crate::support::{Instance, Port, Process, Scratch};

const README: &str = include_str!("../../README.md");

/// Stands in for the build, and ends the server that the README leaves in the background.
const PRELUDE: &str = r#"
set -euo pipefail
trap 'kill $(jobs -p); wait' EXIT
cargo() { [[ "$*" == "run --release" ]] && exec "$BINARY" >server.log; }
"#;

/// Every shell block but the one that runs these tests.
fn script() -> String {
    let blocks = README.split("```sh\n").skip(1);
    let blocks = blocks.map(|rest| rest.split_once("```").unwrap().0);
    blocks.filter(|block| *block != "scripts/test\n").collect()
}

#[test]
#[ignore = "needs curl and openssl"]
fn the_commands_print_what_their_comments_say() {
    // The README's port may be taken on the machine that runs this.
    let (folder, port, metrics_port) = (Scratch::new(), Port::reserve(), Port::reserve());
    let script = script().replace("localhost:8080", &port.address().to_string());
    let mut shell = Command::new("bash");
    shell
        .args(["-c", &format!("{PRELUDE}{script}")])
        .current_dir(folder.path())
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("BINARY", Instance::command().get_program())
        .env("COUPONCE_LISTEN", port.address().to_string())
        .env("COUPONCE_METRICS_LISTEN", metrics_port.address().to_string());
    let output = Process::run(&mut shell);

    // A comment such as `# {"outcome":"claimed", …` gives the start of that line's answer.
    let comments = script.lines().filter_map(|line| line.split_once(" # "));
    let promised: Vec<_> =
        comments.filter_map(|(_, comment)| Some(comment.split_once(" …")?.0)).collect();
    assert!(!promised.is_empty());
    let mut answers = output.lines();
    for start in promised {
        assert!(answers.any(|answer| answer.starts_with(start)), "no {start} in {output}");
    }
    assert!(!output.contains("request_id"), "a call was refused: {output}");
    assert!(folder.join("couponce.db").exists());
}
