use leptos::prelude::*;

use super::{Call, Icon};

#[derive(Clone, Copy, Default)]
pub enum Look {
    #[default]
    Plain,
    Primary,
    Ghost,
    Danger,
    /// For the last click before something is lost.
    SolidDanger,
    /// Styled by its `class` alone.
    Bare,
}

#[component]
pub fn Button(
    #[prop(into)] label: Signal<String>,
    #[prop(into)] on_press: Callback<()>,
    #[prop(optional)] icon: Option<Icon>,
    #[prop(optional)] look: Look,
    #[prop(optional)] class: &'static str,
    /// The button shows as busy while this is pending.
    #[prop(optional)]
    call: Option<Call>,
    #[prop(optional, into)] disabled: Option<Signal<bool>>,
    #[prop(optional, into)] pressed: Option<Signal<bool>>,
) -> impl IntoView {
    let look = match look {
        Look::Plain => "button",
        Look::Primary => "button primary",
        Look::Ghost => "button ghost",
        Look::Danger => "button danger",
        Look::SolidDanger => "button danger solid",
        Look::Bare => "",
    };
    view! {
        <button
            type="button"
            class=format!("{look} {class}")
            aria-busy=move || call?.pending.get().then_some("true")
            aria-pressed=move || pressed.get().map(|pressed| pressed.to_string())
            disabled=move || disabled.get() == Some(true)
            on:click=move |_| on_press.run(())
        >
            {icon.map(|name| view! { <Icon name /> })}
            {label}
        </button>
    }
}

/// `label` is its accessible name and its tooltip.
#[component]
pub fn IconButton(
    icon: Icon,
    #[prop(into)] label: Signal<String>,
    #[prop(into)] on_press: Callback<()>,
    #[prop(optional)] class: &'static str,
    #[prop(optional, into)] disabled: Option<Signal<bool>>,
    #[prop(optional, into)] pressed: Option<Signal<bool>>,
) -> impl IntoView {
    view! {
        <button
            type="button"
            class=format!("icon-button {class}")
            aria-label=label
            title=label
            aria-pressed=move || pressed.get().map(|pressed| pressed.to_string())
            disabled=move || disabled.get() == Some(true)
            on:click=move |_| on_press.run(())
        >
            <Icon name=icon />
        </button>
    }
}
