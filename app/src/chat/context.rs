//! What the parts of a chat page share: the chat's state, and the agent, project and model that
//! it runs with. Before the first message these are the composer's own choices.

use std::ops::Range;

use berth_model::{
    Access, AgentId, AgentSetup, Bot, BotId, Catalog, ChatId, ChatKind, ChatState, ChatSummary,
    Choice, Choices, LastChoices, ModelOption, Problem, Project, ProjectId, RoleId, Seq, Topic,
};
use futures::future::try_join3;
use leptos::{html::Textarea, prelude::*, task::spawn_local};
use serde::{Deserialize, Serialize};

use super::draft::{DraftStore, Request};
use crate::{
    BotTab, Route, SettingsTab,
    api::{self, ApiError},
    live::{Loaded, use_live},
    review::PlannedWorktree,
    ui::{effect, use_current_bot},
};

#[derive(Clone, Copy)]
pub struct ChatContext {
    pub bot: BotId,
    /// `None` on the page for a new chat.
    pub chat: Option<ChatId>,
    /// Before the first message it is set only for a conversation with the built-in agent.
    pub kind: RwSignal<Option<ChatKind>>,
    pub about: Signal<Bot>,
    /// The directory of the chat's own worktree.
    pub worktree: StoredValue<Option<String>>,
    /// For a new chat.
    pub new_worktree: RwSignal<PlannedWorktree>,
    pub new_role: RwSignal<Option<RoleId>>,
    pub draft: DraftStore,
    pub state: RwSignal<ChatState>,
    pub working: Memo<bool>,
    pub abandoned: Memo<Vec<Range<Seq>>>,
    pub agents: Signal<Vec<AgentSetup>>,
    pub projects: Signal<Vec<Project>>,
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
    /// Why the bot, its agents or its projects may be out of date.
    pub load_problem: Signal<Option<Problem>>,
    known_catalog: Loaded<Option<(AgentId, Catalog)>>,
}

/// Which of the composer's menus are open. A note elsewhere on the page may open one.
#[derive(Clone, Copy, Default)]
pub struct Menus {
    pub access: RwSignal<bool>,
    pub model: RwSignal<bool>,
    pub effort: RwSignal<bool>,
    pub usage: RwSignal<bool>,
}

/// What a page is rendered with, besides the chat itself.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct BotData {
    pub bot: Bot,
    pub agents: Vec<AgentSetup>,
    pub projects: Vec<Project>,
    pub catalog: Option<(AgentId, Catalog)>,
}

impl BotData {
    pub async fn load(bot: BotId) -> Result<Self, ApiError> {
        let (bot, agents, projects) =
            try_join3(api::find_bot(bot), api::agents(bot), api::projects(bot)).await?;
        Ok(Self {
            bot,
            agents,
            projects,
            catalog: None,
        })
    }
}

/// It fails for an agent that has been removed, whose chats must still open.
pub async fn load_catalog(
    bot: BotId,
    agent: Option<AgentId>,
    kind: Option<ChatKind>,
) -> Result<Option<(AgentId, Catalog)>, ApiError> {
    let Some(agent) = agent else { return Ok(None) };
    Ok(Some((
        agent.clone(),
        api::catalog(bot, agent, Some(kind == Some(ChatKind::Discuss))).await?,
    )))
}

pub fn use_chat_context() -> ChatContext {
    expect_context()
}

impl ChatContext {
    pub fn provide(
        bot_data: BotData,
        summary: Option<&ChatSummary>,
        state: ChatState,
        (agent, project): (Option<AgentId>, Option<ProjectId>),
    ) -> Self {
        let bot = bot_data.bot.id;
        let live = use_live();
        let chat = summary.map(|summary| summary.id);
        let state = RwSignal::new(state);
        let kind = RwSignal::new(summary.map(|summary| summary.kind));
        let agent_id = RwSignal::new(agent);
        let project_id = RwSignal::new(project);
        let about =
            Loaded::starting_with(bot_data.bot, move || api::find_bot(bot)).follow(Topic::Bots);
        let agents = Loaded::starting_with(bot_data.agents, move || api::agents(bot))
            .follow(Topic::Agents(bot));
        let projects = Loaded::starting_with(bot_data.projects, move || api::projects(bot))
            .follow(Topic::Projects(bot));
        let load_problem = Signal::derive(move || {
            let problem = live.stalled.get().or(about.problem());
            problem.or(agents.problem()).or(projects.problem())
        });
        let agents = agents.signal();
        let projects = projects.signal();
        let known_catalog = Loaded::starting_with(bot_data.catalog, move || {
            load_catalog(bot, agent_id.get(), kind.get())
        })
        .follow(Topic::Agents(bot))
        .follow(Topic::Preferences);
        let catalog = Memo::new(move |_| match known_catalog.get().flatten() {
            Some((agent, catalog)) if agent_id.read().as_ref() == Some(&agent) => catalog,
            _ => Catalog::default(),
        });
        let choices = Memo::new(move |_| state.read().choices.clone());
        let model = Memo::new(move |_| {
            let chosen = choices.get().model;
            catalog.read().model(chosen.as_deref()).cloned()
        });
        let effort = Memo::new(move |_| {
            let model = model.get()?;
            let mut choices = choices.get();
            if chat.is_none() {
                choices.starting_effort = model.remembered_effort.clone();
            }
            model.effort_for(&choices).cloned()
        });
        let context = Self {
            bot,
            chat,
            kind,
            about: about.signal(),
            load_problem,
            worktree: StoredValue::new(summary.and_then(|summary| summary.worktree.clone())),
            new_worktree: RwSignal::default(),
            new_role: RwSignal::default(),
            draft: DraftStore::open(bot, chat),
            state,
            working: Memo::new(move |_| state.read().is_working()),
            abandoned: Memo::new(move |_| state.read().abandoned.clone()),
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
        let current_bot = use_current_bot();
        effect(move || current_bot.set(Some(bot)));
        provide_context(context);
        context
    }

    /// In a chat, a choice shows only once the log says that it is in force.
    pub fn choose_access(self, access: Access) {
        match self.chat {
            Some(chat) => self.draft.enqueue(Request::SetAccess(chat, access)),
            None => self.state.write().choices.access = access,
        }
        self.remember(Some(access), None);
    }

    pub fn choose_model(self, model: String) {
        match self.chat {
            Some(chat) => self.draft.enqueue(Request::SetModel(chat, model.clone())),
            None => self.state.write().choices.model = Some(model.clone()),
        }
        self.remember(None, Some(model));
    }

    /// For this person's next chat in the project.
    fn remember(self, access: Option<Access>, model: Option<String>) {
        let models = Vec::from_iter(self.agent_id.get_untracked().zip(model));
        if let Some(project) = self
            .project_id
            .get_untracked()
            .filter(|_| !untrack(|| self.is_discussion()))
        {
            self.draft.enqueue(Request::Remember(
                self.bot,
                project,
                LastChoices { access, models },
            ));
        }
    }

    pub fn can_return_to(self, turn: Seq) -> bool {
        self.abandoned.track();
        self.state.read_untracked().can_return_to(turn)
    }

    pub fn choose_effort(self, effort: String) {
        if let Some(chat) = self.chat {
            return self.draft.enqueue(Request::SetEffort(chat, effort));
        }
        self.state.write().choices.effort = Some(effort.clone());
        let agent = self.agent_id.get_untracked();
        if let Some((agent, model)) = agent.zip(self.model.get_untracked()) {
            self.draft
                .enqueue(Request::RememberEffort(agent, model.id, effort));
        }
    }

    /// Models and levels belong to one agent.
    pub fn choose_agent(self, agent: Option<AgentId>) {
        if let Some((chat, agent)) = self.chat.zip(agent.clone()) {
            self.draft.enqueue(Request::SwitchAgent(chat, agent));
        } else if self.agent_id.get_untracked() != agent {
            self.agent_id.set(agent);
            let choices = &mut self.state.write().choices;
            (choices.model, choices.effort) = (None, None);
        }
    }

    /// For a ready agent whose catalog is empty: starts it to ask what it offers, which takes seconds.
    pub fn fill_catalog(self) -> Option<impl Future<Output = Result<(), ApiError>>> {
        let agent = self.agent.get_untracked().filter(AgentSetup::is_ready)?.id;
        let is_empty = self.catalog.read_untracked().models.is_empty();
        is_empty.then_some(async move {
            let catalog = api::refresh_catalog(self.bot, agent.clone()).await?;
            if self.agent_id.try_get_untracked().flatten().as_ref() == Some(&agent) {
                self.known_catalog.set(Some((agent, catalog)));
            }
            Ok(())
        })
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
        let agents = Route::Bot(self.bot, BotTab::Agents);
        match agent {
            Some(agent) if agent.is_built_in() => Route::Settings(SettingsTab::Models).to_string(),
            Some(agent) => agents.with_query(&[("agent", agent.as_str())]),
            None => agents.to_string(),
        }
    }
}
