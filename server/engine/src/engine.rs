use std::{
    fs::{self, File, Permissions, TryLockError},
    ops::Deref,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, bail};
use berth_gateway::Gateway;
use berth_model::Problem;
use berth_workspace::{Backend, Bubblewrap, Launch, Output};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use url::Url;

use crate::{
    Result,
    accounts::Throttle,
    agents::{Adapters, ChatGpt},
    changes::Changes,
    chats::Actors,
    database::Database,
    failure::internal,
    projects::Clones,
    terminal::Terminals,
    vault::Vault,
};

const TIDY_EVERY: Duration = Duration::from_secs(24 * 60 * 60);
const COMMAND_TIME_LIMIT: Duration = Duration::from_secs(120);
const COMMAND_OUTPUT_LIMIT: usize = 32 * 1024 * 1024;

#[derive(Clone, Debug)]
pub struct Settings {
    pub data_dir: PathBuf,
    pub packages_dir: PathBuf,
    pub openai_issuer: Url,
    pub openai_url: Url,
    pub chatgpt_url: Url,
    pub anthropic_url: Url,
    /// How long an agent may take to answer while it starts.
    pub agent_start_limit: Duration,
    /// How long an agent with nothing to do is kept running.
    pub agent_idle_limit: Duration,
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
    pub(crate) adapters: Adapters,
    pub(crate) chatgpt: ChatGpt,
    pub(crate) actors: Actors,
    pub(crate) clones: Clones,
    pub(crate) terminals: Terminals,
    /// Held while a setup or a bot's settings are read, changed and written back.
    pub(crate) editing: tokio::sync::Mutex<()>,
    pub(crate) closing: CancellationToken,
    pub(crate) tasks: TaskTracker,
    backend: Result<Arc<dyn Backend>>,
    folder_lock: File,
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
        let folder_lock = lock(&settings.data_dir)?;
        let (database, backend) = tokio::join!(
            Database::open(&settings.data_dir),
            Bubblewrap::new(settings.data_dir.join("bots"))
        );
        let database = database?;
        let backend = match backend {
            Ok(backend) => Ok(Arc::new(backend) as Arc<dyn Backend>),
            Err(fault) => Err(Problem::SandboxUnavailable {
                reason: fault.to_string(),
                remedy: fault.remedy().to_owned(),
            }),
        };

        let engine = Self(Arc::new(Parts {
            vault: Vault::open(&settings.data_dir, &database).await?,
            gateway: Gateway::new()?,
            changes: Changes::default(),
            throttle: Throttle::default(),
            adapters: Adapters::new(settings.packages_dir.clone()),
            chatgpt: ChatGpt::new(settings.openai_issuer.clone())?,
            actors: Actors::default(),
            clones: Clones::default(),
            terminals: Terminals::default(),
            editing: tokio::sync::Mutex::default(),
            closing: CancellationToken::new(),
            tasks: TaskTracker::new(),
            settings,
            database,
            backend,
            folder_lock,
        }));
        engine.resume_clones().await?;
        engine.recover_chats().await?;
        engine.spawn(engine.clone().tidy());
        Ok(engine)
    }

    pub async fn shut_down(&self) {
        self.closing.cancel();
        self.tasks.close();
        self.tasks.wait().await;
        self.database.close().await;
        if let Err(error) = self.folder_lock.unlock() {
            tracing::warn!(%error, "could not unlock the data folder");
        }
    }

    pub async fn healthy(&self) -> bool {
        self.database
            .exists(sql!("SELECT name FROM facts LIMIT 1"))
            .await
            .is_ok()
    }

    pub fn sandbox_fault(&self) -> Option<Problem> {
        self.backend.as_ref().err().cloned()
    }

    pub(crate) fn backend(&self) -> Result<&dyn Backend> {
        self.backend.as_deref().map_err(Problem::clone)
    }

    /// Runs a short command of Berth's own in a workspace.
    pub(crate) async fn run_inside(&self, launch: Launch) -> Result<Output> {
        berth_workspace::run(
            self.backend()?,
            launch,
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
        self.tasks.spawn(work).await.map_err(internal)?
    }

    async fn tidy(self) {
        loop {
            // Each failure is logged where it arises, and the next round tries again.
            let _ = self.prune_tokens().await;
            let _ = self.prune_uploads().await;
            let _ = self.prune_adapters().await;
            tokio::time::sleep(TIDY_EVERY).await;
        }
    }
}

/// Closes it to other users, since it holds chats and files. Returns its real path.
pub(crate) fn create_data_dir(path: &Path) -> anyhow::Result<PathBuf> {
    let created = fs::create_dir_all(path)
        .and_then(|()| fs::set_permissions(path, Permissions::from_mode(0o700)));
    created
        .and_then(|()| path.canonicalize())
        .with_context(|| format!("cannot use {} as the data folder", path.display()))
}

fn lock(data_dir: &Path) -> anyhow::Result<File> {
    let file = File::create(data_dir.join("server.lock"))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => {
            bail!(
                "another Berth server is using {}; stop it, or choose another --data-dir",
                data_dir.display()
            )
        }
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}
