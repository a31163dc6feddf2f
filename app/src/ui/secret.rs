//! Secrets, which the server never sends back.

use leptos::prelude::*;

use super::{Button, CopyButton, DoneButton, Icon, Labelled, Look, Show, TextInput};
use crate::wording::tr;

/// The field of an optional secret that may be saved already.
#[derive(Clone, Copy, Default)]
pub struct KeptSecret {
    typed: RwSignal<String>,
    saved: RwSignal<bool>,
}

impl KeptSecret {
    pub fn new(saved: bool) -> Self {
        Self {
            typed: RwSignal::default(),
            saved: RwSignal::new(saved),
        }
    }

    /// `None` keeps the saved one, and an empty one removes it.
    pub fn read(self) -> Option<String> {
        Some(self.typed.get_untracked())
            .filter(|typed| !typed.trim().is_empty() || !self.saved.get_untracked())
    }

    pub fn view(self, label: Signal<String>, help: Option<Signal<String>>) -> impl IntoView {
        let placeholder = tr!(if self.saved.get() => agents.keep_saved, common.optional);
        view! {
            <Labelled label nostrip:help=help><TextInput kind="password" value=self.typed placeholder /></Labelled>
            <Show when=self.saved>
                <div class="credential">
                    <Icon name=Icon::ShieldCheck />
                    <span>{tr!(settings.secret_saved)}</span>
                    <Button look=Look::Ghost label=tr!(common.remove) on_press=move || self.saved.set(false) />
                </div>
            </Show>
        }
    }
}

/// What a dialog holds to show a new token or link, of which the server keeps only the hash.
#[component]
pub fn ShownOnce(
    secret: String,
    help: Signal<String>,
    copy_label: Signal<String>,
) -> impl IntoView {
    let text = secret.clone();
    view! {
        <p class="muted" role="status">{help}</p>
        <div class="copyable once"><code>{secret}</code><CopyButton text label=copy_label /></div>
        <DoneButton />
    }
}
