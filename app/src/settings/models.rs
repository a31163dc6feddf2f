//! The Models tab: those connected for the built-in agent, then notes on other agents' own.

mod form;
mod notes;

use berth_model::{ConnectedModel, Dependency, Field, Problem, Topic};
use leptos::prelude::*;

use super::dependants::dependants;
use crate::{
    api,
    i18n::{t_string, use_i18n},
    live::Loaded,
    ui::{
        Badge, Call, Dialog, Icon, IconButton, ListRow, ListSection, RemoveButton, Show, WhenEmpty,
        card_list, part,
    },
    wording::tr,
};

type Models = Loaded<Vec<ConnectedModel>>;

pub(super) fn tab() -> AnyView {
    let loaded = Loaded::new(api::connected_models).follow(Topic::Preferences);
    let connected = loaded.view(move |models| {
        let form = move || form::form(loaded, form::blank());
        let when = part(models, Vec::is_empty);
        view! {
            <ListSection title=tr!(settings.models.title) help=tr!(settings.connect.help) add=tr!(settings.connect.add) form>
                <WhenEmpty slot when icon=Icon::Cpu title=tr!(settings.connect.none) help=tr!(settings.connect.none_help) />
                {card_list(models, |model| model.id, move |model| row(loaded, model), None)}
            </ListSection>
        }
        .into_any()
    });
    (connected, notes::section()).into_any()
}

fn row(loaded: Models, model: Signal<ConnectedModel>) -> impl IntoView {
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
                <RemoveButton name text=tr!(settings.connect.remove_help) call on_remove>{dependants(Dependency::Model(id))}</RemoveButton>
                <Dialog open=editing title=tr!(settings.connect.edit)>{form::form(loaded, model.get_untracked())}</Dialog>
            </Show>
        </ListRow>
    }
}

/// Also reads `x3` and `0,5`.
fn parse_multiplier(text: &str) -> Result<Option<f64>, Problem> {
    let number = text.trim().trim_matches(['x', 'X', '×', 'х', 'Х']);
    let text = number.trim().replace(',', ".");
    match text.parse::<f64>() {
        _ if text.is_empty() => Ok(None),
        Ok(number) if number.is_finite() => Ok(Some(number)),
        _ => Err(Problem::Malformed(Field::Multiplier)),
    }
}

fn multiplier_text(multiplier: Option<f64>) -> String {
    multiplier.map(|cost| cost.to_string()).unwrap_or_default()
}
