//! A bot's Detail Page.

mod agents;
mod deletion;
mod general;
mod interaction;
mod mcp;
mod members;
mod network;
mod overview;
mod projects;
mod schedules;
mod terminal;
mod workspace;

use berth_model::{AgentSetup, BotId, BotSettings, Project, ProjectState};
use leptos::prelude::*;
use leptos_router::hooks::use_params_map;
use overview::Overview;

use crate::{
    api::{self, ApiError},
    live::Loaded,
    paths::at,
    review::files_tab,
    settings::controls::keep_tab_in_view,
    shell::{PageHeader, Tabs},
    ui::{Call, Icon, NotFound, Note, Show, removable},
    wording::tr,
};

/// What every tab is given.
#[derive(Clone, Copy)]
struct Detail {
    bot: BotId,
    /// Otherwise the user is a member, who is shown nothing that would be refused.
    managed: bool,
    overview: Signal<Overview>,
    loaded: Loaded<Overview>,
}

impl Detail {
    fn part<T: PartialEq + Send + Sync + 'static>(self, part: fn(&Overview) -> T) -> Signal<T> {
        Memo::new(move |_| self.overview.with(part)).into()
    }

    /// Runs a change, and shows its result without waiting for the socket.
    fn change(self, call: Call, work: impl Future<Output = Result<(), ApiError>> + 'static) {
        call.run(async move { work.await.map(|()| self.loaded.reload()) });
    }

    /// Starts from the latest settings, since each tab edits only some of them.
    fn change_settings(self, call: Call, edit: impl FnOnce(&mut BotSettings)) {
        let mut settings = self.overview.read_untracked().bot.settings.clone();
        edit(&mut settings);
        self.change(call, api::save_bot_settings(self.bot, settings));
    }
}

#[component]
pub fn DetailPage() -> impl IntoView {
    let params = use_params_map();
    let bot = Memo::new(move |_| params.read().get_str("bot")?.parse().ok());
    let tab = Memo::new(move |_| params.read().get("tab").unwrap_or_default());
    move || match bot.get() {
        Some(bot) => removable(|| page(bot, tab)),
        None => view! { <NotFound /> }.into_any(),
    }
}

fn page(bot: BotId, tab: Memo<String>) -> AnyView {
    let loaded = Overview::load(bot, tab);
    keep_tab_in_view(tab);
    loaded.view(move |overview| {
        let managed = overview.read_untracked().bot.managed;
        let detail = Detail {
            bot,
            managed,
            overview,
            loaded,
        };
        let shown = Memo::new(move |_| Some(tab.get()).filter(|tab| overview.read().can_show(tab)));
        let content = move || match shown.get() {
            Some(tab) => removable(|| content(detail, &tab)),
            None => loaded.awaited(),
        };
        view! {
            <PageHeader title=detail.part(|overview| overview.bot.name.clone()) />
            <Tabs base=format!("/bots/{bot}") tabs=tabs(managed) current=tab />
            <div class="page">{content}</div>
        }
        .into_any()
    })
}

/// Three groups, which the style sheet sets apart: daily work, what agents may do, and the bot itself.
pub fn tabs(managed: bool) -> Vec<(&'static str, Signal<String>)> {
    let tabs = [
        ("agents", tr!(agents.title), true),
        ("projects", tr!(bot.projects.title), true),
        ("files", tr!(bot.files), true),
        ("terminal", tr!(bot.terminal.title), managed),
        ("schedules", tr!(schedules.title), true),
        ("interaction", tr!(bot.interaction.title), managed),
        ("mcp", tr!(mcp.tab), managed),
        ("network", tr!(bot.network.title), managed),
        ("workspace", tr!(bot.workspace.title), true),
        ("members", tr!(bot.members.title), true),
        ("general", tr!(bot.general.title), managed),
    ];
    tabs.into_iter()
        .filter_map(|(tab, label, shown)| shown.then_some((tab, label)))
        .collect()
}

fn content(detail: Detail, tab: &str) -> AnyView {
    let steps = || detail.managed.then(|| first_steps(detail));
    match (tab, detail.managed) {
        ("agents", _) => (steps(), agents::tab(detail)).into_any(),
        ("projects", _) => (steps(), projects::tab(detail)).into_any(),
        ("files", _) => files_tab(
            detail.bot,
            detail.part(|overview| overview.projects.clone()),
        ),
        ("schedules", _) => schedules::tab(detail),
        ("workspace", _) => workspace::tab(detail),
        ("members", _) => members::tab(detail),
        ("terminal", true) => terminal::tab(detail.bot),
        ("interaction", true) => interaction::tab(detail),
        ("mcp", true) => mcp::tab(detail),
        ("network", true) => network::tab(detail),
        ("general", true) => general::tab(detail),
        ("terminal" | "interaction" | "mcp" | "network" | "general", false) => {
            view! { <Note>{tr!(problem.owner_only)}</Note> }.into_any()
        }
        _ => view! { <NotFound /> }.into_any(),
    }
}

/// Leads from a new bot to its first chat.
fn first_steps(detail: Detail) -> AnyView {
    let done = detail.part(|overview| {
        let ready = |project: &Project| project.state == ProjectState::Ready;
        [
            overview.agents.iter().any(AgentSetup::is_ready),
            overview.projects.iter().any(ready),
            overview.has_chats,
        ]
    });
    let steps = [
        ("/agents", tr!(bot.steps.agent)),
        ("/projects", tr!(bot.steps.project)),
        ("", tr!(bot.steps.chat)),
    ];
    let step = move |(place, (path, label)): (usize, (&str, Signal<String>))| {
        let next =
            move || (done.get().iter().position(|done| !done) == Some(place)).then_some("step");
        let mark = move || {
            if done.get()[place] {
                view! { <span role="img" aria-label=tr!(shell.status.done)><Icon name="check" /></span> }.into_any()
            } else {
                view! { <span aria-hidden="true">{place + 1}</span> }.into_any()
            }
        };
        view! { <a href=at(format!("/bots/{}{path}", detail.bot)) aria-current=next>{mark}{label}</a> }
    };
    view! {
        <Show when=move || !done.get()[2]>
            <nav class="first-steps" aria-label=tr!(bot.steps.title)>
                {steps.into_iter().enumerate().map(step).collect_view()}
            </nav>
        </Show>
    }
    .into_any()
}
