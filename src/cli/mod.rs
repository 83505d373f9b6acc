//! The command line.

mod activity;
mod bulk;
mod customers;
mod demo;
mod export;
mod keys;
mod remote;
mod serve;
mod settings;
mod transfer;
mod verify;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::{CommandFactory, Parser, Subcommand};

use self::{
    remote::Remote,
    settings::{Database, Settings},
};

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
    /// Run a throwaway instance with a sample sale and simulated customers
    Demo(demo::Demo),
    /// Bring the database's schema up to date, and exit
    Migrate(Database),
    /// Check that the books agree and that no limit was exceeded
    Verify(verify::Verify),
    /// Manage API keys, or recover from a lost admin key
    Keys {
        #[command(subcommand)]
        action: keys::Action,
        #[command(flatten)]
        remote: Remote,
    },
    /// Create, change, show or pause activities
    Activity {
        #[command(subcommand)]
        action: activity::Action,
        #[command(flatten)]
        remote: Remote,
    },
    /// Fill a coupon's pool of codes
    Codes {
        #[command(subcommand)]
        action: bulk::Codes,
        #[command(flatten)]
        remote: Remote,
    },
    /// Give a coupon to every user in a file
    Grant {
        #[command(flatten)]
        grant: bulk::Grant,
        #[command(flatten)]
        remote: Remote,
    },
    /// Bring in another system's claims, or a file of order reports
    Import {
        #[command(subcommand)]
        import: bulk::Import,
        #[command(flatten)]
        remote: Remote,
    },
    /// Download claims, redemptions, codes or the ledger as CSV
    Export {
        #[command(flatten)]
        export: export::Export,
        #[command(flatten)]
        remote: Remote,
    },
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(couponce completions bash)")]
    Completions { shell: clap_complete::Shell },
}

impl Command {
    async fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Serve(settings) => serve::serve(settings).await?,
            Self::Demo(demo) => demo::run(demo).await?,
            Self::Verify(verify) => verify.run().await?,
            Self::Migrate(database) => {
                database.open().await?.close().await;
                println!("{} is up to date", database.url);
            }
            Self::Keys { action, remote } => keys::run(&remote, action).await?,
            Self::Activity { action, remote } => activity::run(&remote, action).await?,
            Self::Codes { action, remote } => return bulk::codes(&remote, action).await,
            Self::Grant { grant, remote } => return bulk::grant(&remote, grant).await,
            Self::Import { import, remote } => return bulk::import(&remote, import).await,
            Self::Export { export, remote } => export::run(&remote, export).await?,
            Self::Completions { shell } => {
                // The generator panics if it cannot write, as when its reader has gone.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "couponce", &mut script);
                io::stdout().write_all(&script)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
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
    let work = cli.command.unwrap_or(Command::Serve(cli.settings)).run();
    match tokio::runtime::Runtime::new()
        .map_err(Into::into)
        .and_then(|runtime| runtime.block_on(work))
    {
        Ok(status) => status,
        // Whoever was reading, such as `head`, has seen enough.
        Err(error)
            if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {}", format!("{error:#}").replace('\n', " "));
            ExitCode::FAILURE
        }
    }
}
