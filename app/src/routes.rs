use leptos::prelude::*;
use leptos_meta::Title;
use leptos_router::{
    components::{ParentRoute, Route, Router, Routes},
    path,
};

use crate::{
    bots::{BotsPage, HomePage},
    chat::{ChatPageView, NewChatPage},
    detail::DetailPage,
    i18n::I18nContextProvider,
    language::apply_saved_language,
    login::{JoinPage, LoginPage, SetupPage},
    settings::SettingsPage,
    shell::Shell,
    ui::{NotFound, escape_text, provide_page},
};

#[component]
pub fn App() -> impl IntoView {
    provide_page();
    view! {
        <I18nContextProvider enable_cookie=false>
            <Pages />
        </I18nContextProvider>
    }
}

#[component]
fn Pages() -> impl IntoView {
    apply_saved_language();
    view! {
        <Title text="Berth" formatter=escape_title />
        <Router>
            <Routes fallback=|| view! { <main class="entrance"><NotFound /></main> }>
                <Route path=path!("login") view=LoginPage />
                <Route path=path!("join") view=JoinPage />
                <Route path=path!("setup") view=SetupPage />
                <ParentRoute path=path!("") view=Shell>
                    <Route path=path!("") view=HomePage />
                    <Route path=path!("bots") view=BotsPage />
                    <Route path=path!("bots/:bot") view=NewChatPage />
                    <Route path=path!("bots/:bot/:tab") view=DetailPage />
                    <Route path=path!("chats/:chat") view=ChatPageView />
                    <Route path=path!("settings/:tab?") view=SettingsPage />
                </ParentRoute>
            </Routes>
        </Router>
    }
    .into_any()
}

/// Applies to every page's title, which `leptos_meta` writes into the server's HTML as it is.
fn escape_title(title: String) -> String {
    if cfg!(feature = "ssr") {
        escape_text(&title)
    } else {
        title
    }
}
