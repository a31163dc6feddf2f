//! The back end, and each bot's workspace as a whole: its limits, its state, and Restart.

mod sessions;

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
    time::Duration,
};

use async_trait::async_trait;
use berth_model::{BotId, ChatId, Problem, RestartCause, Topic, WorkspaceState};
use berth_workspace::{Backend, Container, Launch, Output};
pub use sessions::{LOGIN_COPY, keep_session_of};
use tokio::sync::SetOnce;

use crate::{
    Result,
    announcements::{Affected, Announcement, Announcer, Listener, Renewal},
    bots::{Bots, ManagedBot, MemberBot},
    changes::Changes,
    failure::internal,
    intents::Intents,
    keyed_locks::KeyedLocks,
    settings::Settings,
    tasks::Tasks,
};

const COMMAND_TIME_LIMIT: Duration = Duration::from_secs(120);
const COMMAND_OUTPUT_LIMIT: usize = 32 * 1024 * 1024;

owner! {
    Workspaces
    needs { changes: Arc<Changes>, tasks: Tasks, announcer: Announcer, intents: Arc<Intents>, bots: Arc<Bots> }
    keeps {
        backend: SetOnce<Result<Arc<dyn Backend>>>,
        restarts: KeyedLocks<BotId>,
        /// Bots whose home still holds sessions and snapshots, as in data format 1.
        outdated: Mutex<HashSet<BotId>>,
        upgrades: KeyedLocks<BotId>,
        /// Held while a chat's session files are moved.
        sessions: KeyedLocks<ChatId>,
    }
}

impl Workspaces {
    /// Trying the host's sandbox takes longer than all else at the start, so only what needs it waits.
    pub fn connect(self: &Arc<Self>, settings: Arc<Settings>, installation: String) {
        let workspaces = self.clone();
        self.tasks.spawn_to_end(async move {
            let connecting =
                berth_workspace::connect(&settings.backend, &settings.data_dir, &installation);
            let backend = match (workspaces.tasks.closing().run_until_cancelled(connecting)).await {
                Some(connected) => connected.map_err(|fault| Problem::SandboxUnavailable {
                    reason: fault.to_string(),
                    remedy: fault.remedy().to_owned(),
                }),
                None => Err(Problem::Offline),
            };
            workspaces.backend.set(backend).ok();
        });
    }

    pub async fn backend(&self) -> Result<&dyn Backend> {
        self.backend.wait().await.as_deref().map_err(Problem::clone)
    }

    pub async fn state(&self, bot: &MemberBot) -> Result<WorkspaceState> {
        let backend = self.backend().await?;
        let description = backend.describe();
        Ok(WorkspaceState {
            backend: description.kind,
            containers: backend.running(Some(bot.id)).len(),
            default_memory_mib: description.default_memory_mib,
            enforces_memory: description.enforces.memory,
            enforces_cpus: description.enforces.cpus,
            enforces_processes: description.enforces.processes,
            limits_per_bot: description.limits_per_bot,
            network_closed: description.network_closed,
            attaches_folders: description.attaches_folders,
            default_image: description.image,
        })
    }

    /// Ends everything that runs in it. Running turns go on in new containers, with the current limits.
    pub async fn restart(&self, bot: &ManagedBot) -> Result<()> {
        let _restarting = self.restarts.lock(bot.id).await;
        let renewal = Renewal::Now(RestartCause::WorkspaceRestarted);
        self.announcer
            .setup_changed(bot.id, Affected::Everything, renewal)
            .await?;
        self.backend().await?.end_all(bot.id).await;
        self.changes.announce(Topic::Chats(bot.id));
        Ok(())
    }

    /// A container that started sooner would be ended by the restart.
    pub async fn wait_for_restart(&self, bot: BotId) {
        self.restarts.lock(bot).await;
    }

    /// Every launch passes here, so none sees a home that is not yet upgraded.
    pub async fn with_limits(&self, launch: Launch) -> Result<Launch> {
        self.upgrade(launch.bot).await?;
        let settings = self.bots.settings(launch.bot).await?;
        Ok(Launch {
            limits: settings.limits,
            image: settings.image,
            ..launch
        })
    }

    pub async fn start(&self, launch: Launch) -> anyhow::Result<Container> {
        let launch = self.with_limits(launch).await?;
        self.backend().await?.start(launch).await
    }

    /// Runs a short command of Berth's own, which must succeed.
    pub async fn run(&self, bot: BotId, words: &[&str]) -> Result<()> {
        self.run_in(with_command(Launch::new(bot), words)).await
    }

    pub async fn run_in(&self, launch: Launch) -> Result<()> {
        succeeded(self.output(launch).await?)
    }

    /// What a short command prints, with the workspace read-only.
    pub async fn read(&self, mut launch: Launch) -> Result<String> {
        launch.read_only = true;
        Ok(String::from_utf8_lossy(&self.output(launch).await?.stdout).into_owned())
    }

    async fn output(&self, launch: Launch) -> Result<Output> {
        let backend = self.backend().await?;
        let launch = self.with_limits(launch).await?;
        let running =
            berth_workspace::run(backend, launch, COMMAND_TIME_LIMIT, COMMAND_OUTPUT_LIMIT);
        running.await.map_err(internal)
    }
}

fn succeeded(output: Output) -> Result<()> {
    let said = String::from_utf8_lossy(&output.stderr);
    match output.code {
        Some(0) => Ok(()),
        _ if said.contains("No space left on device") => Err(Problem::DiskFull),
        _ => Err(internal(anyhow::anyhow!(
            "a command in the workspace failed: {said}"
        ))),
    }
}

pub fn with_command(launch: Launch, words: &[&str]) -> Launch {
    Launch {
        command: words.iter().map(|&word| word.to_owned()).collect(),
        ..launch
    }
}

#[async_trait]
impl Listener for Workspaces {
    async fn hear(self: Arc<Self>, announcement: &Announcement) -> Result<()> {
        if let Announcement::BotDeleted(bot) = announcement {
            self.backend().await?.remove(*bot).await.map_err(internal)?;
        }
        Ok(())
    }
}
