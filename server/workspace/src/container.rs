//! A launch from its start to its end, which is the same on every back end.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use anyhow::Context;
use async_trait::async_trait;
use berth_guest::{Command, Failure, Request, Setup, Stdio, TerminalSize};
use berth_model::BotId;
use tokio::io::{self, AsyncRead, AsyncWrite};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::guest::Connection;
use crate::{
    Child, ChildHandle, GATEWAY_PORT, Guest, HOME, KEPT_HOME, Launch, Observer, PROJECTS, Private,
};

/// The exit code of a process that got SIGKILL.
const KILLED: i32 = 137;

/// A running container and the stdio of its command.
pub struct Container {
    pub stdin: Box<dyn AsyncWrite + Send + Unpin>,
    pub stdout: Box<dyn AsyncRead + Send + Unpin>,
    pub stderr: Box<dyn AsyncRead + Send + Unpin>,
    pub process: Process,
}

/// Owns everything that runs in a container: dropping it kills all of it.
pub struct Process(Observer);

/// A back end's hold on one container, from outside. Dropping it ends the container.
#[async_trait]
pub(crate) trait Control: Send + Sync {
    /// Returns once none of the launch's processes is left, with the final count of memory kills.
    /// Only a container whose command has `exited` may be kept for another launch.
    async fn finish(&self, exited: bool) -> u64;

    /// `None` while the container is ending.
    async fn memory_kills(&self) -> Option<u64>;

    /// Makes the projects read-only or writable under the running processes. Returns whether that holds for all.
    async fn remount(&self, _read_only: bool) -> bool {
        false
    }

    /// Only copies can fall behind the host's own folders.
    async fn refresh_mounts(&self) -> anyhow::Result<()> {
        Ok(())
    }
}

/// What a launch's owner, its observers and the task that awaits its end share.
pub(crate) struct Running {
    pub bot: BotId,
    pub private: Option<Private>,
    pub guest: Guest,
    pub command: Option<ChildHandle>,
    pub control: Box<dyn Control>,
    pub killed: CancellationToken,
    pub reported_kills: AtomicU64,
    /// The exit code, and the final count of memory kills.
    pub end: watch::Sender<Option<(Option<i32>, u64)>>,
}

/// Starts the launch's command in a container whose guest is ready.
pub(crate) async fn start(
    connection: &Arc<Connection>,
    control: Box<dyn Control>,
    launch: &Launch,
    env: BTreeMap<String, String>,
    process_limit: Option<u64>,
) -> anyhow::Result<Container> {
    if let Some(folder) = &launch.gateway {
        connection.gateway.get_or_init(|| folder.clone());
    }
    let directory = Some(launch.directory.as_str()).filter(|directory| !directory.is_empty());
    let setup = Setup {
        env,
        directory: directory.unwrap_or(PROJECTS).to_owned(),
        own_folders: vec![PROJECTS.into(), HOME.into()],
        mirror: launch.scratch_home.then(|| (HOME.into(), KEPT_HOME.into())),
        gateway_port: launch.gateway.is_some().then_some(GATEWAY_PORT),
        process_limit,
    };
    let guest = Guest::new(connection);
    let child = start_command(&guest, setup, launch).await;
    if child.is_err() {
        control.finish(true).await;
    }
    let run = |command| {
        let running = Arc::new(Running {
            bot: launch.bot,
            private: launch.private,
            guest,
            command,
            control,
            killed: CancellationToken::new(),
            reported_kills: AtomicU64::new(0),
            end: watch::Sender::new(None),
        });
        tokio::spawn(running.clone().await_end());
        Process(Observer { running })
    };
    Ok(match child.context("the command did not start")? {
        Some(child) => Container {
            stdin: Box::new(child.stdin),
            stdout: Box::new(child.stdout),
            stderr: Box::new(child.stderr),
            process: run(Some(child.handle)),
        },
        None => Container {
            stdin: Box::new(io::sink()),
            stdout: Box::new(io::empty()),
            stderr: Box::new(io::empty()),
            process: run(None),
        },
    })
}

async fn start_command(
    guest: &Guest,
    setup: Setup,
    launch: &Launch,
) -> Result<Option<Child>, Failure> {
    guest.ask::<()>(&Request::Prepare(setup)).await?;
    if launch.command.is_empty() {
        return Ok(None);
    }
    let command = Command {
        words: launch.command.iter().map(Into::into).collect(),
        stdio: launch.terminal.map_or(Stdio::Pipes, Stdio::Terminal),
        is_main: true,
        ..Command::default()
    };
    guest.spawn(command).await.map(Some)
}

impl Running {
    async fn await_end(self: Arc<Self>) {
        let exit = async {
            match &self.command {
                Some(command) => command.exited().await.ok(),
                None => {
                    self.guest.released.cancelled().await;
                    None
                }
            }
        };
        let outcome = tokio::select! {
            biased;
            () = self.killed.cancelled() => None,
            code = exit => Some(code),
        };
        self.guest.released.cancel();
        let code = outcome.flatten();
        let memory_kills = self.control.finish(code.is_some()).await;
        // The kernel may have chosen the guest, which then could not report the command's end.
        let died_with_guest = outcome == Some(None) && memory_kills > 0;
        let code = code.or(died_with_guest.then_some(KILLED));
        self.end.send_replace(Some((code, memory_kills)));
    }

    /// Waits for [`Self::end`].
    pub async fn ended(&self) -> (Option<i32>, u64) {
        let mut end = self.end.subscribe();
        let end = end.wait_for(Option::is_some).await;
        end.ok().and_then(|end| *end).unwrap_or_default()
    }
}

impl Process {
    /// Returns the exit code once the command has exited and every other process is gone. It is
    /// `None` if the container was ended from outside. Death by a signal inside is 128 plus its number.
    pub async fn exited(&self) -> Option<i32> {
        self.running.ended().await.0
    }

    /// Has no effect on a container without a terminal.
    pub fn resize(&self, size: TerminalSize) {
        if let Some(command) = &self.running.command {
            command.resize(size);
        }
    }
}

impl std::ops::Deref for Process {
    type Target = Observer;

    fn deref(&self) -> &Observer {
        &self.0
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.running.killed.cancel();
    }
}
