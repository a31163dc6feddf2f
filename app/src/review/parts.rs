//! The pieces that the pane's views are built of. They box their closures to keep the download small.

use std::{ops::Range, sync::Arc};

use berth_model::review::FilePath;
use leptos::prelude::*;

use crate::{
    ui::{Icon, removable},
    wording::tr,
};

/// A long list is drawn this many rows at a time.
const PAGE_ROWS: usize = 400;

type Build = Arc<dyn Fn() -> AnyView + Send + Sync>;
pub type Row = Arc<dyn Fn(usize) -> AnyView + Send + Sync>;

/// Builds the view from nothing whenever a signal that `watch` reads changes.
pub fn anew(
    watch: impl Fn() + Send + Sync + 'static,
    build: impl Fn() -> AnyView + Send + Sync + 'static,
) -> AnyView {
    anew_boxed(Box::new(watch), Arc::new(build))
}

fn anew_boxed(watch: Box<dyn Fn() + Send + Sync>, build: Build) -> AnyView {
    // Leptos patches a view in place, but replaces a closure.
    let outer = move || {
        watch();
        let build = build.clone();
        move || removable(|| build())
    };
    outer.into_any()
}

/// Builds the view from nothing for each value of `source`, and shows nothing for `None`.
pub fn with_each<T: Clone + Send + Sync + 'static>(
    source: impl Into<Signal<Option<T>>>,
    build: impl Fn(T) -> AnyView + Send + Sync + 'static,
) -> AnyView {
    let source = source.into();
    anew(
        move || source.with(|_| ()),
        move || source.get().map_or_else(nothing, &build),
    )
}

pub fn when(
    condition: impl Fn() -> bool + Send + Sync + 'static,
    build: impl Fn() -> AnyView + Send + Sync + 'static,
) -> AnyView {
    when_boxed(Box::new(condition), Arc::new(build))
}

fn when_boxed(condition: Box<dyn Fn() -> bool + Send + Sync>, build: Build) -> AnyView {
    let holds = Memo::new(move |_| condition());
    anew(
        move || _ = holds.get(),
        move || if holds.get() { build() } else { nothing() },
    )
}

pub fn nothing() -> AnyView {
    ().into_any()
}

pub fn paged(rows: Range<usize>, row: Row) -> AnyView {
    let end = rows.end.min(rows.start + PAGE_ROWS);
    let mut views: Vec<_> = (rows.start..end).map(&*row).collect();
    views.push(folded(tr!(review.show_more), end..rows.end, row));
    views.into_any()
}

/// A button that gives way to the rows.
pub fn folded(label: Signal<String>, rows: Range<usize>, row: Row) -> AnyView {
    if rows.is_empty() {
        return nothing();
    }
    let open = RwSignal::new(false);
    anew(
        move || open.track(),
        move || match open.get() {
            true => paged(rows.clone(), row.clone()),
            false => button("more-rows", None, counted(label, rows.len()), move || {
                open.set(true)
            }),
        },
    )
}

/// Such as "Changed files: 3", which needs no plural in any language.
pub fn counted(label: Signal<String>, count: usize) -> Signal<String> {
    named(label, count.to_string())
}

pub fn named(label: Signal<String>, name: String) -> Signal<String> {
    Signal::derive(move || format!("{}: {name}", label.read()))
}

pub fn block(class: &'static str, children: Vec<AnyView>) -> AnyView {
    view! { <div class=class>{children}</div> }.into_any()
}

pub fn text(class: &'static str, words: impl Into<Signal<String>>) -> AnyView {
    text_of(class, words.into())
}

fn text_of(class: &'static str, words: Signal<String>) -> AnyView {
    view! { <span class=class>{words}</span> }.into_any()
}

pub fn icon(name: &'static str) -> AnyView {
    view! { <Icon name /> }.into_any()
}

pub fn note(tone: &'static str, children: Vec<AnyView>) -> AnyView {
    view! { <crate::ui::Note tone>{children}</crate::ui::Note> }.into_any()
}

pub fn button(
    class: &'static str,
    icon: Option<&'static str>,
    label: Signal<String>,
    press: impl Fn() + Send + Sync + 'static,
) -> AnyView {
    Control::new(class, icon, label).view(press)
}

pub fn icon_button(
    icon: &'static str,
    label: Signal<String>,
    press: impl Fn() + Send + Sync + 'static,
) -> AnyView {
    button("icon-button", Some(icon), label, press)
}

/// A button with a state. One of the class `icon-button` has its label as its name only.
pub struct Control {
    class: &'static str,
    icon: Option<&'static str>,
    label: Signal<String>,
    pressed: Option<Signal<bool>>,
    disabled: Option<Signal<bool>>,
}

impl Control {
    pub fn new(class: &'static str, icon: Option<&'static str>, label: Signal<String>) -> Self {
        Self {
            class,
            icon,
            label,
            pressed: None,
            disabled: None,
        }
    }

    pub fn pressed(self, pressed: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self {
            pressed: Some(Signal::derive(pressed)),
            ..self
        }
    }

    pub fn disabled(self, disabled: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self {
            disabled: Some(Signal::derive(disabled)),
            ..self
        }
    }

    pub fn view(self, press: impl Fn() + Send + Sync + 'static) -> AnyView {
        self.boxed_view(Box::new(press))
    }

    fn boxed_view(self, press: Box<dyn Fn() + Send + Sync>) -> AnyView {
        let Self {
            class,
            label,
            pressed,
            disabled,
            ..
        } = self;
        let is_icon = class.starts_with("icon-button");
        let name = is_icon.then_some(label);
        view! {
            <button
                type="button"
                class=class
                aria-label=move || name.get()
                title=move || name.get()
                aria-pressed=move || pressed.get().map(|pressed| pressed.to_string())
                disabled=move || disabled.get() == Some(true)
                on:click=move |_| press()
            >
                {self.icon.map(icon)}
                {(!is_icon).then_some(label)}
            </button>
        }
        .into_any()
    }
}

pub fn checkbox(
    label: Signal<String>,
    checked: Signal<bool>,
    enabled: bool,
    change: Callback<bool>,
) -> AnyView {
    view! {
        <input
            type="checkbox"
            aria-label=label
            disabled=!enabled
            prop:checked=checked
            on:change=move |event| change.run(event_target_checked(&event))
        />
    }
    .into_any()
}

/// A row of a file tree. `expanded` is `None` for a file.
pub fn tree_row(
    path: &FilePath,
    children: Vec<AnyView>,
    expanded: Signal<Option<bool>>,
    current: Signal<bool>,
    press: Callback<()>,
) -> AnyView {
    view! {
        <button
            type="button"
            class="tree-row"
            title=path.label().into_owned()
            aria-expanded=move || expanded.get().map(|expanded| expanded.to_string())
            aria-current=move || current.get().then_some("true")
            on:click=move |_| press.run(())
        >
            {children}
        </button>
    }
    .into_any()
}

pub fn chevron() -> AnyView {
    view! { <Icon name="chevron-right" class="chevron" /> }.into_any()
}

/// A tree beside what is chosen in it, or above that where there is little room.
pub fn tree_and_content(label: Signal<String>, tree: Vec<AnyView>, content: AnyView) -> AnyView {
    view! {
        <div class="tree-and-content">
            <nav class="tree" aria-label=label>{tree}</nav>
            <div class="tree-content">{content}</div>
        </div>
    }
    .into_any()
}
