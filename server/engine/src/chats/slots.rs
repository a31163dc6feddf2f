//! Caps how many agents run at once. A turn that finds no room has the longest-idle agent make way.

use std::sync::Arc;

use berth_model::Phase;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub struct Slots {
    free: Arc<Semaphore>,
    /// A permit for each waiting turn that no agent has made way for yet.
    wanted: Semaphore,
}

/// Takes its permit out of `wanted` when the wait is over, however it ends.
struct Waiting<'a>(&'a Semaphore);

impl Slots {
    pub fn new(count: usize) -> Self {
        Self {
            free: Arc::new(Semaphore::new(count.clamp(1, Semaphore::MAX_PERMITS))),
            wanted: Semaphore::new(0),
        }
    }

    pub(super) async fn take(&self, show: impl Fn(Phase)) -> Option<OwnedSemaphorePermit> {
        if let Ok(slot) = self.free.clone().try_acquire_owned() {
            return Some(slot);
        }
        show(Phase::WaitingForSlot);
        let mut acquiring = std::pin::pin!(self.free.clone().acquire_owned());
        loop {
            self.wanted.add_permits(1);
            let _waiting = Waiting(&self.wanted);
            // The permit is added anew now and then, since a turn that ends its wait may take back another's.
            if let Ok(slot) =
                tokio::time::timeout(std::time::Duration::from_secs(3), &mut acquiring).await
            {
                show(Phase::Starting);
                return slot.ok();
            }
        }
    }

    /// Completes for one idle agent's driver each time that a turn waits for a slot.
    pub(super) async fn wanted(&self) {
        if let Ok(permit) = self.wanted.acquire().await {
            permit.forget();
        }
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.forget_permits(1);
    }
}
