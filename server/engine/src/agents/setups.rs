//! An agent's setup as it is stored, secrets included.

use std::{collections::BTreeMap, sync::Arc};

use berth_acp::{Profile, Runtime, Subscription};
use berth_chatgpt::Tokens;
use berth_model::{AgentId, AgentSetup, BotId, CustomAgent, Meter, Problem, SetupMode, Topic};
use serde::{Deserialize, Serialize};
use sqlx::FromRow;
use url::Url;

use crate::{
    Result,
    changes::Changes,
    database::{Database, Json},
    now,
    vault::Vault,
};

owner! {
    Setups
    needs { database: Database, vault: Arc<Vault>, changes: Arc<Changes> }
    keeps {
        /// Held while a setup is read, changed and written back.
        editing: tokio::sync::Mutex<()>,
    }
}

#[derive(FromRow)]
struct SetupRow {
    agent: String,
    setup: Json<Stored>,
    sealed_secrets: String,
}

#[derive(Clone)]
pub struct Setup {
    pub bot: BotId,
    pub id: AgentId,
    pub stored: Stored,
    pub(super) secrets: Secrets,
    /// It is a form under test, of which nothing may be stored.
    pub(super) is_trial: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Stored {
    pub enabled: bool,
    pub mode: SetupMode,
    pub base_url: Option<Address>,
    pub model: Option<String>,
    pub pinned_version: Option<String>,
    /// What runs when the wanted version does not.
    pub last_working_version: Option<String>,
    pub custom: Option<CustomAgent>,
    /// A digest of the login that the user keeps in the workspace.
    pub own_configuration: Option<String>,
    pub rejected: Vec<SetupMode>,
    /// Counts changes of credential, so that a late refusal of the old one spares the new.
    pub revision: u64,
    /// Of the subscription that this revision belongs to.
    pub meters: Vec<Meter>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Address {
    pub url: String,
    /// An administrator saved it, so it may be a private address.
    pub private: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Secrets {
    pub api_key: Option<String>,
    pub token: Option<String>,
    pub chatgpt: Option<Tokens>,
    /// By variable, each with the address that it was saved for.
    pub custom: BTreeMap<String, (Address, String)>,
}

impl Address {
    /// An address stays private for as long as it stays as an administrator saved it.
    pub fn replacing(saved: Option<&Self>, url: Url, by_admin: bool) -> Self {
        let url = String::from(url);
        let private = by_admin || saved.is_some_and(|saved| saved.private && saved.url == url);
        Self { url, private }
    }
}

impl Setup {
    pub fn blank(bot: BotId, id: AgentId) -> Self {
        Self {
            bot,
            stored: Stored {
                enabled: matches!(berth_acp::profile(&id).runtime, Runtime::InServer),
                ..Stored::default()
            },
            id,
            secrets: Secrets::default(),
            is_trial: false,
        }
    }

    pub fn profile(&self) -> &'static Profile {
        berth_acp::profile(&self.id)
    }

    pub(super) fn subscription(&self) -> Option<Subscription> {
        Some(self.profile().vendor()?.subscription)
    }

    pub fn name(&self) -> &str {
        self.stored
            .custom
            .as_ref()
            .map_or(self.profile().name, |custom| &custom.name)
    }

    pub(super) fn credential_changed(&mut self, mode: SetupMode) {
        self.stored.rejected.retain(|rejected| *rejected != mode);
        self.stored.revision += 1;
        self.stored.meters.clear();
    }

    /// Whether Berth sees its model requests, and need not take the agent's word for them.
    pub fn is_metered(&self) -> bool {
        match self.profile().runtime {
            Runtime::InServer => true,
            Runtime::Vendor(_) => self.stored.mode != SetupMode::SelfManaged,
            Runtime::Custom => !self.secrets.custom.is_empty(),
        }
    }

    /// Without what only the running server knows.
    pub fn row(&self) -> AgentSetup {
        let Self {
            stored, secrets, ..
        } = self;
        AgentSetup {
            id: self.id.clone(),
            name: self.name().to_owned(),
            enabled: stored.enabled,
            mode: stored.mode,
            base_url: stored
                .base_url
                .as_ref()
                .map(|address| address.url.trim_end_matches('/').to_owned()),
            model: stored.model.clone(),
            has_api_key: secrets.api_key.is_some(),
            has_model: false,
            has_oauth: secrets.token.is_some() || secrets.chatgpt.is_some(),
            account: secrets.chatgpt.as_ref().map(Tokens::account),
            has_own_configuration: stored.own_configuration.is_some(),
            rejected: stored.rejected.contains(&stored.mode),
            device_login: None,
            pinned_version: stored.pinned_version.clone(),
            adapter: None,
            custom: stored.custom.clone(),
            defers_modes: self.profile().traits.defers_modes,
            service: (self.profile().vendor())
                .filter(|_| stored.base_url.is_none() || stored.mode == SetupMode::Oauth)
                .filter(|_| stored.mode != SetupMode::SelfManaged)
                .map(|vendor| vendor.service.name().into()),
            meters: match stored.mode {
                SetupMode::ApiKey => Vec::new(),
                SetupMode::Oauth | SetupMode::SelfManaged => stored.meters.clone(),
            },
        }
    }

    fn seal_context(&self) -> String {
        format!("agent_setups/{}/{}", self.bot, self.id)
    }
}

impl Setups {
    /// The standard agents, saved or not, and then the custom ones.
    pub async fn all(&self, bot: BotId) -> Result<Vec<Setup>> {
        let mut setups = Vec::from(berth_acp::STANDARD.map(|it| Setup::blank(bot, it.id.into())));
        let query = "SELECT agent, setup, sealed_secrets FROM agent_setups WHERE bot_id = $1 ORDER BY created_at";
        for row in self.database.all::<SetupRow>(sql!(query, bot)).await? {
            let mut setup = Setup::blank(bot, AgentId(row.agent));
            let context = setup.seal_context();
            setup.secrets = self.vault.unseal(&context, &row.sealed_secrets)?;
            setup.stored = row.setup.0;
            match setups.iter_mut().find(|standard| standard.id == setup.id) {
                Some(standard) => *standard = setup,
                None => setups.push(setup),
            }
        }
        Ok(setups)
    }

    pub async fn get(&self, bot: BotId, agent: &AgentId) -> Result<Setup> {
        let setup = self.all(bot).await?.into_iter().find(|it| it.id == *agent);
        setup.ok_or(Problem::NotFound)
    }

    pub(super) async fn edit(
        &self,
        bot: BotId,
        agent: &AgentId,
        edit: impl FnOnce(&mut Setup) -> Result<()>,
    ) -> Result<Setup> {
        let choose = |setups: Vec<Setup>| {
            let setup = setups.into_iter().find(|setup| setup.id == *agent);
            let mut setup = setup.ok_or(Problem::NotFound)?;
            edit(&mut setup).map(|()| setup)
        };
        self.save(bot, choose).await
    }

    /// Stores the setup that `make` makes of the bot's present ones.
    pub(super) async fn save(
        &self,
        bot: BotId,
        make: impl FnOnce(Vec<Setup>) -> Result<Setup>,
    ) -> Result<Setup> {
        let _editing = self.editing.lock().await;
        let setup = make(self.all(bot).await?)?;
        let sealed = self.vault.seal(&setup.seal_context(), &setup.secrets)?;
        let save = "INSERT INTO agent_setups (bot_id, agent, setup, sealed_secrets, created_at) VALUES ($1, $2, $3, $4, $5)
                    ON CONFLICT (bot_id, agent) DO UPDATE SET setup = $3, sealed_secrets = $4";
        let save = sql!(save, bot, setup.id, Json(&setup.stored), sealed, now());
        self.database.run(save).await?;
        self.changes.announce(Topic::Agents(bot));
        Ok(setup)
    }

    pub(super) async fn remove(&self, bot: BotId, agent: &AgentId) -> Result<()> {
        let _editing = self.editing.lock().await;
        let delete = "DELETE FROM agent_setups WHERE bot_id = $1 AND agent = $2";
        self.database.run(sql!(delete, bot, agent)).await?;
        self.changes.announce(Topic::Agents(bot));
        Ok(())
    }

    pub async fn note_meters(&self, used: &Setup, meters: Vec<Meter>) -> Result<()> {
        let is_news = |it: &Stored| it.revision == used.stored.revision && it.meters != meters;
        if is_news(&self.get(used.bot, &used.id).await?.stored) {
            let note = |Setup { stored, .. }: &mut Setup| {
                if is_news(stored) {
                    stored.meters.clone_from(&meters);
                }
                Ok(())
            };
            self.edit(used.bot, &used.id, note).await?;
        }
        Ok(())
    }

    /// Records what the provider made of the credential that `used` had.
    pub async fn mark_credential(&self, used: &Setup, accepted: bool) -> Result<()> {
        let mode = used.stored.mode;
        // A connected model's key belongs to that model, and others may still work.
        let has_own_credential = !used.profile().traits.uses_connected_models;
        let mark = |Setup { stored, .. }: &mut Setup| {
            if stored.revision == used.stored.revision && has_own_credential && !used.is_trial {
                stored.rejected.retain(|rejected| *rejected != mode);
                stored.rejected.extend((!accepted).then_some(mode));
            }
            Ok(())
        };
        self.edit(used.bot, &used.id, mark).await.map(drop)
    }
}
