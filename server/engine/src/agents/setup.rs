//! An agent's setup as it is stored, secrets included.

use std::collections::BTreeMap;

use berth_acp::Profile;
use berth_chatgpt::Tokens;
use berth_model::{AgentId, AgentSetup, BotId, CustomAgent, Problem, SetupMode, Topic};
use serde::{Deserialize, Serialize};
use url::Url;

use super::VENDORS;
use crate::{Engine, Result, database::Json, failure::internal, now};

#[derive(Clone)]
pub struct Setup {
    pub bot: BotId,
    pub id: AgentId,
    pub stored: Stored,
    pub(super) secrets: Secrets,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Stored {
    pub enabled: bool,
    pub mode: SetupMode,
    pub base_url: Option<Address>,
    pub pinned_version: Option<String>,
    /// A custom package has no baseline of ours, so it falls back to this.
    pub last_working_version: Option<String>,
    pub custom: Option<CustomAgent>,
    /// A digest of the login that the user keeps in the workspace.
    pub own_configuration: Option<String>,
    pub rejected: Vec<SetupMode>,
    /// Counts changes of credential, so that a late refusal of the old one spares the new.
    pub revision: u64,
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
    pub fn replacing(saved: Option<&Self>, url: Option<Url>, by_admin: bool) -> Option<Self> {
        let url = String::from(url?);
        Some(Self {
            private: by_admin || saved.is_some_and(|saved| saved.private && saved.url == url),
            url,
        })
    }

    pub fn same_origin(saved: Option<&str>, url: Option<&Url>) -> bool {
        saved
            .and_then(|saved| Url::parse(saved).ok())
            .map(|saved| saved.origin())
            == url.map(Url::origin)
    }
}

impl Setup {
    pub fn blank(bot: BotId, id: AgentId) -> Self {
        Self {
            bot,
            stored: Stored {
                enabled: id.is_built_in(),
                ..Stored::default()
            },
            id,
            secrets: Secrets::default(),
        }
    }

    pub fn profile(&self) -> &'static Profile {
        standard_profiles()
            .find(|profile| profile.id == self.id.as_str())
            .unwrap_or(&berth_acp::CUSTOM)
    }

    pub fn is_vendor(&self) -> bool {
        VENDORS.iter().any(|profile| profile.id == self.id.as_str())
    }

    pub fn is_codex(&self) -> bool {
        self.id.as_str() == AgentId::CODEX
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
            defers_modes: self.profile().defers_modes,
        }
    }

    fn place(&self) -> String {
        format!("agent_setups/{}/{}", self.bot, self.id)
    }
}

fn standard_profiles() -> impl Iterator<Item = &'static Profile> {
    [&berth_acp::BUILT_IN].into_iter().chain(VENDORS)
}

impl Engine {
    /// The standard agents, saved or not, and then the custom ones.
    pub(crate) async fn setups(&self, bot: BotId) -> Result<Vec<Setup>> {
        let mut setups: Vec<_> = standard_profiles()
            .map(|profile| Setup::blank(bot, profile.id.into()))
            .collect();
        let query = sql!(
            "SELECT agent, setup, sealed_secrets FROM agent_setups WHERE bot_id = $1 ORDER BY created_at",
            bot
        );
        for (id, Json(stored), sealed) in self.database.all::<(String, _, String)>(query).await? {
            let mut setup = Setup {
                stored,
                ..Setup::blank(bot, AgentId(id))
            };
            setup.secrets = self
                .vault
                .unseal(&setup.place(), &sealed)
                .map_err(internal)?;
            match setups.iter_mut().find(|vendor| vendor.id == setup.id) {
                Some(vendor) => *vendor = setup,
                None => setups.push(setup),
            }
        }
        Ok(setups)
    }

    pub(crate) async fn setup(&self, bot: BotId, agent: &AgentId) -> Result<Setup> {
        self.setups(bot)
            .await?
            .into_iter()
            .find(|setup| setup.id == *agent)
            .ok_or(Problem::NotFound)
    }

    pub(super) async fn edit_setup(
        &self,
        bot: BotId,
        agent: &AgentId,
        edit: impl FnOnce(&mut Setup) -> Result<()>,
    ) -> Result<()> {
        let _editing = self.editing.lock().await;
        let mut setup = self.setup(bot, agent).await?;
        edit(&mut setup)?;
        self.store_setup(&setup).await
    }

    pub(super) async fn store_setup(&self, setup: &Setup) -> Result<()> {
        let sealed = self
            .vault
            .seal(&setup.place(), &setup.secrets)
            .map_err(internal)?;
        let save = "INSERT INTO agent_setups (bot_id, agent, setup, sealed_secrets, created_at) VALUES ($1, $2, $3, $4, $5)
                    ON CONFLICT (bot_id, agent) DO UPDATE SET setup = $3, sealed_secrets = $4";
        self.database
            .run(sql!(
                save,
                setup.bot,
                setup.id,
                Json(&setup.stored),
                sealed,
                now()
            ))
            .await?;
        self.changes.announce(Topic::Agents(setup.bot));
        Ok(())
    }

    /// Records what the provider made of the credential that `used` had.
    pub(crate) async fn mark_credential(&self, used: &Setup, accepted: bool) -> Result<()> {
        let mark = |setup: &mut Setup| {
            // The built-in agent's keys belong to its models, of which others may still work.
            if setup.stored.revision == used.stored.revision && !setup.id.is_built_in() {
                setup
                    .stored
                    .rejected
                    .retain(|mode| *mode != used.stored.mode);
                setup
                    .stored
                    .rejected
                    .extend((!accepted).then_some(used.stored.mode));
            }
            Ok(())
        };
        self.edit_setup(used.bot, &used.id, mark).await
    }
}
