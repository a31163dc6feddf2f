//! Pieces that the tabs of Settings and of the Detail Page repeat. None is generic, which keeps the
//! browser's download small.

use berth_model::{Field, Problem};
use leptos::prelude::*;
use web_sys::{ScrollIntoViewOptions, ScrollLogicalPosition};

use crate::{
    i18n::{t_string, use_i18n},
    ui::{Button, Call, Confirm, CopyButton, Icon, Select, TextInput, effect, removable},
    wording::{ProblemNote, tr},
};

pub type Text = Signal<String>;

/// One control under its label.
pub fn field(label: Text, help: Option<Text>, control: AnyView) -> AnyView {
    view! {
        <div class="field">
            <label><span class="field-label">{label}</span>{control}</label>
            {help.map(|help| view! { <p class="help">{help}</p> })}
        </div>
    }
    .into_any()
}

pub fn input(value: RwSignal<String>, placeholder: impl Into<Text>) -> AnyView {
    typed_input("text", value, placeholder.into())
}

pub fn typed_input(kind: &'static str, value: RwSignal<String>, placeholder: Text) -> AnyView {
    // With `off`, browsers would fill in the user's own password.
    let autocomplete = if kind == "password" {
        "new-password"
    } else {
        "off"
    };
    view! { <TextInput value kind autocomplete placeholder /> }.into_any()
}

pub fn choice(
    label: Text,
    options: Signal<Vec<(String, String)>>,
    value: RwSignal<String>,
) -> AnyView {
    field(
        label,
        None,
        view! { <Select label options value /> }.into_any(),
    )
}

/// Fields side by side, where there is room.
pub fn pairs(fields: Vec<AnyView>) -> AnyView {
    view! { <div class="field-pair">{fields}</div> }.into_any()
}

/// Like `Show`, for content that has effects of its own.
pub fn when(shown: Signal<bool>, content: impl Fn() -> AnyView + Send + Sync + 'static) -> AnyView {
    either(shown, Box::new(content), Box::new(|| ().into_any()))
}

type Content = Box<dyn Fn() -> AnyView + Send + Sync>;

pub fn either(condition: Signal<bool>, yes: Content, no: Content) -> AnyView {
    let condition = Memo::new(move |_| condition.get());
    (move || removable(if condition.get() { &yes } else { &no })).into_any()
}

/// A card of rows, or a sentence while there are none.
pub fn list(any: Signal<bool>, none: Text, rows: Content) -> AnyView {
    either(
        any,
        Box::new(move || view! { <ul class="card">{rows()}</ul> }.into_any()),
        Box::new(move || view! { <p class="card padded help">{none}</p> }.into_any()),
    )
}

/// A row of a list. `call` is the one that its controls run.
pub fn entry(
    icon: &'static str,
    title: Text,
    help: Text,
    call: Call,
    controls: Vec<AnyView>,
) -> AnyView {
    view! {
        <li aria-label=title>
            <div class="row entry-row">
                <Icon name=icon />
                <div class="row-text">
                    <p class="row-title truncate">{title}</p>
                    <p class="help">{help}</p>
                </div>
                <div class="row-controls">{controls}</div>
            </div>
            <div class="row-notes"><ProblemNote problem=call.problem /></div>
        </li>
    }
    .into_any()
}

pub fn badge(class: &'static str, text: Text) -> AnyView {
    view! { <span class=class>{text}</span> }.into_any()
}

/// A button that opens a dialog.
pub fn opener(
    class: &'static str,
    icon: &'static str,
    label: Text,
    open: RwSignal<bool>,
) -> AnyView {
    view! { <Button class icon label on_press=move || open.set(true) /> }.into_any()
}

/// The bin of a row, with its question. `remove` runs `call`.
pub fn removal(name: Text, loss: Text, call: Call, remove: Callback<()>) -> AnyView {
    let (i18n, open) = (use_i18n(), RwSignal::new(false));
    let title = Signal::derive(move || t_string!(i18n, common.remove_named, name = name.get()));
    view! {
        {opener("icon-button", "trash-2", tr!(common.remove), open)}
        <Confirm open title text=loss action=tr!(common.remove) call on_confirm=remove />
    }
    .into_any()
}

/// What Test is doing.
pub fn progress(call: Call, text: Text) -> AnyView {
    when(call.pending.into(), move || {
        view! { <p class="help progress" role="status"><Icon name="loader-circle" class="spin" />{text}</p> }.into_any()
    })
}

/// A token or a link that the server keeps only the hash of.
pub fn shown_once(secret: String, help: Text, copy: Text, open: RwSignal<bool>) -> AnyView {
    let text = secret.clone();
    view! {
        <p class="muted" role="status">{help}</p>
        <div class="copyable once"><code>{secret}</code><CopyButton text label=copy /></div>
        <div class="actions end"><Button class="button primary" label=tr!(account.done) on_press=move || open.set(false) /></div>
    }
    .into_any()
}

/// The field of an optional secret, which the server never sends back.
#[derive(Clone, Copy)]
pub struct KeptSecret {
    typed: RwSignal<String>,
    saved: RwSignal<bool>,
}

impl KeptSecret {
    pub fn new(saved: bool) -> Self {
        Self {
            typed: RwSignal::default(),
            saved: RwSignal::new(saved),
        }
    }

    /// `None` keeps the saved one, and an empty one removes it.
    pub fn read(self) -> Option<String> {
        Some(self.typed.get_untracked())
            .filter(|typed| !typed.trim().is_empty() || !self.saved.get_untracked())
    }

    pub fn view(self, label: Text, help: Option<Text>) -> AnyView {
        let (keep, optional) = (tr!(agents.keep_saved), tr!(common.optional));
        let placeholder =
            Signal::derive(move || if self.saved.get() { keep } else { optional }.get());
        let saved = when(self.saved.into(), move || {
            view! {
                <div class="credential">
                    <Icon name="shield-check" />
                    <span>{tr!(settings.secret_saved)}</span>
                    <Button class="button ghost" label=tr!(common.remove) on_press=move || self.saved.set(false) />
                </div>
            }
            .into_any()
        });
        (
            field(
                label,
                help,
                typed_input("password", self.typed, placeholder),
            ),
            saved,
        )
            .into_any()
    }
}

/// Reads lines of `NAME=value`.
pub fn parse_variables(text: &str) -> Result<Vec<(String, String)>, Problem> {
    let variable = |line: &str| {
        let (name, value) = line
            .split_once('=')
            .ok_or(Problem::Malformed(Field::Variable))?;
        Ok((
            name.trim_start_matches("export ").trim().to_owned(),
            value.to_owned(),
        ))
    };
    text.lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .map(variable)
        .collect()
}

pub fn variable_lines(variables: &[(String, String)]) -> String {
    let lines = variables
        .iter()
        .map(|(name, value)| format!("{name}={value}"));
    lines.collect::<Vec<_>>().join("\n")
}

/// On a phone the tabs are one row that scrolls sideways.
pub fn keep_tab_in_view(tab: Memo<String>) {
    effect(move || {
        tab.track();
        request_animation_frame(|| {
            if let Ok(Some(link)) = document().query_selector(".tabs [aria-current]") {
                let options = ScrollIntoViewOptions::new();
                options.set_block(ScrollLogicalPosition::Nearest);
                options.set_inline(ScrollLogicalPosition::Center);
                link.scroll_into_view_with_scroll_into_view_options(&options);
            }
        });
    });
}
