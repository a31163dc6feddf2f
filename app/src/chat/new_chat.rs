//! The page on which a chat begins. The first message creates it.

use std::cell::Cell;

use berth_model::{
    Access, AgentId, AgentSetup, Bot, BotId, ChatKind, ChatState, Choices, LastChoices, Problem,
    Project, ProjectId, ProjectState, Role, Topic,
};
use futures::future::try_join;
use leptos::{prelude::*, task::spawn_local_scoped_with_cancellation};
use leptos_meta::Title;
use leptos_router::hooks::{use_params_map, use_query_map};
use serde::{Deserialize, Serialize};

use super::{
    composer::{Composer, Purpose},
    context::{BotData, ChatContext, load_catalog, use_chat_context},
    draft::DraftTarget,
    feed::Outbox,
    page::preload,
};
use crate::{
    BotTab, Route, SettingsTab,
    api::{self, ApiError},
    live::Loaded,
    paths::at,
    shell::use_shell,
    storage,
    ui::{DrawerButton, Icon, dynamic, effect, keyed},
    wording::tr,
};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Start {
    roles: Vec<Role>,
    bot_data: BotData,
}

thread_local! {
    static PREPARED: Cell<Option<String>> = const { Cell::new(None) };
}

/// The page of a new chat then opens in this project, with this message to send.
pub fn prepare_new_chat(bot: BotId, project: ProjectId, text: String) {
    storage::write(&project_key(bot), Some(&project.to_string()));
    PREPARED.set(Some(text));
}

fn project_key(bot: BotId) -> String {
    format!("berth.project.{bot}")
}

#[component]
pub fn NewChatPage() -> impl IntoView {
    let params = use_params_map();
    let bot = Memo::new(move |_| params.read().get("bot")?.parse::<BotId>().ok());
    let kind = asked_kind();
    Loaded::new(move || load(bot.get(), kind.get_untracked())).view(|start| {
        let bot = move || Some(start.read().bot_data.bot.id);
        keyed(bot, move |_| new_chat(start.get()))
    })
}

pub fn new_chat_address(bot: BotId, kind: Option<ChatKind>) -> String {
    let query = kind.map(|kind| ("new", kind.as_str()));
    Route::NewChat(bot).with_query(query.as_slice())
}

/// `?new=chat` and `?new=discuss` ask for a conversation with the built-in agent.
fn asked_kind() -> Memo<Option<ChatKind>> {
    let query = use_query_map();
    Memo::new(move |_| {
        ChatKind::parse(query.read().get_str("new")?).filter(|kind| *kind != ChatKind::AcpAgent)
    })
}

async fn load(bot: Option<BotId>, kind: Option<ChatKind>) -> Result<Start, ApiError> {
    let id = bot.ok_or(Problem::NotFound)?;
    let (roles, mut bot_data) = try_join(api::roles(), BotData::load(id)).await?;
    bot_data.catalog = load_catalog(
        id,
        starting_agent(kind, &bot_data.bot, &bot_data.agents),
        kind,
    )
    .await
    .unwrap_or_default();
    Ok(Start { roles, bot_data })
}

/// The Default Agent even if it is not ready: another is never put in its place unasked.
fn starting_agent(kind: Option<ChatKind>, bot: &Bot, agents: &[AgentSetup]) -> Option<AgentId> {
    if kind.is_some() {
        return Some(AgentId::BUILT_IN.into());
    }
    let is_default = |agent: &&AgentSetup| bot.settings.default_agent.as_ref() == Some(&agent.id);
    let default = agents.iter().find(is_default);
    let ready = agents.iter().filter(|agent| agent.is_ready());
    let agent = default.or_else(|| ready.min_by_key(|agent| !agent.id.is_built_in()));
    agent.map(|agent| agent.id.clone())
}

fn starting_project(projects: &[Project]) -> Option<ProjectId> {
    let ready = projects.iter().find(|it| it.state == ProjectState::Ready);
    ready.or(projects.first()).map(|project| project.id)
}

fn new_chat(Start { roles, bot_data }: Start) -> AnyView {
    let kind = asked_kind();
    let runs_with = (
        starting_agent(kind.get(), &bot_data.bot, &bot_data.agents),
        starting_project(&bot_data.projects),
    );
    let context = ChatContext::provide(bot_data, None, ChatState::default(), runs_with);
    context.kind.set(kind.get());
    let bot = context.about;
    let roles = Loaded::starting_with(roles, api::roles)
        .follow(Topic::Preferences)
        .signal();
    effect(move || {
        let kind = kind.get();
        let has_agent = context.agent.with(Option::is_some);
        if kind != context.kind.get_untracked() || !has_agent {
            // A person's own model does not serve a discussion.
            if kind == Some(ChatKind::Discuss) {
                context.choose_agent(None);
            }
            context.kind.set(kind);
            context.choose_agent(starting_agent(kind, &bot.read(), &context.agents.read()));
        }
    });
    keep_project(context);
    keep_choices(context);
    start_with_last_choices(context);
    open_once_started(context);
    effect(move || {
        if let Some(text) = PREPARED.take() {
            context.draft.restore(&text);
        }
    });

    let draft = context.draft;
    let sent = Memo::new(move |earlier: Option<&Vec<_>>| match draft.target.get() {
        DraftTarget::NewChat(_) => draft.unconfirmed(),
        // The sent messages stay in view until the chat's own page shows them.
        DraftTarget::Chat(_) => earlier.cloned().unwrap_or_default(),
    });
    let started = Memo::new(move |_| !sent.read().is_empty());
    let title = tr!(if context.is_discussion() => chat.new.discuss, chat.new.title);
    view! {
        <div class="chat" class:blank=move || !started.get()>
            <Title text=move || format!("{} · {}", title.get(), bot.read().name) />
            <header class="page-header">
                <DrawerButton />
                <h1 class="truncate">{title}</h1>
            </header>
            <div class="welcome" hidden=started>{welcome()}{kinds(context)}</div>
            <div class="feed-frame" hidden=move || !started.get()>
                <div class="feed-scroll"><div class="feed"><Outbox messages=sent /></div></div>
            </div>
            <div class="dock">
                <Composer purpose=Purpose::Start { roles, started } />
            </div>
        </div>
    }
    .into_any()
}

/// Starts with the project that this browser chose last, and leaves one that is removed.
fn keep_project(context: ChatContext) {
    let key = project_key(context.bot);
    effect(move |earlier: Option<()>| {
        let chosen = context.project_id.get();
        let last = storage::read(&key).and_then(|id| id.parse().ok());
        let projects = context.projects.read();
        let exists = |id: &ProjectId| projects.iter().any(|project| project.id == *id);
        let project = (last.filter(|_| earlier.is_none()).filter(exists))
            .or(chosen.filter(exists))
            .or_else(|| starting_project(&projects));
        storage::write(&key, project.map(|id| id.to_string()).as_deref());
        if project != chosen {
            context.project_id.set(project);
        }
    });
}

/// What was chosen for a draft comes back with it, so that it is never sent in another mode.
fn keep_choices(context: ChatContext) {
    let key = format!("berth.choices.{}", context.bot);
    effect(move |earlier: Option<()>| {
        if earlier.is_none()
            && let Some((kind, agent, choices, role, worktree)) = storage::read_list(&key).pop()
        {
            let is_same_kind = context.kind.get_untracked() == kind;
            let Choices { access, .. } = choices;
            if is_same_kind {
                context.agent_id.set(agent);
            }
            context.state.write().choices = if is_same_kind {
                choices
            } else {
                Choices {
                    access,
                    ..Choices::default()
                }
            };
            context.new_role.set(role);
            context.new_worktree.set(worktree);
        }
        let chosen = (
            context.kind.get(),
            context.agent_id.get(),
            context.choices.get(),
            context.new_role.get(),
            context.new_worktree.get(),
        );
        let draft = context.draft;
        let is_drafted = matches!(draft.target.get(), DraftTarget::NewChat(_))
            && (!draft.text.read().is_empty() || !draft.files.read().is_empty());
        storage::write_list(&key, is_drafted.then_some(chosen).as_slice());
    });
}

fn open_once_started(context: ChatContext) {
    let shell = use_shell();
    effect(move || {
        if let DraftTarget::Chat(chat) = context.draft.target.get() {
            spawn_local_scoped_with_cancellation(async move {
                let hand_over = preload(chat).await;
                hand_over();
                shell.go(Route::Chat(chat));
            });
        }
    });
}

fn kinds(context: ChatContext) -> AnyView {
    let link = |(kind, words): (Option<ChatKind>, Signal<String>)| {
        let href = at(new_chat_address(context.bot, kind));
        view! { <a href=href aria-current=move || (context.kind.get() == kind).then_some("true")>{words}</a> }
    };
    let kinds = [
        (None, tr!(chat.new.kind_any)),
        (Some(ChatKind::Chat), tr!(chat.new.kind_chat)),
        (Some(ChatKind::Discuss), tr!(chat.new.kind_discuss)),
    ];
    view! { <nav class="tabs kinds" aria-label=tr!(chat.new.kind)>{kinds.map(link)}</nav> }
        .into_any()
}

/// A greeting, or the steps that are still missing.
fn welcome() -> AnyView {
    let context = use_chat_context();
    let has_agent = Memo::new(move |_| match context.kind.get() {
        Some(ChatKind::Discuss) => true,
        Some(_) => context.has_model(),
        None => context.agents.read().iter().any(AgentSetup::is_ready),
    });
    let has_project = Memo::new(move |_| !context.projects.read().is_empty());
    let is_ready = move || has_agent.get() && has_project.get();
    dynamic(move || match (is_ready(), context.is_discussion()) {
        (true, true) => view! {
            <h2>{tr!(chat.new.greeting_discuss)}</h2>
            <p class="help">{tr!(chat.new.discuss_help)}</p>
        }
        .into_any(),
        (true, false) => view! { <h2>{tr!(chat.new.greeting)}</h2> }.into_any(),
        (false, _) => missing_steps(context, has_agent.get(), has_project.get()),
    })
}

fn missing_steps(context: ChatContext, has_agent: bool, has_project: bool) -> AnyView {
    let step = |icon, (title, help): (Signal<String>, Signal<String>), href: String, done: bool| {
        let end = match done {
            true => view! { <span class="saved"><Icon name=Icon::Check />{tr!(chat.status.done)}</span> }.into_any(),
            false => view! { <Icon name=Icon::ArrowRight /> }.into_any(),
        };
        view! {
            <li>
                <a href=at(href) class:done=done>
                    <Icon name=icon />
                    <span class="menu-text">{title}<small>{help}</small></span>
                    {end}
                </a>
            </li>
        }
    };
    let agent_step = match context.kind.get() {
        Some(ChatKind::Discuss) => None,
        Some(_) => {
            let words = (tr!(chat.new.model), tr!(chat.new.model_help));
            let models = Route::Settings(SettingsTab::Models).to_string();
            Some(step(Icon::Cpu, words, models, has_agent))
        }
        None => {
            let mut agents = context.agents.get().into_iter();
            let begun = agents.find(|agent| agent.enabled && !agent.id.is_built_in());
            let words = (tr!(chat.new.agent), tr!(chat.new.agent_help));
            let settings = context.settings_of(begun.map(|it| it.id));
            Some(step(Icon::Bot, words, settings, has_agent))
        }
    };
    let words = (tr!(chat.new.project), tr!(chat.new.project_help));
    let projects = Route::Bot(context.bot, BotTab::Projects).to_string();
    view! {
        <h2>{tr!(chat.new.almost)}</h2>
        <ol class="missing-steps">{agent_step}{step(Icon::Folder, words, projects, has_project)}</ol>
    }
    .into_any()
}

/// The model and the mode that this person last chose for the project. A choice is remembered as
/// it is made, so a draft's own are those too.
fn start_with_last_choices(context: ChatContext) {
    let last = Loaded::in_browser(move || {
        let project = context
            .project_id
            .get()
            .filter(|_| !context.is_discussion());
        let (agent, catalog) = (context.agent_id.get(), context.catalog.get());
        let asked_with = context.choices.get_untracked();
        async move {
            let Some(project) = project else {
                return Ok(None);
            };
            let LastChoices { access, models } = api::last_choices(context.bot, project).await?;
            let model = models.into_iter().find(|it| Some(&it.0) == agent.as_ref());
            let model = model
                .map(|it| it.1)
                .filter(|it| catalog.model(Some(it)).is_some());
            let can_plan = catalog.can_plan || catalog.models.is_empty();
            let choices = Choices {
                access: access
                    .filter(|it| *it != Access::Plan || can_plan)
                    .unwrap_or_default(),
                model: model.or(asked_with.model.clone()),
                ..asked_with.clone()
            };
            Ok(Some((asked_with, choices)))
        }
    });
    effect(move || {
        // What was chosen while the answer was on its way is newer.
        if let Some((asked_with, choices)) = last.get().flatten()
            && context.choices.get_untracked() == asked_with
        {
            context.state.write().choices = choices;
        }
    });
}
