//! The Models tab: those connected for the built-in agent, then notes on other agents' own.

mod form;
mod notes;

use berth_model::{ConnectedModel, Field, Problem, Topic};
use leptos::prelude::*;

use super::controls::{badge, either, entry, opener, removal, when};
use crate::{
    api,
    i18n::{t_string, use_i18n},
    live::Loaded,
    ui::{Call, Dialog, Empty, Section, rows},
    wording::tr,
};

type Models = Loaded<Vec<ConnectedModel>>;

pub(super) fn tab() -> AnyView {
    let loaded = Loaded::new(Topic::Preferences, api::connected_models);
    let adding = RwSignal::new(false);
    let add = move |class| opener(class, "plus", tr!(settings.connect.add), adding);
    let connected = loaded.view(move |models| {
        let any = Signal::derive(move || !models.read().is_empty());
        let list = move || view! { <ul class="card">{rows(models, |model| model.id, move |model| row(loaded, model))}</ul> }.into_any();
        let none = move || {
            view! {
                <div class="card">
                    <Empty icon="cpu" title=tr!(settings.connect.none) help=tr!(settings.connect.none_help)>{add("button primary")}</Empty>
                </div>
            }
            .into_any()
        };
        view! {
            <Section title=tr!(settings.models.title) help=tr!(settings.connect.help) action=move || when(any, move || add("button"))>
                {either(any, Box::new(list), Box::new(none))}
            </Section>
        }
        .into_any()
    });
    view! {
        {connected}
        {notes::section()}
        <Dialog open=adding title=tr!(settings.connect.add)>{editor(loaded, form::blank(), adding)}</Dialog>
    }
    .into_any()
}

fn editor(loaded: Models, model: ConnectedModel, open: RwSignal<bool>) -> AnyView {
    let saved = move |()| {
        loaded.reload();
        open.set(false);
    };
    form::form(model, Callback::new(saved))
}

fn row(loaded: Models, model: Signal<ConnectedModel>) -> AnyView {
    let (i18n, id, call) = (use_i18n(), model.read_untracked().id, Call::default());
    let name = Signal::derive(move || model.read().name.clone());
    let help = Signal::derive(move || {
        let model = model.read();
        let size = t_string!(i18n, settings.connect.tokens, size = model.context_size);
        format!("{} · {size} · {}", model.model, model.base_url)
    });
    let editing = RwSignal::new(false);
    let remove = move |()| {
        call.run(async move {
            api::remove_connected_model(id)
                .await
                .map(|()| loaded.reload())
        })
    };
    let controls = match model.read_untracked().editable {
        true => vec![
            opener("icon-button", "pencil", tr!(common.edit), editing),
            removal(name, tr!(settings.connect.remove_help), call, Callback::new(remove)),
            view! { <Dialog open=editing title=tr!(settings.connect.edit)>{editor(loaded, model.get_untracked(), editing)}</Dialog> }.into_any(),
        ],
        false => vec![badge("badge", tr!(settings.connect.shared))],
    };
    entry("cpu", name, help, Call::default(), controls)
}

/// Also reads `x3` and `0,5`.
fn parse_multiplier(text: &str) -> Result<Option<f64>, Problem> {
    let text = text
        .trim()
        .trim_matches(['x', 'X', '×', 'х', 'Х'])
        .trim()
        .replace(',', ".");
    match text.parse::<f64>() {
        _ if text.is_empty() => Ok(None),
        Ok(number) if number.is_finite() => Ok(Some(number)),
        _ => Err(Problem::Malformed(Field::Multiplier)),
    }
}
