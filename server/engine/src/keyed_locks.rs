use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Mutex, Weak},
};

use futures::FutureExt;
use tokio::sync::OwnedMutexGuard;

/// A lock for each key, which exists only while it is held or awaited.
pub struct KeyedLocks<K>(Mutex<HashMap<K, Weak<tokio::sync::Mutex<()>>>>);

impl<K> Default for KeyedLocks<K> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash> KeyedLocks<K> {
    /// The call takes its place in the queue, not the first poll.
    pub fn lock(&self, key: K) -> impl Future<Output = OwnedMutexGuard<()>> + use<K> {
        let lock = {
            let mut locks = self.0.lock().unwrap();
            locks.retain(|_, lock| lock.strong_count() > 0);
            let lock = locks.get(&key).and_then(Weak::upgrade).unwrap_or_default();
            locks.insert(key, Arc::downgrade(&lock));
            lock
        };
        let mut locking = Box::pin(tokio::task::unconstrained(lock.lock_owned()));
        match (&mut locking).now_or_never() {
            Some(guard) => std::future::ready(guard).left_future(),
            None => locking.right_future(),
        }
    }
}
