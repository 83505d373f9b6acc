//! The benchmark suite: Couponce and other designs side by side, over HTTP, on real servers.
//! docs/performance.md describes the method.

// Counts here stay far below 2^52.
#![allow(clippy::cast_precision_loss)]

mod load;
mod options;
mod report;
mod rig;
mod roles;
mod scenarios;
#[path = "../../tests/it/support/mod.rs"]
mod support;
mod trials;
mod usage;

use std::panic::AssertUnwindSafe;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use futures_util::FutureExt;
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use options::Options;
use report::Results;
use rig::Rig;
use trials::Trial;

/// Couponce's allocator, for the designs that it is compared with.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> anyhow::Result<ExitCode> {
    let options = Options::parse();
    if let Some(role) = &options.role {
        role.play()?;
        return Ok(ExitCode::SUCCESS);
    }
    let scenarios = scenarios::named(&options.scenarios)?;
    let mut trials = scenarios::trials(&scenarios);
    trials.retain(|trial| trial.name.contains(&options.only));
    anyhow::ensure!(!trials.is_empty(), "no trial is named like --only");

    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let rig = Rig::new(options);
    let results = runtime.block_on(run(&rig, &trials));

    let tables = report::markdown(&rig.options, &scenarios, &results);
    println!("{tables}");
    let out = &rig.options.out;
    std::fs::create_dir_all(out)?;
    std::fs::write(out.join("results.md"), tables)?;
    std::fs::write(out.join("chart.svg"), report::chart(&trials, &results))?;
    eprintln!("results.md and chart.svg are in {}", out.display());
    Ok(ExitCode::from(u8::from(!results.failed.is_empty())))
}

/// Runs every trial once in each round, so that a slow minute of the machine costs all alike.
async fn run(rig: &Rig, trials: &[Trial]) -> Results {
    let mut results = Results::default();
    for round in 1..=rig.options.rounds {
        for trial in trials {
            let has_had_enough = trial.long && round > rig.options.long_rounds;
            if has_had_enough || results.failed.contains(&trial.name) {
                continue;
            }
            let start = Instant::now();
            // One failed check should not cost the figures of the other trials.
            match AssertUnwindSafe(trial.run(rig)).catch_unwind().await {
                Ok(samples) => {
                    for (row, sample) in samples {
                        eprintln!("[{round}] {row}: {sample} ({:.1?})", start.elapsed());
                        results.add(row, sample);
                    }
                }
                Err(_) => results.failed.push(trial.name.clone()),
            }
            rig.sweep().await;
        }
    }
    results
}
