//! Which Redis nodes work. `rslock` reports a dead node as a held lock, and waits for a frozen
//! one, so each node is probed and locks use only the healthy ones.

use std::{fmt, str::FromStr, sync::Arc, time::Duration};

use arc_swap::ArcSwapOption;
use futures_util::future::join_all;
use metrics::Gauge;
use redis::{
    Client, ConnectionInfo, IntoConnectionInfo, RedisResult, aio::MultiplexedConnection,
    cluster::ClusterClient, cluster_async::ClusterConnection, io::tcp::TcpSettings,
};

use super::quorum::Quorum;
use crate::telemetry::Metrics;

const PROBE_EVERY: Duration = Duration::from_millis(200);
const PROBE_TIMEOUT: Duration = Duration::from_millis(400);
/// One slow answer on a busy machine does not take a node out.
const FAILURES_TO_GO_DOWN: u32 = 2;

/// A checked Redis URL. It prints as `host:port`, without its password.
#[derive(Clone)]
pub struct RedisUrl(ConnectionInfo);

impl RedisUrl {
    pub fn client(&self) -> RedisResult<Client> {
        Client::open(self.0.clone())
    }
}

fn no_delay() -> TcpSettings {
    TcpSettings::default().set_nodelay(true)
}

impl FromStr for RedisUrl {
    type Err = String;

    fn from_str(url: &str) -> Result<Self, String> {
        let info =
            url.trim().into_connection_info().map_err(|_| "must be a redis:// or rediss:// URL")?;
        Ok(Self(info.set_tcp_settings(no_delay())))
    }
}

impl fmt::Display for RedisUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.addr().fmt(f)
    }
}

pub struct RedisNodes {
    quorum: ArcSwapOption<Quorum>,
}

impl RedisNodes {
    /// Probes the nodes once, then goes on probing in the background. A cluster counts as one node.
    pub async fn watch(urls: &[RedisUrl], cluster: bool) -> RedisResult<Arc<Self>> {
        let mut nodes = Vec::new();
        if let (true, Some(first)) = (cluster, urls.first()) {
            let client = ClusterClient::builder(urls.iter().map(|url| url.0.clone()))
                .tcp_settings(no_delay())
                .connection_timeout(Duration::from_secs(1))
                .response_timeout(PROBE_TIMEOUT)
                .retries(2)
                .min_retry_wait(10)
                .max_retry_wait(50);
            nodes.push(Node::new(first, Link::Cluster(Box::new(client.build()?), None)));
        } else {
            for url in urls {
                nodes.push(Node::new(url, Link::Single(Box::new(url.client()?), None)));
            }
        }

        let watched = Arc::new(Self { quorum: ArcSwapOption::empty() });
        watched.probe(&mut nodes).await;
        let prober = watched.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(PROBE_EVERY).await;
                prober.probe(&mut nodes).await;
            }
        });
        Ok(watched)
    }

    /// The healthy nodes, while those are a majority.
    pub(super) fn quorum(&self) -> Option<Arc<Quorum>> {
        self.quorum.load_full()
    }

    async fn probe(&self, nodes: &mut [Node]) {
        if !join_all(nodes.iter_mut().map(Node::probe)).await.contains(&true) {
            return;
        }
        let healthy: Vec<_> =
            nodes.iter().filter(|node| node.up == Some(true)).map(|node| &node.link).collect();
        let quorum = match healthy[..] {
            _ if healthy.len() <= nodes.len() / 2 => None,
            [Link::Cluster(client, _)] => Some(Quorum::of_cluster((**client).clone())),
            _ => {
                let clients = healthy.iter().filter_map(|link| match link {
                    Link::Single(client, _) => Some((**client).clone()),
                    Link::Cluster(..) => None,
                });
                Quorum::of_nodes(clients.collect()).ok()
            }
        };
        Metrics::redis_quorum().set(u8::from(quorum.is_some()));
        self.quorum.store(quorum.map(Arc::new));
    }
}

struct Node {
    name: String,
    link: Link,
    gauge: Gauge,
    up: Option<bool>,
    failures: u32,
}

enum Link {
    Single(Box<Client>, Option<MultiplexedConnection>),
    Cluster(Box<ClusterClient>, Option<ClusterConnection>),
}

impl Node {
    fn new(url: &RedisUrl, link: Link) -> Self {
        let name = url.to_string();
        Self { gauge: Metrics::redis_node_up(&name), name, link, up: None, failures: 0 }
    }

    /// Returns whether the node's health has changed.
    async fn probe(&mut self) -> bool {
        // The first connection may be slow, and nothing waits on it yet.
        let patience = if self.up.is_none() { PROBE_TIMEOUT * 5 } else { PROBE_TIMEOUT };
        let error = match tokio::time::timeout(patience, self.link.write()).await {
            Ok(result) => result.err().map(|error| error.to_string()),
            Err(_) => Some("it did not answer in time".into()),
        };
        self.failures = if error.is_some() { self.failures.saturating_add(1) } else { 0 };
        let up = error.is_none() || (self.up == Some(true) && self.failures < FAILURES_TO_GO_DOWN);
        if self.up.replace(up) == Some(up) {
            return false;
        }
        self.gauge.set(u8::from(up));
        if let Some(error) = error {
            tracing::warn!(node = self.name, error, "a Redis node is down");
        } else {
            tracing::info!(node = self.name, "a Redis node is up");
        }
        true
    }
}

impl Link {
    /// A real write, since a full or read-only node still answers PING. The connection is kept
    /// only after a success.
    async fn write(&mut self) -> RedisResult<()> {
        let set = |key: u8| {
            redis::cmd("SET").arg(format!("lock:probe:{key}")).arg(1).arg("PX").arg(1000).clone()
        };
        match self {
            Self::Single(client, kept) => {
                let mut connection = match kept.take() {
                    Some(connection) => connection,
                    None => client.get_multiplexed_async_connection().await?,
                };
                set(0).exec_async(&mut connection).await?;
                *kept = Some(connection);
            }
            Self::Cluster(client, kept) => {
                let connection = match kept.take() {
                    Some(connection) => connection,
                    None => client.get_async_connection().await?,
                };
                // Enough keys to reach every shard of a usual cluster.
                let writes = (0..32).map(|key| {
                    let mut connection = connection.clone();
                    async move { set(key).exec_async(&mut connection).await }
                });
                futures_util::future::try_join_all(writes).await?;
                *kept = Some(connection);
            }
        }
        Ok(())
    }
}
