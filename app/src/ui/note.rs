//! What a page says about its state, in place of content or beside it.

use berth_model::Problem;
use leptos::prelude::*;

use super::{Button, Call, Icon, Show, Spinner};
use crate::{
    Route,
    paths::at,
    wording::{ProblemNote, tr},
};

#[derive(Clone, Copy, Default, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Tone {
    #[default]
    Neutral,
    Success,
    Warning,
    Danger,
}

#[component]
pub fn Note(#[prop(optional)] tone: Tone, children: Children) -> impl IntoView {
    let icon = match tone {
        Tone::Neutral => Icon::Info,
        Tone::Success => Icon::CircleCheck,
        Tone::Warning | Tone::Danger => Icon::TriangleAlert,
    };
    view! { <div class=format!("note {tone}")><Icon name=icon /><div>{children()}</div></div> }
}

#[component]
pub fn Badge(#[prop(optional)] tone: Tone, #[prop(into)] text: Signal<String>) -> impl IntoView {
    view! { <span class=format!("badge {tone}")>{text}</span> }
}

/// What a call that takes a while is doing.
#[component]
pub fn Progress(call: Call, text: Signal<String>) -> impl IntoView {
    view! {
        <Show when=call.pending>
            <p class="help progress" role="status"><Spinner />{text}</p>
        </Show>
    }
}

#[component]
pub fn Loading() -> impl IntoView {
    view! { <p class="loading" role="status">{tr!(common.loading)}</p> }
}

#[component]
pub fn LoadFailure(
    #[prop(into)] problem: Signal<Option<Problem>>,
    #[prop(into)] on_retry: Callback<()>,
) -> impl IntoView {
    view! {
        <Show when=move || problem.read().is_some()>
            <div class="load-failure">
                <ProblemNote problem />
                <Button label=tr!(common.try_again) on_press=on_retry />
            </div>
        </Show>
    }
}

/// An empty screen. Its children offer the next step.
#[component]
pub fn Empty(
    icon: Icon,
    title: Signal<String>,
    help: Signal<String>,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    view! {
        <div class="empty">
            <Icon name=icon />
            <h2>{title}</h2>
            <p>{help}</p>
            {children.map(|children| children())}
        </div>
    }
}

#[component]
pub fn NotFound() -> impl IntoView {
    #[cfg(feature = "ssr")]
    if let Some(response) = use_context::<leptos_axum::ResponseOptions>() {
        response.set_status(axum::http::StatusCode::NOT_FOUND);
    }
    view! {
        <Empty icon=Icon::CircleDashed title=tr!(shell.not_found) help=tr!(problem.not_found)>
            <a class="button" href=at(Route::Bots)>{tr!(shell.all_bots)}</a>
        </Empty>
    }
}
