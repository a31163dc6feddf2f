//! The page on which a chat begins. The first message creates it.

use berth_model::{
    AgentId, AgentSetup, Bot, BotId, ChatKind, ChatState, Problem, Project, ProjectId,
    ProjectState, Role, Topic,
};
use futures::future::try_join;
use leptos::{prelude::*, task::spawn_local_scoped_with_cancellation};
use leptos_meta::Title;
use leptos_router::hooks::{use_params_map, use_query_map};
use serde::{Deserialize, Serialize};

use super::{
    composer::{Composer, Purpose},
    draft::Place,
    feed::Outbox,
    page::{preload, when_loaded},
    task::{MODEL_SETTINGS, Surroundings, Task, load_catalog, use_task},
};
use crate::{
    api::{self, ApiError},
    live::{kept_current, use_live},
    paths::at,
    shell::use_frame,
    storage,
    ui::{DrawerButton, Icon, dynamic, effect, use_current_bot},
    wording::tr,
};

#[derive(Clone, Serialize, Deserialize)]
struct Start {
    roles: Vec<Role>,
    around: Surroundings,
}

#[component]
pub fn NewChatPage() -> impl IntoView {
    let params = use_params_map();
    let bot = Memo::new(move |_| params.read().get("bot")?.parse::<BotId>().ok());
    let kind = asked_kind();
    let start = Resource::new(
        move || bot.get(),
        move |bot| load(bot, kind.try_get_untracked().flatten()),
    );
    when_loaded(start, new_chat)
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
    let (roles, mut around) = try_join(api::roles(), Surroundings::load(id)).await?;
    around.catalog = load_catalog(id, starting_agent(kind, &around.bot, &around.agents)).await;
    Ok(Start { roles, around })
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

fn new_chat(Start { roles, around }: Start) -> AnyView {
    let (id, live, kind) = (around.bot.id, use_live(), asked_kind());
    let runs_with = (
        starting_agent(kind.get(), &around.bot, &around.agents),
        starting_project(&around.projects),
    );
    let task = Task::provide(around, None, ChatState::default(), runs_with);
    task.kind.set(kind.get());
    let bot = task.about;
    let roles = kept_current(roles, move || {
        live.version(Topic::Preferences);
        api::roles()
    });
    let current_bot = use_current_bot();
    effect(move || current_bot.set(Some(id)));
    effect(move || {
        let (kind, has_agent) = (kind.get(), task.agent.with(Option::is_some));
        if kind != task.kind.get_untracked() || !has_agent {
            task.kind.set(kind);
            task.choose_agent(starting_agent(kind, &bot.read(), &task.agents.read()));
        }
    });
    keep_project(task);
    open_once_started(task);

    let draft = task.draft;
    let sent = Memo::new(move |earlier: Option<&Vec<_>>| match draft.place.get() {
        Place::NewChat(_) => draft.unconfirmed(),
        // They stay in view until the chat's own page shows them.
        Place::Chat(_) => earlier.cloned().unwrap_or_default(),
    });
    let started = Memo::new(move |_| !sent.read().is_empty());
    let (chat, discussion) = (tr!(chat.new.title), tr!(chat.new.discuss));
    let title = Signal::derive(move || {
        if task.is_discussion() {
            discussion.get()
        } else {
            chat.get()
        }
    });
    view! {
        <div class="chat" class:blank=move || !started.get()>
            <Title text=move || format!("{} · {}", title.get(), bot.read().name) />
            <header class="page-header">
                <DrawerButton />
                <h1 class="truncate">{title}</h1>
            </header>
            <div class="welcome" hidden=started>{welcome()}{kinds(task)}</div>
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
fn keep_project(task: Task) {
    let key = format!("berth.project.{}", task.bot);
    effect(move |earlier: Option<()>| {
        let chosen = task.project_id.get();
        let last = storage::read(&key).and_then(|id| id.parse().ok());
        let projects = task.projects.read();
        let exists = |id: &ProjectId| projects.iter().any(|project| project.id == *id);
        let project = (last.filter(|_| earlier.is_none()).filter(exists))
            .or(chosen.filter(exists))
            .or_else(|| starting_project(&projects));
        storage::write(&key, project.map(|id| id.to_string()).as_deref());
        if project != chosen {
            task.project_id.set(project);
        }
    });
}

fn open_once_started(task: Task) {
    let frame = use_frame();
    effect(move || {
        if let Place::Chat(chat) = task.draft.place.get() {
            spawn_local_scoped_with_cancellation(async move {
                let hand_over = preload(chat).await;
                hand_over();
                frame.go(format!("/chats/{chat}"));
            });
        }
    });
}

fn kinds(task: Task) -> AnyView {
    let link = |(kind, words): (Option<ChatKind>, Signal<String>)| {
        let query = kind.map(|kind| format!("?new={}", kind.as_str()));
        let href = at(format!("/bots/{}{}", task.bot, query.unwrap_or_default()));
        view! { <a href=href aria-current=move || (task.kind.get() == kind).then_some("true")>{words}</a> }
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
    let task = use_task();
    let has_agent = Memo::new(move |_| match task.kind.get() {
        Some(ChatKind::Discuss) => true,
        Some(_) => task.has_model(),
        None => task.agents.read().iter().any(AgentSetup::is_ready),
    });
    let has_project = Memo::new(move |_| !task.projects.read().is_empty());
    let content = move || {
        match (has_agent.get() && has_project.get(), task.is_discussion()) {
            (true, true) => {
                return view! { <h2>{tr!(chat.new.greeting_discuss)}</h2><p class="help">{tr!(chat.new.discuss_help)}</p> }
                    .into_any();
            }
            (true, false) => return view! { <h2>{tr!(chat.new.greeting)}</h2> }.into_any(),
            (false, _) => {}
        }
        let agent_step = match task.kind.get() {
            Some(ChatKind::Discuss) => None,
            Some(_) => {
                let words = (tr!(chat.new.model), tr!(chat.new.model_help));
                Some(first_step(
                    "cpu",
                    words,
                    MODEL_SETTINGS.to_owned(),
                    has_agent.get(),
                ))
            }
            None => {
                let mut agents = task.agents.get().into_iter();
                let begun = agents.find(|agent| agent.enabled && !agent.id.is_built_in());
                let words = (tr!(chat.new.agent), tr!(chat.new.agent_help));
                Some(first_step(
                    "bot",
                    words,
                    task.settings_of(begun.map(|it| it.id)),
                    has_agent.get(),
                ))
            }
        };
        let project = (tr!(chat.new.project), tr!(chat.new.project_help));
        view! {
            <h2>{tr!(chat.new.almost)}</h2>
            <ol class="missing-steps">
                {agent_step}
                {first_step("folder", project, format!("/bots/{}/projects", task.bot), has_project.get())}
            </ol>
        }
        .into_any()
    };
    dynamic(content)
}

fn first_step(
    icon: &'static str,
    (title, help): (Signal<String>, Signal<String>),
    href: String,
    done: bool,
) -> AnyView {
    let end = match done {
        true => view! { <span class="saved"><Icon name="check" />{tr!(chat.status.done)}</span> }
            .into_any(),
        false => view! { <Icon name="arrow-right" /> }.into_any(),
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
    .into_any()
}
