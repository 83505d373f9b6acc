//! Makes tasks that share a key take turns, inside one process.

use std::{
    collections::{HashMap, hash_map::Entry},
    hash::Hash,
    sync::Arc,
};

use tokio::sync::{Mutex, OwnedMutexGuard};

/// It holds an entry only for keys that some task has or awaits.
pub struct Turns<K>(Arc<parking_lot::Mutex<HashMap<K, Queue>>>);

/// A fair lock, and how many tasks have or await it.
type Queue = (Arc<Mutex<()>>, usize);

pub struct Turn<K: Eq + Hash + Clone> {
    turns: Turns<K>,
    key: K,
    guard: Option<OwnedMutexGuard<()>>,
    /// Whether another task was there first.
    pub waited: bool,
}

impl<K> Default for Turns<K> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<K: Eq + Hash + Clone> Turns<K> {
    pub async fn take(&self, key: K) -> Turn<K> {
        let (queue, waited) = {
            let mut queues = self.0.lock();
            let (queue, tasks) = queues.entry(key.clone()).or_default();
            *tasks += 1;
            (queue.clone(), *tasks > 1)
        };
        // Made before the wait, so that giving up also leaves the queue.
        let mut turn = Turn { turns: Self(self.0.clone()), key, guard: None, waited };
        turn.guard = Some(queue.lock_owned().await);
        turn
    }
}

impl<K: Eq + Hash + Clone> Drop for Turn<K> {
    fn drop(&mut self) {
        if let Entry::Occupied(mut entry) = self.turns.0.lock().entry(self.key.clone()) {
            entry.get_mut().1 -= 1;
            if entry.get().1 == 0 {
                entry.remove();
            }
        }
    }
}
