//! The built-in agent has nothing to set up but its models, which are in Settings.

use leptos::prelude::*;

use crate::{
    Route, SettingsTab,
    i18n::{t_string, use_i18n},
    paths::at,
    ui::{Icon, Show},
    wording::tr,
};

/// The row's second line.
pub(super) fn summary(models: Signal<Vec<String>>) -> Signal<String> {
    let i18n = use_i18n();
    Signal::derive(move || {
        let kind = t_string!(i18n, agents.built_in.kind);
        match &models.read()[..] {
            [] => format!("{kind} · {}", t_string!(i18n, agents.built_in.no_model)),
            [only] => format!("{kind} · {only}"),
            [first, others @ ..] => format!("{kind} · {first} +{}", others.len()),
        }
    })
}

pub(super) fn panel(models: Signal<Vec<String>>) -> AnyView {
    let any = move || !models.read().is_empty();
    let label = tr!(if any() => agents.built_in.manage, settings.connect.add);
    view! {
        <div class="row-panel">
            <p class="help">{tr!(agents.built_in.help)}</p>
            <Show when=any>
                <div class="credential"><Icon name=Icon::Cpu /><span>{move || models.read().join(", ")}</span></div>
            </Show>
            <div class="actions">
                <a class="button" class:primary=move || !any() href=at(Route::Settings(SettingsTab::Models))>{label}</a>
            </div>
        </div>
    }
    .into_any()
}
