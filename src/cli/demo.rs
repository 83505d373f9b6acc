//! `couponce demo`: a throwaway instance with a sample sale and customers.

use std::{
    ffi::OsString,
    net::{SocketAddr, TcpListener},
    time::Duration,
};

use anyhow::{Context, Result};
use clap::{Args, FromArgMatches};

use super::{
    activity,
    customers::{self, ACTIVITY},
    remote::{Api, send},
    serve::serve,
    settings::Settings,
};
use crate::guard::{API_KEY_PREFIX, new_secret};

#[derive(Args)]
pub struct Demo {
    /// Where to serve the console and the API
    #[arg(long, value_name = "ADDRESS", env = "COUPONCE_LISTEN", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
    /// Where to serve /metrics
    #[arg(
        long,
        value_name = "ADDRESS",
        env = "COUPONCE_METRICS_LISTEN",
        default_value = "127.0.0.1:9464"
    )]
    metrics_listen: SocketAddr,
}

pub async fn run(demo: Demo) -> Result<()> {
    let (listen, metrics) =
        (free(demo.listen, "--listen")?, free(demo.metrics_listen, "--metrics-listen")?);
    let (folder, key) = (tempfile::tempdir()?, new_secret(API_KEY_PREFIX));
    // Deaf to the environment, so that made-up customers never reach a real database or Redis.
    let parser =
        Settings::augment_args(clap::Command::new("demo")).mut_args(|argument| argument.env(None));
    let flags = [
        format!("--listen={listen}"),
        format!("--metrics-listen={metrics}"),
        format!("--database-url=sqlite://{}", folder.path().join("demo.db").display()),
        format!("--admin-key={}", key.expose()),
        "--log=warn".into(),
    ];
    let flags = parser.no_binary_name(true).try_get_matches_from(flags.map(OsString::from))?;

    let api = Api::new(format!("http://{listen}").parse()?, key.expose())?;
    let play = async {
        while send(api.get(&["me"])).await.is_err() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        activity::apply(&api, ACTIVITY, include_str!("demo.json")).await?;
        println!(
            "A flash sale is running, with customers who double-click and retry.\n\n  \
             Console  http://{listen}\n  API key  {}\n  API      http://{listen}/docs\n  Metrics  http://{metrics}/metrics\n\n\
             Ctrl-C ends it and deletes its data.",
            key.expose()
        );
        customers::arrive(api.clone()).await;
        Ok(())
    };
    tokio::select! {
        served = serve(Settings::from_arg_matches(&flags)?) => served,
        failed = play => failed,
    }
}

/// The address with a real port in place of 0, since the customers have to know it.
fn free(address: SocketAddr, flag: &str) -> Result<SocketAddr> {
    let bound = TcpListener::bind(address).and_then(|listener| listener.local_addr());
    bound.with_context(|| format!("cannot listen on {address}; choose another with {flag}"))
}
