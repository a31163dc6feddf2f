//! An agent that runs, with an open session.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use berth_acp::{Agent, Opened};
use berth_adapters::Installed;
use berth_gateway::ProxyEndpoint;
use berth_workspace::{Guest, Process};
use futures::{FutureExt, future::join};
use tokio::time::timeout;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{ModelWatch, Setup, containers::Containers, package_folder};

/// How long an agent gets to save its session before it is killed.
const GRACE: Duration = Duration::from_millis(500);

/// Dropping it kills its containers.
pub struct LiveAgent {
    pub agent: Agent,
    pub opened: Opened,
    pub setup: Setup,
    pub containers: Containers,
    pub scratch_home: bool,
    pub watch: Arc<dyn ModelWatch>,
    pub(super) program: Program,
    /// What it ran before its first prompt. Anything else is work of the agent's.
    pub(super) own_commands: OnceLock<Vec<String>>,
    pub endpoint: ProxyEndpoint,
}

pub(super) enum Program {
    /// Holding the package keeps it from being pruned.
    Container(Process, Option<Installed>),
    /// A task of the server, which starts containers of its own.
    Task {
        _task: AbortOnDropHandle<()>,
        ended: CancellationToken,
    },
}

impl LiveAgent {
    pub(super) fn package(&self) -> Option<&Installed> {
        match &self.program {
            Program::Container(_, package) => package.as_ref(),
            Program::Task { .. } => None,
        }
    }

    /// Of an external agent's container.
    pub fn guest(&self) -> Option<&Guest> {
        match &self.program {
            Program::Container(process, _) => Some(process.guest()),
            Program::Task { .. } => None,
        }
    }

    pub fn version(&self) -> String {
        let installed = self.package().map(|package| package.version.clone());
        installed.or(self.agent.version()).unwrap_or_default()
    }

    /// Call it ahead of each prompt. Only the first call looks.
    pub async fn note_own_commands(&self) {
        if self.own_commands.get().is_none() {
            self.own_commands.set(self.commands().await).ok();
        }
    }

    /// Whether something runs that its prompts have started.
    pub async fn has_work(&self) -> bool {
        match self.own_commands.get() {
            Some(own) => self.commands().await.iter().any(|it| !own.contains(it)),
            None => false,
        }
    }

    /// The command lines of what it runs, apart from its package's programs.
    async fn commands(&self) -> Vec<String> {
        // A task's containers that have a command of their own hold MCP servers.
        let is_container = matches!(self.program, Program::Container(..));
        let mut lines = self.containers.command_lines(is_container).await;
        if let Some(folder) = self.package().map(package_folder) {
            lines.retain(|line| !line.contains(&folder));
        }
        lines
    }

    /// Returns once no process of it is left, and all that it said has been reported. With `kill`,
    /// its session has the open requests as interrupted, and not as refused.
    pub async fn end(&self, kill: bool) {
        let exit = match &self.program {
            Program::Container(..) if kill => None,
            Program::Container(process, _) => Some(process.exited().map(drop).boxed()),
            Program::Task { ended, .. } => Some(ended.cancelled().boxed()),
        };
        if let Some(exit) = exit {
            timeout(GRACE, join(self.agent.close(), exit)).await.ok();
        }
        self.containers.end().await;
        timeout(GRACE, self.agent.close()).await.ok();
    }
}
