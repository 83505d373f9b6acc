//! The Redis nodes that locks are taken on. `rslock` takes each lock, but a batch's locks are given
//! back together: a script for each one would cost more than taking it did.

use std::{sync::LazyLock, time::Duration};

use futures_util::future::join_all;
use redis::{
    Client, RedisResult, Script,
    aio::{ConnectionManager, ConnectionManagerConfig},
    cluster::ClusterClient,
};
use rslock::{Lock, LockManager};

const LEASE: Duration = Duration::from_secs(10);

/// Deletes each key that still has its value. One that has another has passed to someone else.
static RELEASE: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "local own = {}
         for n, value in ipairs(redis.call('MGET', unpack(KEYS))) do
           if value == ARGV[n] then own[#own + 1] = KEYS[n] end
         end
         if #own > 0 then redis.call('DEL', unpack(own)) end",
    )
});

pub(super) struct Quorum {
    manager: LockManager,
    /// None for a cluster, where one script cannot reach the keys of several users.
    nodes: Vec<ConnectionManager>,
}

impl Quorum {
    /// The most locks in one call of [`Self::release`]. Lua can `unpack` about 8,000.
    pub const RELEASE_LIMIT: usize = 1024;

    pub fn of_nodes(clients: Vec<Client>) -> RedisResult<Self> {
        let connect = |client: &Client| {
            let config = ConnectionManagerConfig::new().set_number_of_retries(0);
            ConnectionManager::new_lazy_with_config(client.clone(), config)
        };
        let nodes = clients.iter().map(connect).collect::<Result<_, _>>()?;
        Ok(Self::new(LockManager::from_clients(clients), nodes))
    }

    pub fn of_cluster(client: ClusterClient) -> Self {
        Self::new(LockManager::from_cluster_client(client), Vec::new())
    }

    fn new(mut manager: LockManager, nodes: Vec<ConnectionManager>) -> Self {
        // One try at a time: the caller looks at the nodes' health between tries.
        manager.set_retry(1, Duration::from_millis(1));
        Self { manager, nodes }
    }

    pub async fn try_lock(&self, key: &str) -> Option<Lock> {
        self.manager.lock(key.as_bytes(), LEASE).await.ok()
    }

    pub async fn release(&self, locks: &[&Lock]) {
        let mut script = RELEASE.prepare_invoke();
        for lock in locks {
            script.key(&lock.resource).arg(&lock.val);
        }
        let run = async |mut node: ConnectionManager| {
            match script.invoke_async::<()>(&mut node).await {
                // The connection had gone stale, and has been replaced.
                Err(error) if error.is_unrecoverable_error() => {
                    script.invoke_async(&mut node).await
                }
                result => result,
            }
        };
        let results = join_all(self.nodes.iter().cloned().map(run)).await;
        // A node may be a proxy, which keeps these keys on several shards.
        let refused = results.iter().any(|result| result.as_ref().is_err_and(|e| !e.is_io_error()));
        if refused || self.nodes.is_empty() {
            join_all(locks.iter().map(|lock| self.manager.unlock(lock))).await;
        }
    }
}
