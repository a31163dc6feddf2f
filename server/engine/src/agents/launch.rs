//! Starts an agent in a container of its own, up to an open session.

use std::time::Duration;

use berth_acp::{Agent, Context, Opened, Report, Stdio};
use berth_adapters::Installed;
use berth_gateway::ProxyEndpoint;
use berth_model::{ChatId, Program, SetupMode, Stop, StopReason, UserId};
use berth_workspace::{Launch, Mount, Process};
use tokio::{sync::mpsc, time::timeout};

use tokio_util::task::AbortOnDropHandle;

use super::{Containers, Setup, credentials::OnFailure, custom, package_folder};
use crate::{Engine, chats::Inbox, network::NetworkPolicy};

/// How long an agent gets to save its session before it is killed.
const GRACE: Duration = Duration::from_millis(500);
const REPORT_BACKLOG: usize = 256;

pub struct Order {
    pub setup: Setup,
    /// The folders and the directory. The command and the rest are added here.
    pub place: Launch,
    /// Whether the agent is told to do without write tools.
    pub read_only: bool,
    pub trusted: bool,
    pub instructions: Option<String>,
    pub resume: Option<String>,
    pub chat: Option<Inbox>,
    /// `None` outside a chat, where an agent gets no MCP servers either.
    pub conversation: Option<Conversation>,
    pub on_failure: OnFailure,
}

#[derive(Clone, Copy)]
pub struct Conversation {
    pub chat: ChatId,
    pub owner: UserId,
    pub group: bool,
}

pub(super) enum Runtime {
    Container(Process),
    /// The built-in agent, which owns the containers that it starts.
    InProcess(AbortOnDropHandle<()>),
}

/// Dropping it kills the container.
pub struct LiveAgent {
    pub agent: Agent,
    pub reports: mpsc::Receiver<Report>,
    pub opened: Opened,
    pub setup: Setup,
    pub containers: Containers,
    pub(super) runtime: Runtime,
    pub(super) door: ProxyEndpoint,
    /// Also keeps the package from being pruned.
    pub(super) package: Option<Installed>,
}

impl LiveAgent {
    pub fn version(&self) -> String {
        self.package
            .as_ref()
            .map(|package| package.version.clone())
            .or(self.agent.version())
            .unwrap_or_default()
    }

    /// The command lines of what it runs, apart from its own programs.
    pub fn commands(&self) -> impl Future<Output = Vec<String>> + use<> {
        let (containers, own) = (
            self.containers.clone(),
            self.package.as_ref().map(package_folder),
        );
        let is_built_in = matches!(self.runtime, Runtime::InProcess(_));
        async move {
            // The built-in agent's containers that have a command of their own hold MCP servers.
            let lines = containers.command_lines(!is_built_in).await;
            lines
                .into_iter()
                .filter(|line| own.as_ref().is_none_or(|folder| !line.contains(folder)))
                .collect()
        }
    }

    /// Ends it so that its session has the open requests as interrupted, and not as refused.
    pub async fn kill(mut self) {
        if matches!(self.runtime, Runtime::Container(_)) {
            return self.containers.end().await;
        }
        // An open request that is dropped first would reach the built-in agent as refused.
        self.agent.interrupt();
        let turn_ended = async {
            while let Some(report) = self.reports.recv().await
                && !matches!(report, Report::TurnEnded(_) | Report::Failed(_))
            {}
        };
        let _ = timeout(GRACE, turn_ended).await;
        self.end().await;
    }

    /// Returns once no process of it is left.
    pub async fn end(self) {
        // Closing stdin asks it to exit.
        drop((self.agent, self.reports, self.door));
        match self.runtime {
            Runtime::Container(process) => drop(timeout(GRACE, process.exited()).await),
            Runtime::InProcess(task) => drop(timeout(GRACE, task).await),
        }
        self.containers.end().await;
    }
}

impl Engine {
    pub(crate) async fn launch(
        &self,
        order: Order,
        installing: impl Fn(u32),
    ) -> Result<LiveAgent, Stop> {
        let setup = &order.setup;
        if let Some(conversation) = order.conversation.filter(|_| setup.id.is_built_in()) {
            return self.launch_built_in(&order, conversation).await;
        }
        let package = self
            .adapter(setup, installing)
            .await
            .map_err(|detail| StopReason::NotStarted.because(detail))?;
        let (failure, failed) = match (self.launch_package(&order, package.clone()).await, package)
        {
            (Ok(live), package) => {
                self.note_working(setup, package).await;
                return Ok(live);
            }
            (Err(stop), Some(failed))
                if matches!(
                    stop.reason,
                    StopReason::Crashed | StopReason::Garbled | StopReason::Unresponsive
                ) =>
            {
                (stop, failed)
            }
            (Err(stop), _) => return Err(stop),
        };
        let Some(baseline) = self.baseline_instead_of(setup, &failed).await else {
            return Err(failure);
        };
        // If the baseline fails too, the version was not to blame.
        let live = self.launch_package(&order, Some(baseline.clone())).await?;
        self.fall_back(setup, baseline, &failed, failure.detail);
        Ok(live)
    }

    async fn note_working(&self, setup: &Setup, package: Option<Installed>) {
        let version = package.map(|package| package.version);
        if setup.stored.custom.is_some() && version != setup.stored.last_working_version {
            let note = |setup: &mut Setup| {
                setup.stored.last_working_version = version;
                Ok(())
            };
            let _ = self.edit_setup(setup.bot, &setup.id, note).await;
        }
    }

    async fn launch_package(
        &self,
        order: &Order,
        package: Option<Installed>,
    ) -> Result<LiveAgent, Stop> {
        let (launch, context, door) = self
            .describe(order, package.as_ref())
            .await
            .map_err(not_started)?;

        let container = self.start_container(launch).await.map_err(not_started)?;

        let containers = Containers::default();
        containers.add(&container.process);
        let stdio = Stdio {
            stdin: container.stdin,
            stdout: container.stdout,
            stderr: container.stderr,
        };
        let (agent, reports, opened) = self.connect(order, context, stdio).await?;
        Ok(LiveAgent {
            agent,
            reports,
            opened,
            setup: order.setup.clone(),
            containers,
            runtime: Runtime::Container(container.process),
            door,
            package,
        })
    }

    /// Greets a started agent, and opens or resumes its session.
    pub(super) async fn connect(
        &self,
        order: &Order,
        context: Context,
        stdio: Stdio,
    ) -> Result<(Agent, mpsc::Receiver<Report>, Opened), Stop> {
        let (sender, reports) = mpsc::channel(REPORT_BACKLOG);
        let limit = self.settings.agent_start_limit;
        let agent = Agent::connect(order.setup.profile(), context, stdio, limit, sender).await?;
        let opened = agent.open(order.resume.as_deref()).await?;
        Ok((agent, reports, opened))
    }

    async fn describe(
        &self,
        order: &Order,
        package: Option<&Installed>,
    ) -> anyhow::Result<(Launch, Context, ProxyEndpoint)> {
        let (setup, mut launch) = (&order.setup, order.place.clone());
        let mut wiring = self.wiring(setup, &order.on_failure)?;
        let mcp_servers = self
            .mcp_servers_for(order)
            .await?
            .iter()
            .map(|server| server.for_external_agent(&mut wiring.routes))
            .collect::<anyhow::Result<_>>()?;
        let context = Context {
            login: wiring.login,
            mcp_servers,
            nested_sandbox: self.backend().await?.describe().nested_namespaces,
            directory: launch.directory.clone(),
            read_only: order.read_only,
            trusted: order.trusted,
            instructions: order.instructions.clone(),
            package: package.map(|package| package.package.clone()),
        };
        let preparation = setup.profile().prepare(&context);
        launch.command = preparation.wrapper;
        launch.env.extend(preparation.env);
        let files = preparation.files.into_iter();
        launch
            .files
            .extend(files.map(|(place, content)| (place, content.into())));

        if let Some(package) = package {
            launch.mounts.push(Mount {
                host: package.dir.clone(),
                inside: package_folder(package),
            });
            launch
                .command
                .push(format!("{}/{}", package_folder(package), package.bin));
        }
        if let Some(custom) = &setup.stored.custom {
            if let Program::Command(command) = &custom.program {
                launch.command.extend(custom::words(command)?);
            }
            launch.command.extend(custom::words(&custom.arguments)?);
            launch.env.extend(custom.variables.iter().cloned());
        }
        launch.env.extend(wiring.env);

        let vendor_hosts = if setup.stored.mode == SetupMode::SelfManaged {
            setup.profile().vendor_hosts
        } else {
            &[]
        };
        let policy = NetworkPolicy {
            vendor_hosts: vendor_hosts.to_vec(),
            ..NetworkPolicy::new(self, setup.bot)
        }
        .asking_in(order.chat.clone());
        let door = policy.open(wiring.routes, &mut launch).await?;
        Ok((launch, context, door))
    }
}

pub fn not_started(error: anyhow::Error) -> Stop {
    StopReason::NotStarted.because(format!("{error:#}"))
}
