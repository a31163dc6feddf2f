//! The state that a browser tab keeps across pages.

use berth_model::{Alert, BotId};
use leptos::prelude::*;

use super::{Icon, effect};
use crate::wording::tr;

#[derive(Clone, Copy, Default)]
pub struct Page {
    pub drawer_open: RwSignal<bool>,
    pub current_bot: RwSignal<Option<BotId>>,
    /// False on the server, and until the page has been hydrated.
    pub interactive: RwSignal<bool>,
    /// The latest news of each chat that has not been looked at since, oldest first.
    pub alerts: RwSignal<Vec<Alert>>,
}

pub fn provide_page() {
    let page = Page::default();
    provide_context(page);
    effect(move || {
        page.interactive.set(true);
        let body = document().body();
        let mark = || _ = body.map(|body| body.set_attribute("data-hydrated", ""));
        // By the next task, the effects of the first render have run too.
        set_timeout(mark, std::time::Duration::ZERO);
    });
}

pub fn use_page() -> Page {
    expect_context()
}

/// The bot whose chats the sidebar lists.
pub fn use_current_bot() -> RwSignal<Option<BotId>> {
    use_page().current_bot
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
            <Icon name=Icon::PanelLeft />
        </button>
    }
}
