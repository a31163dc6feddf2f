//! The language follows the browser until the user picks one, which a cookie then keeps.

use leptos::prelude::*;
use leptos_i18n::{
    Locale as _,
    context::{I18nContextOptions, init_i18n_context_with_options},
};
use wasm_bindgen::JsCast;
use web_sys::HtmlDocument;

use crate::{
    i18n::{Locale, use_i18n},
    paths,
    ui::{Segments, effect},
    wording::tr,
};

const COOKIE: &str = "berth_language";
const COOKIE_SECONDS: u32 = 365 * 24 * 60 * 60;

/// `leptos_i18n` starts an effect to write a cookie that we do not use. On the server it may get
/// its turn only after the request is over, and then panics, so it is paused there.
pub fn provide_language() {
    let owner = Owner::new();
    let options = I18nContextOptions::<Locale>::default().enable_cookie(false);
    provide_context(owner.with(|| init_i18n_context_with_options(options)));
    if cfg!(feature = "ssr") {
        owner.pause();
    }
    on_cleanup(move || drop(owner));
}

/// The browser half takes the language from `<html lang>`.
pub fn apply_saved_language() {
    #[cfg(feature = "ssr")]
    if let Some(request) = use_context::<axum::http::request::Parts>() {
        let cookies = axum_extra::extract::CookieJar::from_headers(&request.headers);
        if let Some(Ok(locale)) = cookies.get(COOKIE).map(|cookie| cookie.value().parse()) {
            use_i18n().set_locale(locale);
        }
    }
}

#[component]
pub fn LanguageSwitch() -> impl IntoView {
    let i18n = use_i18n();
    let chosen = RwSignal::new(i18n.get_locale_untracked());
    effect(move || {
        let locale = chosen.get();
        if locale != i18n.get_locale_untracked() {
            i18n.set_locale(locale);
            let cookie = format!(
                "{COOKIE}={}; Path={}; Max-Age={COOKIE_SECONDS}; SameSite=Lax",
                locale.as_str(),
                paths::at("/"),
            );
            document()
                .unchecked_into::<HtmlDocument>()
                .set_cookie(&cookie)
                .ok();
        }
    });
    let options = vec![
        (Locale::en, "English".into()),
        (Locale::ru, "Русский".into()),
    ];
    view! { <Segments name="language" label=tr!(settings.language) options value=chosen /> }
}
