//! A bot's Detail Page.

mod agents;
mod general;
mod interaction;
mod network;
mod projects;
mod terminal;

use berth_model::{
    AgentSetup, Bot, BotId, BotSettings, Problem, Project, ProjectState, SavedRule, Topic,
};
use leptos::prelude::*;
use leptos_router::hooks::use_params_map;
use serde::{Deserialize, Serialize};

use crate::{
    api::{self, ApiError},
    live::{Loaded, use_live},
    shell::{PageHeader, Tabs},
    ui::{Call, Icon, NotFound, removable},
    wording::tr,
};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Overview {
    bot: Bot,
    agents: Vec<AgentSetup>,
    projects: Vec<Project>,
    rules: Vec<SavedRule>,
    has_chats: bool,
}

/// What every tab is given.
#[derive(Clone, Copy)]
struct Detail {
    bot: BotId,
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
    let live = use_live();
    let loaded = Loaded::new(Topic::Bots, move || {
        for topic in [Topic::Agents(bot), Topic::Projects(bot)] {
            live.version(topic);
        }
        overview(bot)
    });
    loaded.view(move |overview| {
        let detail = Detail {
            bot,
            overview,
            loaded,
        };
        let tabs = vec![
            ("agents", tr!(agents.title)),
            ("projects", tr!(bot.projects.title)),
            ("interaction", tr!(bot.interaction.title)),
            ("network", tr!(bot.network.title)),
            ("terminal", tr!(bot.terminal.title)),
            ("general", tr!(bot.general.title)),
        ];
        let content = move || {
            let tab = tab.get();
            removable(|| match tab.as_str() {
                "agents" => (first_steps(detail), agents::tab(detail)).into_any(),
                "projects" => (first_steps(detail), projects::tab(detail)).into_any(),
                "interaction" => interaction::tab(detail),
                "network" => network::tab(detail),
                "terminal" => terminal::tab(bot),
                "general" => general::tab(detail),
                _ => view! { <NotFound /> }.into_any(),
            })
        };
        view! {
            <PageHeader title=detail.part(|overview| overview.bot.name.clone()) />
            <Tabs base=format!("/bots/{bot}") tabs current=tab />
            <div class="page">{content}</div>
        }
        .into_any()
    })
}

async fn overview(bot: BotId) -> Result<Overview, ApiError> {
    let (bots, agents, projects, rules, chats) = futures::try_join!(
        api::bots(),
        api::agents(bot),
        api::projects(bot),
        api::rules(bot),
        api::chats(bot, None, 1)
    )?;
    Ok(Overview {
        bot: bots
            .into_iter()
            .find(|each| each.id == bot)
            .ok_or(Problem::NotFound)?,
        agents,
        projects,
        rules,
        has_chats: !chats.is_empty(),
    })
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
        view! { <a href=format!("/bots/{}{path}", detail.bot) aria-current=next>{mark}{label}</a> }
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
