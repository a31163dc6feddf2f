//! One command in a container.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use tokio::io::{self, AsyncWriteExt, BufReader};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::link::{Incoming, Link, Outgoing};
use super::messages::{Event, Request};
use super::pool::Lease;
use super::store::Copies;
use crate::container::Control;
use crate::{Container, Exit, Launch, PROJECTS, Process, TerminalSize, environment, gateway};

const PIPE: usize = 64 << 10;
const ANSWER_LIMIT: Duration = Duration::from_secs(10);
/// Twice what the supervisor opens.
const CONNECTION_LIMIT: usize = 256;
/// The exit code of a process that got SIGKILL.
const KILLED: i32 = 137;

struct Command {
    link: Arc<Link>,
    copies: Option<Copies>,
    killed: CancellationToken,
    memory_kills: AtomicU64,
    exit: watch::Sender<Option<Exit>>,
}

pub async fn start(
    lease: Lease,
    launch: &Launch,
    copies: Option<Copies>,
) -> anyhow::Result<Container> {
    let link = lease.instance.link.clone();
    let (channel, events) = (link.next_number(), link.listen());
    let (stdout, stderr) = (link.incoming(channel), link.incoming(channel + 1));
    let keyboard = link.outgoing(channel);
    let directory = Some(launch.directory.as_str()).filter(|directory| !directory.is_empty());
    let order = Request::Start {
        channel,
        command: launch.command.clone(),
        env: environment::in_image(launch, &lease.instance.environment),
        directory: directory.unwrap_or(PROJECTS).to_owned(),
        gateway: launch.gateway.is_some(),
        terminal: launch.terminal,
    };
    if let Err(error) = link.ask::<()>(&order).await {
        lease.give_back();
        return Err(error.context("the command did not start"));
    }

    let (stdin, typed) = io::duplex(PIPE);
    tokio::spawn(keyboard.send(typed));
    let command = Arc::new(Command {
        link,
        copies,
        killed: CancellationToken::new(),
        memory_kills: AtomicU64::new(0),
        exit: watch::Sender::new(None),
    });
    tokio::spawn(
        command
            .clone()
            .supervise(lease, events, launch.gateway.clone()),
    );
    Ok(Container {
        stdin: Box::new(stdin),
        // Every read is answered with credit, so they had better be large.
        stdout: Box::new(BufReader::with_capacity(PIPE, stdout)),
        stderr: Box::new(BufReader::new(stderr)),
        process: Process::new(command),
    })
}

impl Command {
    async fn supervise(
        self: Arc<Self>,
        lease: Lease,
        events: mpsc::Receiver<Event>,
        gateway: Option<PathBuf>,
    ) {
        let mut code = tokio::select! {
            biased;
            () = self.killed.cancelled() => None,
            code = self.serve(events, gateway) => code,
            () = self.link.closed.cancelled() => None,
        };
        // The end of an agent's container is the engine's to confirm, not the supervisor's.
        let kept = code.is_some() && lease.give_back();
        if !kept && lease.instance.life.end().await {
            self.memory_kills.fetch_add(1, Ordering::SeqCst);
            code = code.or(Some(KILLED));
        }
        drop(lease);
        let out_of_memory = self.memory_kills.load(Ordering::SeqCst) > 0;
        self.exit.send_replace(Some(Exit {
            code,
            out_of_memory,
        }));
    }

    /// Relays connections until the command exits.
    async fn serve(
        &self,
        mut events: mpsc::Receiver<Event>,
        gateway: Option<PathBuf>,
    ) -> Option<i32> {
        let mut connections = JoinSet::new();
        loop {
            match events.recv().await? {
                Event::Exit { code, kills } => {
                    self.memory_kills.fetch_max(kills, Ordering::SeqCst);
                    return Some(code);
                }
                Event::Connection(incoming, outgoing) => {
                    while connections.try_join_next().is_some() {}
                    if let Some(folder) = gateway
                        .clone()
                        .filter(|_| connections.len() < CONNECTION_LIMIT)
                    {
                        connections.spawn(relay(incoming, outgoing, folder));
                    }
                }
            }
        }
    }

    async fn ask<T: serde::de::DeserializeOwned>(
        &self,
        request: Request,
    ) -> anyhow::Result<Option<T>> {
        if !self.is_running() {
            return Ok(None);
        }
        let answer = timeout(ANSWER_LIMIT, self.link.ask(&request)).await?;
        // A kept container may already run someone else's command.
        if !self.is_running() || self.link.closed.is_cancelled() {
            return Ok(None);
        }
        answer.map(Some)
    }
}

async fn relay(incoming: Incoming, outgoing: Outgoing, folder: PathBuf) {
    let (from_gateway, mut to_gateway) = match gateway::connect(&folder).await {
        Ok(socket) => socket.into_split(),
        Err(error) => return tracing::warn!(%error, ?folder, "cannot reach the gateway"),
    };
    let upload = async move {
        if let Err(error) = io::copy_buf(
            &mut BufReader::with_capacity(PIPE, incoming),
            &mut to_gateway,
        )
        .await
        {
            tracing::debug!(%error, "a connection to the gateway broke off");
        }
        let _ = to_gateway.shutdown().await;
    };
    tokio::join!(upload, outgoing.send(from_gateway));
}

#[async_trait]
impl Control for Command {
    async fn exited(&self) -> Exit {
        let mut exit = self.exit.subscribe();
        let exit = exit.wait_for(Option::is_some).await;
        exit.ok().and_then(|exit| *exit).unwrap_or(Exit {
            code: None,
            out_of_memory: false,
        })
    }

    fn kill(&self) {
        self.killed.cancel();
    }

    fn resize(&self, size: TerminalSize) {
        self.link.tell(&Request::Resize { size });
    }

    fn is_running(&self) -> bool {
        self.exit.borrow().is_none()
    }

    async fn memory_kills(&self) -> u64 {
        match self.ask(Request::Kills).await {
            Ok(Some(kills)) => drop(self.memory_kills.fetch_max(kills, Ordering::SeqCst)),
            // The container is ending, perhaps for this very reason.
            Ok(None) => drop(self.exited().await),
            Err(error) => tracing::warn!("cannot count out-of-memory kills: {error:#}"),
        }
        self.memory_kills.load(Ordering::SeqCst)
    }

    async fn processes(&self) -> anyhow::Result<Vec<String>> {
        Ok(self.ask(Request::Processes).await?.unwrap_or_default())
    }

    async fn refresh_mounts(&self) -> anyhow::Result<()> {
        match &self.copies {
            Some(copies) => copies.refresh().await,
            None => Ok(()),
        }
    }
}
