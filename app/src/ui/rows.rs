//! The pieces that settings pages are made of.

use std::{hash::Hash, sync::Arc};

use leptos::prelude::*;

use super::{Button, Call, Dialog, Empty, Icon, Look, Note, Show, Value, removable};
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

/// A [`Section`] with a button that opens a dialog, whose `form` adds to the section's list.
#[component]
pub fn ListSection(
    title: Signal<String>,
    help: Signal<String>,
    /// The button's label and the dialog's title.
    add: Signal<String>,
    #[prop(into)] form: ViewFn,
    #[prop(default = true.into(), into)] may_add: Signal<bool>,
    #[prop(optional)] when_empty: Option<WhenEmpty>,
    children: Children,
) -> impl IntoView {
    let open = RwSignal::new(false);
    let button = move |look| view! { <Button look icon=Icon::Plus label=add on_press=move || open.set(true) /> };
    let is_empty = when_empty.as_ref().map(|empty| empty.when);
    let in_header = move || may_add.get() && is_empty.get() != Some(true);
    let action = move || view! { <Show when=in_header>{button(Look::Plain)}</Show> };
    let empty = when_empty.map(|empty| {
        let obstacle = move || empty.obstacle.map(|text| view! { <Note>{text}</Note> });
        view! {
            <Show when=empty.when>
                <div class="card">
                    <Empty icon=empty.icon title=empty.title help=empty.help>
                        <Show when=may_add fallback=obstacle>{button(Look::Primary)}</Show>
                    </Empty>
                </div>
            </Show>
        }
    });
    view! {
        <Section title help action>{empty}{children()}</Section>
        <Dialog open title=add>{form.run()}</Dialog>
    }
}

/// A card that stands in for an empty list, and takes the button of its [`ListSection`].
#[slot]
pub struct WhenEmpty {
    when: Signal<bool>,
    icon: Icon,
    title: Signal<String>,
    help: Signal<String>,
    /// Shown in place of the button while nothing may be added.
    #[prop(optional)]
    obstacle: Option<Signal<String>>,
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

/// [`rows`] in a card. While there are none, it shows the text `none`, if that is given.
pub fn card_list<T: Value, Key: Value + Eq + Hash, View: IntoAny>(
    items: Signal<Vec<T>>,
    key: fn(&T) -> Key,
    row: impl Fn(Signal<T>) -> View + Copy + Send + Sync + 'static,
    none: Option<Signal<String>>,
) -> AnyView {
    view! {
        <Show when=move || !items.read().is_empty() fallback=move || none.map(empty_card)>
            <ul class="card">{rows(items, key, row)}</ul>
        </Show>
    }
    .into_any()
}

pub fn empty_card(text: Signal<String>) -> AnyView {
    view! { <p class="card padded help">{text}</p> }.into_any()
}

/// A view for each item, which stays in place, with its focus and its forms, while the item changes.
pub fn rows<T: Value, Key: Value + Eq + Hash, View: IntoAny>(
    items: Signal<Vec<T>>,
    key: fn(&T) -> Key,
    row: impl Fn(Signal<T>) -> View + Send + Sync + 'static,
) -> AnyView {
    let row: Arc<dyn Fn(Signal<T>) -> AnyView + Send + Sync> =
        Arc::new(move |item| row(item).into_any());
    let children = move |first: T| {
        let own = key(&first);
        let item = Memo::new(move |last: Option<&T>| {
            let items = items.read();
            let found = items.iter().find(|item| key(item) == own);
            found.or(last).unwrap_or(&first).clone()
        });
        removable(|| row(item.into()))
    };
    view! { <For each=move || items.get() key=key children=children /> }.into_any()
}
