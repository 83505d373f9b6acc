//! `couponce serve`: puts the parts together, and takes them apart in order.

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use tokio::net::{TcpListener, TcpSocket};
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;

use super::Settings;
use crate::{
    console,
    domain::Secret,
    engine::{Engine, Options},
    guard::{API_KEY_PREFIX, Destinations, RateLimits, RedisNodes, RedisUrl, Turns, new_secret},
    http::{self, App},
    store::OrderStream,
    telemetry::{Outcomes, Scraper, Telemetry},
    workers::{self, order_stream::Consumer},
};

pub async fn serve(settings: Settings) -> anyhow::Result<()> {
    settings.check()?;
    let telemetry = Telemetry::start(settings.log_format, EnvFilter::new(&settings.log))
        .context("telemetry cannot start")?;
    let served = run(settings, telemetry.scraper.clone()).await;
    telemetry.flush().await;
    served
}

async fn run(settings: Settings, scraper: Scraper) -> anyhow::Result<()> {
    let api = listen(settings.listen).context("COUPONCE_LISTEN")?;
    let metrics = listen(settings.metrics_listen).context("COUPONCE_METRICS_LISTEN")?;
    let engine = start_engine(&settings).await?;
    make_first_key(&engine, settings.admin_key.as_ref()).await?;

    let stopping = CancellationToken::new();
    cancel_on_signal(stopping.clone())?;
    tokio::spawn(
        stopping.clone().run_until_cancelled_owned(workers::retention::run(engine.clone())),
    );
    let checks =
        workers::verify::run(engine.clone(), Duration::from_secs(settings.verify_interval.into()));
    tokio::spawn(stopping.clone().run_until_cancelled_owned(checks));
    let destinations =
        Destinations::allowing(settings.webhook_allow.0.iter().map(|network| network.0));
    let webhooks = tokio::spawn(workers::webhooks::run(
        engine.clone(),
        destinations.clone(),
        stopping.clone(),
    ));
    let order_stream = settings.order_stream_url.as_ref().map(RedisUrl::client).transpose();
    let order_stream = order_stream.context("COUPONCE_ORDER_STREAM_URL")?.map(OrderStream);
    let consumer = order_stream
        .clone()
        .map(|stream| tokio::spawn(Consumer::new(engine.clone(), stream, stopping.clone()).run()));
    let app = Arc::new(App {
        order_stream,
        engine: engine.clone(),
        limits: RateLimits::new(settings.user_rate),
        trusted_proxies: settings.trusted_proxies.0.iter().map(|network| network.0).collect(),
        destinations,
        stopping: stopping.clone(),
        bulk_turns: Turns::default(),
        outcomes: Outcomes::default(),
        bulk_places: http::BulkPlaces::default(),
    });
    let router = http::router(app).merge(console::router());

    tracing::info!(
        address = %api.local_addr()?,
        metrics_address = %metrics.local_addr()?,
        database = %settings.database.url,
        version = env!("CARGO_PKG_VERSION"),
        "listening"
    );
    // Metrics stay up until the very end.
    tokio::spawn(http::serve(
        metrics,
        http::metrics_router(engine.clone(), scraper),
        CancellationToken::new(),
    ));
    http::serve(api, router, stopping).await;
    let _ = webhooks.await;
    if let Some(consumer) = consumer {
        consumer.await?;
    }
    engine.drain().await;
    tracing::info!("stopped");
    Ok(())
}

fn listen(address: std::net::SocketAddr) -> anyhow::Result<TcpListener> {
    let bind = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        // A sale opens with a burst of connections, which the usual backlog of 128 would drop.
        socket.listen(4096)
    };
    bind().with_context(|| format!("cannot listen on {address}"))
}

async fn start_engine(settings: &Settings) -> anyhow::Result<Arc<Engine>> {
    let store = settings.database.open().await?;
    let redis = match &settings.redis_urls.0[..] {
        [] => None,
        urls => Some(
            RedisNodes::watch(urls, settings.redis_cluster).await.context("COUPONCE_REDIS_URLS")?,
        ),
    };
    let options = Options {
        queue_limit: settings.queue_limit as usize,
        retention: Duration::from_hours(settings.retention_hours),
        redis,
    };
    Ok(Engine::start(store, options).await?)
}

async fn make_first_key(engine: &Arc<Engine>, given: Option<&Secret>) -> anyhow::Result<()> {
    let key = given.cloned().unwrap_or_else(|| new_secret(API_KEY_PREFIX));
    let made = engine.bootstrap(&key).await.context("cannot make the first API key")?;
    if made && key.expose().len() < 16 {
        tracing::warn!(
            "COUPONCE_ADMIN_KEY is short enough to guess: rotate it before others can reach this port"
        );
    }
    if given.is_none() && made {
        // Not through the log, which is often shipped and kept.
        eprintln!("Your admin API key, which is not shown again: {}", key.expose());
    } else if given.is_some()
        && engine.in_keyring(|keyring| keyring.key(key.expose())).await?.is_none()
    {
        tracing::warn!(
            "COUPONCE_ADMIN_KEY is ignored: it only sets the first key, and this database has others"
        );
    }
    Ok(())
}

fn cancel_on_signal(stopping: CancellationToken) -> std::io::Result<()> {
    #[cfg(unix)]
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut terminate = tokio::signal::windows::ctrl_close()?;
    tokio::spawn(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = tokio::signal::ctrl_c() => {}
        }
        tracing::info!("stopping");
        stopping.cancel();
    });
    Ok(())
}
