//! The text field. The browser owns its text while one types; the draft only follows.

use berth_model::{Message, limits};
use js_sys::JsString;
use leptos::{ev, prelude::*};
use wasm_bindgen::prelude::*;

use super::suggestions::Suggestions;
use crate::{chat::context::use_chat_context, chat::store::FeedStore, ui::effect, wording::tr};

/// The key code of a key that an input method has taken. Safari ends the composition before it
/// reports the Enter that ended it, and tells so only by this.
const INPUT_METHOD_KEY: u32 = 229;

#[wasm_bindgen]
extern "C" {
    /// A `DataTransfer` whose text stays in the browser: copying megabytes in and out takes long.
    type Pasted;

    #[wasm_bindgen(method, js_name = getData)]
    fn get(this: &Pasted, format: &str) -> JsString;
}

pub fn is_composing(event: &ev::KeyboardEvent) -> bool {
    event.is_composing() || event.key_code() == INPUT_METHOD_KEY
}

pub fn has_touch_keyboard() -> bool {
    let query = window().match_media("(hover: none) and (pointer: coarse)");
    query.ok().flatten().is_some_and(|query| query.matches())
}

/// A touch keyboard has no Shift+Enter, so there Enter adds a line.
pub fn is_send_key(event: &ev::KeyboardEvent) -> bool {
    let is_enter = event.key() == "Enter" && !event.shift_key() && !event.alt_key();
    let insists = event.ctrl_key() || event.meta_key();
    is_enter && !is_composing(event) && (insists || !has_touch_keyboard())
}

pub fn field(send: Callback<()>) -> AnyView {
    let context = use_chat_context();
    let draft = context.draft;
    let suggestions = Suggestions::new(context);
    effect(move |restored: Option<bool>| {
        let Some(field) = context.field.get() else {
            return false;
        };
        let first = restored != Some(true);
        if first {
            untrack(|| draft.restore(&field.value()));
        }
        let text = draft.text.get();
        if field.value() != text {
            field.set_value(&text);
            suggestions.close();
        }
        if first && !has_touch_keyboard() && !is_typing_elsewhere() {
            _ = field.focus();
        }
        true
    });
    let (feed, me) = (
        use_context::<FeedStore>(),
        crate::shell::use_shell().user().id,
    );
    let last_message = move || {
        let is_own = |message: &Message| message.author.as_ref().is_none_or(|it| it.id == me);
        let queue = context.state.read_untracked().queue.clone();
        let queued = queue.into_iter().map(|it| it.message).rfind(is_own);
        queued
            .map(|it| it.text)
            .or_else(|| feed?.last_message(is_own))
    };
    let press_key = move |event: ev::KeyboardEvent| {
        if !is_composing(&event) && suggestions.press_key(&event) {
            event.prevent_default();
        } else if is_send_key(&event) {
            event.prevent_default();
            send.run(());
        } else if event.key() == "ArrowUp"
            && !is_composing(&event)
            && draft.text.read_untracked().is_empty()
            && let Some(last) = last_message()
        {
            event.prevent_default();
            draft.text.set(last);
        }
    };
    let paste = move |event: ev::ClipboardEvent| {
        let Some(data) = event.clipboard_data() else {
            return;
        };
        let text = data.unchecked_ref::<Pasted>().get("text/plain");
        // Office programs add a picture of the text that was copied.
        let is_rich_text = text.length() > 0 && data.types().includes(&"text/html".into(), 0);
        match data.files().filter(|files| files.length() > 0) {
            Some(files) if !is_rich_text => draft.add_files(&files),
            _ if is_long(&text) => draft.add_pasted_text(&text),
            _ => return,
        }
        event.prevent_default();
    };
    let ask = tr!(chat.composer.hint);
    let ask_about = tr!(chat.composer.hint_files);
    let discuss = tr!(chat.composer.hint_discuss);
    let has_files = Memo::new(move |_| !draft.files.read().is_empty());
    let hint = move || match (context.is_discussion(), has_files.get()) {
        (true, _) => discuss.get(),
        (false, true) => ask_about.get(),
        (false, false) => ask.get(),
    };
    view! {
        {suggestions.view()}
        // A hidden copy of the text gives the field its height, with nothing to measure.
        <div class="composer-field" data-text=draft.text>
            <textarea
                rows="1"
                dir="auto"
                autocomplete="off"
                node_ref=context.field
                aria-label=tr!(chat.composer.message)
                aria-autocomplete="list"
                aria-controls=move || suggestions.is_open().then_some(Suggestions::LIST_ID)
                aria-activedescendant=move || suggestions.active_id()
                placeholder=hint
                on:input=move |event| {
                    draft.text.set(event_target_value(&event));
                    suggestions.look();
                }
                on:click=move |_| suggestions.look()
                on:blur=move |_| suggestions.close()
                on:keydown=press_key
                on:paste=paste
            />
        </div>
    }
    .into_any()
}

fn is_long(text: &JsString) -> bool {
    text.length() as usize > limits::PASTE_BYTES || String::from(text).len() > limits::PASTE_BYTES
}

fn is_typing_elsewhere() -> bool {
    let focused = document().active_element();
    focused.is_some_and(|element| element.matches("input, textarea") == Ok(true))
}
