//! The command line.

mod serve;
mod settings;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use self::settings::Settings;

/// Hands out coupons, rewards and rebates exactly once, at flash-sale speed.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten, next_help_heading = "Options for serve")]
    settings: Settings,
}

#[derive(Subcommand)]
enum Command {
    /// Migrate the database and serve the API (the default)
    Serve(Settings),
}

pub fn run() -> ExitCode {
    // Several crates use rustls, and none of them may pick the provider.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds without CMake")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error)
            if error.kind() == clap::error::ErrorKind::ValueValidation
                || error.kind() == clap::error::ErrorKind::InvalidValue =>
        {
            eprintln!("{}", settings::explain(&error));
            return ExitCode::from(2);
        }
        Err(error) => error.exit(),
    };
    let work = async {
        match cli.command.unwrap_or(Command::Serve(cli.settings)) {
            Command::Serve(settings) => serve::serve(settings).await,
        }
    };
    match tokio::runtime::Runtime::new()
        .map_err(Into::into)
        .and_then(|runtime| runtime.block_on(work))
    {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", format!("{error:#}").replace('\n', " "));
            ExitCode::FAILURE
        }
    }
}
