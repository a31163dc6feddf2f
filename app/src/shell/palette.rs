//! The command palette: chats, bots, pages and actions, by name.

mod items;
mod results;

use leptos::{ev, prelude::*};
pub use results::palette_results;

use super::use_shell;
use crate::{
    Deferred,
    ui::{Dialog, Icon},
    wording::tr,
};

/// Something that the open page can do.
#[derive(Clone, Copy)]
pub struct Offer {
    pub icon: Icon,
    /// `None` while it does not apply.
    pub label: Signal<Option<String>>,
    pub run: Callback<()>,
}

#[component]
pub fn Palette() -> impl IntoView {
    view! { <Dialog open=use_shell().palette_open title=tr!(shell.palette.title)>{content()}</Dialog> }
}

/// What the field shares with the results. It takes typing while their code is still on its way.
#[derive(Clone, Copy, Default)]
struct Field {
    query: RwSignal<String>,
    /// The index of the item that Enter would choose.
    wanted: RwSignal<usize>,
    /// How many items there are, once the results have come.
    count: RwSignal<Signal<usize>>,
    press_key: StoredValue<Option<Callback<ev::KeyboardEvent>>>,
}

impl Field {
    fn active(self) -> Option<usize> {
        let last = self.count.get().get().checked_sub(1)?;
        Some(self.wanted.get().min(last))
    }
}

fn content() -> impl IntoView {
    let field = Field::default();
    let hint = tr!(shell.palette.hint);
    provide_context(field);
    view! {
        <div class="palette">
            <input
                class="input"
                role="combobox"
                autofocus
                autocomplete="off"
                spellcheck="false"
                placeholder=hint
                aria-label=hint
                aria-expanded="true"
                aria-controls="palette-list"
                aria-activedescendant=move || field.active().map(option_id)
                on:input=move |event| {
                    field.query.set(event_target_value(&event));
                    field.wanted.set(0);
                }
                on:keydown=move |event| _ = field.press_key.get_value().map(|press| press.run(event))
            />
            {Deferred::PaletteResults.view()}
        </div>
    }
}

fn option_id(index: usize) -> String {
    format!("palette-{index}")
}
