use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use async_trait::async_trait;
use tokio::io::{AsyncRead, AsyncWrite};

use crate::TerminalSize;

/// A running command and its stdio.
pub struct Container {
    pub stdin: Box<dyn AsyncWrite + Send + Unpin>,
    pub stdout: Box<dyn AsyncRead + Send + Unpin>,
    pub stderr: Box<dyn AsyncRead + Send + Unpin>,
    pub process: Process,
}

/// Owns everything that runs in a container: dropping it kills all of it.
pub struct Process {
    pub(crate) control: Arc<dyn Control>,
    reported_kills: AtomicU64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit {
    /// `None` if the container was ended from outside. Death by a signal inside is 128 plus its number.
    pub code: Option<i32>,
    /// Whether the kernel ever killed a process of the container for lack of memory.
    pub out_of_memory: bool,
}

/// A back end's hold on one container.
#[async_trait]
pub(crate) trait Control: Send + Sync {
    async fn exited(&self) -> Exit;
    fn kill(&self);
    fn resize(&self, size: TerminalSize);
    fn is_running(&self) -> bool;
    async fn memory_kills(&self) -> u64;
    async fn processes(&self) -> anyhow::Result<Vec<String>>;
    async fn refresh_mounts(&self) -> anyhow::Result<()>;
}

impl Process {
    pub(crate) fn new(control: Arc<dyn Control>) -> Self {
        Self {
            control,
            reported_kills: AtomicU64::new(0),
        }
    }

    /// Whether the kernel has killed a process in the container for lack of memory since the last
    /// call. The command may well have survived it. Also works after the exit.
    pub async fn out_of_memory(&self) -> bool {
        let kills = self.control.memory_kills().await;
        self.reported_kills.fetch_max(kills, Ordering::Relaxed) < kills
    }

    /// The command lines of the command and all it started, in the order of their process ids and
    /// with spaces between the words. Empty after the exit.
    pub async fn processes(&self) -> anyhow::Result<Vec<String>> {
        self.control.processes().await
    }

    /// Call it after adding files to a mounted folder. They are there inside when it returns.
    pub async fn refresh_mounts(&self) -> anyhow::Result<()> {
        self.control.refresh_mounts().await
    }

    /// Returns once the command has exited and its descendants are gone.
    pub async fn exited(&self) -> Exit {
        self.control.exited().await
    }

    /// Kills the command, and returns once every descendant is gone.
    pub async fn end(&self) {
        self.control.kill();
        self.control.exited().await;
    }

    /// Has no effect on a container without a terminal.
    pub fn resize(&self, size: TerminalSize) {
        self.control.resize(size);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.control.kill();
    }
}
