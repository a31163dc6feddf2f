//! Starts an agent in a container of its own, up to an open session.

use std::time::Duration;

use berth_acp::{Agent, Context, Opened, Report, Stdio};
use berth_adapters::Installed;
use berth_gateway::Door;
use berth_model::{Program, SetupMode, Stop, StopReason};
use berth_workspace::{Launch, Mount, Process};
use tokio::{sync::mpsc, time::timeout};

use super::{Setup, credentials::OnFailure, custom, package_folder};
use crate::{Engine, chats::Inbox, network::Fence};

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
    pub on_failure: OnFailure,
}

/// Dropping it kills the container.
pub struct LiveAgent {
    pub agent: Agent,
    pub reports: mpsc::Receiver<Report>,
    pub opened: Opened,
    pub setup: Setup,
    process: Process,
    door: Door,
    /// Also keeps the package from being pruned.
    package: Option<Installed>,
}

impl LiveAgent {
    pub fn version(&self) -> String {
        self.package
            .as_ref()
            .map(|package| package.version.clone())
            .or(self.agent.version())
            .unwrap_or_default()
    }

    /// Returns once no process of it is left.
    pub async fn end(self) {
        // Closing stdin asks it to exit.
        drop((self.agent, self.reports, self.door));
        let _ = timeout(GRACE, self.process.exited()).await;
        self.process.end().await;
    }
}

impl Engine {
    pub(crate) async fn launch(
        &self,
        order: Order,
        installing: impl Fn(u32),
    ) -> Result<LiveAgent, Stop> {
        let setup = &order.setup;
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
        let not_started =
            |error: anyhow::Error| StopReason::NotStarted.because(format!("{error:#}"));
        let (launch, context, door) = self
            .describe(order, package.as_ref())
            .map_err(not_started)?;
        let backend = self
            .backend()
            .map_err(|problem| not_started(problem.into()))?;
        let container = backend.start(launch).await.map_err(not_started)?;

        let stdio = Stdio {
            stdin: container.stdin,
            stdout: container.stdout,
            stderr: container.stderr,
        };
        let (sender, reports) = mpsc::channel(REPORT_BACKLOG);
        let agent = Agent::connect(
            order.setup.profile(),
            context,
            stdio,
            self.settings.agent_start_limit,
            sender,
        )
        .await?;
        let opened = agent.open(order.resume.as_deref()).await?;
        Ok(LiveAgent {
            agent,
            reports,
            opened,
            setup: order.setup.clone(),
            process: container.process,
            door,
            package,
        })
    }

    fn describe(
        &self,
        order: &Order,
        package: Option<&Installed>,
    ) -> anyhow::Result<(Launch, Context, Door)> {
        let (setup, mut launch) = (&order.setup, order.place.clone());
        let wiring = self.wiring(setup, &order.on_failure)?;
        let context = Context {
            login: wiring.login,
            directory: launch.directory.clone(),
            read_only: order.read_only,
            trusted: order.trusted,
            instructions: order.instructions.clone(),
            package: package.map(|package| package.package.clone()),
        };
        let preparation = setup.profile().prepare(&context);
        launch.command = preparation.wrapper;
        launch.env.extend(preparation.env);
        launch.files.extend(preparation.files);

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
        let fence = Fence {
            engine: self.clone(),
            bot: setup.bot,
            vendor_hosts: vendor_hosts.to_vec(),
            chat: order.chat.clone(),
        };
        let door = fence.open(wiring.routes, &mut launch)?;
        Ok((launch, context, door))
    }
}
