//! The page on which a chat begins. The first message creates it.

use berth_model::{
    AgentId, AgentSetup, Bot, BotId, ChatState, Problem, Project, ProjectId, ProjectState, Role,
    Topic,
};
use futures::future::try_join3;
use leptos::{prelude::*, task::spawn_local_scoped_with_cancellation};
use leptos_meta::Title;
use leptos_router::hooks::use_params_map;
use serde::{Deserialize, Serialize};

use super::{
    composer::{Composer, Purpose},
    draft::Place,
    feed::Outbox,
    page::{preload, when_loaded},
    storage,
    task::{Surroundings, Task, kept_current, load_catalog, use_task},
};
use crate::{
    api::{self, ApiError},
    live::use_live,
    shell::use_frame,
    ui::{DrawerButton, Icon, use_current_bot},
    wording::tr,
};

#[derive(Clone, Serialize, Deserialize)]
struct Start {
    bot: Bot,
    roles: Vec<Role>,
    around: Surroundings,
}

#[component]
pub fn NewChatPage() -> impl IntoView {
    let params = use_params_map();
    let bot = Memo::new(move |_| params.read().get("bot")?.parse::<BotId>().ok());
    when_loaded(Resource::new(move || bot.get(), load), new_chat)
}

async fn load(bot: Option<BotId>) -> Result<Start, ApiError> {
    let id = bot.ok_or(Problem::NotFound)?;
    let (bot, roles, mut around) =
        try_join3(find_bot(id), api::roles(), Surroundings::load(id)).await?;
    around.catalog = load_catalog(id, starting_agent(&bot, &around.agents)).await;
    Ok(Start { bot, roles, around })
}

async fn find_bot(id: BotId) -> Result<Bot, ApiError> {
    let found = api::bots().await?.into_iter().find(|bot| bot.id == id);
    found.ok_or(ApiError(Problem::NotFound))
}

/// The Default Agent even if it is not ready: another is never put in its place unasked.
fn starting_agent(bot: &Bot, agents: &[AgentSetup]) -> Option<AgentId> {
    let is_default = |agent: &&AgentSetup| bot.settings.default_agent.as_ref() == Some(&agent.id);
    let default = agents.iter().find(is_default);
    let agent = default.or_else(|| agents.iter().find(|agent| agent.is_ready()));
    agent.map(|agent| agent.id.clone())
}

fn starting_project(projects: &[Project]) -> Option<ProjectId> {
    let ready = projects.iter().find(|it| it.state == ProjectState::Ready);
    ready.or(projects.first()).map(|project| project.id)
}

fn new_chat(Start { bot, roles, around }: Start) -> AnyView {
    let (id, live) = (bot.id, use_live());
    let runs_with = (
        starting_agent(&bot, &around.agents),
        starting_project(&around.projects),
    );
    let task = Task::provide(around, None, ChatState::default(), runs_with);
    let bot = kept_current(bot, move || {
        live.version(Topic::Bots);
        find_bot(id)
    });
    let roles = kept_current(roles, move || {
        live.version(Topic::Preferences);
        api::roles()
    });
    let current_bot = use_current_bot();
    Effect::new(move || current_bot.set(Some(id)));
    Effect::new(move || {
        if task.agent.with(Option::is_none) {
            task.choose_agent(starting_agent(&bot.read(), &task.agents.read()));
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
    let title = tr!(chat.new.title);
    view! {
        <div class="chat" class:blank=move || !started.get()>
            <Title text=move || format!("{} · {}", title.get(), bot.read().name) />
            <header class="page-header">
                <DrawerButton />
                <h1 class="truncate">{title}</h1>
            </header>
            <div class="welcome" hidden=started>{welcome()}</div>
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
    Effect::new(move |earlier: Option<()>| {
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
    Effect::new(move || {
        if let Place::Chat(chat) = task.draft.place.get() {
            spawn_local_scoped_with_cancellation(async move {
                let hand_over = preload(chat).await;
                hand_over();
                frame.go(format!("/chats/{chat}"));
            });
        }
    });
}

/// A greeting, or the steps that are still missing.
fn welcome() -> AnyView {
    let task = use_task();
    let has_agent = Memo::new(move |_| task.agents.read().iter().any(AgentSetup::is_ready));
    let has_project = Memo::new(move |_| !task.projects.read().is_empty());
    let content = move || {
        if has_agent.get() && has_project.get() {
            return view! { <h2>{tr!(chat.new.greeting)}</h2> }.into_any();
        }
        let agents = move || {
            let agents = task.agents.read();
            let begun = agents.iter().find(|agent| agent.enabled);
            let query = begun.map(|agent| format!("?agent={}", agent.id));
            format!("/bots/{}/agents{}", task.bot, query.unwrap_or_default())
        };
        let agent = (tr!(chat.new.agent), tr!(chat.new.agent_help));
        let project = (tr!(chat.new.project), tr!(chat.new.project_help));
        view! {
            <h2>{tr!(chat.new.almost)}</h2>
            <ol class="missing-steps">
                {first_step("bot", agent, agents(), has_agent.get())}
                {first_step("folder", project, format!("/bots/{}/projects", task.bot), has_project.get())}
            </ol>
        }
        .into_any()
    };
    content.into_any()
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
            <a href=href class:done=done>
                <Icon name=icon />
                <span class="menu-text">{title}<small>{help}</small></span>
                {end}
            </a>
        </li>
    }
    .into_any()
}
