//! What the user and the agent said, and what the agent thought.

use berth_model::{Attachment, Draft, Entry, EntryKind, Quote};
use leptos::{ev, html::Div, prelude::*};

use super::fold;
use crate::{
    chat::{
        attachments::{attachment_list, quoted},
        context::use_chat_context,
        markdown::{growing_markdown, markdown},
        store::FeedStore,
        text_node::TextNode,
    },
    review,
    shell::use_shell,
    ui::{CopyButton, Icon, IconButton, keyed, maybe},
    wording::tr,
};

/// The agent has the whole of a long message in its context already.
const QUOTE_CHARS: usize = 8000;

pub fn user(store: FeedStore, index: usize) -> AnyView {
    let is_returned = |entry: &Entry| matches!(entry.kind, EntryKind::User { returned: true, .. });
    let returned = Memo::new(move |_| store.with(index, is_returned));
    let content = move || {
        let Entry { key, kind } = store.peek(index, Entry::clone);
        let EntryKind::User { message, .. } = kind else {
            return None;
        };
        let root = NodeRef::new();
        let other = (message.author.as_ref()).filter(|author| author.id != use_shell().user().id);
        let (class, label) = match other {
            Some(author) => ("message other", author.name.clone().into()),
            None => ("message mine", tr!(chat.feed.you)),
        };
        Some(view! {
            <div class=class role="article" aria-label=label data-entry=key node_ref=root>
                {message.author.map(|author| byline(author.name))}
                {bubble(message.text, &message.attachments, message.quote.as_ref())}
                {actions(store, index, root)}
            </div>
        })
    };
    maybe(move || (!returned.get()).then(content))
}

fn byline(name: String) -> AnyView {
    view! { <p class="byline" dir="auto">{name}</p> }.into_any()
}

/// Messages that the server has not confirmed yet.
#[component]
pub fn Outbox(messages: Memo<Vec<Draft>>) -> impl IntoView {
    let offline = use_chat_context().draft.offline;
    let message = move |draft: Draft| {
        view! {
            <div class="message mine unconfirmed">
                {bubble(draft.text, &draft.attachments, draft.quote.as_ref())}
                <p class="delivery" role="status">
                    {tr!(if offline.get() => chat.feed.waiting_to_send, chat.feed.sending)}
                </p>
            </div>
        }
    };
    view! { <For each=move || messages.get() key=|draft| draft.id children=message /> }.into_any()
}

fn bubble(text: String, attachments: &[Attachment], quote: Option<&Quote>) -> AnyView {
    let has_words = quote.is_some() || !text.trim().is_empty();
    let words = has_words.then(|| {
        view! { <div class="bubble">{quote.map(quoted)}<p dir="auto">{TextNode(text.trim_end().to_owned())}</p></div> }
    });
    (attachment_list(attachments), words).into_any()
}

pub fn answer(store: FeedStore, index: usize) -> AnyView {
    let root = NodeRef::new();
    let context = use_chat_context();
    let key = store.peek(index, |entry| entry.key);
    let agent = context.agent.get().filter(|_| context.is_discussion());
    view! {
        <div class="message theirs" role="article" aria-label=tr!(chat.feed.agent) data-entry=key node_ref=root>
            {agent.map(|agent| byline(agent.name))}
            {prose(store, index)}
            {actions(store, index, root)}
        </div>
    }
    .into_any()
}

pub fn thought(store: FeedStore, index: usize) -> AnyView {
    let live = being_written(store, index);
    let line = view! {
        <Icon name=Icon::Brain />
        <span>{tr!(if live.get() => chat.feed.thinking, chat.feed.thought)}</span>
    };
    let body = move || view! { <div class="thought-text">{prose(store, index)}</div> }.into_any();
    fold("thought", live.into(), line.into_any(), Box::new(body))
}

fn being_written(store: FeedStore, index: usize) -> Memo<bool> {
    let working = use_chat_context().working;
    Memo::new(move |_| store.is_last(index) && working.get())
}

fn prose(store: FeedStore, index: usize) -> AnyView {
    if !store.is_last(index) {
        return store.peek(index, |entry| markdown(text_of(entry)));
    }
    growing_markdown(being_written(store, index), move |read| {
        store.with(index, |entry| read(text_of(entry)));
    })
}

fn text_of(entry: &Entry) -> &str {
    match &entry.kind {
        EntryKind::User { message, .. } => &message.text,
        EntryKind::Text(text) | EntryKind::Thought(text) => text,
        _ => "",
    }
}

fn actions(store: FeedStore, index: usize, message: NodeRef<Div>) -> AnyView {
    let context = use_chat_context();
    let text = Signal::derive(move || store.peek(index, |entry| text_of(entry).to_owned()));
    let refer = move |part: Option<String>| {
        let quote = store.peek(index, |entry| Quote {
            entry: entry.key,
            text: shortened(part.as_deref().unwrap_or(text_of(entry))),
            attachments: match &entry.kind {
                EntryKind::User { message, .. } => message.attachments.clone(),
                _ => Vec::new(),
            },
        });
        context.draft.quote.set(Some(quote));
        context.focus_field();
    };
    // Of the message that begins a turn, and of the answer that ends one.
    let turn = move || {
        let turn = store
            .turn_at(index)
            .or_else(|| store.turn_ended_after(index))?;
        (!context.is_discussion() && context.can_return_to(turn)).then_some(turn)
    };
    view! {
        // Pressing a button would otherwise clear the selection that Quote is after.
        <div class="message-actions" on:mousedown=|event: ev::MouseEvent| event.prevent_default()>
            <CopyButton text />
            <IconButton icon=Icon::Reply label=tr!(chat.feed.reply) on_press=move || refer(None) />
            <button
                type="button"
                class="icon-button"
                aria-label=tr!(chat.feed.quote)
                title=tr!(chat.feed.quote_help)
                on:click=move |_| refer(selected_in(message))
            >
                <Icon name=Icon::Quote />
            </button>
            {store.turn_at(index).map(review::rewind_button)}
            {keyed(turn, move |turn| match store.peek(index, |entry| entry.kind.clone()) {
                EntryKind::User { message, .. } => (review::redo_buttons(turn, message), review::fork_button(turn)).into_any(),
                _ => review::fork_button(turn),
            })}
        </div>
    }
    .into_any()
}

fn selected_in(message: NodeRef<Div>) -> Option<String> {
    let selection = window().get_selection().ok()??;
    let message = message.get_untracked()?;
    let touches = selection.contains_node_with_allow_partial_containment(&message, true);
    let text = String::from(selection.to_string()).trim().to_owned();
    (touches == Ok(true) && !text.is_empty()).then_some(text)
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(QUOTE_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
