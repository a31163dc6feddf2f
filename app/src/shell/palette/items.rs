//! What the palette can find, and what choosing it does.

use berth_model::{Bot, ChatKind, ChatSummary, Passage};
use leptos::prelude::*;

use crate::{
    BotTab, Route, SettingsTab,
    chat::new_chat_address,
    i18n::t_string,
    shell::{ShellContext, chat_list::Filter, use_shell},
    tabs::TabLink,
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

    pub fn link(icon: Icon, label: &str, section: &str, address: impl ToString) -> Self {
        Self::new(icon, label, section, Action::Go(address.to_string()))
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
    Item::link(Icon::MessageSquare, &chat.title, "", Route::Chat(chat.id))
}

pub fn actions(shell: ShellContext, i18n: I18n, bot: Option<Bot>) -> Vec<Item> {
    let mut items = Vec::new();
    if let Some(bot) = bot {
        let start =
            |icon, label, kind| Item::link(icon, label, &bot.name, new_chat_address(bot.id, kind));
        let chat = t_string!(i18n, chat.new.chat);
        let discuss = t_string!(i18n, chat.new.discuss);
        items.extend([
            start(Icon::SquarePen, t_string!(i18n, shell.new_chat), None),
            start(Icon::MessageSquarePlus, chat, Some(ChatKind::Chat)),
            start(Icon::Users, discuss, Some(ChatKind::Discuss)),
        ]);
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
    let waiting = t_string!(i18n, shell.waiting.title);
    let all_bots = t_string!(i18n, shell.all_bots);
    let mut items = vec![
        Item::link(Icon::Inbox, waiting, "", Route::NeedsYou),
        Item::link(Icon::LayoutGrid, all_bots, "", Route::Bots),
    ];
    let tabs = |icon, section: &str, tabs: Vec<TabLink>| -> Vec<Item> {
        let item = |tab: &TabLink| Item::link(icon, &tab.label.get(), section, tab.route);
        tabs.iter().map(item).collect()
    };
    if let Some(bot) = bot {
        let archived = t_string!(i18n, shell.kind.archived);
        let archive = Filter::Archived.on(Route::NewChat(bot.id));
        items.push(Item::link(Icon::Archive, archived, &bot.name, archive));
        let links = BotTab::links(bot.id, bot.managed);
        items.extend(tabs(Icon::SlidersHorizontal, &bot.name, links));
    }
    let links = SettingsTab::links(use_shell().user().admin);
    items.extend(tabs(Icon::Settings, t_string!(i18n, settings.title), links));
    items
}
