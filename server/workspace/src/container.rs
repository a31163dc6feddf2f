use std::sync::Arc;

use async_trait::async_trait;
use tokio::io::{AsyncRead, AsyncWrite};

use crate::{Observer, TerminalSize};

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
    observer: Observer,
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
            observer: Observer::new(control.clone()),
            control,
        }
    }

    /// Returns once the command has exited and its descendants are gone.
    pub async fn exited(&self) -> Exit {
        self.control.exited().await
    }

    /// Has no effect on a container without a terminal.
    pub fn resize(&self, size: TerminalSize) {
        self.control.resize(size);
    }
}

impl std::ops::Deref for Process {
    type Target = Observer;

    fn deref(&self) -> &Observer {
        &self.observer
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.control.kill();
    }
}
