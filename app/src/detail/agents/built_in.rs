//! The built-in agent has nothing to set up but its models, which are in Settings.

use leptos::prelude::*;

use crate::{
    detail::Detail,
    i18n::{t_string, use_i18n},
    paths::at,
    settings::controls::when,
    ui::Icon,
    wording::tr,
};

/// The row's second line.
pub(super) fn summary(detail: Detail) -> Signal<String> {
    let i18n = use_i18n();
    Signal::derive(move || {
        let (kind, overview) = (
            t_string!(i18n, agents.built_in.kind),
            detail.overview.read(),
        );
        match &overview.extras.models[..] {
            [] => format!("{kind} · {}", t_string!(i18n, agents.built_in.no_model)),
            [only] => format!("{kind} · {only}"),
            [first, others @ ..] => format!("{kind} · {first} +{}", others.len()),
        }
    })
}

pub(super) fn panel(detail: Detail) -> AnyView {
    let models = Signal::derive(move || detail.overview.read().extras.models.join(", "));
    let any = Signal::derive(move || !models.read().is_empty());
    let (manage, connect) = (tr!(agents.built_in.manage), tr!(settings.connect.add));
    let label = Signal::derive(move || if any.get() { manage } else { connect }.get());
    view! {
        <div class="row-panel">
            <p class="help">{tr!(agents.built_in.help)}</p>
            {when(any, move || view! { <div class="credential"><Icon name="cpu" /><span>{models}</span></div> }.into_any())}
            <div class="actions">
                <a class="button" class:primary=move || !any.get() href=at("/settings/models")>{label}</a>
            </div>
        </div>
    }
    .into_any()
}
