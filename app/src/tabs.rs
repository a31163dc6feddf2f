//! The tabs of a bot's Detail Page and of Settings, in the order in which they show.

use berth_model::BotId;
use leptos::prelude::*;
use strum::{Display, EnumIter, EnumString, IntoEnumIterator};
use web_sys::{ScrollIntoViewOptions, ScrollLogicalPosition};

use crate::{Route, paths::at, shell::use_route, ui::effect, wording::tr};

#[derive(Clone, Copy, PartialEq, Display, EnumIter, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum BotTab {
    Agents,
    Projects,
    Files,
    Terminal,
    Schedules,
    Interaction,
    Mcp,
    Variables,
    Network,
    Workspace,
    Members,
    General,
}

#[derive(Clone, Copy, PartialEq, Display, EnumIter, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum SettingsTab {
    General,
    Account,
    Models,
    Roles,
    Skills,
    Usage,
    People,
    Audit,
}

pub struct TabLink {
    pub route: Route,
    pub label: Signal<String>,
    begins_group: bool,
}

impl BotTab {
    pub(crate) fn is_for_members(self) -> bool {
        match self {
            Self::Agents
            | Self::Projects
            | Self::Files
            | Self::Schedules
            | Self::Workspace
            | Self::Members => true,
            Self::Terminal
            | Self::Interaction
            | Self::Mcp
            | Self::Variables
            | Self::Network
            | Self::General => false,
        }
    }

    pub(crate) fn links(bot: BotId, managed: bool) -> Vec<TabLink> {
        let link = |tab| TabLink {
            route: Route::Bot(bot, tab),
            label: match tab {
                Self::Agents => tr!(agents.title),
                Self::Projects => tr!(bot.projects.title),
                Self::Files => tr!(bot.files),
                Self::Terminal => tr!(bot.terminal.title),
                Self::Schedules => tr!(schedules.title),
                Self::Interaction => tr!(bot.interaction.title),
                Self::Mcp => tr!(mcp.tab),
                Self::Variables => tr!(variables.tab),
                Self::Network => tr!(bot.network.title),
                Self::Workspace => tr!(bot.workspace.title),
                Self::Members => tr!(bot.members.title),
                Self::General => tr!(bot.general.title),
            },
            // The groups are daily work, what agents may do, and the bot itself.
            begins_group: matches!(tab, Self::Interaction | Self::Members),
        };
        let shown = Self::iter().filter(|tab| managed || tab.is_for_members());
        shown.map(link).collect()
    }
}

impl SettingsTab {
    pub(crate) fn is_for_everyone(self) -> bool {
        match self {
            Self::General
            | Self::Account
            | Self::Models
            | Self::Roles
            | Self::Skills
            | Self::Usage => true,
            Self::People | Self::Audit => false,
        }
    }

    pub(crate) fn links(admin: bool) -> Vec<TabLink> {
        let link = |tab| TabLink {
            route: Route::Settings(tab),
            label: match tab {
                Self::General => tr!(bot.general.title),
                Self::Account => tr!(account.title),
                Self::Models => tr!(settings.models.title),
                Self::Roles => tr!(settings.roles.title),
                Self::Skills => tr!(skills.title),
                Self::Usage => tr!(spend.title),
                Self::People => tr!(people.title),
                Self::Audit => tr!(audit.title),
            },
            begins_group: tab == Self::People,
        };
        let shown = Self::iter().filter(|tab| admin || tab.is_for_everyone());
        shown.map(link).collect()
    }
}

#[component]
pub fn Tabs(links: Vec<TabLink>) -> impl IntoView {
    let route = use_route();
    // On a phone the tabs are one row that scrolls sideways.
    effect(move || {
        route.track();
        request_animation_frame(|| {
            if let Ok(Some(link)) = document().query_selector(".tabs [aria-current=page]") {
                let options = ScrollIntoViewOptions::new();
                options.set_block(ScrollLogicalPosition::Nearest);
                options.set_inline(ScrollLogicalPosition::Center);
                link.scroll_into_view_with_scroll_into_view_options(&options);
            }
        });
    });
    let links = links.into_iter().map(|link| {
        let here = move || (route.get() == Some(link.route)).then_some("page");
        view! { <a href=at(link.route) class:begins-group=link.begins_group aria-current=here>{link.label}</a> }
    });
    view! { <nav class="tabs" aria-label=tr!(shell.sections)>{links.collect_view()}</nav> }
}
