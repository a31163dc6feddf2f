//! Commands and terminals in a running container.

use berth_guest::{Command, Incoming, Outgoing, Request, Stdio, TerminalSize};
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};

use super::{Guest, Result, refuse_nul};
use crate::environment::TERMINAL_TYPE;

pub struct Child {
    pub stdin: Outgoing,
    pub stdout: Incoming,
    pub stderr: Incoming,
    pub handle: ChildHandle,
}

/// Dropping it kills a command that still runs. What a command left behind at its exit stays.
pub struct ChildHandle {
    guest: Guest,
    id: u64,
    exit: Shared<BoxFuture<'static, Result<i32>>>,
}

impl Guest {
    /// Starts a further command, with the launch's variables and network.
    pub async fn spawn(&self, mut command: Command) -> Result<Child> {
        let values = command.env.iter().map(|(_, value)| value);
        refuse_nul(values.chain(&command.words).chain(&command.directory))?;
        if matches!(command.stdio, Stdio::Terminal(_)) && !command.is_main {
            command.env.insert(0, ("TERM".into(), TERMINAL_TYPE.into()));
        }
        let mut call = self.call(&Request::Start(command))?;
        // The handle comes first, so that a caller who gives up now leaves nothing running.
        let mut handle = ChildHandle {
            guest: self.clone(),
            id: call.id,
            exit: std::future::pending().boxed().shared(),
        };
        self.reply::<()>(&mut call.control).await?;
        let guest = self.clone();
        let exit = async move { guest.late_reply(&mut call.control).await };
        handle.exit = exit.boxed().shared();
        Ok(Child {
            stdin: call.data.outgoing,
            stdout: call.data.incoming,
            stderr: call.errors.incoming,
            handle,
        })
    }
}

impl ChildHandle {
    /// Returns the exit code once all output has arrived, whether or not it has been read.
    pub async fn exited(&self) -> Result<i32> {
        self.exit.clone().await
    }

    pub fn is_running(&self) -> bool {
        self.exit.clone().now_or_never().is_none()
    }

    /// Kills the command and all that it has started, and returns once the command has exited.
    pub async fn kill(&self) -> Result<i32> {
        self.guest
            .ask::<()>(&Request::Kill { command: self.id })
            .await?;
        self.guest.in_time(self.exited()).await
    }

    /// Has no effect on a command without a terminal.
    pub fn resize(&self, size: TerminalSize) {
        let command = self.id;
        let _ = self.guest.call(&Request::Resize { command, size });
    }
}

impl Drop for ChildHandle {
    fn drop(&mut self) {
        if self.is_running() {
            let _ = self.guest.call(&Request::Kill { command: self.id });
        }
    }
}
