//! The box in which a task is written and its context is chosen.

mod access;
mod context;
mod field;
mod files;
mod model;
mod notes;
mod sending;
mod sources;
mod suggestions;

use berth_model::Role;
use leptos::prelude::*;

use super::{attachments::quoted, task::use_task};
use crate::{
    ui::{Icon, maybe},
    wording::tr,
};
pub use field::{has_touch_keyboard, is_composing, is_send_key};
use sending::Sending;

pub enum Purpose {
    Start {
        roles: RwSignal<Vec<Role>>,
        /// The first message is on its way, with the choices that were made.
        started: Memo<bool>,
    },
    Continue {
        role: Option<String>,
    },
}

#[component]
pub fn Composer(purpose: Purpose) -> impl IntoView {
    let task = use_task();
    let draft = task.draft;
    let (role_chip, role, started) = match purpose {
        Purpose::Start { roles, started } => {
            let (menu, role) = context::role_menu(roles);
            (menu, role, Signal::from(started))
        }
        Purpose::Continue { role } => (context::role_label(role), None.into(), false.into()),
    };
    let can_stop =
        Memo::new(move |_| task.working.get() || started.get() || !draft.outbox.read().is_empty());
    let has_content = Memo::new(move |_| draft.has_content());
    let sending = Sending::new(task, role);
    let send = Callback::new(move |()| sending.begin());
    let quote = move || {
        draft.quote.read().as_ref().map(|quote| {
            view! {
                <div class="draft-quote">
                    {quoted(quote)}
                    <button
                        type="button"
                        class="icon-button"
                        aria-label=tr!(chat.composer.remove_quote)
                        on:click=move |_| draft.quote.set(None)
                    >
                        <Icon name="x" />
                    </button>
                </div>
            }
        })
    };
    let (send_words, queue_words) = (tr!(chat.composer.send), tr!(chat.composer.send_to_queue));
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
                    <Icon name="square" />
                </button>
                <button
                    type="button"
                    class="round send"
                    disabled=move || !has_content.get()
                    aria-label=send_words
                    title=move || if task.working.get() { queue_words.get() } else { send_words.get() }
                    on:click=move |_| {
                        send.run(());
                        if !has_touch_keyboard() {
                            task.focus_field();
                        }
                    }
                >
                    <Icon name="arrow-up" />
                </button>
            </div>
        </div>
        <div class="composer-foot" inert=started>{context::foot()}</div>
    }
    .into_any()
}

/// What a borderless menu button shows.
fn chip(icon: Option<&'static str>, words: Signal<String>) -> AnyView {
    view! {
        {icon.map(|name| view! { <Icon name /> })}
        <span class="truncate">{words}</span>
        <Icon name="chevron-down" class="chip-arrow" />
    }
    .into_any()
}
