//! Keeps this instance's [`Keyring`] fresh, so that authentication needs no query.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use arc_swap::ArcSwap;

use super::Engine;
use crate::{
    domain::{Problem, Reason, Timestamp},
    guard::Keyring,
    store::{Store, StoreError},
    telemetry::metrics,
};

const RELOAD_EVERY: Duration = Duration::from_secs(1);
/// An older keyring is not trusted, which is how a deleted key stops working everywhere by then.
const TRUSTED_FOR: Duration = Duration::from_secs(5);

pub(super) struct Access {
    keyring: ArcSwap<Keyring>,
    /// Held during a reload. It says when the last one began, whether or not that succeeded.
    reloading: tokio::sync::Mutex<Instant>,
    database_up: AtomicBool,
}

impl Access {
    pub async fn load(store: &Store) -> Result<Self, StoreError> {
        let keyring = ArcSwap::from_pointee(read(store).await?);
        metrics().db_up.set(1);
        Ok(Self { keyring, reloading: Instant::now().into(), database_up: true.into() })
    }
}

async fn read(store: &Store) -> Result<Keyring, StoreError> {
    let asked_at = Instant::now();
    let access = store.access().await?;
    Ok(Keyring::new(access.keys, &access.token_secrets, access.now, asked_at))
}

impl Engine {
    /// The database's clock, to within a round trip.
    pub fn now(&self) -> Timestamp {
        self.access.keyring.load().now()
    }

    pub fn database_is_up(&self) -> bool {
        self.access.database_up.load(Ordering::Relaxed)
            && self.access.keyring.load().asked_at.elapsed() < TRUSTED_FOR
    }

    /// Looks something up in the keyring. A miss reloads it first, since another instance may have
    /// made that key or secret a moment ago.
    pub async fn in_keyring<T>(
        &self,
        find: impl Fn(&Keyring) -> Option<T>,
    ) -> Result<Option<T>, Problem> {
        {
            let keyring = self.access.keyring.load();
            if keyring.asked_at.elapsed() < TRUSTED_FOR
                && let Some(found) = find(&keyring)
            {
                return Ok(Some(found));
            }
        }
        // Boxed, as are other rare steps of a claim, or every request would carry its size.
        match tokio::time::timeout(Duration::from_secs(2), Box::pin(self.reload_access())).await {
            Ok(true) => Ok(find(&self.access.keyring.load())),
            _ => Err(Reason::Unavailable.into()),
        }
    }

    /// Returns whether the keyring now has everything committed before the call. Callers that
    /// arrive together share one query.
    pub(super) async fn reload_access(&self) -> bool {
        let called_at = Instant::now();
        let mut last_try = self.access.reloading.lock().await;
        if *last_try < called_at {
            *last_try = Instant::now();
            let result =
                read(&self.store).await.map(|keyring| self.access.keyring.store(Arc::new(keyring)));
            metrics().db_up.set(u8::from(result.is_ok()));
            match (self.access.database_up.swap(result.is_ok(), Ordering::Relaxed), result) {
                (true, Err(error)) => tracing::error!(%error, "the database is down"),
                (false, Ok(())) => tracing::info!("the database is up"),
                _ => {}
            }
        }
        self.access.keyring.load().asked_at >= called_at
    }

    pub(super) async fn keep_access_fresh(self: Arc<Self>) {
        while !self.drained.is_cancelled() {
            self.reload_access().await;
            tokio::time::sleep(RELOAD_EVERY).await;
        }
    }
}
