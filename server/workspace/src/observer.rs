use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::container::Control;

/// Looks at a container that someone else owns. Dropping it ends nothing.
#[derive(Clone)]
pub struct Observer {
    control: Arc<dyn Control>,
    reported_kills: Arc<AtomicU64>,
}

impl Observer {
    pub(crate) fn new(control: Arc<dyn Control>) -> Self {
        Self {
            control,
            reported_kills: Arc::default(),
        }
    }

    pub fn is_running(&self) -> bool {
        self.control.is_running()
    }

    /// Whether the kernel has killed a process in the container for lack of memory since the last
    /// call. The command may well have survived it. Also works after the exit.
    pub async fn out_of_memory(&self) -> bool {
        let kills = self.control.memory_kills().await;
        self.reported_kills.fetch_max(kills, Ordering::Relaxed) < kills
    }

    /// The command lines of the command and all it started, with spaces between the words.
    /// Empty after the exit.
    pub async fn processes(&self) -> anyhow::Result<Vec<String>> {
        self.control.processes().await
    }

    /// Call it after adding files to a mounted folder. They are there inside when it returns.
    pub async fn refresh_mounts(&self) -> anyhow::Result<()> {
        self.control.refresh_mounts().await
    }

    /// Kills it, and returns once every descendant is gone.
    pub async fn end(&self) {
        self.control.kill();
        self.control.exited().await;
    }
}
