//! Messages that wait for the running turn to end, or for Send now.

use berth_model::{ChatId, MessageId, Queued};
use leptos::{ev, html::Textarea, prelude::*, task::spawn_local};

use super::{
    attachments::names,
    composer::is_send_key,
    context::{ChatContext, use_chat_context},
    text_node::TextNode,
};
use crate::{
    api,
    ui::{Button, Icon, IconButton, Look, Show, dynamic, effect, rows},
    wording::tr,
};

/// More than the lines of a row can hold.
const SHOWN_CHARS: usize = 400;

#[component]
pub fn Queue(chat: ChatId) -> impl IntoView {
    let context = use_chat_context();
    let queue = Memo::new(move |_| context.state.read().queue.clone());
    view! {
        <Show when=move || !queue.read().is_empty()>
            <ul class="queue" aria-label=tr!(chat.queue.label)>
                {rows(queue.into(), |queued: &Queued| queued.message.id, move |queued| row(context, chat, queued))}
            </ul>
        </Show>
    }
    .into_any()
}

fn row(context: ChatContext, chat: ChatId, queued: Signal<Queued>) -> AnyView {
    let id = queued.read_untracked().message.id;
    let edited = RwSignal::new(None::<String>);
    let editing = Memo::new(move |_| edited.with(Option::is_some));
    let original = StoredValue::new(String::new());
    // The page was left, or another page sent or removed the message. No typed word is lost.
    on_cleanup(move || match edited.try_get_untracked().flatten() {
        Some(text) if Some(&text) != original.try_get_value().as_ref() => {
            context.draft.append(&text)
        }
        Some(_) => spawn_local(async move { _ = api::set_editing(chat, id, false).await }),
        None => {}
    });
    // The editor opens only once the message is sure to wait for it.
    let edit = Callback::new(move |()| {
        context.request(async move {
            api::set_editing(chat, id, true).await?;
            if let Some(Queued { message, .. }) = queued.try_get_untracked() {
                original.set_value(message.text.clone());
                edited.set(Some(message.text));
            }
            Ok(())
        });
    });
    let content = move || match editing.get() {
        true => untrack(|| editor(context, chat, id, edited)),
        false => summary(context, chat, queued.get(), edit),
    };
    view! { <li>{dynamic(content)}</li> }.into_any()
}

fn summary(context: ChatContext, chat: ChatId, queued: Queued, edit: Callback<()>) -> AnyView {
    let (icon, state) = match (queued.held, queued.editing) {
        (true, _) => (Icon::CircleAlert, tr!(chat.queue.held)),
        (false, true) => (Icon::Pencil, tr!(chat.queue.editing)),
        (false, false) => (Icon::Clock, tr!(chat.queue.queued)),
    };
    let message = queued.message;
    let id = message.id;
    let files = names(&message.attachments).map(|names| format!(" · {names}"));
    let text: String = message.text.chars().take(SHOWN_CHARS).collect();
    let draft = context.draft;
    // Only the composer can change its files or its quote.
    let take_back = (files.is_some() || message.quote.is_some()).then(|| {
        let on_press = move || {
            let message = message.clone();
            context.request(async move {
                api::remove_queued(chat, id).await?;
                draft.put_back(&message.text, message.attachments, message.quote);
                Ok(())
            });
        };
        view! { <IconButton icon=Icon::Undo2 label=tr!(chat.queue.take_back) on_press /> }
    });
    view! {
        <Icon name=icon />
        <div class="queued-text">
            <p>{TextNode(text)}</p>
            <small class="truncate">{state}{files}</small>
        </div>
        <Button look=Look::Ghost label=tr!(chat.queue.send_now) on_press=move || context.request(api::send_now(chat, id)) />
        {take_back}
        <IconButton icon=Icon::Pencil label=tr!(common.edit) on_press=edit />
        <IconButton icon=Icon::X label=tr!(common.remove) on_press=move || context.request(api::remove_queued(chat, id)) />
    }
    .into_any()
}

fn editor(
    context: ChatContext,
    chat: ChatId,
    id: MessageId,
    edited: RwSignal<Option<String>>,
) -> AnyView {
    let field = NodeRef::<Textarea>::new();
    effect(move || {
        if let (Some(field), Some(text)) = (field.get(), edited.get_untracked()) {
            field.set_value(&text);
            _ = field.focus();
        }
    });
    let save = move || {
        let Some(text) = edited.write().take() else {
            return;
        };
        context.request(async move {
            let result = api::edit_queued(chat, id, text.clone()).await;
            if result.is_err() && edited.try_set(Some(text.clone())).is_some() {
                context.draft.append(&text);
            }
            result
        });
    };
    let cancel = move || {
        edited.set(None);
        context.request(api::set_editing(chat, id, false));
    };
    let press_key = move |event: ev::KeyboardEvent| {
        if is_send_key(&event) {
            event.prevent_default();
            save();
        } else if event.key() == "Escape" {
            cancel();
        }
    };
    view! {
        <div class="queued-editor">
            <textarea
                class="input"
                rows="3"
                node_ref=field
                aria-label=tr!(chat.queue.text)
                on:input=move |event| edited.set(Some(event_target_value(&event)))
                on:keydown=press_key
            />
            <div class="actions end">
                <Button label=tr!(common.cancel) on_press=cancel />
                <Button look=Look::Primary label=tr!(common.save) on_press=save />
            </div>
        </div>
    }
    .into_any()
}
