//! What agents do not report about their models.

use berth_model::{ModelNote, Topic};
use leptos::prelude::*;

use super::{multiplier_text, parse_multiplier};
use crate::{
    api,
    live::Loaded,
    shell::use_shell,
    ui::{
        Call, Form, Note, Section, Select, Show, Submit, TextInput, draft, empty_card, part, rows,
    },
    wording::{ProblemNote, tr},
};

pub(super) fn section() -> AnyView {
    let admin = use_shell().user().admin;
    let loaded = Loaded::new(api::model_notes).follow(Topic::Preferences);
    let list = loaded.view(move |notes| {
        let none = || empty_card(tr!(settings.models.none_help));
        let key = |note: &ModelNote| (note.agent.clone(), note.model.clone());
        view! {
            <Show when=move || !notes.read().is_empty() fallback=none>
                {(!admin).then(|| view! { <Note>{tr!(settings.models.read_only)}</Note> })}
                <fieldset class="plain" disabled=!admin>
                    <ul class="card">{rows(notes, key, move |note| row(loaded, note))}</ul>
                </fieldset>
            </Show>
        }
        .into_any()
    });
    view! { <Section title=tr!(settings.models.notes) help=tr!(settings.models.help)>{list}</Section> }.into_any()
}

fn row(loaded: Loaded<Vec<ModelNote>>, note: Signal<ModelNote>) -> impl IntoView {
    let call = Call::default();
    let saved_cost = part(note, |note| multiplier_text(note.multiplier));
    let saved_images = part(note, |note| note.takes_images);
    let cost = draft(saved_cost, call);
    let images = draft(saved_images, call);
    let changed = move || cost.get() != saved_cost.get() || images.get() != saved_images.get();
    let save = move || {
        let multiplier = parse_multiplier(&cost.get_untracked());
        let before = note.get_untracked();
        let mut note = before.clone();
        note.takes_images = images.get_untracked();
        loaded.change(call, async move {
            note.multiplier = multiplier?;
            api::save_model_note(note, Some(before)).await
        });
    };
    let answers = [
        (None, tr!(settings.models.images_unknown)),
        (Some(true), tr!(settings.models.images_yes)),
        (Some(false), tr!(settings.models.images_no)),
    ];
    let options = Signal::derive(move || answers.map(|(value, text)| (value, text.get())).to_vec());
    let name = move || note.read().model_name.clone();
    view! {
        <li aria-label=name>
            <Form call on_submit=save class="model">
                <div class="row">
                    <div class="row-text">
                        <p class="row-title truncate">{name}</p>
                        <p class="help truncate">{move || note.with(|note| format!("{} · {}", note.agent_name, note.model))}</p>
                    </div>
                    <label class="inline-label">
                        {tr!(settings.models.cost)}
                        <TextInput value=cost label=tr!(problem.field.multiplier) placeholder="1" />
                    </label>
                    <Select label=tr!(settings.models.images) options value=images />
                    <Show when=move || changed() || call.succeeded.get()><Submit call /></Show>
                </div>
                <div class="row-notes"><ProblemNote problem=call.problem /></div>
            </Form>
        </li>
    }
}
