use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use berth_guest::Failure;
use berth_model::ChatId;
use tokio::time::timeout;

use crate::container::Running;
use crate::{Guest, Private};

/// A chat waits for these answers, and can do without them.
const LOOK_LIMIT: Duration = Duration::from_secs(10);

/// Looks at a container that someone else owns. Dropping it ends nothing.
#[derive(Clone)]
pub struct Observer {
    pub(crate) running: Arc<Running>,
}

impl PartialEq for Observer {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.running, &other.running)
    }
}

impl Observer {
    /// The chat whose session it has mounted.
    pub fn chat(&self) -> Option<ChatId> {
        match self.running.private? {
            Private::Session(chat) => Some(chat),
            Private::Snapshots | Private::All => None,
        }
    }

    /// Changes [`crate::Launch::read_only`] while it runs, where [`crate::Description::remounts`].
    /// Returns false if some process may still have the old rights, which only its end takes away.
    pub async fn remount(&self, read_only: bool) -> bool {
        self.running.control.remount(read_only).await || !self.is_running()
    }

    /// Starts further commands, and reaches the container's files and ports.
    pub fn guest(&self) -> &Guest {
        &self.running.guest
    }

    pub fn is_running(&self) -> bool {
        self.running.end.borrow().is_none()
    }

    /// Whether it was launched with a command of its own.
    pub fn has_command(&self) -> bool {
        self.running.command.is_some()
    }

    /// Whether the kernel has killed a process in the container for lack of memory since the last
    /// call. The command may well have survived it. Also works after the exit.
    pub async fn out_of_memory(&self) -> bool {
        let count = async {
            match self.running.control.memory_kills().await {
                Some(kills) => kills,
                None => self.running.ended().await.1,
            }
        };
        let kills = timeout(LOOK_LIMIT, count).await.unwrap_or(0);
        let reported = &self.running.reported_kills;
        reported.fetch_max(kills, Ordering::Relaxed) < kills
    }

    /// The command lines of [`Guest::processes`]. Empty after the exit.
    pub async fn processes(&self) -> anyhow::Result<Vec<String>> {
        match timeout(LOOK_LIMIT, self.guest().processes()).await? {
            Err(Failure::Lost(_)) => Ok(Vec::new()),
            listed => Ok(listed?.into_iter().map(|it| it.command_line).collect()),
        }
    }

    /// Call it after adding files to a mounted folder. They are there inside when it returns.
    pub async fn refresh_mounts(&self) -> anyhow::Result<()> {
        self.running.control.refresh_mounts().await
    }

    /// Kills it, and returns once every process is gone.
    pub async fn end(&self) {
        self.running.killed.cancel();
        self.running.ended().await;
    }
}
