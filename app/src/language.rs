//! The language follows the browser until the user picks one, which a cookie then keeps.

use leptos::prelude::*;
use leptos_i18n::{
    Locale as _,
    context::{I18nContextOptions, UseLocalesOptions, init_i18n_context_with_options},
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

/// The browser half takes the language from `<html lang>`.
pub fn provide_language() {
    let mut locales = UseLocalesOptions::default();
    if let Some(saved) = saved_language() {
        locales = locales.ssr_lang_header_getter(move || Some(saved.clone()));
    }
    let options = I18nContextOptions::<Locale>::default()
        .enable_cookie(false)
        .ssr_lang_header_getter(locales);
    let owner = Owner::new();
    provide_context(owner.with(|| init_i18n_context_with_options(options)));
    // `leptos_i18n` starts an effect to write a cookie that we do not use. On the server that effect
    // runs on any thread, perhaps after the request is over, and would then panic.
    if cfg!(feature = "ssr") {
        owner.pause();
    }
    on_cleanup(move || drop(owner));
}

fn saved_language() -> Option<String> {
    #[cfg(feature = "ssr")]
    return crate::api::request::cookie(
        &use_context::<axum::http::request::Parts>()?.headers,
        COOKIE,
    )
    .filter(|saved| saved.parse::<Locale>().is_ok());
    #[cfg(not(feature = "ssr"))]
    None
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
            let page: HtmlDocument = document().unchecked_into();
            page.set_cookie(&cookie).ok();
        }
    });
    let options = vec![
        (Locale::en, "English".into()),
        (Locale::ru, "Русский".into()),
    ];
    view! { <Segments name="language" label=tr!(settings.language) options value=chosen /> }
}
