//! An open chat: rendered on the server, then kept current from its log.

use std::cell::RefCell;

use berth_model::{ChatId, ChatPage, Event, Logged, Problem, Topic};
use futures::future::join;
use leptos::prelude::*;
use leptos_router::hooks::use_params_map;
use serde::{Deserialize, Serialize};

use super::{
    approval::Approvals,
    composer::{Composer, Purpose},
    context::{BotData, ChatContext, load_catalog},
    feed::FeedView,
    header::Header,
    queue::Queue,
    steps::Steps,
    store::FeedStore,
};
use crate::{
    api::{self, ApiError},
    live::{self, Loaded},
    review,
    ui::{NotFound, Show, effect, keyed},
    wording::ProblemNote,
};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Opened {
    page: ChatPage,
    bot_data: BotData,
}

thread_local! {
    static PRELOADED: RefCell<Option<Opened>> = const { RefCell::new(None) };
}

/// Lets the chat replace the current page at once, so that no keystroke falls between the two.
/// If it fails, the chat's page loads as usual and tells why.
pub async fn preload(chat: ChatId) -> impl FnOnce() {
    let opened = load(chat).await.ok();
    move || PRELOADED.set(opened)
}

async fn load(chat: ChatId) -> Result<Opened, ApiError> {
    let page = api::chat_page(chat).await?;
    let bot = page.summary.bot;
    let agent = page.summary.agent.clone();
    let (bot_data, catalog) = join(
        BotData::load(bot),
        load_catalog(bot, Some(agent), Some(page.summary.kind)),
    )
    .await;
    let mut bot_data = bot_data?;
    bot_data.catalog = catalog.unwrap_or_default();
    Ok(Opened { page, bot_data })
}

#[component]
pub fn ChatPageView() -> impl IntoView {
    let params = use_params_map();
    let chat = Memo::new(move |_| params.read().get("chat")?.parse::<ChatId>().ok());
    let opened = Loaded::new(move || {
        let chat = chat.get();
        async move {
            let chat = chat.ok_or(Problem::NotFound)?;
            match PRELOADED.take() {
                Some(opened) if opened.page.summary.id == chat => Ok(opened),
                _ => load(chat).await,
            }
        }
    });
    opened.view(|opened| {
        let chat = move || Some(opened.read().page.summary.id);
        keyed(chat, move |_| open_chat(opened.get()))
    })
}

fn open_chat(Opened { page, bot_data }: Opened) -> AnyView {
    let chat = page.summary.id;
    let bot = page.summary.bot;
    let runs_with = (Some(page.summary.agent.clone()), Some(page.summary.project));
    let context = ChatContext::provide(bot_data, Some(&page.summary), page.state, runs_with);
    let role = page.summary.role.clone();
    let deleted = StoredValue::new(false);
    let loaded_summary = Loaded::starting_with(page.summary, move || async move {
        match deleted.get_value() {
            true => Err(Problem::NotFound.into()),
            false => api::chat_summary(chat).await,
        }
    })
    .follow(Topic::Chats(bot));
    let send = Callback::new(move |text| context.tell_agent(text));
    review::provide_review(loaded_summary.signal(), context.working.into(), send);
    let approvals = Memo::new(move |_| context.state.read().approvals.clone());
    let managed = Signal::derive(move || context.about.read().managed);

    let older_before = page.feed.older_before;
    let store = FeedStore::new(page.feed, true);
    provide_context(store);
    let summary = loaded_summary.signal();
    let runs_with = Memo::new(move |_| summary.with(|it| (it.agent.clone(), it.kind)));
    // The agent can be switched, also from another device.
    effect(move |earlier: Option<()>| {
        let (agent, kind) = runs_with.get();
        if earlier.is_some() {
            context.agent_id.set(Some(agent));
            context.kind.set(Some(kind));
        }
    });
    let heard_at = StoredValue::new(page.last_event_at as f64);
    let failure = RwSignal::new(None);
    let on_events = move |events: Vec<Logged>| {
        heard_at.set_value(js_sys::Date::now());
        // New events show that the log can be written again.
        failure.maybe_update(|failure| failure.take().is_some());
        for logged in &events {
            context
                .state
                .maybe_update(|state| state.apply(&logged.event));
            store.apply(logged);
            if let Event::Queued(message) | Event::TurnStarted(message) | Event::Posted(message) =
                &logged.event
            {
                context.draft.confirm(message.id);
            }
        }
    };
    live::watch(chat, page.seq, on_events, move |problem| {
        if !deleted.get_value() {
            failure.set(Some(problem));
        }
    });
    let exists = move || failure.get() != Some(Problem::NotFound);

    view! {
        <Show when=exists fallback=NotFound>
            <div class="chat">
                <Header loaded_summary deleted />
                <Steps />
                <FeedView chat store older_before heard_at />
                <div class="dock">
                    <ProblemNote problem=failure />
                    <Approvals chat approvals managed />
                    <Queue chat />
                    <Composer purpose=Purpose::Continue { role: role.clone() } />
                </div>
            </div>
            {review::pane()}
        </Show>
    }
    .into_any()
}
