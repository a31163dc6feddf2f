//! A bot's agents: how each is set up, and how one is started.

mod adapters;
mod built_in;
mod catalog;
mod chatgpt;
mod containers;
mod credentials;
pub mod custom;
mod launch;
mod model_notes;
mod own_configuration;
mod probe;
mod setup;

pub use adapters::{Adapters, package_folder};
use berth_acp::Profile;
use berth_model::{
    AgentId, AgentSetup, AuditAction, BotId, Field, Problem, SetupForm, SetupMode, UserId, validate,
};
pub use built_in::WorkspaceHost;
pub use chatgpt::ChatGpt;
pub use containers::Containers;
pub use credentials::ModelFailure;
pub use credentials::fixed_route;
pub use launch::{Conversation, LiveAgent, Order};
pub use model_notes::MULTIPLIERS;
pub use setup::Address;
pub use setup::Setup;

use crate::{Caller, Engine, Result, chats::Renewal, network};

/// The agents that every bot has a row for.
pub static VENDORS: [&Profile; 2] = [&berth_acp::CLAUDE_CODE, &berth_acp::CODEX];

const CLAUDE_KEY_PREFIX: &str = "sk-ant-api";
const CLAUDE_TOKEN_PREFIX: &str = "sk-ant-oat";

impl Caller {
    pub async fn agents(&self, bot: BotId) -> Result<Vec<AgentSetup>> {
        let managed = self.visit(bot).await?.managed;
        let has_model = !self.engine.models_of(self.user.id).await?.is_empty();
        let mut rows: Vec<_> = self
            .engine
            .setups(bot)
            .await?
            .iter()
            .map(|setup| AgentSetup {
                has_model,
                ..self.engine.row(setup)
            })
            .collect();
        for row in rows.iter_mut().filter(|_| !managed) {
            (row.device_login, row.account, row.base_url) = (None, None, None);
        }
        Ok(rows)
    }

    pub async fn enable_agent(&self, bot: BotId, agent: AgentId, enabled: bool) -> Result<()> {
        self.manage(bot).await?;
        let switch = |setup: &mut Setup| {
            setup.stored.enabled = enabled;
            Ok(())
        };
        self.engine.edit_setup(bot, &agent, switch).await?;
        if enabled {
            self.engine.prepare_agent(bot, &agent).await
        } else {
            self.engine.renew_agent(bot, &agent, Renewal::Now).await
        }
    }

    pub async fn save_agent_setup(
        &self,
        bot: BotId,
        agent: AgentId,
        form: SetupForm,
    ) -> Result<()> {
        self.manage(bot).await?;
        self.engine
            .edit_setup(bot, &agent, |setup| {
                apply_form(setup, &form, self.user.admin)
            })
            .await?;
        self.audit(Some(bot), AuditAction::CredentialSaved, agent.as_str())
            .await;
        self.engine
            .renew_agent(bot, &agent, Renewal::NextTurn)
            .await?;
        self.engine.prepare_agent(bot, &agent).await
    }

    pub async fn forget_credential(
        &self,
        bot: BotId,
        agent: AgentId,
        mode: SetupMode,
    ) -> Result<()> {
        self.manage(bot).await?;
        let forget = |setup: &mut Setup| {
            match mode {
                SetupMode::ApiKey => setup.secrets.api_key = None,
                SetupMode::Oauth => (setup.secrets.token, setup.secrets.chatgpt) = (None, None),
                SetupMode::SelfManaged => return Err(Problem::Malformed(Field::Request)),
            }
            setup.credential_changed(mode);
            Ok(())
        };
        self.engine.edit_setup(bot, &agent, forget).await?;
        self.audit(Some(bot), AuditAction::CredentialRemoved, agent.as_str())
            .await;
        self.engine.renew_agent(bot, &agent, Renewal::Now).await
    }
}

impl Engine {
    fn row(&self, setup: &Setup) -> AgentSetup {
        AgentSetup {
            device_login: self
                .chatgpt
                .device_login(setup.bot)
                .filter(|_| setup.is_codex()),
            adapter: self.adapters.state(setup),
            ..setup.row()
        }
    }

    /// `user` is the one whose models the built-in agent would run on.
    pub(crate) async fn require_ready(
        &self,
        bot: BotId,
        agent: &AgentId,
        user: UserId,
    ) -> Result<Setup> {
        self.backend().await?;
        let has_model = agent.is_built_in() && !self.models_of(user).await?.is_empty();
        match self.setup(bot, agent).await {
            Ok(setup)
                if AgentSetup {
                    has_model,
                    ..setup.row()
                }
                .is_ready() =>
            {
                Ok(setup)
            }
            Ok(_) | Err(Problem::NotFound) => Err(Problem::AgentNotReady),
            Err(problem) => Err(problem),
        }
    }

    /// Gets an agent that was just switched on ready for its first message.
    async fn prepare_agent(&self, bot: BotId, agent: &AgentId) -> Result<()> {
        let setup = self.setup(bot, agent).await?;
        self.begin_resolving(&setup);
        self.check_own_configuration(&setup).await
    }

    /// Has the agent's running processes replaced, so that they follow its setup.
    async fn renew_agent(&self, bot: BotId, agent: &AgentId, renewal: Renewal) -> Result<()> {
        self.actors
            .renew(&self.chats_of(bot, None).await?, Some(agent), renewal);
        Ok(())
    }
}

fn apply_form(setup: &mut Setup, form: &SetupForm, by_admin: bool) -> Result<()> {
    match form.mode {
        _ if !setup.is_vendor() => return Err(Problem::Malformed(Field::Request)),
        SetupMode::ApiKey => apply_api_key(setup, form, by_admin)?,
        SetupMode::Oauth if setup.is_codex() => {}
        SetupMode::Oauth => match validate::secret(&form.secret, Field::Token)? {
            None if setup.secrets.token.is_some() => {}
            None => return Err(Problem::Empty(Field::Token)),
            Some(token) if token.starts_with(CLAUDE_TOKEN_PREFIX) => {
                setup.secrets.token = Some(token);
                setup.credential_changed(SetupMode::Oauth);
            }
            Some(key) if key.starts_with("sk-") => return Err(Problem::ApiKeyAsToken),
            Some(_) => return Err(Problem::Malformed(Field::Token)),
        },
        SetupMode::SelfManaged => {}
    }
    (setup.stored.mode, setup.stored.enabled) = (form.mode, true);
    Ok(())
}

fn apply_api_key(setup: &mut Setup, form: &SetupForm, by_admin: bool) -> Result<()> {
    let url = network::clean_url(&form.base_url, Field::BaseUrl)?;
    let saved_url = setup
        .stored
        .base_url
        .as_ref()
        .map(|address| address.url.as_str());
    let moved = url.as_ref().map(url::Url::as_str) != saved_url;
    match validate::secret(&form.secret, Field::ApiKey)? {
        Some(token) if token.starts_with(CLAUDE_TOKEN_PREFIX) => {
            return Err(Problem::TokenAsApiKey);
        }
        // It would go to OpenAI.
        Some(key) if key.starts_with(CLAUDE_KEY_PREFIX) && setup.is_codex() && url.is_none() => {
            return Err(Problem::Malformed(Field::ApiKey));
        }
        Some(key) => setup.secrets.api_key = Some(key),
        None if setup.secrets.api_key.is_none() => return Err(Problem::Empty(Field::ApiKey)),
        None if moved && !Address::same_origin(saved_url, url.as_ref()) => {
            return Err(Problem::SecretNeededForNewAddress);
        }
        None if moved => {}
        None => return Ok(()),
    }
    setup.stored.base_url = Address::replacing(setup.stored.base_url.as_ref(), url, by_admin);
    setup.credential_changed(SetupMode::ApiKey);
    Ok(())
}
