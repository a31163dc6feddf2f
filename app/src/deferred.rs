//! Views whose code the browser fetches only when they are first shown. `server/build.rs` splits the
//! WASM where `wasm_split` marks it, and whatever only those views reach goes with them.

use futures::{FutureExt, future::LocalBoxFuture};
use leptos::{prelude::*, task::spawn_local};
use wasm_split_helpers::{SplitLoaderError, wasm_split};

use crate::{
    Route,
    bots::{BotsPage, HomePage},
    detail::DetailPage,
    login::{JoinPage, LoginPage, SetupPage},
    review,
    settings::SettingsPage,
    shell::{self, NeedsYouPage},
    ui::{Button, Loading, Note, Tone, dynamic, removable},
    wording::tr,
};

type Build = fn() -> AnyView;
type Code = Result<Build, SplitLoaderError>;

/// The views of one module are fetched together.
macro_rules! deferred {
    ($($variant:ident in $module:ident by $code:ident = $view:expr;)*) => {
        #[derive(Clone, Copy)]
        pub enum Deferred {
            $($variant),*
        }

        impl Deferred {
            pub fn module(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($module)),*
                }
            }

            /// The future is ready at once on the server, and after the first successful fetch.
            fn code(self) -> LocalBoxFuture<'static, Code> {
                match self {
                    $(Self::$variant => $code().boxed_local()),*
                }
            }
        }

        $(
            #[wasm_split($module, fallible)]
            fn $code() -> Code {
                Ok(|| $view.into_any())
            }
        )*
    };
}

deferred! {
    Login in entrance by login = LoginPage();
    Join in entrance by join = JoinPage();
    Setup in entrance by setup = SetupPage();
    Home in entrance by home = HomePage();
    Bots in entrance by bots = BotsPage();
    NeedsYou in finding by needs_you = NeedsYouPage();
    PaletteResults in finding by palette_results = shell::palette_results();
    Shortcuts in finding by shortcuts = shell::shortcut_list();
    Detail in settings by detail = DetailPage();
    Settings in settings by settings = SettingsPage();
    EnvironmentCard in environment by environment_card = crate::environment::card_in_context();
    ReviewPane in review by review_pane = review::pane_content();
    ChatUsage in usage by chat_usage = crate::chat::usage_details();
    ForkForm in review by fork_form = review::fork_form();
    RewindForm in review by rewind_form = review::rewind_form();
}

impl Deferred {
    /// The one that the page at `path` shows from the start. Its code must be there before hydration.
    pub fn at(path: &str) -> Option<Self> {
        match Route::parse(path)? {
            Route::Login => Some(Self::Login),
            Route::Join => Some(Self::Join),
            Route::Setup => Some(Self::Setup),
            Route::Home => Some(Self::Home),
            Route::NeedsYou => Some(Self::NeedsYou),
            Route::Bots => Some(Self::Bots),
            Route::Bot(..) => Some(Self::Detail),
            Route::Settings(_) => Some(Self::Settings),
            Route::NewChat(_) | Route::Chat(_) => None,
        }
    }

    pub async fn fetch(self) -> Result<(), SplitLoaderError> {
        self.code().await.map(drop)
    }

    pub fn view(self) -> AnyView {
        let mut fetching = self.code();
        let code = match (&mut fetching).now_or_never() {
            Some(Ok(build)) => return build(),
            failed => RwSignal::new(failed.map(Result::ok)),
        };
        if code.get_untracked().is_none() {
            spawn_local(async move { _ = code.try_set(Some(fetching.await.ok())) });
        }
        let content = move || match code.get() {
            None => Loading().into_any(),
            Some(Some(build)) => removable(build),
            Some(None) => missing(),
        };
        dynamic(content)
    }
}

/// The network is down, or the server has been upgraded and has this page's code no longer.
fn missing() -> AnyView {
    view! {
        <div class="load-failure" role="alert">
            <Note tone=Tone::Danger>{tr!(common.code_missing)}</Note>
            <Button label=tr!(common.reload) on_press=|()| drop(window().location().reload()) />
        </div>
    }
    .into_any()
}
