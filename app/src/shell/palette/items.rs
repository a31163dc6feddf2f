//! What the palette can find, and what choosing it does.

use berth_model::{Bot, ChatSummary, Passage};
use leptos::prelude::*;

use crate::{
    i18n::t_string,
    shell::{Frame, use_frame},
    wording::I18n,
};

#[derive(Clone, PartialEq)]
pub struct Item {
    pub icon: &'static str,
    pub label: String,
    /// Where it belongs, such as a bot's name.
    pub place: String,
    pub passage: Option<Passage>,
    pub deed: Deed,
}

#[derive(Clone, PartialEq)]
pub enum Deed {
    Go(String),
    /// By its place among the frame's offers.
    Offer(usize),
    Shortcuts,
}

impl Item {
    pub fn new(icon: &'static str, label: &str, place: &str, deed: Deed) -> Self {
        Self {
            icon,
            label: label.to_owned(),
            place: place.to_owned(),
            passage: None,
            deed,
        }
    }

    pub fn fits(&self, query: &str) -> bool {
        let words = format!("{} {}", self.label, self.place).to_lowercase();
        query.split_whitespace().all(|word| words.contains(word))
    }
}

pub fn carry_out(frame: Frame, deed: Deed) {
    // Once the palette has closed and given the focus back, which what comes next may want.
    let later = move || match deed {
        Deed::Go(address) => frame.go(address),
        Deed::Shortcuts => frame.shortcuts_open.set(true),
        Deed::Offer(place) => {
            let offer = frame.offers.with_value(|all| all.get(place).copied());
            offer.and_then(|offer| offer.run.try_run(()));
        }
    };
    set_timeout(later, std::time::Duration::ZERO);
}

pub fn chat_item(chat: &ChatSummary) -> Item {
    let go = Deed::Go(format!("/chats/{}", chat.id));
    Item::new("message-square", &chat.title, "", go)
}

pub fn actions(frame: Frame, i18n: I18n, bot: Option<Bot>) -> Vec<Item> {
    let mut items = Vec::new();
    if let Some(bot) = bot {
        let starts = [
            ("square-pen", t_string!(i18n, shell.new_chat), ""),
            (
                "message-square-plus",
                t_string!(i18n, chat.new.chat),
                "?new=chat",
            ),
            ("users", t_string!(i18n, chat.new.discuss), "?new=discuss"),
        ];
        items.extend(starts.map(|(icon, label, query)| {
            let go = Deed::Go(format!("/bots/{}{query}", bot.id));
            Item::new(icon, label, &bot.name, go)
        }));
    }
    let offers = frame.offers.get_value().into_iter().enumerate();
    items.extend(offers.filter_map(|(place, offer)| {
        let here = t_string!(i18n, shell.palette.this_chat);
        let label = offer.label.try_get()??;
        Some(Item::new(offer.icon, &label, here, Deed::Offer(place)))
    }));
    let keys = t_string!(i18n, shell.keys.title);
    items.push(Item::new("keyboard", keys, "", Deed::Shortcuts));
    items
}

pub fn pages(i18n: I18n, bot: Option<Bot>) -> Vec<Item> {
    let go =
        |icon, label: &str, place: &str, address| Item::new(icon, label, place, Deed::Go(address));
    let mut items = vec![
        go(
            "inbox",
            t_string!(i18n, shell.waiting.title),
            "",
            "/needs-you".to_owned(),
        ),
        go(
            "layout-grid",
            t_string!(i18n, shell.all_bots),
            "",
            "/bots".to_owned(),
        ),
    ];
    if let Some(bot) = bot {
        let archive = format!("/bots/{}?kind=archived", bot.id);
        items.push(go(
            "archive",
            t_string!(i18n, shell.kind.archived),
            &bot.name,
            archive,
        ));
        items.extend(
            crate::detail::tabs(bot.managed)
                .into_iter()
                .map(|(tab, label)| {
                    go(
                        "sliders-horizontal",
                        &label.get(),
                        &bot.name,
                        format!("/bots/{}/{tab}", bot.id),
                    )
                }),
        );
    }
    let settings = t_string!(i18n, settings.title);
    let tabs = crate::settings::tabs(use_frame().user().admin).into_iter();
    items.extend(tabs.map(|(tab, label)| {
        go(
            "settings",
            &label.get(),
            settings,
            format!("/settings/{tab}"),
        )
    }));
    items
}
