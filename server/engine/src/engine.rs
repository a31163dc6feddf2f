//! Starts and ends the owners, and is the way in for someone who is not signed in yet.

use std::{net::IpAddr, sync::Arc, time::Duration};

use berth_model::{ChatStatus, Invitation, Problem};

use crate::{
    Result,
    accounts::{LostAccess, SignOnRefusal, SignOnReturn, SignOnSettings, SignOnStart, SignedOn},
    backup::{listen_for_backups, require_whole},
    bots::DeletedBot,
    caller::Caller,
    data_folder::{FolderLock, create_data_dir},
    database::{BACKEND_FACT, Database, INSTALLATION_FACT, SAVE_FACT},
    intents::Scrub,
    owners::Owners,
    settings::{Settings, new_installation_id},
    vault::Vault,
};

const TIDY_EVERY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone)]
pub struct Engine {
    owners: Arc<Owners>,
    database: Database,
    folder_lock: Arc<FolderLock>,
}

/// Totals for monitoring. None of them names a chat, a bot or a user.
pub struct Metrics {
    pub users: usize,
    pub bots: usize,
    pub containers: usize,
    pub chats_by_status: Vec<(ChatStatus, i64)>,
}

impl Engine {
    pub async fn start(mut settings: Settings) -> anyhow::Result<Self> {
        settings.data_dir = create_data_dir(&settings.data_dir)?;
        settings.packages_dir = std::path::absolute(&settings.packages_dir)?;
        let settings = Arc::new(settings);
        let data_dir = &settings.data_dir;
        require_whole(data_dir)?;
        let url = settings.database_url.as_deref();
        // A standby may share the folder, so it waits for the database first.
        let early_lock = url
            .is_none()
            .then(|| FolderLock::take(data_dir))
            .transpose()?;
        let database = Database::connect(data_dir, url).await?;
        database.become_leader().await;
        let folder_lock = Arc::new(match early_lock {
            Some(lock) => lock,
            None => FolderLock::take_when_free(data_dir).await?,
        });
        let vault = Arc::new(Vault::open(data_dir, &database).await?);
        let installation = database
            .fact_or(INSTALLATION_FACT, || Ok(new_installation_id()))
            .await?;
        // Written only if it differs, so that a server starts on a full disk.
        let backend = settings.backend.name();
        if database.fact(BACKEND_FACT).await?.as_deref() != Some(backend) {
            database.run(sql!(SAVE_FACT, BACKEND_FACT, backend)).await?;
        }

        let owners = Arc::new(Owners::new(settings.clone(), database.clone(), vault)?);
        owners.workspaces.connect(settings.clone(), installation);
        if let Err(error) = listen_for_backups(data_dir, &owners.tasks, &owners.workspaces) {
            tracing::warn!(%error, "workspaces cannot be backed up while this server runs");
        }
        owners.workspaces.begin_upgrades().await?;
        owners.review.resume().await?;
        owners.projects.resume().await?;
        owners.skills.clear_folders().await;
        owners.environments.resume().await?;
        owners.chats.recover().await?;
        owners.tasks.spawn(owners.schedules.clone().keep_running());
        let intents = &owners.intents;
        intents.resume::<LostAccess>(&owners.accounts).await?;
        intents.resume::<DeletedBot>(&owners.bots).await?;
        intents.resume::<Scrub>(intents).await?;
        owners.tasks.spawn(owners.disk.clone().keep_watching());
        owners.tasks.spawn(tidy(owners.clone(), database.clone()));
        Ok(Self {
            owners,
            database,
            folder_lock,
        })
    }

    pub async fn shut_down(&self) {
        self.end_work().await;
        self.database.close().await;
        self.folder_lock.release();
    }

    /// The first half of [`Self::shut_down`]. Requests that have begun can still be answered.
    pub async fn end_work(&self) {
        self.owners.tasks.shut_down().await;
    }

    /// Completes if another server may have taken over. This one must then shut down.
    pub async fn leadership_lost(&self) {
        self.database.leadership_lost().await;
    }

    /// Whether it can read and store.
    pub async fn health(&self) -> Result<()> {
        self.database.fact(INSTALLATION_FACT).await?;
        self.owners.disk.require_room()
    }

    pub async fn sandbox_fault(&self) -> Option<Problem> {
        self.owners.workspaces.backend().await.err()
    }

    pub async fn metrics(&self) -> Result<Metrics> {
        let people = self.owners.accounts.everyone().await?;
        let bots = self.owners.bots.ids().await?;
        let backend = self.owners.workspaces.backend().await;
        Ok(Metrics {
            users: people.iter().filter(|person| !person.disabled).count(),
            bots: bots.len(),
            containers: backend.map_or(0, |it| it.running(None).len()),
            chats_by_status: self.owners.store.count_by_status().await?,
        })
    }

    pub async fn caller(&self, token: &str) -> Result<Caller> {
        let login = self.owners.accounts.login(token).await?;
        Ok(Caller::new(self.owners.clone(), login))
    }

    pub async fn needs_setup(&self) -> Result<bool> {
        self.owners.accounts.needs_setup().await
    }

    pub async fn setup_token(&self) -> Result<Option<String>> {
        self.owners.accounts.setup_token().await
    }

    pub async fn set_up(&self, token: &str, name: &str, password: &str) -> Result<String> {
        self.owners.accounts.set_up(token, name, password).await
    }

    pub async fn sign_in(&self, name: &str, password: &str, peer: IpAddr) -> Result<String> {
        self.owners.accounts.sign_in(name, password, peer).await
    }

    pub async fn invitation(&self, token: &str) -> Result<Invitation> {
        self.owners.accounts.invitation(token).await
    }

    pub async fn join(&self, token: &str, name: &str, password: &str) -> Result<String> {
        self.owners.accounts.join(token, name, password).await
    }

    pub fn offer_sign_on(&self, settings: SignOnSettings) -> anyhow::Result<()> {
        self.owners.accounts.offer_sign_on(settings)
    }

    pub fn sign_on_name(&self) -> Option<String> {
        self.owners.accounts.sign_on_name()
    }

    pub async fn begin_sign_on(
        &self,
        next: String,
        links: Option<&Caller>,
    ) -> Result<SignOnStart, SignOnRefusal> {
        let links = links.map(Caller::login);
        self.owners.accounts.begin_sign_on(next, links).await
    }

    pub async fn finish_sign_on(
        &self,
        back: SignOnReturn,
        caller: Option<&Caller>,
    ) -> Result<SignedOn, SignOnRefusal> {
        let login = caller.map(Caller::login);
        self.owners.accounts.finish_sign_on(back, login).await
    }
}

async fn tidy(owners: Arc<Owners>, database: Database) {
    loop {
        // Each failure is logged where it arises, and the next round tries again.
        let _ = owners.accounts.prune_tokens().await;
        let _ = owners.audit.prune().await;
        let _ = owners.attachments.prune().await;
        let _ = owners.agents.prune_adapters().await;
        let _ = database.vacuum_if_due().await;
        tokio::time::sleep(TIDY_EVERY).await;
    }
}
