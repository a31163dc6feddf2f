//! A bot's Detail Page.

mod agents;
mod deletion;
mod first_steps;
mod general;
mod interaction;
mod mcp;
mod members;
mod network;
mod projects;
mod schedules;
mod storage;
mod terminal;
mod variables;
mod workspace;

use berth_model::{Bot, BotId, BotSettings, Topic};
use leptos::prelude::*;
use leptos_router::hooks::use_params_map;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    BotTab,
    api::{self, ApiError},
    live::{Loaded, use_live},
    review::files_tab,
    shell::PageHeader,
    tabs::Tabs,
    ui::{Call, Note, Show, Value, draft, keyed, part},
    wording::tr,
};

/// What every tab is given.
#[derive(Clone, Copy)]
struct Detail {
    bot: BotId,
    /// Otherwise the user is a member, who is shown nothing that would be refused.
    managed: bool,
    about: Signal<Bot>,
    loaded: Loaded<Bot>,
}

impl Detail {
    /// Loads a tab's own data. It reloads for `topics`, and after the bot has, so that someone who
    /// has just lost the bot makes no further calls.
    #[track_caller]
    fn load<T, Reply>(
        self,
        topics: &[Topic],
        fetch: impl Fn() -> Reply + Clone + Send + 'static,
    ) -> Loaded<T>
    where
        T: Value + Serialize + DeserializeOwned,
        Reply: Future<Output = Result<T, ApiError>> + Send + 'static,
    {
        let live = use_live();
        let topics = topics.to_vec();
        Loaded::new(fetch).reload_when(move || {
            self.loaded.track_replies();
            topics.iter().for_each(|topic| live.track(*topic));
        })
    }

    /// A field for one of the bot's settings, which `call` saves.
    fn draft<T: Value>(self, call: Call, read: fn(&BotSettings) -> T) -> RwSignal<T> {
        let saved = Signal::derive(move || read(&self.about.read().settings));
        draft(saved, call)
    }

    /// Runs a change, and then reloads the bot and the open tab.
    fn change(self, call: Call, work: impl Future<Output = Result<(), ApiError>> + 'static) {
        self.loaded.change(call, work);
    }

    /// Saves only what `edit` changes.
    fn change_settings(self, call: Call, edit: impl FnOnce(&mut BotSettings)) {
        self.change_settings_from(self.about.get_untracked().settings, call, edit);
    }

    fn change_settings_from(
        self,
        before: BotSettings,
        call: Call,
        edit: impl FnOnce(&mut BotSettings),
    ) {
        let mut settings = before.clone();
        edit(&mut settings);
        self.change(
            call,
            api::save_bot_settings(self.bot, settings, Some(before)),
        );
    }
}

#[component]
pub fn DetailPage() -> impl IntoView {
    let params = use_params_map();
    let tab = Memo::new(move |_| params.read().get_str("tab")?.parse().ok());
    let bot = move || params.read().get_str("bot")?.parse().ok();
    keyed(bot, move |bot| page(bot, tab))
}

fn page(bot: BotId, tab: Memo<Option<BotTab>>) -> AnyView {
    let loaded = Loaded::new(move || api::find_bot(bot)).follow(Topic::Bots);
    loaded.view(move |about| {
        let managed = about.read_untracked().managed;
        let detail = Detail {
            bot,
            managed,
            about,
            loaded,
        };
        let has_steps =
            move || managed && matches!(tab.get(), Some(BotTab::Agents | BotTab::Projects));
        view! {
            <PageHeader title=part(about, |bot| bot.name.clone()) />
            <Tabs links=BotTab::links(bot, managed) />
            <div class="page">
                <Show when=has_steps>{first_steps::view(detail)}</Show>
                {keyed(move || tab.get(), move |tab| content(detail, tab))}
            </div>
        }
        .into_any()
    })
}

fn content(detail: Detail, tab: BotTab) -> AnyView {
    if !detail.managed && !tab.is_for_members() {
        return view! { <Note>{tr!(problem.owner_only)}</Note> }.into_any();
    }
    let bot = detail.bot;
    match tab {
        BotTab::Agents => agents::tab(detail),
        BotTab::Projects => projects::tab(detail),
        BotTab::Files => {
            let projects = detail.load(&[Topic::Projects(bot)], move || api::projects(bot));
            projects.view(move |projects| files_tab(bot, projects))
        }
        BotTab::Terminal => terminal::tab(bot),
        BotTab::Schedules => schedules::tab(detail),
        BotTab::Interaction => interaction::tab(detail),
        BotTab::Mcp => mcp::tab(detail),
        BotTab::Variables => variables::tab(detail),
        BotTab::Network => network::tab(detail),
        BotTab::Workspace => workspace::tab(detail),
        BotTab::Members => members::tab(detail),
        BotTab::General => general::tab(detail),
    }
}
