//! The Models tab: those connected for the built-in agent, then notes on other agents' own.

mod form;
mod notes;

use berth_model::{ConnectedModel, Field, Problem, Topic};
use leptos::prelude::*;

use crate::{
    api,
    i18n::{t_string, use_i18n},
    live::Loaded,
    ui::{
        Badge, Button, Call, Dialog, Empty, Icon, IconButton, ListRow, Look, RemoveButton, Section,
        Show, card_list,
    },
    wording::tr,
};

type Models = Loaded<Vec<ConnectedModel>>;

pub(super) fn tab() -> AnyView {
    let loaded = Loaded::new(api::connected_models).follow(Topic::Preferences);
    let adding = RwSignal::new(false);
    let add = move |look| view! { <Button look icon=Icon::Plus label=tr!(settings.connect.add) on_press=move || adding.set(true) /> };
    let connected = loaded.view(move |models| {
        let action = move || view! { <Show when=move || !models.read().is_empty()>{add(Look::Plain)}</Show> };
        let none = move || {
            view! {
                <div class="card">
                    <Empty icon=Icon::Cpu title=tr!(settings.connect.none) help=tr!(settings.connect.none_help)>{add(Look::Primary)}</Empty>
                </div>
            }
            .into_any()
        };
        view! {
            <Section title=tr!(settings.models.title) help=tr!(settings.connect.help) action>
                {card_list(models, |model| model.id, move |model| row(loaded, model), none)}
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
    let i18n = use_i18n();
    let id = model.read_untracked().id;
    let call = Call::default();
    let name = Signal::derive(move || model.read().name.clone());
    let help = Signal::derive(move || {
        let model = model.read();
        let size = t_string!(i18n, settings.connect.tokens, size = model.context_size);
        format!("{} · {size} · {}", model.model, model.base_url)
    });
    let editing = RwSignal::new(false);
    let on_remove = move || loaded.change(call, api::remove_connected_model(id));
    let shared = || view! { <Badge text=tr!(settings.connect.shared) /> };
    view! {
        <ListRow icon=Icon::Cpu title=name help>
            <Show when=move || model.read().editable fallback=shared>
                <IconButton icon=Icon::Pencil label=tr!(common.edit) on_press=move || editing.set(true) />
                <RemoveButton name text=tr!(settings.connect.remove_help) call on_remove />
                <Dialog open=editing title=tr!(settings.connect.edit)>{editor(loaded, model.get_untracked(), editing)}</Dialog>
            </Show>
        </ListRow>
    }
    .into_any()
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
