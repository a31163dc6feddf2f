use leptos::{ev, html, prelude::*};
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement, Node};

use super::{Icon, effect, maybe, removable};

#[derive(Clone, Copy)]
struct CloseMenu(Callback<()>);

/// A button with a list of [`MenuItem`]s. Arrow keys, Home, End and Escape work.
#[component]
pub fn Menu(
    /// The accessible name of the button and the list.
    #[prop(into)]
    label: Signal<String>,
    /// What the button shows.
    #[prop(into)]
    trigger: ViewFn,
    /// `up` opens it above the button, and `end` aligns it to the right.
    #[prop(optional)]
    class: &'static str,
    #[prop(default = "button ghost")] button_class: &'static str,
    #[prop(optional)] open: RwSignal<bool>,
    children: ChildrenFn,
) -> impl IntoView {
    let root = NodeRef::<html::Div>::new();
    let button = NodeRef::<html::Button>::new();
    let is_open = Memo::new(move |_| open.get());
    let close = Callback::new(move |()| {
        open.set(false);
        button.get_untracked().map(|button| button.focus());
    });

    let list = move || {
        provide_context(CloseMenu(close));
        effect(move || {
            let Some(root) = root.get() else { return };
            let items = items(&root);
            let checked = |item: &&HtmlElement| item.matches("[aria-checked=true]") == Ok(true);
            let first = items.iter().find(checked).or(items.first());
            first.map(HtmlElement::focus);
            let outside = window_event_listener(ev::pointerdown, move |event| {
                if !root.contains(Some(&event_target::<Node>(&event))) {
                    open.set(false);
                }
            });
            on_cleanup(move || outside.remove());
        });
        view! { <div class="menu-list" role="menu" aria-label=label>{removable(|| children())}</div> }
    };
    let press_key = move |event: ev::KeyboardEvent| {
        if event.ctrl_key() || event.alt_key() || event.meta_key() || event.default_prevented() {
            return;
        }
        match (open.get_untracked(), event.key().as_str()) {
            (false, "ArrowDown" | "ArrowUp") => open.set(true),
            (true, "Escape") => close.run(()),
            (true, "Tab") => return close.run(()),
            (true, key @ ("ArrowDown" | "ArrowUp" | "Home" | "End")) => {
                root.get_untracked().inspect(|root| move_focus(root, key));
            }
            _ => return,
        }
        event.prevent_default();
        event.stop_propagation();
    };
    view! {
        <div class=format!("menu {class}") node_ref=root on:keydown=press_key>
            <button
                type="button"
                class=button_class
                node_ref=button
                aria-label=label
                aria-haspopup="menu"
                aria-expanded=move || open.get().to_string()
                on:click=move |_| open.update(|open| *open = !*open)
            >
                {trigger.run()}
            </button>
            {maybe(move || is_open.get().then(&list))}
        </div>
    }
}

fn items(root: &Element) -> Vec<HtmlElement> {
    let Ok(found) = root.query_selector_all("[role^=menuitem]:not(:disabled)") else {
        return Vec::new();
    };
    let nodes = (0..found.length()).filter_map(|index| found.get(index));
    nodes.map(JsCast::unchecked_into).collect()
}

fn move_focus(root: &Element, key: &str) {
    let items = items(root);
    let Some(last) = items.len().checked_sub(1) else {
        return;
    };
    let focused = document().active_element();
    let now = items
        .iter()
        .position(|item| Some(&**item) == focused.as_ref());
    let next = match (key, now) {
        ("ArrowDown", Some(now)) if now < last => now + 1,
        ("ArrowUp", Some(now)) if now > 0 => now - 1,
        ("ArrowDown" | "Home", _) => 0,
        _ => last,
    };
    items[next].focus().ok();
}

#[component]
pub fn MenuItem(
    #[prop(into)] on_select: Callback<()>,
    /// Makes it one of a set of choices.
    #[prop(optional, into)]
    checked: Option<Signal<bool>>,
    #[prop(optional)] icon: Option<Icon>,
    #[prop(optional)] class: &'static str,
    children: Children,
) -> impl IntoView {
    let menu = use_context::<CloseMenu>();
    let select = move |_| {
        if let Some(CloseMenu(close)) = menu {
            close.run(());
        }
        on_select.run(());
    };
    view! {
        <button
            type="button"
            class=format!("menu-item {class}")
            role=if checked.is_some() { "menuitemradio" } else { "menuitem" }
            aria-checked=move || checked.map(|checked| checked.get().to_string())
            tabindex="-1"
            on:click=select
        >
            {icon.map(|name| view! { <Icon name /> })}
            <span class="menu-text">{children()}</span>
            {checked.map(|_| view! { <Icon name=Icon::Check class="menu-check" /> })}
        </button>
    }
}
