//! The pieces that settings pages are made of.

use std::{hash::Hash, sync::Arc};

use leptos::prelude::*;

use super::{Call, Icon, Show, removable};
use crate::wording::ProblemNote;

#[component]
pub fn Section(
    title: Signal<String>,
    help: Signal<String>,
    /// Stands to the right of the title.
    #[prop(optional, into)]
    action: Option<ViewFn>,
    children: Children,
) -> impl IntoView {
    view! {
        <section class="section" aria-label=title>
            <header>
                <div>
                    <h2>{title}</h2>
                    <p class="help">{help}</p>
                </div>
                {action.map(|action| action.run())}
            </header>
            {children()}
        </section>
    }
}

/// A label, a line of help and the control, which needs an accessible name of its own.
#[component]
pub fn SettingRow(
    label: Signal<String>,
    help: Signal<String>,
    children: Children,
) -> impl IntoView {
    view! {
        <div class="row setting">
            <div class="row-text">
                <p class="row-title">{label}</p>
                <p class="help">{help}</p>
            </div>
            {children()}
        </div>
    }
}

#[component]
pub fn ListRow(
    icon: Icon,
    #[prop(into)] title: Signal<String>,
    #[prop(into)] help: Signal<String>,
    /// The call that the row's controls run, whose failure shows under them.
    #[prop(optional)]
    call: Call,
    children: Children,
) -> impl IntoView {
    view! {
        <li aria-label=title>
            <div class="row entry-row">
                <Icon name=icon />
                <div class="row-text">
                    <p class="row-title truncate">{title}</p>
                    <p class="help">{help}</p>
                </div>
                <div class="row-controls">{children()}</div>
            </div>
            <div class="row-notes"><ProblemNote problem=call.problem /></div>
        </li>
    }
}

/// [`rows`] in a card, or `empty` while there are none.
pub fn card_list<T, Key>(
    items: Signal<Vec<T>>,
    key: fn(&T) -> Key,
    row: impl Fn(Signal<T>) -> AnyView + Copy + Send + Sync + 'static,
    empty: impl Into<ViewFn>,
) -> AnyView
where
    T: Clone + PartialEq + Send + Sync + 'static,
    Key: Eq + Hash + Send + Sync + 'static,
{
    let fallback: ViewFn = empty.into();
    view! { <Show when=move || !items.read().is_empty() fallback><ul class="card">{rows(items, key, row)}</ul></Show> }.into_any()
}

pub fn empty_card(text: Signal<String>) -> AnyView {
    view! { <p class="card padded help">{text}</p> }.into_any()
}

/// A view for each item, which stays in place, with its focus and its forms, while the item changes.
pub fn rows<T, Key>(
    items: Signal<Vec<T>>,
    key: fn(&T) -> Key,
    row: impl Fn(Signal<T>) -> AnyView + Send + Sync + 'static,
) -> AnyView
where
    T: Clone + PartialEq + Send + Sync + 'static,
    Key: Eq + Hash + Send + Sync + 'static,
{
    let row: Arc<dyn Fn(Signal<T>) -> AnyView + Send + Sync> = Arc::new(row);
    let children = move |first: T| {
        let own = key(&first);
        let item = Memo::new(move |last: Option<&T>| {
            items.with(|items| {
                items
                    .iter()
                    .find(|item| key(item) == own)
                    .or(last)
                    .unwrap_or(&first)
                    .clone()
            })
        });
        removable(|| row(item.into()))
    };
    view! { <For each=move || items.get() key=key children=children /> }.into_any()
}
