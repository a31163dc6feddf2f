//! What surrounds every page of a signed-in user.

mod alerts;
mod chat_list;
mod needs_you;
mod palette;
mod push;
mod search;
mod shortcuts;
mod sidebar;

pub use alerts::alert_title;
use berth_model::User;
use leptos::{ev, prelude::*};
use leptos_meta::Title;
use leptos_router::{
    NavigateOptions,
    components::Outlet,
    hooks::{use_location, use_navigate},
};
pub use needs_you::NeedsYouPage;
pub use palette::{Offer, palette_results};
pub use push::PushSetting;
pub use shortcuts::{is_mac, shortcut_list};
use sidebar::Sidebar;

use crate::{
    Route,
    api::Viewer,
    live::{ConnectionNote, provide_live},
    ui::{DrawerButton, NotFound, Show, effect, go_to_login, use_page},
    wording::{ProblemNote, tr},
};

#[derive(Clone, Copy)]
pub struct ShellContext {
    user: StoredValue<User>,
    navigate: Callback<(String, NavigateOptions)>,
    palette_open: RwSignal<bool>,
    shortcuts_open: RwSignal<bool>,
    offers: StoredValue<Vec<Offer>>,
}

pub fn use_shell() -> ShellContext {
    expect_context()
}

/// `None` for an address that names no page.
pub fn use_route() -> Signal<Option<Route>> {
    let path = use_location().pathname;
    Signal::derive(move || Route::parse(&path.read()))
}

impl ShellContext {
    pub fn user(self) -> User {
        self.user.get_value()
    }

    /// Lists an action in the command palette, for as long as its page lives.
    pub fn offer(self, offer: Offer) {
        let mut offers = self.offers.write_value();
        offers.retain(|earlier| earlier.label.try_get_untracked().is_some());
        offers.push(offer);
    }

    /// Navigates, also after the component that asks for it has gone.
    pub fn go(self, address: impl ToString) {
        self.navigate
            .run((address.to_string(), NavigateOptions::default()));
    }

    pub fn redirect(self, route: Route) {
        let options = NavigateOptions {
            replace: true,
            ..Default::default()
        };
        self.navigate.run((route.to_string(), options));
    }
}

#[component]
pub fn Shell() -> impl IntoView {
    let Some(Viewer {
        user,
        sandbox_fault,
    }) = SharedValue::new(viewer).into_inner()
    else {
        // Reached by a link from the login page.
        effect(go_to_login);
        return ().into_any();
    };
    let navigate = use_navigate();
    provide_context(ShellContext {
        user: StoredValue::new(user),
        navigate: Callback::new(move |(address, options): (String, _)| navigate(&address, options)),
        palette_open: RwSignal::default(),
        shortcuts_open: RwSignal::default(),
        offers: StoredValue::default(),
    });
    provide_live();
    push::provide_push();
    let waiting = alerts::waiting_chats();

    let drawer = use_page().drawer_open;
    let route = use_route();
    effect(move || {
        route.track();
        drawer.set(false);
    });
    let press_key = move |event: ev::KeyboardEvent| {
        if event.key() == "Escape" && drawer.get_untracked() {
            drawer.set(false);
        }
    };
    view! {
        <div class="shell" class:drawer-open=drawer on:keydown=press_key>
            <Sidebar waiting />
            <button type="button" class="drawer-backdrop" aria-label=tr!(shell.close_sidebar) on:click=move |_| drawer.set(false) />
            <main class="main" inert=drawer>
                <ProblemNote problem=sandbox_fault />
                <header class="spare-header"><DrawerButton /></header>
                // The router would take a mistyped id or tab, for which no code has been fetched.
                <Show when=move || route.get().is_some() fallback=NotFound><Outlet /></Show>
            </main>
            <ConnectionNote />
            <alerts::Alerts waiting />
            <palette::Palette />
            <shortcuts::Shortcuts />
        </div>
    }
    .into_any()
}

/// The server's page middleware leaves the viewer on the request.
fn viewer() -> Option<Viewer> {
    #[cfg(feature = "ssr")]
    return use_context::<axum::http::request::Parts>()?
        .extensions
        .remove();
    #[cfg(not(feature = "ssr"))]
    None
}

#[component]
pub fn PageHeader(
    title: Signal<String>,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    view! {
        <Title text=move || format!("{} · Berth", title.get()) />
        <header class="page-header">
            <DrawerButton />
            <h1 class="truncate">{title}</h1>
            <span class="spacer" />
            {children.map(|children| children())}
        </header>
    }
}
