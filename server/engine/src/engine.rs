use std::{
    ops::Deref,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::Duration,
};

use berth_gateway::Gateway;
use berth_model::Problem;
use berth_workspace::{
    Backend, BackendSettings, DockerSettings, KubernetesSettings, Launch, Output,
};
use tokio::sync::SetOnce;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::Instrument;
use url::Url;

use crate::{
    Result,
    accounts::{Provider, Throttle},
    agents::{Adapters, ChatGpt},
    alerts::{Presence, Wording},
    backup::listen_for_backups,
    changes::Changes,
    chats::{Actors, Slots},
    data_folder::{FolderLock, create_data_dir},
    database::Database,
    failure::internal,
    projects::Clones,
    terminal::Terminals,
    vault::Vault,
};

/// Marks the containers and volumes of this installation.
pub(crate) const INSTALLATION_FACT: &str = "installation";
/// Where the workspaces were last, which a backup must know.
pub(crate) const BACKEND_FACT: &str = "backend";
pub(crate) const SAVE_FACT: &str =
    "INSERT INTO facts (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2";

const TIDY_EVERY: Duration = Duration::from_secs(24 * 60 * 60);
const COMMAND_TIME_LIMIT: Duration = Duration::from_secs(120);
const COMMAND_OUTPUT_LIMIT: usize = 32 * 1024 * 1024;

#[derive(Clone, Debug)]
pub enum BackendChoice {
    Bubblewrap,
    Docker {
        host: Option<String>,
        image: String,
    },
    Kubernetes {
        image: String,
        namespace: Option<String>,
        storage_class: Option<String>,
        volume_size: String,
    },
}

#[derive(Clone)]
pub struct Settings {
    pub data_dir: PathBuf,
    pub packages_dir: PathBuf,
    /// PostgreSQL. Without it, SQLite in the data folder.
    pub database_url: Option<String>,
    pub backend: BackendChoice,
    pub openai_issuer: Url,
    pub openai_url: Url,
    pub chatgpt_url: Url,
    pub anthropic_url: Url,
    /// How long an agent may take to answer while it starts.
    pub agent_start_limit: Duration,
    /// How long an agent with nothing to do is kept running.
    pub agent_idle_limit: Duration,
    /// How many external agents may run at once. Further turns wait.
    pub max_live_agents: usize,
    /// Words a push notification in a subscriber's language.
    pub wording: Wording,
}

#[derive(Clone)]
pub struct Engine(Arc<Parts>);

pub struct Parts {
    pub(crate) settings: Settings,
    pub(crate) database: Database,
    pub(crate) vault: Vault,
    pub(crate) gateway: Gateway,
    pub(crate) changes: Changes,
    pub(crate) throttle: Throttle,
    pub(crate) sign_on: OnceLock<Provider>,
    pub(crate) adapters: Adapters,
    pub(crate) chatgpt: ChatGpt,
    pub(crate) actors: Actors,
    pub(crate) slots: Slots,
    pub(crate) snapshots: crate::review::Snapshots,
    pub(crate) presence: Presence,
    /// Wakes the scheduler when a schedule changes or a run ends.
    pub(crate) schedules_changed: tokio::sync::Notify,
    pub(crate) clones: Clones,
    pub(crate) terminals: Terminals,
    /// Held while a setup or a bot's settings are read, changed and written back.
    pub(crate) editing: tokio::sync::Mutex<()>,
    pub(crate) closing: CancellationToken,
    pub(crate) tasks: TaskTracker,
    /// Trying the host's sandbox takes longer than all else at the start, so only what needs it waits.
    backend: SetOnce<Result<Arc<dyn Backend>>>,
    folder_lock: FolderLock,
}

impl Deref for Engine {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

impl Engine {
    pub async fn start(mut settings: Settings) -> anyhow::Result<Self> {
        settings.data_dir = create_data_dir(&settings.data_dir)?;
        settings.packages_dir = std::path::absolute(&settings.packages_dir)?;
        // A standby may share the folder, so it waits for the database first.
        let lock_first = settings
            .database_url
            .is_none()
            .then(|| FolderLock::take(&settings.data_dir))
            .transpose()?;
        let database =
            Database::connect(&settings.data_dir, settings.database_url.as_deref()).await?;
        database.become_leader().await;
        let folder_lock = match lock_first {
            Some(lock) => lock,
            None => FolderLock::take_when_free(&settings.data_dir).await?,
        };
        let vault = Vault::open(&settings.data_dir, &database).await?;
        let backend_settings = backend_settings(&settings, &database).await?;
        let backend = async {
            berth_workspace::connect(backend_settings)
                .await
                .map_err(|fault| Problem::SandboxUnavailable {
                    reason: fault.to_string(),
                    remedy: fault.remedy().to_owned(),
                })
        };

        let engine = Self(Arc::new(Parts {
            vault,
            gateway: Gateway::new()?,
            changes: Changes::default(),
            throttle: Throttle::default(),
            sign_on: OnceLock::new(),
            adapters: Adapters::new(settings.packages_dir.clone()),
            chatgpt: ChatGpt::new(settings.openai_issuer.clone())?,
            actors: Actors::default(),
            slots: Slots::new(settings.max_live_agents),
            presence: Presence::default(),
            snapshots: Default::default(),
            schedules_changed: tokio::sync::Notify::new(),
            clones: Clones::default(),
            terminals: Terminals::default(),
            editing: tokio::sync::Mutex::default(),
            closing: CancellationToken::new(),
            tasks: TaskTracker::new(),
            settings,
            database,
            backend: SetOnce::new(),
            folder_lock,
        }));
        let connecting = engine.clone();
        engine.tasks.spawn(async move {
            let backend = connecting.closing.run_until_cancelled(backend).await;
            connecting
                .backend
                .set(backend.unwrap_or(Err(Problem::Offline)))
                .ok();
        });
        if let Err(error) = listen_for_backups(&engine) {
            tracing::warn!(%error, "workspaces cannot be backed up while this server runs");
        }
        engine.resume_clones().await?;
        engine.recover_chats().await?;
        engine.spawn(engine.clone().run_schedules());
        engine.spawn(engine.clone().tidy());
        Ok(engine)
    }

    pub async fn shut_down(&self) {
        self.closing.cancel();
        self.tasks.close();
        self.tasks.wait().await;
        self.database.close().await;
        self.folder_lock.release();
    }

    /// Completes if another server may have taken over. This one must then shut down.
    pub async fn leadership_lost(&self) {
        self.database.leadership_lost().await;
    }

    pub async fn healthy(&self) -> bool {
        self.database
            .exists(sql!("SELECT name FROM facts LIMIT 1"))
            .await
            .is_ok()
    }

    pub async fn sandbox_fault(&self) -> Option<Problem> {
        self.backend().await.err()
    }

    pub(crate) async fn backend(&self) -> Result<&dyn Backend> {
        self.backend.wait().await.as_deref().map_err(Problem::clone)
    }

    /// Runs a short command of Berth's own in a workspace.
    pub(crate) async fn run_inside(&self, launch: Launch) -> Result<Output> {
        berth_workspace::run(
            self.backend().await?,
            self.with_limits(launch).await?,
            COMMAND_TIME_LIMIT,
            COMMAND_OUTPUT_LIMIT,
        )
        .await
        .map_err(internal)
    }

    /// Runs `work` until it ends or the engine shuts down.
    pub(crate) fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tasks
            .spawn(self.closing.clone().run_until_cancelled_owned(work));
    }

    /// Finishes `work` even if the request that asked for it is dropped half-way.
    pub(crate) async fn finish<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        self.tasks
            .spawn(work.in_current_span())
            .await
            .map_err(internal)?
    }

    async fn tidy(self) {
        loop {
            // Each failure is logged where it arises, and the next round tries again.
            let _ = self.prune_tokens().await;
            let _ = self.prune_audit().await;
            let _ = self.prune_uploads().await;
            let _ = self.prune_adapters().await;
            tokio::time::sleep(TIDY_EVERY).await;
        }
    }
}

async fn backend_settings(
    settings: &Settings,
    database: &Database,
) -> anyhow::Result<BackendSettings> {
    let add = "INSERT INTO facts (name, value) VALUES ($1, $2) ON CONFLICT (name) DO NOTHING";
    database
        .run(sql!(add, INSTALLATION_FACT, new_installation_id()))
        .await?;
    database
        .run(sql!(SAVE_FACT, BACKEND_FACT, settings.backend.name()))
        .await?;
    let read = sql!("SELECT value FROM facts WHERE name = $1", INSTALLATION_FACT);
    let (installation,) = database.one(read).await?;
    Ok(settings.backend.settings(&settings.data_dir, installation))
}

pub(crate) fn new_installation_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()[..12].to_owned()
}

impl BackendChoice {
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Docker { .. } => "docker",
            Self::Kubernetes { .. } => "kubernetes",
        }
    }

    pub(crate) fn settings(&self, data_dir: &Path, installation: String) -> BackendSettings {
        match self.clone() {
            Self::Bubblewrap => BackendSettings::Bubblewrap {
                bots_dir: data_dir.join("bots"),
            },
            Self::Docker { host, image } => BackendSettings::Docker(DockerSettings {
                installation,
                host,
                image,
            }),
            Self::Kubernetes {
                image,
                namespace,
                storage_class,
                volume_size,
            } => BackendSettings::Kubernetes(KubernetesSettings {
                installation,
                image,
                namespace,
                storage_class,
                volume_size,
            }),
        }
    }
}
