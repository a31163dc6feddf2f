//! The scrolling column of a chat.

mod activity;
mod found;
mod history;
mod message;
mod outcome;
mod request;
mod scroll;
mod tool;
mod waiting;

use berth_model::{ChatId, EntryKind, Seq};
use leptos::prelude::*;

use super::{
    context::use_chat_context,
    store::{FeedStore, Row},
};
use crate::{
    ui::{Icon, effect, maybe},
    wording::tr,
};
pub use message::Outbox;
use scroll::Scroll;

#[component]
pub fn FeedView(
    chat: ChatId,
    store: FeedStore,
    older_before: Option<Seq>,
    /// When the last event came, by this browser's clock once it has seen one.
    heard_at: StoredValue<f64>,
) -> impl IntoView {
    let draft = use_chat_context().draft;
    let scroll = Scroll::new();
    provide_context(scroll);
    let unconfirmed = Memo::new(move |_| draft.unconfirmed());
    effect(move || {
        if !unconfirmed.read().is_empty() {
            scroll.go_to_end();
        }
    });
    view! {
        <div class="feed-frame">
            <div
                class="feed-scroll"
                node_ref=scroll.viewport
                on:scroll=move |_| scroll.scrolled()
                on:mousedown=move |event| scroll.press(event)
            >
                // Reading out every chunk would drown a screen reader; the status line speaks.
                <div class="feed" role="log" aria-live="off" aria-label=tr!(chat.feed.label) node_ref=scroll.content>
                    {history::history(chat, older_before, scroll)}
                    {rows(store, store.rows())}
                    <Outbox messages=unconfirmed />
                    <activity::Activity heard_at />
                </div>
            </div>
            <button
                type="button"
                class="icon-button to-end"
                hidden=scroll.following
                aria-label=tr!(chat.feed.to_end)
                title=tr!(chat.feed.to_end)
                on:click=move |_| scroll.go_to_end()
            >
                <Icon name=Icon::ArrowDown />
            </button>
        </div>
    }
    .into_any()
}

fn rows(store: FeedStore, rows: Signal<Vec<Row>>) -> AnyView {
    let abandoned = use_chat_context().abandoned;
    let marked = move || {
        let abandoned = abandoned.read();
        let mark = |row @ (Row::Entry(index) | Row::Reads(index))| {
            (
                row,
                abandoned
                    .iter()
                    .any(|it| it.contains(&store.peek(index, |entry| entry.key))),
            )
        };
        Vec::from_iter(rows.get().into_iter().map(mark))
    };
    let children = move |(each, is_abandoned)| match untrack(|| row(store, each)) {
        row if is_abandoned => view! { <div class="abandoned">{row}</div> }.into_any(),
        row => row,
    };
    view! { <For each=marked key=|row| *row children /> }.into_any()
}

fn row(store: FeedStore, row: Row) -> AnyView {
    let index = match row {
        Row::Entry(index) => index,
        Row::Reads(first) => return tool::reads(store, first),
    };
    let build: fn(FeedStore, usize) -> AnyView = store.peek(index, |entry| match entry.kind {
        EntryKind::User { .. } => message::user,
        EntryKind::Text(_) => message::answer,
        EntryKind::Thought(_) => message::thought,
        EntryKind::Tool { .. } => tool::call,
        EntryKind::Request { .. } => request::request,
        EntryKind::Notice(_) | EntryKind::Stop(_) => outcome::outcome,
    });
    build(store, index)
}

/// One line that opens. Its body is built only while it is open, which is when `opens_itself`
/// until the reader decides otherwise.
fn fold(
    class: &'static str,
    opens_itself: Signal<bool>,
    line: AnyView,
    body: Box<dyn Fn() -> AnyView + Send + Sync>,
) -> AnyView {
    let scroll = expect_context::<Scroll>();
    let chosen = RwSignal::new(None);
    let open = Memo::new(move |_| chosen.get().unwrap_or_else(|| opens_itself.get()));
    let toggle = move |_| {
        scroll.hold();
        chosen.set(Some(!open.get_untracked()));
    };
    view! {
        <div class=format!("fold {class}")>
            <button type="button" class="fold-line" aria-expanded=move || open.get().to_string() on:click=toggle>
                {line}
                <Icon name=Icon::ChevronRight class="chevron" />
            </button>
            {maybe(move || open.get().then(|| untrack(&body)))}
        </div>
    }
    .into_any()
}
