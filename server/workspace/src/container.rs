use std::sync::Arc;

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
pub struct Process(pub(crate) Arc<dyn Control>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit {
    /// `None` if the container was ended from outside. Death by a signal inside is 128 plus its number.
    pub code: Option<i32>,
}

/// A back end's hold on one container.
#[async_trait]
pub(crate) trait Control: Send + Sync {
    async fn exited(&self) -> Exit;
    fn kill(&self);
    fn resize(&self, size: TerminalSize);
}

impl Process {
    /// Returns once the command has exited and its descendants are gone.
    pub async fn exited(&self) -> Exit {
        self.0.exited().await
    }

    /// Kills the command, and returns once every descendant is gone.
    pub async fn end(&self) {
        self.0.kill();
        self.0.exited().await;
    }

    /// Has no effect on a container without a terminal.
    pub fn resize(&self, size: TerminalSize) {
        self.0.resize(size);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill();
    }
}
