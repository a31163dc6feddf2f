//! The keys that work on every page, and the list of all shortcuts.

use leptos::{ev, prelude::*};

use super::use_shell;
use crate::{
    Deferred, Route,
    ui::{Dialog, effect, use_current_bot},
    wording::tr,
};

#[component]
pub fn Shortcuts() -> impl IntoView {
    let shell = use_shell();
    let bot = use_current_bot();
    let press_key = move |event: ev::KeyboardEvent| {
        // The terminal has its own use for these keys.
        if !(event.ctrl_key() || event.meta_key()) || event.alt_key() || event.default_prevented() {
            return;
        }
        // With a layout of another script, the key's position counts.
        let is = |key: &str, code: &str| match event.key() {
            typed if typed.is_ascii() && typed != "." => typed.eq_ignore_ascii_case(key),
            _ => event.code() == code,
        };
        if is("k", "KeyK") && !event.shift_key() {
            shell.palette_open.update(|open| *open = !*open);
        } else if is("/", "Slash") {
            shell.shortcuts_open.update(|open| *open = !*open);
        } else if is("o", "KeyO") && event.shift_key() {
            let bot = bot.get_untracked();
            shell.go(bot.map_or(Route::Home, Route::NewChat));
        } else {
            return;
        }
        event.prevent_default();
    };
    effect(move || {
        let keys = window_event_listener(ev::keydown, press_key);
        on_cleanup(move || keys.remove());
    });
    view! { <Dialog open=shell.shortcuts_open title=tr!(shell.keys.title)>{Deferred::Shortcuts.view()}</Dialog> }
}

/// Browser only.
pub fn is_mac() -> bool {
    let platform = window().navigator().platform().unwrap_or_default();
    platform.starts_with("Mac") || platform.starts_with("iP")
}

pub fn shortcut_list() -> AnyView {
    let shortcuts = [
        (tr!(shell.palette.title), "Ctrl K"),
        (tr!(shell.keys.title), "Ctrl /"),
        (tr!(shell.new_chat), "Ctrl Shift O"),
        (tr!(shell.keys.send), "Enter"),
        (tr!(shell.keys.new_line), "Shift Enter"),
        (tr!(shell.keys.more_reasoning), "Ctrl Alt ↑"),
        (tr!(shell.keys.less_reasoning), "Ctrl Alt ↓"),
        (tr!(shell.keys.commands), "/"),
        (tr!(shell.keys.mention), "@"),
        (tr!(shell.keys.close), "Esc"),
    ];
    let key = |name: &'static str| {
        let name = match name {
            "Ctrl" if is_mac() => "⌘",
            "Alt" if is_mac() => "⌥",
            _ => name,
        };
        view! { <kbd>{name}</kbd> }
    };
    let row = |(what, keys): (Signal<String>, &'static str)| {
        view! { <dt>{what}</dt><dd>{keys.split(' ').map(key).collect_view()}</dd> }
    };
    view! { <dl class="shortcuts">{shortcuts.into_iter().map(row).collect_view()}</dl> }.into_any()
}
