//! An open chat: rendered on the server, then kept current from its log.

use std::cell::RefCell;

use berth_model::{ChatId, ChatPage, Event, Logged, Problem, Topic};
use futures::future::join;
use leptos::prelude::*;
use leptos_router::hooks::use_params_map;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    approval::Approvals,
    composer::{Composer, Purpose},
    feed::FeedView,
    header::Header,
    queue::Queue,
    steps::Steps,
    store::FeedStore,
    task::{Surroundings, Task, load_catalog},
};
use crate::{
    api::{self, ApiError},
    live::{kept_current, use_live},
    review,
    ui::{NotFound, Show, effect, load_failure, loading, use_current_bot},
    wording::ProblemNote,
};

#[derive(Clone, Serialize, Deserialize)]
struct Opened {
    page: ChatPage,
    around: Surroundings,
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
    let (bot, agent) = (page.summary.bot, page.summary.agent.clone());
    let (around, catalog) = join(Surroundings::load(bot), load_catalog(bot, Some(agent))).await;
    let around = Surroundings { catalog, ..around? };
    Ok(Opened { page, around })
}

#[component]
pub fn ChatPageView() -> impl IntoView {
    let params = use_params_map();
    let chat = Memo::new(move |_| params.read().get("chat")?.parse::<ChatId>().ok());
    let opened = Resource::new(
        move || chat.get(),
        |chat| async move {
            let chat = chat.ok_or(Problem::NotFound)?;
            match PRELOADED.take() {
                Some(opened) if opened.page.summary.id == chat => Ok(opened),
                _ => load(chat).await,
            }
        },
    );
    when_loaded(opened, open_chat)
}

/// Builds `page` from nothing for each new value, since it keeps state in the DOM too.
pub fn when_loaded<T: Clone + Serialize + DeserializeOwned + Send + Sync + 'static>(
    resource: Resource<Result<T, ApiError>>,
    page: fn(T) -> AnyView,
) -> AnyView {
    let content = move || {
        let loaded = resource.get()?;
        // Leptos patches a view in place, but replaces a closure.
        Some(move || match loaded.clone() {
            Ok(value) => untrack(|| page(value)),
            Err(ApiError(problem)) => {
                load_failure(problem, Callback::new(move |()| resource.refetch()))
            }
        })
    };
    view! { <Transition fallback=loading>{content}</Transition> }.into_any()
}

fn open_chat(Opened { page, around }: Opened) -> AnyView {
    let (chat, bot, live) = (page.summary.id, page.summary.bot, use_live());
    let runs_with = (Some(page.summary.agent.clone()), Some(page.summary.project));
    let task = Task::provide(around, Some(&page.summary), page.state, runs_with);
    let role = page.summary.role.clone();
    let deleted = StoredValue::new(false);
    let summary = kept_current(page.summary, move || {
        live.version(Topic::Chats(bot));
        let is_gone = deleted.get_value();
        async move {
            match is_gone {
                true => Err(()),
                false => api::chat_summary(chat).await.map_err(drop),
            }
        }
    });
    let send = Callback::new(move |text| task.tell_agent(text));
    review::provide_review(summary.into(), task.working.into(), send);
    let approvals = Memo::new(move |_| task.state.read().approvals.clone());
    let managed = Signal::derive(move || task.about.read().managed);
    let current_bot = use_current_bot();
    effect(move || current_bot.set(Some(bot)));

    let older_before = page.feed.older_before;
    let store = FeedStore::new(page.feed, true);
    let heard_at = StoredValue::new(page.last_event_at as f64);
    let failure = RwSignal::new(None);
    let on_events = move |events: Vec<Logged>| {
        heard_at.set_value(js_sys::Date::now());
        // New events show that the log can be written again.
        failure.maybe_update(|failure| failure.take().is_some());
        for logged in &events {
            task.state.maybe_update(|state| state.apply(&logged.event));
            store.apply(logged);
            if let Event::Queued(message) | Event::TurnStarted(message) | Event::Posted(message) =
                &logged.event
            {
                task.draft.confirm(message.id);
            }
        }
    };
    live.watch(chat, page.seq, on_events, move |problem| {
        if !deleted.get_value() {
            failure.set(Some(problem));
        }
    });
    let exists = move || failure.get() != Some(Problem::NotFound);
    let problem = Signal::derive(move || failure.get().or(live.stalled.get()));

    view! {
        <Show when=exists fallback=NotFound>
            <div class="chat">
                <Header summary deleted />
                <Steps />
                <FeedView chat store older_before heard_at />
                <div class="dock">
                    <ProblemNote problem />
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
