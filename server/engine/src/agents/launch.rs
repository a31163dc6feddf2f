//! Starts an agent, up to an open session.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use berth_acp::{Agent, Context, Login, Report, Runtime, Stdio};
use berth_adapters::Installed;
use berth_gateway::ProxyEndpoint;
use berth_model::{
    AdapterState, ChatId, McpOffer, Notice, Program as CustomProgram, SetupMode, Skill, Stop,
    StopReason, UserId,
};
use berth_workspace::{GATEWAY_VARIABLES, Launch, Mount, Private};
use jiff::tz::TimeZone;
use tokio::sync::mpsc;

use super::{
    Agents, LiveAgent, ModelWatch, Setup, containers::Containers, live::Program, package_folder,
};
use crate::{command_lines::words, network::Allowance, workspaces::LOGIN_COPY};

const REPORT_BACKLOG: usize = 256;
const WITH_TOOLS: &str = "/etc/berth/with-tools";
/// Agents run commands in login shells, and an image's /etc/profile sets `PATH` anew.
const PROFILE: (&str, &str) = (
    "/etc/profile.d/berth.sh",
    "PATH=$BERTH_TOOL_PATH:$PATH:/opt/berth/tools/sets/common\n",
);

pub struct LaunchRequest {
    pub setup: Setup,
    /// The folders and the directory. The command and the rest are added here.
    pub launch: Launch,
    /// Whether the agent is told to do without write tools.
    pub read_only: bool,
    pub trusted: bool,
    pub instructions: Option<String>,
    /// Where the agent is, and its user's own instructions.
    pub briefing: String,
    /// Its user's. The launch has their folder mounted.
    pub skills: Vec<Skill>,
    pub time_zone: TimeZone,
    pub resume: Option<String>,
    /// The cursor at which to fork that session.
    pub fork_at: Option<String>,
    /// `None` outside a chat, where an agent gets no MCP servers either.
    pub conversation: Option<Conversation>,
    pub allowance: Allowance,
    pub watch: Arc<dyn ModelWatch>,
}

#[derive(Clone, Copy)]
pub struct Conversation {
    pub chat: ChatId,
    pub models_of: Option<UserId>,
    pub group: bool,
}

pub type Launched = (LiveAgent, mpsc::Receiver<Report>);

/// An agent that has not been greeted yet.
pub(super) struct Started {
    pub program: Program,
    pub stdio: Stdio,
    pub context: Context,
    pub containers: Containers,
    pub endpoint: ProxyEndpoint,
}

impl LaunchRequest {
    /// With no login, MCP servers or package yet.
    pub(super) fn context(&self) -> Context {
        Context {
            login: Login::Own,
            mcp_servers: Vec::new(),
            nested_sandbox: false,
            directory: self.launch.directory.clone(),
            read_only: self.read_only,
            trusted: self.trusted,
            instructions: None,
            briefing: String::new(),
            package: None,
        }
    }
}

impl Agents {
    pub async fn launch(
        &self,
        request: LaunchRequest,
        installing: impl Fn(u32),
    ) -> Result<Launched, Stop> {
        let setup = &request.setup;
        self.workspaces.wait_for_restart(setup.bot).await;
        if let Runtime::InServer = setup.profile().runtime {
            let started = self.start_built_in(&request).await;
            return self.connect(&request, started).await;
        }
        let package = self.adapters.package(setup, installing).await;
        let package = package.map_err(|detail| StopReason::NotStarted.because(detail))?;
        let started = self.start_in_container(&request, package.clone()).await;
        let (failure, failed) = match (self.connect(&request, started).await, package) {
            (Ok(launched), _) => return Ok(launched),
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
        let Some(baseline) = self.adapters.baseline_instead_of(setup, &failed).await else {
            return Err(failure);
        };
        // If the baseline fails too, the version was not to blame.
        let started = self
            .start_in_container(&request, Some(baseline.clone()))
            .await;
        let launched = self.connect(&request, started).await?;
        self.adapters
            .fall_back(setup, baseline, &failed, failure.detail);
        Ok(launched)
    }

    /// Call it after a completed turn: a version that only starts may still be broken.
    pub async fn note_working(&self, live: &LiveAgent) {
        let (setup, version) = (&live.setup, live.package().map(|it| it.version.clone()));
        let Ok(saved) = self.setups.get(setup.bot, &setup.id).await else {
            return;
        };
        if saved.stored.revision == setup.stored.revision
            && version != saved.stored.last_working_version
        {
            let note = |setup: &mut Setup| {
                setup.stored.last_working_version = version;
                Ok(())
            };
            let _ = self.setups.edit(setup.bot, &setup.id, note).await;
        }
    }

    /// What to tell a chat whose agent does not run in the version that is wanted.
    pub fn fallback_notice(&self, setup: &Setup) -> Option<Notice> {
        match self.adapters.state(setup)? {
            AdapterState::Baseline { version, fallback } => Some(Notice::OlderAgent {
                name: version,
                wanted: fallback.wanted?,
            }),
            _ => None,
        }
    }

    /// Greets a started agent, and opens or resumes its session.
    async fn connect(
        &self,
        request: &LaunchRequest,
        started: anyhow::Result<Started>,
    ) -> Result<Launched, Stop> {
        let started = started.map_err(|it| StopReason::NotStarted.because(format!("{it:#}")))?;
        let (sender, reports) = mpsc::channel(REPORT_BACKLOG);
        let profile = request.setup.profile();
        let limit = self.settings.agent_start_limit;
        let opening = async {
            let agent =
                Agent::connect(profile, started.context, started.stdio, limit, sender).await?;
            let opened = match (&request.resume, &request.fork_at) {
                (Some(session), Some(cursor)) => agent.fork(session, cursor).await?,
                (session, _) => agent.open(session.as_deref()).await?,
            };
            Ok((opened, agent))
        };
        let (opened, agent) = match opening.await {
            Err(Stop { detail, .. }) if started.containers.ran_out_of_memory().await => {
                return Err(StopReason::OutOfMemory.because(detail));
            }
            opened => opened?,
        };
        let live = LiveAgent {
            opened,
            scratch_home: request.launch.scratch_home,
            watch: request.watch.clone(),
            agent,
            setup: request.setup.clone(),
            containers: started.containers,
            program: started.program,
            own_commands: OnceLock::new(),
            endpoint: started.endpoint,
        };
        Ok((live, reports))
    }

    async fn start_in_container(
        &self,
        request: &LaunchRequest,
        package: Option<Installed>,
    ) -> anyhow::Result<Started> {
        let setup = &request.setup;
        let mut wiring = self.wiring(setup, &request.watch)?;
        let mut mcp_servers = self.mcp_offers(request, &mut wiring.routes).await?;
        let is_self_managed = setup.stored.mode == SetupMode::SelfManaged;
        let vendor = setup.profile().vendor().filter(|_| is_self_managed);
        let allowance = Allowance {
            routes: wiring.routes,
            vendor_hosts: vendor.map_or(Vec::new(), |vendor| vendor.hosts.to_vec()),
            ..request.allowance.clone()
        };
        let mut launch = request.launch.clone();
        let endpoint = self.network.open(&mut launch, allowance).await?;
        for server in &mut mcp_servers {
            // Codex gives a server only the variables that its offer has, and a few such as `PATH`.
            if let McpOffer::Stdio { env, .. } = server {
                let gateway = GATEWAY_VARIABLES.map(|(name, value)| (name.into(), value.into()));
                let all = gateway
                    .into_iter()
                    .chain(launch.env.clone())
                    .chain(env.drain(..));
                *env = Vec::from_iter(BTreeMap::from_iter(all));
            }
        }
        let backend = self.workspaces.backend().await?;
        let context = Context {
            login: wiring.login,
            mcp_servers,
            nested_sandbox: backend.describe().nested_namespaces,
            instructions: request.instructions.clone(),
            briefing: request.briefing.clone(),
            package: package.as_ref().map(|package| package.package.clone()),
            ..request.context()
        };
        let preparation = setup.profile().prepare(&context);
        launch.command = preparation.wrapper;
        launch.command.extend(["/bin/sh".into(), WITH_TOOLS.into()]);
        let tool_path = std::mem::take(&mut launch.path).join(":");
        launch.env.push(("BERTH_TOOL_PATH".into(), tool_path));
        let scripts = [(WITH_TOOLS, include_str!("with_tools.sh")), PROFILE];
        launch
            .files
            .extend(scripts.map(|(path, text)| (path.into(), text.as_bytes().into())));
        launch.env.extend(preparation.env);
        let session = launch
            .private
            .map_or("/tmp/berth/session", |_| Private::SESSION);
        launch
            .env
            .push(("BERTH_SESSION_DIR".into(), session.into()));
        launch.env.extend(
            launch
                .scratch_home
                .then(|| ("BERTH_LOGIN_COPY".into(), LOGIN_COPY.into())),
        );
        let files = preparation.files.into_iter();
        launch
            .files
            .extend(files.map(|(path, content)| (path, content.into())));

        if let Some(package) = &package {
            let inside = package_folder(package);
            launch.command.push(format!("{inside}/{}", package.bin));
            let host = package.dir.clone();
            launch.mounts.push(Mount { host, inside });
        }
        if let Some(custom) = &setup.stored.custom {
            if let CustomProgram::Command(command) = &custom.program {
                launch.command.extend(words(command)?);
            }
            launch.command.extend(words(&custom.arguments)?);
            launch.env.extend(custom.variables.iter().cloned());
        }
        launch.env.extend(wiring.env);

        let container = self.workspaces.start(launch).await?;
        let containers = Containers::default();
        containers.add(&container.process);
        Ok(Started {
            program: Program::Container(container.process, package),
            stdio: Stdio {
                stdin: container.stdin,
                stdout: container.stdout,
                stderr: container.stderr,
            },
            context,
            containers,
            endpoint,
        })
    }
}
