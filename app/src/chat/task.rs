//! What the parts of a chat page share: the chat's state, and the agent, project and model that
//! it runs with. Before the first message these are the composer's own choices.

use berth_model::{
    Access, AgentId, AgentSetup, Bot, BotId, Catalog, ChatId, ChatKind, ChatState, ChatSummary,
    Choice, Choices, ModelOption, Problem, Project, ProjectId, Topic,
};
use futures::future::try_join3;
use leptos::{html::Textarea, prelude::*, task::spawn_local};
use serde::{Deserialize, Serialize};

use super::draft::{Change, DraftStore, Place};
use crate::{
    api::{self, ApiError},
    live::{kept_current, use_live},
};

pub const MODEL_SETTINGS: &str = "/settings/models";

#[derive(Clone, Copy)]
pub struct Task {
    pub bot: BotId,
    /// `None` on the page for a new chat.
    pub chat: Option<ChatId>,
    /// Before the first message it is set only for a conversation with the built-in agent.
    pub kind: RwSignal<Option<ChatKind>>,
    pub about: RwSignal<Bot>,
    /// The directory of the chat's own worktree.
    pub worktree: StoredValue<Option<String>>,
    /// The branch on which a new chat gets a worktree.
    pub new_worktree: RwSignal<Option<String>>,
    pub draft: DraftStore,
    pub state: RwSignal<ChatState>,
    pub working: Memo<bool>,
    pub agents: RwSignal<Vec<AgentSetup>>,
    pub projects: RwSignal<Vec<Project>>,
    pub agent_id: RwSignal<Option<AgentId>>,
    pub project_id: RwSignal<Option<ProjectId>>,
    pub agent: Memo<Option<AgentSetup>>,
    pub project: Memo<Option<Project>>,
    pub catalog: Memo<Catalog>,
    pub choices: Memo<Choices>,
    pub model: Memo<Option<ModelOption>>,
    pub effort: Memo<Option<Choice>>,
    pub field: NodeRef<Textarea>,
    pub menus: Menus,
    known_catalog: RwSignal<Option<(AgentId, Catalog)>>,
}

/// Which of the composer's menus are open. A note elsewhere on the page may open one.
#[derive(Clone, Copy, Default)]
pub struct Menus {
    pub access: RwSignal<bool>,
    pub model: RwSignal<bool>,
    pub effort: RwSignal<bool>,
}

/// What a page is rendered with, besides the chat itself.
#[derive(Clone, Serialize, Deserialize)]
pub struct Surroundings {
    pub bot: Bot,
    pub agents: Vec<AgentSetup>,
    pub projects: Vec<Project>,
    pub catalog: Option<(AgentId, Catalog)>,
}

impl Surroundings {
    pub async fn load(bot: BotId) -> Result<Self, ApiError> {
        let (bot, agents, projects) =
            try_join3(find_bot(bot), api::agents(bot), api::projects(bot)).await?;
        Ok(Self {
            bot,
            agents,
            projects,
            catalog: None,
        })
    }
}

async fn find_bot(id: BotId) -> Result<Bot, ApiError> {
    let found = api::bots().await?.into_iter().find(|bot| bot.id == id);
    found.ok_or(ApiError(Problem::NotFound))
}

/// An agent that has been removed has none, and its chats still open.
pub async fn load_catalog(bot: BotId, agent: Option<AgentId>) -> Option<(AgentId, Catalog)> {
    let catalog = api::catalog(bot, agent.clone()?).await.ok()?;
    Some((agent?, catalog))
}

pub fn use_task() -> Task {
    expect_context()
}

impl Task {
    pub fn provide(
        around: Surroundings,
        summary: Option<&ChatSummary>,
        state: ChatState,
        (agent, project): (Option<AgentId>, Option<ProjectId>),
    ) -> Self {
        let (bot, live) = (around.bot.id, use_live());
        let chat = summary.map(|summary| summary.id);
        let about = kept_current(around.bot, move || {
            live.version(Topic::Bots);
            find_bot(bot)
        });
        let state = RwSignal::new(state);
        let (agent_id, project_id) = (RwSignal::new(agent), RwSignal::new(project));
        let agents = kept_current(around.agents, move || {
            live.version(Topic::Agents(bot));
            api::agents(bot)
        });
        let projects = kept_current(around.projects, move || {
            live.version(Topic::Projects(bot));
            api::projects(bot)
        });
        let known_catalog = kept_current(around.catalog, move || {
            live.version(Topic::Agents(bot));
            live.version(Topic::Preferences);
            let agent = agent_id.get();
            async move { load_catalog(bot, agent).await.map(Some).ok_or(()) }
        });
        let catalog = Memo::new(move |_| match known_catalog.get() {
            Some((agent, catalog)) if agent_id.read().as_ref() == Some(&agent) => catalog,
            _ => Catalog::default(),
        });
        let choices = Memo::new(move |_| state.read().choices.clone());
        let model = Memo::new(move |_| {
            let chosen = choices.get().model;
            catalog.read().model(chosen.as_deref()).cloned()
        });
        let effort = Memo::new(move |_| {
            let (model, mut choices) = (model.get()?, choices.get());
            if chat.is_none() {
                choices.starting_effort = model.remembered_effort.clone();
            }
            model.effort_for(&choices).cloned()
        });
        let task = Self {
            bot,
            chat,
            kind: RwSignal::new(summary.map(|summary| summary.kind)),
            about,
            worktree: StoredValue::new(summary.and_then(|summary| summary.worktree.clone())),
            new_worktree: RwSignal::default(),
            draft: DraftStore::open(bot, chat.map_or(Place::NewChat(bot), Place::Chat)),
            state,
            working: Memo::new(move |_| state.read().is_working()),
            agents,
            projects,
            agent_id,
            project_id,
            agent: Memo::new(move |_| {
                let id = agent_id.get()?;
                agents.read().iter().find(|each| each.id == id).cloned()
            }),
            project: Memo::new(move |_| {
                let id = project_id.get()?;
                projects.read().iter().find(|each| each.id == id).cloned()
            }),
            catalog,
            choices,
            model,
            effort,
            field: NodeRef::new(),
            menus: Menus::default(),
            known_catalog,
        };
        provide_context(task);
        task
    }

    /// In a chat, a choice shows only once the log says that it is in force.
    pub fn choose_access(self, access: Access) {
        match self.chat {
            Some(chat) => self.draft.change(chat, Change::Access(access)),
            None => self.state.write().choices.access = access,
        }
    }

    pub fn choose_model(self, model: String) {
        match self.chat {
            Some(chat) => self.draft.change(chat, Change::Model(model)),
            None => self.state.write().choices.model = Some(model),
        }
    }

    pub fn choose_effort(self, effort: String) {
        if let Some(chat) = self.chat {
            return self.draft.change(chat, Change::Effort(effort));
        }
        self.state.write().choices.effort = Some(effort.clone());
        if let (Some(agent), Some(model)) =
            (self.agent_id.get_untracked(), self.model.get_untracked())
        {
            self.draft.remember_effort(agent, model.id, effort);
        }
    }

    /// For a new chat. Models and levels belong to one agent.
    pub fn choose_agent(self, agent: Option<AgentId>) {
        if self.agent_id.get_untracked() != agent {
            self.agent_id.set(agent);
            let choices = &mut self.state.write().choices;
            (choices.model, choices.effort) = (None, None);
        }
    }

    /// Starts the agent to ask it what it offers, which takes seconds.
    pub fn refresh_catalog(self) -> impl Future<Output = Result<(), ApiError>> {
        let agent = self.agent_id.get_untracked();
        async move {
            let Some(agent) = agent else { return Ok(()) };
            let catalog = api::refresh_catalog(self.bot, agent.clone()).await?;
            if self.agent_id.try_get_untracked().flatten().as_ref() == Some(&agent) {
                self.known_catalog.set(Some((agent, catalog)));
            }
            Ok(())
        }
    }

    /// Shows a failure above the composer, since the control that asked may be gone by then.
    pub fn request(self, call: impl Future<Output = Result<(), ApiError>> + 'static) {
        self.draft.problem.set(None);
        spawn_local(async move {
            if let Err(ApiError(problem)) = call.await {
                self.draft.problem.set(Some(problem));
            }
        });
    }

    pub fn focus_field(self) {
        if let Some(field) = self.field.try_get_untracked().flatten() {
            _ = field.focus();
        }
    }

    pub fn is_discussion(self) -> bool {
        self.kind.get() == Some(ChatKind::Discuss)
    }

    /// Whether the built-in agent can answer.
    pub fn has_model(self) -> bool {
        let agents = self.agents.read();
        agents.iter().any(|it| it.id.is_built_in() && it.is_ready())
    }

    /// Sends a message of its own. In a discussion the agent answers only when it is addressed.
    pub fn tell_agent(self, text: String) {
        self.draft.say(match untrack(|| self.is_discussion()) {
            true => format!("@{} {text}", AgentId::BUILT_IN),
            false => text,
        });
    }

    pub fn agent_settings(self) -> String {
        self.settings_of(self.agent_id.get())
    }

    pub fn settings_of(self, agent: Option<AgentId>) -> String {
        match agent {
            Some(agent) if agent.is_built_in() => MODEL_SETTINGS.to_owned(),
            Some(agent) => format!("/bots/{}/agents?agent={agent}", self.bot),
            None => format!("/bots/{}/agents", self.bot),
        }
    }
}
