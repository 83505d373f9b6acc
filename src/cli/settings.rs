//! The server's settings. Each is a flag and an environment variable, checked at start.

use std::{collections::HashSet, error::Error, fmt::Display, net::SocketAddr, str::FromStr};

use anyhow::{Context, ensure};
use clap::{
    Args,
    builder::BoolishValueParser,
    error::{ContextKind, ContextValue},
    value_parser,
};
use ipnet::IpNet;
use tracing_subscriber::EnvFilter;

use crate::{
    domain::Secret,
    guard::RedisUrl,
    store::{DatabaseUrl, Store},
    telemetry::LogFormat,
};

#[derive(Args)]
pub struct Database {
    /// sqlite://FILE, postgres://… or mysql://…
    #[arg(
        long = "database-url",
        value_name = "URL",
        env = "COUPONCE_DATABASE_URL",
        hide_env_values = true,
        default_value = "sqlite://couponce.db"
    )]
    pub url: DatabaseUrl,
}

impl Database {
    /// Opens it, and brings its schema up to date.
    pub async fn open(&self) -> anyhow::Result<Store> {
        Store::open(self.url.clone())
            .await
            .with_context(|| format!("COUPONCE_DATABASE_URL: cannot open {}", self.url))
    }
}

#[derive(Args)]
pub struct Settings {
    /// Where to serve the API, the console and the health probes
    #[arg(long, value_name = "ADDRESS", env = "COUPONCE_LISTEN", default_value = "127.0.0.1:8080")]
    pub listen: SocketAddr,

    /// Where to serve /metrics
    #[arg(
        long,
        value_name = "ADDRESS",
        env = "COUPONCE_METRICS_LISTEN",
        default_value = "127.0.0.1:9464"
    )]
    pub metrics_listen: SocketAddr,

    #[command(flatten)]
    pub database: Database,

    /// One, three or five Redis nodes for the per-user Redlock, separated by commas
    #[arg(
        long,
        value_name = "URLS",
        env = "COUPONCE_REDIS_URLS",
        hide_env_values = true,
        default_value = "",
        hide_default_value = true
    )]
    pub redis_urls: Commas<RedisUrl>,

    /// The Redis URLs are seeds of one Redis Cluster
    #[arg(long, env = "COUPONCE_REDIS_CLUSTER", value_parser = BoolishValueParser::new())]
    pub redis_cluster: bool,

    /// The Redis whose stream `couponce:orders` is consumed
    #[arg(long, value_name = "URL", env = "COUPONCE_ORDER_STREAM_URL", hide_env_values = true)]
    pub order_stream_url: Option<RedisUrl>,

    /// The first API key; without it, one is made and shown once
    #[arg(long, value_name = "KEY", env = "COUPONCE_ADMIN_KEY", hide_env_values = true, value_parser = api_key)]
    pub admin_key: Option<Secret>,

    /// Requests a second for one user and operation; 0 is no limit
    #[arg(long, value_name = "N", env = "COUPONCE_USER_RATE", default_value_t = 20)]
    pub user_rate: u32,

    /// Networks whose X-Forwarded-For is believed, separated by commas
    #[arg(
        long,
        value_name = "CIDRS",
        env = "COUPONCE_TRUSTED_PROXIES",
        default_value = "",
        hide_default_value = true
    )]
    pub trusted_proxies: Commas<Network>,

    /// Requests that may wait in one lane before more are answered 503
    #[arg(long, value_name = "N", env = "COUPONCE_QUEUE_LIMIT", default_value_t = 2048, value_parser = value_parser!(u32).range(1..=1_000_000))]
    pub queue_limit: u32,

    /// How long an answer stays bound to its idempotency key
    #[arg(long, value_name = "HOURS", env = "COUPONCE_RETENTION_HOURS", default_value_t = 24, value_parser = value_parser!(u64).range(24..=87_600))]
    pub retention_hours: u64,

    /// Networks that webhooks may be sent to although they are not public, separated by commas
    #[arg(
        long,
        value_name = "CIDRS",
        env = "COUPONCE_WEBHOOK_ALLOW",
        default_value = "",
        hide_default_value = true
    )]
    pub webhook_allow: Commas<Network>,

    /// The pause between background checks of the books; 0 turns them off
    #[arg(long, value_name = "SECONDS", env = "COUPONCE_VERIFY_INTERVAL", default_value_t = 60)]
    pub verify_interval: u32,

    /// How log lines are written
    #[arg(long, value_name = "FORMAT", env = "COUPONCE_LOG_FORMAT", default_value = "auto")]
    pub log_format: LogFormat,

    /// What to log, as a tracing filter; `warn` drops the line for each write
    #[arg(long, value_name = "FILTER", env = "COUPONCE_LOG", default_value = "info", value_parser = log_filter)]
    pub log: String,
}

impl Settings {
    /// The checks that span several values.
    pub fn check(&self) -> anyhow::Result<()> {
        let urls = &self.redis_urls.0;
        if self.redis_cluster {
            ensure!(
                !urls.is_empty(),
                "COUPONCE_REDIS_CLUSTER needs at least one seed in COUPONCE_REDIS_URLS"
            );
            return Ok(());
        }
        ensure!(
            [0, 1, 3, 5].contains(&urls.len()),
            "COUPONCE_REDIS_URLS must name one, three or five nodes, not {}",
            urls.len()
        );
        let distinct: HashSet<_> = urls.iter().map(ToString::to_string).collect();
        ensure!(distinct.len() == urls.len(), "COUPONCE_REDIS_URLS names a node twice");
        Ok(())
    }
}

/// Values separated by commas. An empty variable is an empty list.
#[derive(Clone)]
pub struct Commas<T>(pub Vec<T>);

impl<T: FromStr<Err: Display>> FromStr for Commas<T> {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let items = list.split(',').map(str::trim).filter(|item| !item.is_empty());
        items
            .map(|item| item.parse().map_err(|cause: T::Err| cause.to_string()))
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

/// A CIDR range, or one address.
#[derive(Clone)]
pub struct Network(pub IpNet);

impl FromStr for Network {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let network = text.parse().or_else(|_| text.parse::<std::net::IpAddr>().map(IpNet::from));
        network.map(Self).map_err(|_| "must be addresses or networks, such as 10.0.0.0/8")
    }
}

fn api_key(text: &str) -> Result<Secret, &'static str> {
    if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err("must be printable ASCII without spaces, and not empty");
    }
    Ok(text.to_owned().into())
}

fn log_filter(text: &str) -> Result<String, String> {
    // The migrator, and PostgreSQL on its behalf, narrate every start.
    let filter = format!("sea_orm_migration=warn,sqlx=warn,{text}");
    EnvFilter::try_new(&filter).map(|_| filter).map_err(|error| error.to_string())
}

/// One line on a bad value. clap's own message would repeat it, and it may hold a password.
pub fn explain(error: &clap::Error) -> String {
    let usage = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
    let flag = usage.split(' ').next().unwrap_or_default();
    let command = <super::Cli as clap::CommandFactory>::command();
    let argument =
        command.get_arguments().find(|argument| argument.get_long() == flag.strip_prefix("--"));
    let variable =
        argument.and_then(clap::Arg::get_env).map(|name| format!(" ({})", name.display()));
    let cause = match (error.source(), error.get(ContextKind::ValidValue)) {
        (Some(cause), _) => cause.to_string(),
        (None, Some(ContextValue::Strings(words))) if !words.is_empty() => {
            format!("must be one of {}", words.join(", "))
        }
        _ => "needs a value".into(),
    };
    format!("error: {flag}{}: {cause}", variable.unwrap_or_default())
}
