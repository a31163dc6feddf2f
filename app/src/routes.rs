use leptos::prelude::*;
use leptos_router::{SsrMode, components::{ParentRoute, Outlet, Route, Router, Routes}, path};

use crate::{chat::{ChatPageView, NewChatPage}, i18n::I18nContextProvider};

#[component]
pub fn App() -> impl IntoView {
    crate::ui::provide_page();
    crate::live::provide_live();
    view! {
        <I18nContextProvider>
            <Router>
                <Routes fallback=|| ()>
                    <ParentRoute path=path!("") view=Outlet ssr=SsrMode::Async>
                        <Route path=path!("bots/:bot") view=NewChatPage />
                        <Route path=path!("chats/:chat") view=ChatPageView />
                    </ParentRoute>
                </Routes>
            </Router>
        </I18nContextProvider>
    }
}
