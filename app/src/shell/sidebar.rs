use std::time::Duration;

use berth_model::{Bot, BotId, ChatId, ChatSummary, Topic};
use leptos::{html, prelude::*};
use leptos_router::hooks::use_query_map;
use serde::{Deserialize, Serialize};
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement};

use super::{
    chat_list::{ChatList, Filter},
    search::{search_field, search_results},
    use_route, use_shell,
};
use crate::{
    BotTab, Route, SettingsTab,
    api::{self, ApiError},
    bots::{Initial, NewBotDialog},
    live::{Loaded, use_live},
    paths::at,
    storage,
    ui::{
        Call, Icon, IconButton, Menu, MenuItem, Show, dynamic, effect, go_to_login, keyed, maybe,
        part, use_current_bot, use_page,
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
    let live = use_live();
    let current = use_current_bot();
    let route = use_route();
    let query = use_query_map();
    let kind = Memo::new(move |_| Filter::parse(query.read().get_str("kind")));
    let bot_in_path = Memo::new(move |_| match route.get()? {
        Route::NewChat(bot) | Route::Bot(bot, _) => Some(bot),
        _ => None,
    });
    let wanted = Memo::new(move |_| bot_in_path.get().or(current.get()));
    let limit = RwSignal::new(CHATS_AT_FIRST);
    effect(move || {
        if let Some(bot) = bot_in_path.get() {
            current.set(Some(bot));
        }
    });

    let listing =
        Loaded::new(move || list(wanted.get(), route.get_untracked(), kind.get(), limit.get()));
    let bot = Memo::new(move |_| listing.with(|listing| Some(listing.bot.as_ref()?.id))?);
    listing.follow(Topic::Bots).reload_when(move || {
        bot.get().inspect(|bot| live.track(Topic::Chats(*bot)));
    });

    let content = listing.view(move |listing| {
        let chats = Memo::new(move |_| listing.read().chats.clone());
        let has_more = Signal::derive(move || listing.read().has_more);
        let show_more = move || limit.update(|limit| *limit *= 2);
        let of_bot = move |bot| {
            let words = RwSignal::new(String::new());
            let count = Signal::derive(move || waiting.read().len());
            view! {
                <NavLink to=Route::NewChat(bot) icon=Icon::SquarePen label=tr!(shell.new_chat) kind />
                <NavLink to=Route::NeedsYou icon=Icon::Inbox label=tr!(shell.waiting.title) kind count />
                <NavLink to=Route::Bot(bot, BotTab::Agents) icon=Icon::SlidersHorizontal label=tr!(shell.bot_settings) kind />
                {search_field(words)}
                <Show when=move || words.read().trim().is_empty() fallback=move || search_results(bot, words)>
                    <ChatList chats kind has_more show_more />
                </Show>
            }
        };
        view! {
            <Switcher listing />
            {keyed(move || bot.get(), of_bot)}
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
}

async fn list(
    mut wanted: Option<BotId>,
    route: Option<Route>,
    filter: Filter,
    limit: u32,
) -> Result<Listing, ApiError> {
    if let (None, Some(Route::Chat(chat))) = (wanted, route) {
        // The chat's own page says so if it is gone.
        wanted = api::chat_summary(chat).await.ok().map(|chat| chat.bot);
    }
    let (bots, bot) = api::bots_and_open(wanted).await?;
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
                let focus = move || drop(target.unchecked_into::<HtmlElement>().focus());
                set_timeout(focus, Duration::ZERO);
            }
        }
        open
    });
}

#[component]
fn Switcher(listing: Signal<Listing>) -> impl IntoView {
    let shell = use_shell();
    let creating = RwSignal::new(false);
    let bots = Memo::new(move |_| listing.read().bots.clone());
    let name = part(listing, |listing| match &listing.bot {
        Some(bot) => bot.name.clone(),
        None => "Berth".to_owned(),
    });
    let item = move |Bot { id, name, .. }| {
        let checked =
            Signal::derive(move || listing.read().bot.as_ref().is_some_and(|bot| bot.id == id));
        view! { <MenuItem checked on_select=move || shell.go(Route::NewChat(id))>{name}</MenuItem> }
    };
    let trigger = move || {
        view! {
            <Initial name />
            <span class="truncate">{name}</span>
            <Icon name=Icon::ChevronsUpDown />
        }
    };
    view! {
        <Menu label=labelled(tr!(shell.switch_bot), name) trigger class="switcher" button_class="nav-link">
            {dynamic(move || bots.get().into_iter().map(item).collect_view())}
            <hr />
            <MenuItem icon=Icon::Plus on_select=move || creating.set(true)>{tr!(shell.new_bot)}</MenuItem>
            <MenuItem icon=Icon::LayoutGrid on_select=move || shell.go(Route::Bots)>{tr!(shell.all_bots)}</MenuItem>
        </Menu>
        <NewBotDialog open=creating />
    }
}

#[component]
fn Footer(kind: Memo<Filter>) -> impl IntoView {
    let call = Call::default();
    let shell = use_shell();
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
            <NavLink to=Route::Settings(SettingsTab::General) icon=Icon::Settings label=tr!(settings.title) kind />
            <IconButton icon=Icon::Command label=tr!(shell.palette.title) on_press=move || shell.palette_open.set(true) />
            <IconButton icon=Icon::LogOut label=tr!(shell.sign_out) on_press=sign_out />
        </div>
    }
}

#[component]
fn NavLink(
    to: Route,
    icon: Icon,
    label: Signal<String>,
    kind: Memo<Filter>,
    #[prop(optional)] count: Signal<usize>,
) -> impl IntoView {
    let route = use_route();
    let here = move || {
        let here = match (route.get()?, to) {
            // The link to the first tab stands for all of them.
            (Route::Bot(bot, _), Route::Bot(own, _)) => bot == own,
            (Route::Settings(_), Route::Settings(_)) => true,
            (route, _) => route == to,
        };
        here.then_some("page")
    };
    view! {
        <a class="nav-link" href=move || at(kind.get().on(to)) aria-current=here>
            <Icon name=icon />
            <span class="truncate">{label}</span>
            {maybe(move || (count.get() > 0).then(|| view! { <span class="nav-count">{count}</span> }))}
        </a>
    }
}
