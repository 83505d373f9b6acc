//! The suite's command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;
use clap::builder::RangedU64ValueParser;

use crate::roles::Role;

/// Measures Couponce beside other designs. TEST_COUPONCE names another binary to measure.
#[derive(Parser)]
#[command(bin_name = "cargo bench --bench suite --", after_help = crate::scenarios::help())]
#[command(disable_help_subcommand = true, args_override_self = true)]
pub struct Options {
    /// Scenarios to run, or `all` for every one but `stored` and `soak`
    #[arg(default_value = "hot")]
    pub scenarios: Vec<String>,
    /// Run only the trials with this in their name, as for a profile
    #[arg(long, default_value = "", hide_default_value = true)]
    pub only: String,
    /// Measured length of one run, after a warm-up of a fifth of it
    #[arg(long = "seconds", value_name = "SECONDS", default_value = "3", value_parser = seconds)]
    pub length: Duration,
    /// Runs of each trial, of which the median is reported
    #[arg(long, default_value_t = 3, value_parser = positive())]
    pub rounds: usize,
    /// How many of the rounds include the trials that take long, such as bulk jobs
    #[arg(long, default_value_t = 1, value_parser = positive())]
    pub long_rounds: usize,
    /// Connections of the load generator
    #[arg(long, default_value_t = 256, value_parser = positive())]
    pub connections: usize,
    /// Divide the sizes of jobs and the arrival rates by this, for a quick look
    #[arg(long, default_value_t = 1, value_parser = positive())]
    pub shrink: usize,
    /// Claims in the database of `stored`
    #[arg(long, default_value_t = 10_000_000, value_parser = positive())]
    pub stored: usize,
    /// Length of `soak`
    #[arg(long = "soak-seconds", value_name = "SECONDS", default_value = "600", value_parser = seconds)]
    pub soak: Duration,
    /// Database connections of the textbook design; more only queue on its stock row
    #[arg(long, default_value_t = 4)]
    pub textbook_pool: u32,
    /// Directory for results.md and chart.svg
    #[arg(long, default_value = concat!(env!("CARGO_TARGET_TMPDIR"), "/bench"))]
    pub out: PathBuf,
    /// Cargo passes this to every benchmark.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
    #[command(subcommand)]
    pub role: Option<Role>,
}

fn positive() -> RangedU64ValueParser<usize> {
    (1..).into()
}

fn seconds(text: &str) -> anyhow::Result<Duration> {
    let length = Duration::try_from_secs_f64(text.parse()?)?;
    anyhow::ensure!(!length.is_zero(), "it must be above zero");
    Ok(length)
}
