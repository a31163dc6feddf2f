use std::{str::FromStr, time::Duration};

use berth_model::{Bot, BotId, ChatId, ChatSummary, Topic};
use leptos::{html, prelude::*};
use leptos_router::hooks::use_query_map;
use serde::{Deserialize, Serialize};
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement};

use super::{
    chat_list::{ChatList, Filter},
    search::{search_field, search_for, search_results},
    use_frame, use_path,
};
use crate::{
    api::{self, ApiError},
    bots::{Initial, NewBotDialog},
    live::{Loaded, use_live},
    paths::at,
    storage,
    ui::{
        Button, Call, Icon, Menu, MenuItem, dynamic, effect, go_to_login, maybe, removable,
        use_current_bot, use_page,
    },
    wording::{ProblemNote, labelled, tr},
};

const CHATS_AT_FIRST: u32 = 40;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Listing {
    bots: Vec<Bot>,
    bot: Option<Bot>,
    chats: Vec<ChatSummary>,
    has_more: bool,
}

#[component]
pub fn Sidebar(waiting: Signal<Vec<ChatId>>) -> impl IntoView {
    let (live, current, path, query) = (use_live(), use_current_bot(), use_path(), use_query_map());
    let kind = Memo::new(move |_| Filter::parse(query.read().get_str("kind")));
    let bot_in_path = Memo::new(move |_| id_after::<BotId>("/bots/", &path.get()));
    let wanted = Memo::new(move |_| bot_in_path.get().or(current.get()));
    let limit = RwSignal::new(CHATS_AT_FIRST);
    let shown = RwSignal::new(None);
    effect(move || {
        if let Some(bot) = bot_in_path.get() {
            current.set(Some(bot));
        }
    });

    let listing = Loaded::new(Topic::Bots, move || {
        if let Some(bot) = shown.get() {
            live.version(Topic::Chats(bot));
        }
        list(
            wanted.get(),
            id_after("/chats/", &path.get_untracked()),
            kind.get(),
            limit.get(),
        )
    });
    let content = listing.view(move |listing| {
        let bot = Memo::new(move |_| listing.read().bot.as_ref().map(|bot| bot.id));
        effect(move || shown.set(bot.get()));
        let chats = Memo::new(move |_| listing.read().chats.clone());
        let has_more = Signal::derive(move || listing.read().has_more);
        let show_more = move || limit.update(|limit| *limit *= 2);
        let of_bot = move |bot| {
            let words = RwSignal::new(String::new());
            let found = search_for(Some(bot).into(), words);
            let searching = Memo::new(move |_| !words.read().trim().is_empty());
            let list = move || match searching.get() {
                true => removable(|| search_results(found)),
                false => removable(|| view! { <ChatList chats kind has_more show_more /> }.into_any()),
            };
            let count = Signal::derive(move || waiting.read().len());
            view! {
                <NavLink href=format!("/bots/{bot}") icon="square-pen" label=tr!(shell.new_chat) kind />
                <NavLink href="/needs-you".to_owned() icon="inbox" label=tr!(shell.waiting.title) kind count />
                <NavLink href=format!("/bots/{bot}/agents") within=format!("/bots/{bot}/") icon="sliders-horizontal" label=tr!(shell.bot_settings) kind />
                {search_field(words)}
                {dynamic(list)}
            }
        };
        view! {
            <Switcher listing />
            {maybe(move || bot.get().map(|bot| removable(|| of_bot(bot).into_any())))}
        }
        .into_any()
    });

    let element = NodeRef::<html::Nav>::new();
    let drawer = use_page().drawer_open;
    move_focus_with_drawer(drawer, element);
    // A link to the page that is open changes no address, and should still close the drawer.
    let close_on_link = move |event: web_sys::MouseEvent| {
        if let Ok(Some(_)) = event_target::<Element>(&event).closest("a") {
            drawer.set(false);
        }
    };
    view! {
        <nav class="sidebar" node_ref=element aria-label=tr!(shell.sidebar) on:click=close_on_link>
            {content}
            <Footer kind />
        </nav>
    }
    .into_any()
}

fn id_after<Id: FromStr>(prefix: &str, path: &str) -> Option<Id> {
    path.strip_prefix(prefix)?.split('/').next()?.parse().ok()
}

async fn list(
    mut wanted: Option<BotId>,
    chat: Option<ChatId>,
    filter: Filter,
    limit: u32,
) -> Result<Listing, ApiError> {
    if let (None, Some(chat)) = (wanted, chat) {
        // The chat's own page says so if it is gone.
        wanted = api::chat_summary(chat).await.ok().map(|chat| chat.bot);
    }
    let bots = api::bots().await?;
    let bot = bots
        .iter()
        .find(|bot| Some(bot.id) == wanted)
        .or(bots.first())
        .cloned();
    let mut chats = match (&bot, filter) {
        (Some(bot), Filter::All) => api::chats(bot.id, None, limit + 1).await?,
        (Some(bot), Filter::Kind(kind)) => api::chats(bot.id, Some(kind), limit + 1).await?,
        (Some(bot), Filter::Archived) => api::archived_chats(bot.id, limit + 1).await?,
        (None, _) => Vec::new(),
    };
    let has_more = chats.len() > limit as usize;
    chats.truncate(limit as usize);
    Ok(Listing {
        bots,
        bot,
        chats,
        has_more,
    })
}

fn move_focus_with_drawer(drawer: RwSignal<bool>, sidebar: NodeRef<html::Nav>) {
    effect(move |was_open: Option<bool>| {
        let open = drawer.get();
        if was_open.is_some_and(|was_open| was_open != open) {
            let target = match sidebar.get_untracked().filter(|_| open) {
                Some(sidebar) => sidebar.query_selector("button"),
                None => document().query_selector(".drawer-button"),
            };
            if let Ok(Some(target)) = target {
                // Later, when it is no longer hidden or inert.
                set_timeout(
                    move || drop(target.unchecked_into::<HtmlElement>().focus()),
                    Duration::ZERO,
                );
            }
        }
        open
    });
}

#[component]
fn Switcher(listing: Signal<Listing>) -> impl IntoView {
    let frame = use_frame();
    let creating = RwSignal::new(false);
    let bots = Memo::new(move |_| listing.read().bots.clone());
    let name = Signal::derive(move || {
        listing
            .read()
            .bot
            .as_ref()
            .map_or("Berth".to_owned(), |bot| bot.name.clone())
    });
    let item = move |Bot { id, name, .. }| {
        let checked =
            Signal::derive(move || listing.read().bot.as_ref().is_some_and(|bot| bot.id == id));
        view! { <MenuItem checked on_select=move || frame.go(format!("/bots/{id}"))>{name}</MenuItem> }
    };
    let trigger = move || {
        view! {
            <Initial name />
            <span class="truncate">{name}</span>
            <Icon name="chevrons-up-down" />
        }
    };
    view! {
        <Menu label=labelled(tr!(shell.switch_bot), name) trigger class="switcher" button_class="nav-link">
            {dynamic(move || bots.get().into_iter().map(item).collect_view())}
            <hr />
            <MenuItem icon="plus" on_select=move || creating.set(true)>{tr!(shell.new_bot)}</MenuItem>
            <MenuItem icon="layout-grid" on_select=move || frame.go("/bots".to_owned())>{tr!(shell.all_bots)}</MenuItem>
        </Menu>
        <NewBotDialog open=creating />
    }
    .into_any()
}

#[component]
fn Footer(kind: Memo<Filter>) -> impl IntoView {
    let (call, frame) = (Call::default(), use_frame());
    let sign_out = move || {
        call.run(async {
            // Beforehand, since the socket may end the page before the reply comes.
            let drafts = storage::take_private();
            api::sign_out()
                .await
                .inspect_err(|_| storage::put_back(drafts))?;
            go_to_login();
            Ok(())
        });
    };
    view! {
        <div class="sidebar-footer">
            <ProblemNote problem=call.problem />
            <NavLink href="/settings/general".to_owned() within="/settings".to_owned() icon="settings" label=tr!(settings.title) kind />
            <Button class="icon-button" icon="command" label=tr!(shell.palette.title) on_press=move || frame.palette_open.set(true) />
            <Button class="icon-button" icon="log-out" label=tr!(shell.sign_out) on_press=sign_out />
        </div>
    }
}

#[component]
fn NavLink(
    href: String,
    /// It is the current link on every path that starts with this.
    #[prop(optional)]
    within: Option<String>,
    icon: &'static str,
    label: Signal<String>,
    kind: Memo<Filter>,
    #[prop(optional)] count: Signal<usize>,
) -> impl IntoView {
    let (path, own) = (use_path(), href.clone());
    let here = move || {
        let path = path.get();
        let here = within
            .as_ref()
            .map_or(path == own, |start| path.starts_with(start));
        here.then_some("page")
    };
    view! {
        <a class="nav-link" href=move || at(kind.get().on(&href)) aria-current=here>
            <Icon name=icon />
            <span class="truncate">{label}</span>
            {maybe(move || (count.get() > 0).then(|| view! { <span class="nav-count">{count}</span> }))}
        </a>
    }
}
