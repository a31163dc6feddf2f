//! Controls that every page shares. Their styles are in `style/controls.css`.

mod call;
mod copy;
mod dialog;
mod flow;
mod form;
mod menu;
mod removable;
mod rows;
mod waiting;

use berth_model::{Alert, BotId};
pub use call::{Call, go_to_login};
pub use copy::CopyButton;
pub use dialog::{Confirm, Dialog};
pub use flow::{For, Show, dynamic, effect, maybe};
pub use form::{Form, Labelled, Segments, Select, Submit, TextArea, TextInput, Toggle, draft};
use leptos::prelude::*;
pub use menu::{Menu, MenuItem};
pub use removable::removable;
pub use rows::{Section, SettingRow, rows};
pub use waiting::{load_failure, loading, problem_with_retry};

use crate::{assets, paths::at, wording::tr};

#[derive(Clone, Copy)]
pub struct Page {
    pub drawer_open: RwSignal<bool>,
    pub current_bot: RwSignal<Option<BotId>>,
    /// False on the server, and until the page has been hydrated.
    pub interactive: RwSignal<bool>,
    /// The latest news of each chat that has not been looked at since, oldest first.
    pub alerts: RwSignal<Vec<Alert>>,
}

pub fn provide_page() {
    let page = Page {
        drawer_open: RwSignal::new(false),
        current_bot: RwSignal::new(None),
        interactive: RwSignal::new(false),
        alerts: RwSignal::default(),
    };
    provide_context(page);
    effect(move || {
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

#[component]
pub fn NotFound() -> impl IntoView {
    #[cfg(feature = "ssr")]
    if let Some(response) = use_context::<leptos_axum::ResponseOptions>() {
        response.set_status(axum::http::StatusCode::NOT_FOUND);
    }
    view! {
        <Empty icon="circle-dashed" title=tr!(shell.not_found) help=tr!(problem.not_found)>
            <a class="button" href=at("/bots")>{tr!(shell.all_bots)}</a>
        </Empty>
    }
}

/// A remark in the flow of a page. `tone` is empty, `success`, `warning` or `danger`.
#[component]
pub fn Note(#[prop(optional)] tone: &'static str, children: Children) -> impl IntoView {
    let icon = match tone {
        "" => "info",
        "success" => "circle-check",
        _ => "triangle-alert",
    };
    view! {
        <div class=format!("note {tone}")>
            <Icon name=icon />
            <div>{children()}</div>
        </div>
    }
}

#[component]
pub fn Button(
    label: Signal<String>,
    #[prop(into)] on_press: Callback<()>,
    #[prop(optional)] icon: Option<&'static str>,
    #[prop(default = "button")] class: &'static str,
    /// Shows as busy while this is pending.
    #[prop(optional)]
    call: Option<Call>,
) -> impl IntoView {
    let busy = move || {
        call.is_some_and(|call| call.pending.get())
            .then_some("true")
    };
    let text = (class != "icon-button").then_some(label);
    let name = move || text.is_none().then(|| label.get());
    view! {
        <button type="button" class=class aria-label=name title=name aria-busy=busy on:click=move |_| on_press.run(())>
            {icon.map(|name| view! { <Icon name /> })}
            {text}
        </button>
    }
}

/// For the two places where Leptos does not escape text: `<title>` and `<textarea>`.
pub fn escape_text(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}
