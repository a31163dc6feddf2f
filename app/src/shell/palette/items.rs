//! What the palette can find, and what choosing it does.

use berth_model::{Bot, ChatKind, ChatSummary, Passage};
use leptos::prelude::*;

use crate::{
    BotTab, Route, SettingsTab,
    chat::new_chat_address,
    i18n::t_string,
    shell::{ShellContext, chat_list::Filter, use_shell},
    ui::Icon,
    wording::I18n,
};

#[derive(Clone, PartialEq)]
pub struct Item {
    pub icon: Icon,
    pub label: String,
    /// Where it belongs, such as a bot's name.
    pub section: String,
    pub passage: Option<Passage>,
    pub action: Action,
}

#[derive(Clone, PartialEq)]
pub enum Action {
    Go(String),
    /// By its index among the shell's offers.
    Offer(usize),
    Shortcuts,
}

impl Item {
    pub fn new(icon: Icon, label: &str, section: &str, action: Action) -> Self {
        Self {
            icon,
            label: label.to_owned(),
            section: section.to_owned(),
            passage: None,
            action,
        }
    }

    pub fn fits(&self, query: &str) -> bool {
        let words = format!("{} {}", self.label, self.section).to_lowercase();
        query.split_whitespace().all(|word| words.contains(word))
    }
}

pub fn perform(shell: ShellContext, action: Action) {
    // Deferred until the palette has closed and returned the focus, which the action may move.
    let later = move || match action {
        Action::Go(address) => shell.go(address),
        Action::Shortcuts => shell.shortcuts_open.set(true),
        Action::Offer(index) => {
            let offer = shell.offers.with_value(|all| all.get(index).copied());
            offer.and_then(|offer| offer.run.try_run(()));
        }
    };
    set_timeout(later, std::time::Duration::ZERO);
}

pub fn chat_item(chat: &ChatSummary) -> Item {
    let go = Action::Go(Route::Chat(chat.id).to_string());
    Item::new(Icon::MessageSquare, &chat.title, "", go)
}

pub fn actions(shell: ShellContext, i18n: I18n, bot: Option<Bot>) -> Vec<Item> {
    let mut items = Vec::new();
    if let Some(bot) = bot {
        let starts = [
            (Icon::SquarePen, t_string!(i18n, shell.new_chat), None),
            (
                Icon::MessageSquarePlus,
                t_string!(i18n, chat.new.chat),
                Some(ChatKind::Chat),
            ),
            (
                Icon::Users,
                t_string!(i18n, chat.new.discuss),
                Some(ChatKind::Discuss),
            ),
        ];
        items.extend(starts.map(|(icon, label, kind)| {
            Item::new(
                icon,
                label,
                &bot.name,
                Action::Go(new_chat_address(bot.id, kind)),
            )
        }));
    }
    let offers = shell.offers.get_value().into_iter().enumerate();
    items.extend(offers.filter_map(|(index, offer)| {
        let here = t_string!(i18n, shell.palette.this_chat);
        let label = offer.label.try_get()??;
        Some(Item::new(offer.icon, &label, here, Action::Offer(index)))
    }));
    let keys = t_string!(i18n, shell.keys.title);
    items.push(Item::new(Icon::Keyboard, keys, "", Action::Shortcuts));
    items
}

pub fn pages(i18n: I18n, bot: Option<Bot>) -> Vec<Item> {
    let page = |icon, label: &str, section: &str, route: Route| {
        Item::new(icon, label, section, Action::Go(route.to_string()))
    };
    let mut items = vec![
        page(
            Icon::Inbox,
            t_string!(i18n, shell.waiting.title),
            "",
            Route::NeedsYou,
        ),
        page(
            Icon::LayoutGrid,
            t_string!(i18n, shell.all_bots),
            "",
            Route::Bots,
        ),
    ];
    if let Some(bot) = bot {
        let archive = Action::Go(Filter::Archived.on(Route::NewChat(bot.id)));
        items.push(Item::new(
            Icon::Archive,
            t_string!(i18n, shell.kind.archived),
            &bot.name,
            archive,
        ));
        for tab in BotTab::links(bot.id, bot.managed) {
            items.push(page(
                Icon::SlidersHorizontal,
                &tab.label.get(),
                &bot.name,
                tab.route,
            ));
        }
    }
    let settings = t_string!(i18n, settings.title);
    for tab in SettingsTab::links(use_shell().user().admin) {
        items.push(page(Icon::Settings, &tab.label.get(), settings, tab.route));
    }
    items
}
