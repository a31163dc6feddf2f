//! Dates and times in the reader's language.

use berth_model::Timestamp;
use js_sys::{Date, JSON};
use leptos::prelude::*;
use leptos_i18n::Locale as _;
use wasm_bindgen::JsValue;

use crate::{i18n::use_i18n, ui::use_page, wording::I18n};

/// In the browser's time zone, which the server does not know: empty until the page is hydrated.
pub fn moment(at: Signal<Timestamp>) -> Signal<String> {
    let i18n = use_i18n();
    let interactive = use_page().interactive;
    let style = r#"{"dateStyle":"medium","timeStyle":"short"}"#;
    Signal::derive(move || match interactive.get() {
        true => format(i18n, &(at.get() as f64).into(), style),
        false => String::new(),
    })
}

/// A [`moment`] after a word such as "Created".
pub fn dated(what: Signal<String>, at: Signal<Timestamp>) -> Signal<String> {
    let at = moment(at);
    Signal::derive(move || format!("{} {}", what.read(), at.read()))
}

/// The clock's reading in a time such as `2027-01-31T09:00:00+01:00`. For the browser only.
pub fn wall_clock(i18n: I18n, time: &str) -> String {
    let reading = format!("{}Z", time.get(.."2027-01-31T09:00".len()).unwrap_or(time));
    let style = r#"{"weekday":"short","year":"numeric","month":"short","day":"numeric","hour":"2-digit","minute":"2-digit","hourCycle":"h23","timeZone":"UTC"}"#;
    format(i18n, &reading.into(), style)
}

/// A day such as `2027-01-31`, without its year. For the browser only.
pub fn day(i18n: I18n, day: &str) -> String {
    format(
        i18n,
        &day.into(),
        r#"{"month":"short","day":"numeric","timeZone":"UTC"}"#,
    )
}

/// The browser's time, which goes on. It is zero until the page is hydrated.
pub fn ticking_now(interval: std::time::Duration) -> Signal<Timestamp> {
    let now = RwSignal::new(0);
    let tick = move || now.set(Date::now() as Timestamp);
    crate::ui::effect(tick);
    crate::ui::every(interval, tick);
    now.into()
}

fn format(i18n: I18n, time: &JsValue, style: &str) -> String {
    let style = JSON::parse(style).unwrap_or_default();
    Date::new(time)
        .to_locale_string(i18n.get_locale().as_str(), &style)
        .into()
}
