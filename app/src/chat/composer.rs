//! The box in which a message is written, with the menus for what it runs with.

mod access;
mod field;
mod files;
mod model;
mod notes;
mod pickers;
mod project_notes;
mod sending;
mod sources;
mod suggestions;

use berth_model::Role;
use leptos::prelude::*;

use super::{attachments::quoted, context::use_chat_context};
use crate::{
    ui::{Icon, IconButton, Menu, maybe},
    wording::{labelled, tr},
};
pub use field::{has_touch_keyboard, is_composing, is_send_key};
pub use notes::{button, link};
use sending::Sending;

pub enum Purpose {
    Start {
        roles: Signal<Vec<Role>>,
        /// The first message is on its way, with the choices that were made.
        started: Memo<bool>,
    },
    Continue {
        role: Option<String>,
    },
}

#[component]
pub fn Composer(purpose: Purpose) -> impl IntoView {
    let context = use_chat_context();
    let draft = context.draft;
    let (role_chip, role, started) = match purpose {
        Purpose::Start { roles, started } => {
            let (menu, role) = pickers::role_menu(roles);
            (menu, role, Signal::from(started))
        }
        Purpose::Continue { role } => (pickers::role_label(role), None.into(), false.into()),
    };
    let can_stop = Memo::new(move |_| {
        context.working.get() || started.get() || !draft.outbox.read().is_empty()
    });
    let has_content = Memo::new(move |_| draft.has_content());
    let sending = Sending::new(context, role);
    let send = Callback::new(move |()| sending.begin());
    let quote = move || {
        draft.quote.read().as_ref().map(|quote| {
            view! {
                <div class="draft-quote">
                    {quoted(quote)}
                    <IconButton icon=Icon::X label=tr!(chat.composer.remove_quote) on_press=move || draft.quote.set(None) />
                </div>
            }
        })
    };
    view! {
        {notes::notes(sending.waiting)}
        <div class="composer" role="group" aria-label=tr!(chat.composer.label)>
            {files::drop_target()}
            {maybe(quote)}
            {files::draft_files()}
            {field::field(send)}
            <div class="composer-bar">
                {files::add_button()}
                <div class="chips" inert=started>
                    {role_chip}
                    {access::access_menu()}
                    {model::model_menu()}
                    {model::effort_menu()}
                </div>
                <button
                    type="button"
                    class="round stop"
                    hidden=move || !can_stop.get()
                    aria-label=tr!(chat.composer.stop)
                    title=tr!(chat.composer.stop)
                    on:click=move |_| draft.stop()
                >
                    <Icon name=Icon::Square />
                </button>
                <button
                    type="button"
                    class="round send"
                    disabled=move || !has_content.get()
                    aria-label=tr!(chat.composer.send)
                    title=tr!(if context.working.get() => chat.composer.send_to_queue, chat.composer.send)
                    on:click=move |_| {
                        send.run(());
                        if !has_touch_keyboard() {
                            context.focus_field();
                        }
                    }
                >
                    <Icon name=Icon::ArrowUp />
                </button>
            </div>
        </div>
        <div class="composer-foot" inert=started>{pickers::foot()}</div>
    }
    .into_any()
}

/// A borderless menu button that shows the present choice.
#[component]
pub fn ChipMenu(
    label: Signal<String>,
    words: Signal<String>,
    #[prop(optional, into)] icon: Option<Signal<Icon>>,
    #[prop(default = "up")] class: &'static str,
    #[prop(optional)] open: RwSignal<bool>,
    children: ChildrenFn,
) -> impl IntoView {
    let trigger = move || {
        view! {
            {maybe(move || icon.get().map(|name| view! { <Icon name /> }))}
            <span class="truncate">{words}</span>
            <Icon name=Icon::ChevronDown class="chip-arrow" />
        }
    };
    view! { <Menu label=labelled(label, words) class button_class="button ghost chip" open trigger>{children()}</Menu> }
}

/// The name of a choice, or `unchosen`.
fn name_or<T: Clone + Send + Sync + 'static>(
    choice: Memo<Option<T>>,
    name: fn(T) -> String,
    unchosen: Signal<String>,
) -> Signal<String> {
    Signal::derive(move || choice.get().map_or_else(|| unchosen.get(), name))
}
