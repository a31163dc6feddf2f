//! The command palette: chats, bots, pages and actions, by name.

use berth_model::{Bot, ChatSummary, Passage};
use leptos::{ev, prelude::*, task::spawn_local_scoped_with_cancellation};
use web_sys::{ScrollIntoViewOptions, ScrollLogicalPosition};

use super::{
    Frame,
    search::{address_of, passage, search_for},
    use_frame,
};
use crate::{
    api::{self, ApiError},
    i18n::{t_string, use_i18n},
    ui::{Dialog, Icon, dynamic, maybe, use_current_bot},
    wording::{I18n, ProblemNote, tr},
};

const RECENT_CHATS: u32 = 6;

/// Something that the open page can do.
#[derive(Clone, Copy)]
pub struct Offer {
    pub icon: &'static str,
    /// `None` while it does not apply.
    pub label: Signal<Option<String>>,
    pub run: Callback<()>,
}

#[derive(Clone, PartialEq)]
struct Item {
    icon: &'static str,
    label: String,
    /// Where it belongs, such as a bot's name.
    place: String,
    passage: Option<Passage>,
    deed: Deed,
}

#[derive(Clone, PartialEq)]
enum Deed {
    Go(String),
    /// By its place among the frame's offers.
    Offer(usize),
    Shortcuts,
}

impl Item {
    fn new(icon: &'static str, label: &str, place: &str, deed: Deed) -> Self {
        Self {
            icon,
            label: label.to_owned(),
            place: place.to_owned(),
            passage: None,
            deed,
        }
    }

    fn fits(&self, query: &str) -> bool {
        let words = format!("{} {}", self.label, self.place).to_lowercase();
        query.split_whitespace().all(|word| words.contains(word))
    }
}

#[component]
pub fn Palette() -> impl IntoView {
    view! { <Dialog open=use_frame().palette_open title=tr!(shell.palette.title)>{content()}</Dialog> }
        .into_any()
}

fn content() -> AnyView {
    let (frame, i18n, current) = (use_frame(), use_i18n(), use_current_bot());
    let query = RwSignal::new(String::new());
    let (bots, recent) = (RwSignal::new(Vec::<Bot>::new()), RwSignal::new(Vec::new()));
    let bot = Memo::new(move |_| {
        let bots = bots.read();
        let open = bots.iter().find(|bot| Some(bot.id) == current.get());
        open.or(bots.first()).cloned()
    });
    let (loading, failure) = (RwSignal::new(true), RwSignal::new(None));
    spawn_local_scoped_with_cancellation(async move {
        let load = async {
            bots.set(api::bots().await?);
            if let Some(bot) = bot.get_untracked() {
                recent.set(api::chats(bot.id, None, RECENT_CHATS).await?);
            }
            Ok::<_, ApiError>(())
        };
        failure.set(load.await.err().map(|error| error.0));
        loading.set(false);
    });
    let found = search_for(Signal::derive(move || Some(bot.get()?.id)), query);

    let items = Memo::new(move |_| {
        let query = query.read().trim().to_lowercase();
        let mut items = Vec::new();
        if query.is_empty() {
            items.extend(recent.read().iter().map(chat_item));
        }
        items.extend(actions(frame, i18n, bot.get()));
        items.extend(bots.read().iter().map(|bot| {
            let go = Deed::Go(format!("/bots/{}", bot.id));
            Item::new("bot", &bot.name, t_string!(i18n, shell.palette.bot), go)
        }));
        items.extend(pages(i18n, bot.get()));
        items.retain(|item| item.fits(&query));
        // Last, so that a late reply moves nothing from under the cursor.
        let hits = found.get().and_then(Result::ok).unwrap_or_default();
        items.extend(hits.into_iter().map(|hit| Item {
            deed: Deed::Go(address_of(&hit)),
            passage: hit.passage,
            ..chat_item(&hit.chat)
        }));
        items
    });
    let problem = Signal::derive(move || failure.get().or_else(|| found.get()?.err()));
    let (wait, nothing) = (tr!(common.loading), tr!(shell.search.nothing));
    let remark = move || {
        let waits = loading.get() || (bot.with(Option::is_some) && found.with(Option::is_none));
        let words = if waits { wait } else { nothing };
        (items.read().is_empty())
            .then(|| view! { <p class="menu-remark" role="status">{words}</p> })
    };
    view! { <div class="palette">{chooser(items, query)}{maybe(remark)}<ProblemNote problem /></div> }
        .into_any()
}

fn chooser(items: Memo<Vec<Item>>, query: RwSignal<String>) -> AnyView {
    let frame = use_frame();
    let wanted = RwSignal::new(0);
    let active = Memo::new(move |_| Some(items.read().len().checked_sub(1)?.min(wanted.get())));
    let choose = move |place: usize| {
        let item = items.read_untracked().get(place).cloned();
        if let Some(item) = item {
            frame.palette_open.set(false);
            carry_out(frame, item.deed);
        }
    };
    let activate = move |place: usize| {
        wanted.set(place);
        if let Some(option) = document().get_element_by_id(&option_id(place)) {
            let options = ScrollIntoViewOptions::new();
            options.set_block(ScrollLogicalPosition::Nearest);
            option.scroll_into_view_with_scroll_into_view_options(&options);
        }
    };
    let press_key = move |event: ev::KeyboardEvent| {
        let count = items.read_untracked().len();
        match (event.key().as_str(), active.get_untracked()) {
            _ if event.is_composing() => return,
            ("ArrowDown", Some(now)) => activate((now + 1) % count),
            ("ArrowUp", Some(now)) => activate((now + count - 1) % count),
            ("Enter", Some(now)) => choose(now),
            _ => return,
        }
        event.prevent_default();
    };
    let option = move |(place, item): (usize, Item)| {
        view! {
            <div
                class="menu-item"
                role="option"
                id=option_id(place)
                aria-selected=move || (active.get() == Some(place)).to_string()
                on:click=move |_| choose(place)
            >
                <Icon name=item.icon />
                <span class="menu-text">{item.label}{item.passage.map(passage)}</span>
                <small class="muted truncate">{item.place}</small>
            </div>
        }
    };
    let options = move || {
        items
            .get()
            .into_iter()
            .enumerate()
            .map(option)
            .collect_view()
    };
    let hint = tr!(shell.palette.hint);
    view! {
        <input
            class="input"
            role="combobox"
            autofocus
            autocomplete="off"
            spellcheck="false"
            placeholder=hint
            aria-label=hint
            aria-expanded="true"
            aria-controls="palette-list"
            aria-activedescendant=move || active.get().map(option_id)
            on:input=move |event| {
                query.set(event_target_value(&event));
                wanted.set(0);
            }
            on:keydown=press_key
        />
        <div id="palette-list" role="listbox" tabindex="-1" aria-label=tr!(shell.search.results)>{dynamic(options)}</div>
    }
    .into_any()
}

fn option_id(place: usize) -> String {
    format!("palette-{place}")
}

fn carry_out(frame: Frame, deed: Deed) {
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

fn chat_item(chat: &ChatSummary) -> Item {
    let go = Deed::Go(format!("/chats/{}", chat.id));
    Item::new("message-square", &chat.title, "", go)
}

fn actions(frame: Frame, i18n: I18n, bot: Option<Bot>) -> Vec<Item> {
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

fn pages(i18n: I18n, bot: Option<Bot>) -> Vec<Item> {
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
