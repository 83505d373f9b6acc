//! Accepts connections, bounds how many there are and how long they may dawdle, and drains them.

use std::{
    convert::Infallible,
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use axum::{Router, http::StatusCode};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
};
use tokio::{
    net::TcpListener,
    sync::Semaphore,
    time::{Instant, sleep, sleep_until},
};
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

const MAX_CONNECTIONS: usize = 20_000;
const FIRST_REQUEST_WITHIN: Duration = Duration::from_secs(10);
/// Longer than the 60 s for which common load balancers keep a connection, so that they close first.
const IDLE_FOR: Duration = Duration::from_secs(75);
const DRAIN_WITHIN: Duration = Duration::from_secs(20);
/// Clients that ignore `Retry-After` would otherwise spend the processor on being refused.
const PAUSE_AFTER_503: Duration = Duration::from_millis(200);

/// What one connection has been through.
#[derive(Default)]
struct History {
    used: AtomicBool,
    /// Its next request is not looked at before then.
    calm_at: parking_lot::Mutex<Option<Instant>>,
}

/// The address that a request's connection came from.
#[derive(Clone, Copy)]
pub(super) struct Peer(pub SocketAddr);

/// Serves until `stopping`, then answers the requests that it has accepted.
pub async fn serve(listener: TcpListener, router: Router, stopping: CancellationToken) {
    let mut http = http1::Builder::new();
    // With `half_close`, a client that hangs up does not cancel its handler, so it is still counted.
    http.timer(TokioTimer::new())
        .header_read_timeout(IDLE_FOR)
        .max_buf_size(64 << 10)
        .half_close(true)
        .writev(false);
    let (connections, room) = (GracefulShutdown::new(), Arc::new(Semaphore::new(MAX_CONNECTIONS)));

    let accept = async || (room.clone().acquire_owned().await, listener.accept().await);
    while let Some((place, accepted)) = stopping.run_until_cancelled(accept()).await {
        let (stream, peer) = match accepted {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!(%error, "a connection was not accepted");
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let _ = stream.set_nodelay(true);
        let history = Arc::new(History::default());
        let (router, shared) = (router.clone(), history.clone());
        let service = hyper::service::service_fn(move |mut request: hyper::Request<_>| {
            request.extensions_mut().insert(Peer(peer));
            let (history, answer) = (shared.clone(), Box::pin(router.clone().oneshot(request)));
            async move {
                history.used.store(true, Ordering::Relaxed);
                let calm_at = history.calm_at.lock().take();
                if let Some(calm_at) = calm_at {
                    sleep_until(calm_at).await;
                }
                let Ok(response) = answer.await;
                if response.status() == StatusCode::SERVICE_UNAVAILABLE {
                    *history.calm_at.lock() = Some(Instant::now() + PAUSE_AFTER_503);
                }
                Ok::<_, Infallible>(response)
            }
        });
        let connection = connections.watch(http.serve_connection(TokioIo::new(stream), service));
        tokio::spawn(async move {
            let mut connection = std::pin::pin!(connection);
            if tokio::time::timeout(FIRST_REQUEST_WITHIN, &mut connection).await.is_err()
                && history.used.load(Ordering::Relaxed)
            {
                // A broken connection is the client's news, not the operator's.
                let _ = connection.await;
            }
            drop(place);
        });
    }

    drop(listener);
    if tokio::time::timeout(DRAIN_WITHIN, connections.shutdown()).await.is_err() {
        tracing::warn!("some requests were still running at shutdown");
    }
}
