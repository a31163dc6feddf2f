//! What the Detail Page loads. It is one value, since a `Loaded` cannot be made inside another.

use berth_model::{
    AgentSetup, Bot, BotId, McpServer, Member, Problem, Project, Role, SavedRule, ScheduleRow,
    Topic, WorkspaceState, review::GitToken,
};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{
    api::{self, ApiError},
    live::{Loaded, use_live},
};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Overview {
    pub bot: Bot,
    pub agents: Vec<AgentSetup>,
    pub projects: Vec<Project>,
    pub rules: Vec<SavedRule>,
    pub has_chats: bool,
    pub extras: Extras,
}

/// What only one tab needs. The other tabs' parts are empty.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Extras {
    tab: String,
    /// The names of the connected models.
    pub models: Vec<String>,
    pub git_tokens: Vec<GitToken>,
    pub mcp_servers: Vec<McpServer>,
    pub members: Vec<Member>,
    pub schedules: Vec<ScheduleRow>,
    pub roles: Vec<Role>,
    /// `None` also on a server with no sandbox.
    pub workspace: Option<WorkspaceState>,
}

impl Overview {
    pub fn load(bot: BotId, tab: Memo<String>) -> Loaded<Self> {
        let live = use_live();
        Loaded::new(Topic::Bots, move || {
            let tab = tab.get();
            let own_topics = match tab.as_str() {
                "schedules" => vec![Topic::Schedules(bot), Topic::Preferences],
                _ => Vec::new(),
            };
            for topic in [Topic::Agents(bot), Topic::Projects(bot)]
                .into_iter()
                .chain(own_topics)
            {
                live.version(topic);
            }
            Self::fetch(bot, tab)
        })
    }

    pub fn can_show(&self, tab: &str) -> bool {
        self.extras.tab == tab
            || !matches!(
                tab,
                "agents" | "projects" | "mcp" | "members" | "schedules" | "workspace"
            )
    }

    async fn fetch(bot: BotId, tab: String) -> Result<Self, ApiError> {
        // Asked for first, so that one who has just lost the bot makes no further calls.
        let found = api::bots().await?.into_iter().find(|each| each.id == bot);
        let found = found.ok_or(Problem::NotFound)?;
        let (agents, projects, rules, chats, extras) = futures::try_join!(
            api::agents(bot),
            api::projects(bot),
            api::rules(bot),
            api::chats(bot, None, 1),
            Extras::fetch(bot, found.managed, tab)
        )?;
        Ok(Self {
            bot: found,
            agents,
            projects,
            rules,
            has_chats: !chats.is_empty(),
            extras,
        })
    }
}

impl Extras {
    async fn fetch(bot: BotId, managed: bool, tab: String) -> Result<Self, ApiError> {
        let mut extras = Self::default();
        match tab.as_str() {
            "agents" => {
                extras.models = api::connected_models()
                    .await?
                    .into_iter()
                    .map(|model| model.name)
                    .collect()
            }
            "projects" if managed => {
                (extras.git_tokens, extras.workspace) =
                    futures::try_join!(api::git_tokens(bot), workspace(bot))?
            }
            "mcp" if managed => extras.mcp_servers = api::mcp_servers(bot).await?,
            "members" => extras.members = api::members(bot).await?,
            "schedules" => {
                (extras.schedules, extras.roles) =
                    futures::try_join!(api::schedules(bot), api::roles())?
            }
            "workspace" => extras.workspace = workspace(bot).await?,
            _ => {}
        }
        Ok(Self { tab, ..extras })
    }
}

async fn workspace(bot: BotId) -> Result<Option<WorkspaceState>, ApiError> {
    match api::workspace(bot).await {
        Err(ApiError(Problem::SandboxUnavailable { .. })) => Ok(None),
        state => state.map(Some),
    }
}
