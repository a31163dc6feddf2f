//! What the parts of a chat page share: the chat's state, and the agent, project and model that
//! it runs with. Before the first message these are the composer's own choices.

use berth_model::{
    Access, AgentId, AgentSetup, BotId, Catalog, ChatId, ChatState, Choice, Choices, ModelOption,
    Project, ProjectId, Topic,
};
use futures::future::try_join;
use leptos::{html::Textarea, prelude::*, task::spawn_local};
use serde::{Deserialize, Serialize};

use super::draft::{Change, DraftStore, Place};
use crate::{
    api::{self, ApiError},
    live::use_live,
};

#[derive(Clone, Copy)]
pub struct Task {
    pub bot: BotId,
    /// `None` on the page for a new chat.
    pub chat: Option<ChatId>,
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
    pub bot: BotId,
    pub agents: Vec<AgentSetup>,
    pub projects: Vec<Project>,
    pub catalog: Option<(AgentId, Catalog)>,
}

impl Surroundings {
    pub async fn load(bot: BotId) -> Result<Self, ApiError> {
        let (agents, projects) = try_join(api::agents(bot), api::projects(bot)).await?;
        Ok(Self {
            bot,
            agents,
            projects,
            catalog: None,
        })
    }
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
        chat: Option<ChatId>,
        state: ChatState,
        (agent, project): (Option<AgentId>, Option<ProjectId>),
    ) -> Self {
        let (bot, live) = (around.bot, use_live());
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

    pub fn agent_settings(self) -> String {
        match self.agent_id.get() {
            Some(agent) => format!("/bots/{}/agents?agent={agent}", self.bot),
            None => format!("/bots/{}/agents", self.bot),
        }
    }
}

/// Begins as `first`, and is fetched again when a signal that `fetch` reads changes. A failed
/// fetch changes nothing: the next connection fetches again.
pub fn kept_current<T, Failure, Reply>(first: T, fetch: impl Fn() -> Reply + 'static) -> RwSignal<T>
where
    T: PartialEq + Send + Sync + 'static,
    Reply: Future<Output = Result<T, Failure>> + 'static,
{
    let value = RwSignal::new(first);
    let shown_round = StoredValue::new(0);
    Effect::new(move |last_round: Option<u64>| {
        let (reply, round) = (fetch(), last_round.map_or(0, |last| last + 1));
        if round > 0 {
            spawn_local(async move {
                if let Ok(fresh) = reply.await
                    && shown_round
                        .try_get_value()
                        .is_some_and(|shown| shown < round)
                {
                    shown_round.set_value(round);
                    if *value.read_untracked() != fresh {
                        value.set(fresh);
                    }
                }
            });
        }
        round
    });
    value
}
