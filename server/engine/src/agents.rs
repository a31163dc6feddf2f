//! A bot's agents: how each is set up, and how one is started. Differences between them come from
//! their [profiles](berth_acp::Profile).

mod adapters;
mod built_in;
mod catalogs;
mod chatgpt;
mod containers;
mod credentials;
mod custom;
mod forms;
mod launch;
mod live;
mod mcp_credential;
mod mcp_offers;
mod model_traffic;
mod own_configuration;
mod probe;
mod setups;

use std::sync::Arc;

pub use adapters::{Adapters, package_folder};
use async_trait::async_trait;
use berth_model::{AgentId, AgentSetup, BotId, BotSettings, Problem, UserId};
pub use catalogs::Catalogs;
pub use chatgpt::ChatGpt;
pub use launch::{Conversation, LaunchRequest};
pub use live::LiveAgent;
pub use model_traffic::ModelWatch;
pub use setups::{Setup, Setups};

use crate::{
    Result,
    announcements::{Announcement, Announcer, Listener},
    audit::Audit,
    bots::{Bots, ManagedBot, MemberBot},
    database::Database,
    mcp::McpServers,
    models::Models,
    network::NetworkAccess,
    projects::Projects,
    settings::Settings,
    workspaces::Workspaces,
};

owner! {
    Agents
    needs {
        settings: Arc<Settings>, database: Database, announcer: Announcer, audit: Arc<Audit>,
        bots: Arc<Bots>, models: Arc<Models>, mcp: Arc<McpServers>, network: Arc<NetworkAccess>, workspaces: Arc<Workspaces>,
        projects: Arc<Projects>, setups: Arc<Setups>, adapters: Arc<Adapters>, chatgpt: Arc<ChatGpt>, catalogs: Arc<Catalogs>,
    }
    keeps { probes: probe::Probes }
}

impl Agents {
    pub async fn list(&self, bot: &MemberBot) -> Result<Vec<AgentSetup>> {
        let has_model = !self
            .models
            .available_to(Some(bot.user().id))
            .await?
            .is_empty();
        let listed = |setup: &Setup| {
            let row = setup.row();
            AgentSetup {
                has_model,
                adapter: self.adapters.state(setup),
                device_login: self.chatgpt.device_login(setup).filter(|_| bot.managed),
                account: row.account.filter(|_| bot.managed),
                base_url: row.base_url.filter(|_| bot.managed),
                ..row
            }
        };
        Ok(self.setups.all(bot.id).await?.iter().map(listed).collect())
    }

    /// `user` is the one whose connected models the agent would run on.
    pub async fn require_ready(
        &self,
        bot: BotId,
        agent: &AgentId,
        user: Option<UserId>,
    ) -> Result<Setup> {
        self.workspaces.backend().await?;
        let setup = match self.setups.get(bot, agent).await {
            Err(Problem::NotFound) => return Err(Problem::AgentNotReady),
            setup => setup?,
        };
        let has_model = setup.profile().traits.uses_connected_models
            && !self.models.available_to(user).await?.is_empty();
        let row = AgentSetup {
            has_model,
            ..setup.row()
        };
        row.is_ready()
            .then_some(setup)
            .ok_or(Problem::AgentNotReady)
    }

    /// Here, and not with the bots, since a new default agent must be ready.
    pub async fn save_bot_settings(
        &self,
        bot: &ManagedBot,
        settings: BotSettings,
        before: Option<BotSettings>,
    ) -> Result<()> {
        if let Some(agent) = &settings.default_agent
            && settings.default_agent != before.as_ref().unwrap_or(&bot.settings).default_agent
        {
            self.require_ready(bot.id, agent, Some(bot.user().id))
                .await?;
        }
        self.bots.save_settings(bot, settings, before).await
    }

    pub async fn prune_adapters(&self) -> Result<()> {
        let mut setups = Vec::new();
        for bot in self.bots.ids().await? {
            setups.extend(self.setups.all(bot).await?);
        }
        self.adapters.prune(&setups).await
    }
}

#[async_trait]
impl Listener for Agents {
    async fn hear(self: Arc<Self>, announcement: &Announcement) -> Result<()> {
        match announcement {
            Announcement::BotDeleted(bot) => {
                self.chatgpt.end_device_login(*bot);
                self.adapters.forget_bot(*bot);
                Ok(())
            }
            Announcement::RemovingProject(_, project) => {
                self.catalogs.forget_project(project.id).await
            }
            _ => Ok(()),
        }
    }
}
