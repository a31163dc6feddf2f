//! What surrounds every page of a signed-in user.

mod chat_list;
mod sidebar;

use berth_model::User;
use leptos::{ev, prelude::*};
use leptos_meta::Title;
use leptos_router::{
    NavigateOptions,
    components::Outlet,
    hooks::{use_location, use_navigate},
};
use sidebar::Sidebar;

use crate::{
    api::Viewer,
    live::{ConnectionNote, provide_live},
    ui::{DrawerButton, go_to_login, use_page},
    wording::{ProblemNote, tr},
};

#[derive(Clone, Copy)]
pub struct Frame {
    user: StoredValue<User>,
    navigate: Callback<(String, NavigateOptions)>,
}

pub fn use_frame() -> Frame {
    expect_context()
}

impl Frame {
    pub fn user(self) -> User {
        self.user.get_value()
    }

    /// It still works after the component that asked for it has gone.
    pub fn go(self, address: String) {
        self.navigate.run((address, NavigateOptions::default()));
    }

    pub fn redirect(self, address: String) {
        self.navigate.run((
            address,
            NavigateOptions {
                replace: true,
                ..Default::default()
            },
        ));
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
        Effect::new(go_to_login);
        return ().into_any();
    };
    let navigate = use_navigate();
    provide_context(Frame {
        user: StoredValue::new(user),
        navigate: Callback::new(move |(address, options): (String, _)| navigate(&address, options)),
    });
    provide_live();

    let drawer = use_page().drawer_open;
    let path = use_location().pathname;
    Effect::new(move || {
        path.track();
        drawer.set(false);
    });
    let press_key = move |event: ev::KeyboardEvent| {
        if event.key() == "Escape" && drawer.get_untracked() {
            drawer.set(false);
        }
    };
    view! {
        <div class="shell" class:drawer-open=drawer on:keydown=press_key>
            <Sidebar />
            <button type="button" class="drawer-backdrop" aria-label=tr!(shell.close_sidebar) on:click=move |_| drawer.set(false) />
            <main class="main" inert=drawer>
                <ProblemNote problem=sandbox_fault />
                <Outlet />
            </main>
            <ConnectionNote />
        </div>
    }
    .into_any()
}

/// The server's gate leaves it on the request.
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

/// Links to `base/TAB`.
#[component]
pub fn Tabs(
    base: String,
    tabs: Vec<(&'static str, Signal<String>)>,
    current: Memo<String>,
) -> impl IntoView {
    let links = tabs.into_iter().map(|(tab, label)| {
        let here = move || (current.get() == tab).then_some("page");
        view! { <a href=format!("{base}/{tab}") aria-current=here>{label}</a> }
    });
    view! { <nav class="tabs" aria-label=tr!(shell.sections)>{links.collect_view()}</nav> }
}
