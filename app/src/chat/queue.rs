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
    let draft = context.draft;
    // Another page sent or removed the message. No typed word is lost.
    effect(move || {
        for edit in draft.edits.get() {
            if queue.read().iter().all(|it| it.message.id != edit.id) {
                draft.take_edit(edit.id);
                draft.append(if edit.is_changed { &edit.text } else { "" });
            }
        }
    });
    // An editor with nothing typed in it does not hold up a chat that the reader has left.
    on_cleanup(move || {
        let edits = draft.edits.try_get_untracked().unwrap_or_default();
        for edit in edits.into_iter().filter(|edit| !edit.is_changed) {
            draft.take_edit(edit.id);
            spawn_local(async move { _ = api::set_editing(chat, edit.id, false).await });
        }
    });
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
    let draft = context.draft;
    let edited = Memo::new(move |_| draft.edits.get().into_iter().find(|it| it.id == id));
    let editing = Memo::new(move |_| edited.read().is_some());
    // The editor opens only once the message is sure to wait for it.
    let edit = Callback::new(move |()| {
        context.request(async move {
            api::set_editing(chat, id, true).await?;
            if let Some(Queued { message, .. }) = queued.try_get_untracked() {
                draft.set_edit(id, message.text, false);
            }
            Ok(())
        });
    });
    let text = Signal::derive(move || edited.get().map(|it| it.text).unwrap_or_default());
    let content = move || match editing.get() {
        true => untrack(|| editor(context, chat, id, text)),
        false => summary(context, chat, queued.get(), edit),
    };
    view! { <li>{dynamic(content)}</li> }.into_any()
}

fn summary(context: ChatContext, chat: ChatId, queued: Queued, edit: Callback<()>) -> AnyView {
    let has_turn = move || context.state.read().turn.is_some();
    let (icon, state) = match (queued.held, queued.editors) {
        (true, _) => (Icon::CircleAlert, tr!(chat.queue.held)),
        (false, 1..) => (Icon::Pencil, tr!(chat.queue.editing)),
        (false, 0) => (
            Icon::Clock,
            tr!(if has_turn() => chat.queue.queued, chat.queue.behind),
        ),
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

fn editor(context: ChatContext, chat: ChatId, id: MessageId, text: Signal<String>) -> AnyView {
    let draft = context.draft;
    let field = NodeRef::<Textarea>::new();
    effect(move || _ = field.get().map(|field| field.focus()));
    let save = move || {
        let Some(edit) = draft.take_edit(id) else {
            return;
        };
        context.request(async move {
            let result = api::edit_queued(chat, id, edit.text.clone()).await;
            result.inspect_err(|_| draft.set_edit(id, edit.text, true))
        });
    };
    let cancel = move || {
        draft.take_edit(id);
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
                prop:value=text
                on:input=move |event| draft.set_edit(id, event_target_value(&event), true)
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
