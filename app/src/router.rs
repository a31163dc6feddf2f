use leptos::prelude::*;
use leptos_meta::{Link, Title};
use leptos_router::{
    RouteList,
    components::{ParentRoute, Route, Router, Routes},
    path,
};

use crate::{
    assets,
    chat::{ChatPageView, NewChatPage},
    deferred::Deferred,
    i18n::{I18nContextProvider, use_i18n},
    language::provide_language,
    paths::{at, base},
    shell::{Shell, alert_title},
    ui::{NotFound, escape_text, provide_page, use_page},
};

#[component]
pub fn App() -> impl IntoView {
    // Listing the routes renders nothing.
    if RouteList::is_generating() {
        return router();
    }
    provide_page();
    provide_language();
    view! {
        <I18nContextProvider>
            <Pages />
        </I18nContextProvider>
    }
    .into_any()
}

#[component]
fn Pages() -> impl IntoView {
    let i18n = use_i18n();
    let alerts = use_page().alerts;
    let title = move |own: String| match cfg!(feature = "ssr") {
        // `leptos_meta` writes it into the server's HTML as it is.
        true => escape_text(&own),
        false => alert_title(i18n, &alerts.read()).unwrap_or(own),
    };
    view! {
        <Title text="Berth" formatter=title />
        <Link rel="manifest" href=at("/manifest.webmanifest") />
        <Link rel="apple-touch-icon" href=assets::url("icon-180.png") />
        {router()}
    }
}

/// The patterns are those of [`crate::Route`], which this router needs as types.
fn router() -> AnyView {
    view! {
        <Router base=base()>
            <Routes fallback=|| view! { <main class="entrance"><NotFound /></main> }>
                <Route path=path!("login") view=page(|| Deferred::Login.view()) />
                <Route path=path!("join") view=page(|| Deferred::Join.view()) />
                <Route path=path!("setup") view=page(|| Deferred::Setup.view()) />
                <ParentRoute path=path!("") view=page(|| Shell().into_any())>
                    <Route path=path!("") view=page(|| Deferred::Home.view()) />
                    <Route path=path!("bots") view=page(|| Deferred::Bots.view()) />
                    <Route path=path!("bots/:bot") view=page(|| NewChatPage().into_any()) />
                    <Route path=path!("bots/:bot/:tab") view=page(|| Deferred::Detail.view()) />
                    <Route path=path!("chats/:chat") view=page(|| ChatPageView().into_any()) />
                    <Route path=path!("needs-you") view=page(|| Deferred::NeedsYou.view()) />
                    <Route path=path!("settings/:tab?") view=page(|| Deferred::Settings.view()) />
                </ParentRoute>
            </Routes>
        </Router>
    }
    .into_any()
}

/// Gives all pages one type, so that the router's code is compiled once.
fn page(view: fn() -> AnyView) -> fn() -> AnyView {
    view
}
