//! Controls that every page shares. Their styles are in `style/controls.css`.

mod call;
mod copy;
mod dialog;
mod form;
mod menu;

use berth_model::BotId;
pub use call::{Call, go_to_login};
pub use copy::CopyButton;
pub use dialog::{Confirm, Dialog};
pub use form::{Form, Labelled, Segments, Submit, TextArea, TextInput, Toggle};
use leptos::prelude::*;
pub use menu::{Menu, MenuItem};

use crate::{assets, wording::tr};

#[derive(Clone, Copy)]
pub struct Page {
    pub drawer_open: RwSignal<bool>,
    pub current_bot: RwSignal<Option<BotId>>,
    /// False on the server, and until the page has been hydrated.
    pub interactive: RwSignal<bool>,
}

pub fn provide_page() {
    let page = Page {
        drawer_open: RwSignal::new(false),
        current_bot: RwSignal::new(None),
        interactive: RwSignal::new(false),
    };
    provide_context(page);
    Effect::new(move || {
        page.interactive.set(true);
        // By the next task, the effects of the first render have run too.
        set_timeout(
            || {
                drop(
                    document()
                        .body()
                        .map(|body| body.set_attribute("data-hydrated", "")),
                )
            },
            std::time::Duration::ZERO,
        );
    });
}

pub fn use_page() -> Page {
    expect_context()
}

/// The bot whose chats the sidebar lists.
pub fn use_current_bot() -> RwSignal<Option<BotId>> {
    use_page().current_bot
}

/// A Lucide icon from `server/assets/icons.svg`.
#[component]
pub fn Icon(name: &'static str, #[prop(optional)] class: &'static str) -> impl IntoView {
    view! {
        <svg class=format!("icon {class}") aria-hidden="true">
            <use href=format!("{}#{name}", assets::url("icons.svg")) />
        </svg>
    }
}

/// Opens the sidebar on a phone, and is hidden elsewhere.
#[component]
pub fn DrawerButton() -> impl IntoView {
    let open = use_page().drawer_open;
    view! {
        <button
            type="button"
            class="icon-button drawer-button"
            aria-label=tr!(shell.open_sidebar)
            aria-expanded=move || open.get().to_string()
            on:click=move |_| open.set(true)
        >
            <Icon name="panel-left" />
        </button>
    }
}

/// An empty screen. Its children offer the next step.
#[component]
pub fn Empty(
    icon: &'static str,
    title: Signal<String>,
    help: Signal<String>,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    view! {
        <div class="empty">
            <Icon name=icon />
            <h2>{title}</h2>
            <p>{help}</p>
            {children.map(|children| children())}
        </div>
    }
}
