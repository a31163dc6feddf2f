//! The palette's list, and the keys that move in it.

use berth_model::{Bot, BotId, ChatSummary};
use leptos::{ev, prelude::*};
use web_sys::{ScrollIntoViewOptions, ScrollLogicalPosition};

use super::{
    Field,
    items::{Action, Item, actions, chat_item, pages, perform},
    option_id,
};
use crate::{
    Route,
    api::{self, ApiError},
    i18n::{t_string, use_i18n},
    live::Loaded,
    shell::{
        search::{address_of, passage, search_for},
        use_shell,
    },
    ui::{Icon, dynamic, maybe, use_current_bot},
    wording::{ProblemNote, tr},
};

const RECENT_CHATS: u32 = 6;

#[derive(Clone, Default, PartialEq)]
struct Known {
    bots: Vec<Bot>,
    /// The bot whose chats and tabs are listed.
    bot: Option<Bot>,
    recent: Vec<ChatSummary>,
}

async fn load(current: Option<BotId>) -> Result<Known, ApiError> {
    let (bots, bot) = api::bots_and_open(current).await?;
    let recent = match &bot {
        Some(bot) => api::chats(bot.id, None, RECENT_CHATS).await?,
        None => Vec::new(),
    };
    Ok(Known { bots, bot, recent })
}

pub fn palette_results() -> AnyView {
    let shell = use_shell();
    let i18n = use_i18n();
    let current = use_current_bot();
    let field = expect_context::<Field>();
    let query = field.query;
    let known = Loaded::in_browser(move || load(current.get()));
    let bot = Memo::new(move |_| known.with(|known| known.bot.clone())?);
    let found = search_for(Signal::derive(move || Some(bot.get()?.id)), query);

    let items = Memo::new(move |_| {
        let query = query.read().trim().to_lowercase();
        let Known { bots, recent, .. } = known.get().unwrap_or_default();
        let mut items = Vec::new();
        if query.is_empty() {
            items.extend(recent.iter().map(chat_item));
        }
        items.extend(actions(shell, i18n, bot.get()));
        let section = t_string!(i18n, shell.palette.bot);
        let link = |bot: &Bot| Item::link(Icon::Bot, &bot.name, section, Route::NewChat(bot.id));
        items.extend(bots.iter().map(link));
        items.extend(pages(i18n, bot.get()));
        items.retain(|item| item.fits(&query));
        // Last, so that a late reply moves nothing from under the cursor.
        let hits = found.get().unwrap_or_default();
        items.extend(hits.into_iter().map(|hit| Item {
            action: Action::Go(address_of(&hit)),
            passage: hit.passage,
            ..chat_item(&hit.chat)
        }));
        items
    });
    let problem = Signal::derive(move || known.problem().or_else(|| found.problem()));
    let words =
        tr!(if known.is_loading() || found.is_loading() => common.loading, shell.search.nothing);
    let remark = move || {
        (items.read().is_empty())
            .then(|| view! { <p class="menu-remark" role="status">{words}</p> })
    };
    view! { {chooser(items, field)}{maybe(remark)}<ProblemNote problem /> }.into_any()
}

fn chooser(items: Memo<Vec<Item>>, field: Field) -> impl IntoView {
    let shell = use_shell();
    field.count.set(Signal::derive(move || items.read().len()));
    let active = Memo::new(move |_| field.active());
    let choose = move |index: usize| {
        let item = items.read_untracked().get(index).cloned();
        if let Some(item) = item {
            shell.palette_open.set(false);
            perform(shell, item.action);
        }
    };
    let activate = move |index: usize| {
        field.wanted.set(index);
        if let Some(option) = document().get_element_by_id(&option_id(index)) {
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
    let option = move |(index, item): (usize, Item)| {
        view! {
            <div
                class="menu-item"
                role="option"
                id=option_id(index)
                aria-selected=move || (active.get() == Some(index)).to_string()
                on:click=move |_| choose(index)
            >
                <Icon name=item.icon />
                <span class="menu-text">{item.label}{item.passage.map(passage)}</span>
                <small class="muted truncate">{item.section}</small>
            </div>
        }
    };
    let options = move || {
        let numbered = items.get().into_iter().enumerate();
        numbered.map(option).collect_view()
    };
    field.press_key.set_value(Some(Callback::new(press_key)));
    view! {
        <div id="palette-list" role="listbox" tabindex="-1" aria-label=tr!(shell.search.results)>{dynamic(options)}</div>
    }
}
