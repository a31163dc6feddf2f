//! The palette's list, and the keys that move in it.

use berth_model::Bot;
use leptos::{ev, prelude::*, task::spawn_local_scoped_with_cancellation};
use web_sys::{ScrollIntoViewOptions, ScrollLogicalPosition};

use super::{
    Field,
    items::{Deed, Item, actions, carry_out, chat_item, pages},
    option_id,
};
use crate::{
    api::{self, ApiError},
    i18n::{t_string, use_i18n},
    shell::{
        search::{address_of, passage, search_for},
        use_frame,
    },
    ui::{Icon, dynamic, maybe, use_current_bot},
    wording::{ProblemNote, tr},
};

const RECENT_CHATS: u32 = 6;

pub fn palette_results() -> AnyView {
    let (frame, i18n, current) = (use_frame(), use_i18n(), use_current_bot());
    let field = expect_context::<Field>();
    let query = field.query;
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
    view! { {chooser(items, field)}{maybe(remark)}<ProblemNote problem /> }.into_any()
}

fn chooser(items: Memo<Vec<Item>>, field: Field) -> AnyView {
    let frame = use_frame();
    field.count.set(Signal::derive(move || items.read().len()));
    let active = Memo::new(move |_| field.active());
    let choose = move |place: usize| {
        let item = items.read_untracked().get(place).cloned();
        if let Some(item) = item {
            frame.palette_open.set(false);
            carry_out(frame, item.deed);
        }
    };
    let activate = move |place: usize| {
        field.wanted.set(place);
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
    field.press_key.set_value(Some(Callback::new(press_key)));
    view! {
        <div id="palette-list" role="listbox" tabindex="-1" aria-label=tr!(shell.search.results)>{dynamic(options)}</div>
    }
    .into_any()
}
