//! Connecting a model, or changing one.

use berth_model::{ConnectedModel, Field, ListedModel, ModelId, Problem, StopReason};
use leptos::prelude::*;

use super::parse_multiplier;
use crate::{
    api,
    settings::controls::{KeptSecret, Text, choice, field, input, pairs, progress, when},
    shell::use_frame,
    ui::{Button, Call, Form, Note, Submit, Toggle, effect, maybe},
    wording::{ProblemNote, tr},
};

const USUAL_CONTEXT_SIZE: u64 = 32_768;

#[derive(Clone, Copy)]
struct Fields {
    id: ModelId,
    name: RwSignal<String>,
    base_url: RwSignal<String>,
    key: KeptSecret,
    model: RwSignal<String>,
    context_size: RwSignal<String>,
    takes_images: RwSignal<bool>,
    efforts: RwSignal<String>,
    default_effort: RwSignal<String>,
    multiplier: RwSignal<String>,
}

pub(super) fn blank() -> ConnectedModel {
    ConnectedModel {
        id: ModelId::random(),
        name: String::new(),
        base_url: String::new(),
        api_key: None,
        has_api_key: false,
        model: String::new(),
        context_size: USUAL_CONTEXT_SIZE,
        takes_images: false,
        efforts: Vec::new(),
        default_effort: None,
        multiplier: None,
        editable: true,
    }
}

impl Fields {
    fn new(model: ConnectedModel) -> Self {
        Self {
            id: model.id,
            name: RwSignal::new(model.name),
            base_url: RwSignal::new(model.base_url),
            key: KeptSecret::new(model.has_api_key),
            model: RwSignal::new(model.model),
            context_size: RwSignal::new(model.context_size.to_string()),
            takes_images: RwSignal::new(model.takes_images),
            efforts: RwSignal::new(model.efforts.join(", ")),
            default_effort: RwSignal::new(model.default_effort.unwrap_or_default()),
            multiplier: RwSignal::new(
                model
                    .multiplier
                    .map(|cost| cost.to_string())
                    .unwrap_or_default(),
            ),
        }
    }

    fn service(self) -> ConnectedModel {
        ConnectedModel {
            id: self.id,
            base_url: self.base_url.get_untracked(),
            api_key: self.key.read(),
            ..blank()
        }
    }

    fn read(self) -> Result<ConnectedModel, Problem> {
        let efforts = levels(&self.efforts.get_untracked());
        Ok(ConnectedModel {
            name: self.name.get_untracked(),
            model: self.model.get_untracked(),
            context_size: parse_size(&self.context_size.get_untracked())
                .ok_or(Problem::Malformed(Field::ContextSize))?,
            takes_images: self.takes_images.get_untracked(),
            default_effort: Some(self.default_effort.get_untracked())
                .filter(|effort| efforts.contains(effort)),
            efforts,
            multiplier: parse_multiplier(&self.multiplier.get_untracked())?,
            ..self.service()
        })
    }
}

fn levels(text: &str) -> Vec<String> {
    let words = text.split(|each: char| each.is_whitespace() || ",;".contains(each));
    words
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// Also reads `131,072`, `128k` and `1.5M`.
fn parse_size(text: &str) -> Option<u64> {
    let text = text.trim().to_lowercase();
    for (letters, unit) in [(['k', 'к'], 1e3), (['m', 'м'], 1e6)] {
        if let Some(number) = text.strip_suffix(letters) {
            return Some(
                (number.trim().replace(',', ".").parse::<f64>().ok()? * unit).round() as u64,
            );
        }
    }
    text.replace(
        |each: char| each.is_whitespace() || ",._'".contains(each),
        "",
    )
    .parse()
    .ok()
}

pub(super) fn form(model: ConnectedModel, saved: Callback<()>) -> AnyView {
    let fields = Fields::new(model);
    let (call, test) = (Call::default(), Call::default());
    let save = move || {
        let model = fields.read();
        test.reset();
        call.run(async move {
            api::save_connected_model(model?).await?;
            saved.try_run(());
            Ok(())
        });
    };
    let run_test = move || {
        let model = fields.read();
        call.reset();
        test.run(async move { api::test_connected_model(model?).await });
    };
    let audience = match use_frame().user().admin {
        true => tr!(settings.connect.for_everyone),
        false => tr!(settings.connect.for_you),
    };
    let works = when(test.succeeded.into(), || {
        view! { <Note tone="success"><p role="status">{tr!(settings.connect.works)}</p></Note> }
            .into_any()
    });
    view! {
        <Form call on_submit=save on:input=move |_| test.reset()>
            {address(fields)}
            {fields.key.view(tr!(problem.field.api_key), None)}
            {model_id(fields)}
            {details(fields)}
            <p class="help">{audience}</p>
            {progress(test, tr!(settings.connect.testing))}
            {works}
            {failure(test)}
            <ProblemNote problem=call.problem />
            <div class="actions end">
                <Button label=tr!(agents.test.title) call=test on_press=run_test />
                <Submit call />
            </div>
        </Form>
    }
    .into_any()
}

fn address(fields: Fields) -> AnyView {
    let mut presets = vec![
        (
            "Ollama",
            "http://localhost:11434/v1",
            tr!(settings.connect.ollama),
        ),
        (
            "llama.cpp",
            "http://localhost:8080/v1",
            tr!(settings.connect.llama),
        ),
        (
            "vLLM",
            "http://localhost:8000/v1",
            tr!(settings.connect.vllm),
        ),
        (
            "OpenRouter",
            "https://openrouter.ai/api/v1",
            tr!(settings.connect.openrouter),
        ),
    ];
    if !use_frame().user().admin {
        presets.retain(|(_, url, _)| !url.contains("localhost"));
    }
    let buttons = presets.iter().map(|&(name, url, _)| {
        view! { <Button label=name.into() on_press=move || fields.base_url.set(url.to_owned()) /> }.into_any()
    });
    let buttons: Vec<_> = buttons.collect();
    let usual = tr!(settings.connect.url_help);
    let help = Signal::derive(move || {
        let preset = presets
            .iter()
            .find(|(_, url, _)| *fields.base_url.read() == *url);
        preset.map_or(usual, |(_, _, help)| *help).get()
    });
    view! {
        <div class="actions presets" role="group" aria-label=tr!(agents.custom.presets)>
            <span class="help">{tr!(agents.custom.presets)}</span>
            {buttons}
        </div>
        {field(tr!(problem.field.base_url), Some(help), input(fields.base_url, "https://api.example.com/v1"))}
    }
    .into_any()
}

fn model_id(fields: Fields) -> AnyView {
    let (call, listed) = (Call::default(), RwSignal::new(Vec::<ListedModel>::new()));
    let list = move || {
        let (service, blank) = (fields.service(), fields.model.read_untracked().is_empty());
        listed.set(Vec::new());
        call.run(async move {
            let models = api::list_service_models(service).await?;
            if let ([only], true) = (&models[..], blank) {
                fields.model.try_set(only.id.clone());
            }
            listed.try_set(models);
            Ok(())
        });
    };
    // A saved model keeps its size: the listed one may be more than its server is set up for.
    let first = fields.model.get_untracked();
    effect(move || {
        let (model, listed) = (fields.model.get(), listed.read());
        let chosen = listed
            .iter()
            .find(|each| each.id == model && model != first);
        if let Some(size) = chosen.and_then(|chosen| chosen.context_size) {
            fields.context_size.set(size.to_string());
        }
    });
    let prompt = tr!(settings.connect.choose);
    let options = Signal::derive(move || {
        let mut options = vec![(String::new(), prompt.get())];
        options.extend(
            listed
                .read()
                .iter()
                .map(|model| (model.id.clone(), model.id.clone())),
        );
        options
    });
    let found = when(call.succeeded.into(), move || {
        match listed.read().is_empty() {
            true => view! { <Note>{tr!(settings.connect.lists_none)}</Note> }.into_any(),
            false => choice(tr!(settings.connect.listed), options, fields.model),
        }
    });
    view! {
        <div class="field-with-button">
            {field(tr!(problem.field.model), None, input(fields.model, ""))}
            <Button label=tr!(settings.connect.list) call on_press=list />
        </div>
        {found}
        {failure(call)}
    }
    .into_any()
}

fn details(fields: Fields) -> AnyView {
    let efforts = Memo::new(move |_| levels(&fields.efforts.read()));
    // The middle level follows the list as it is typed, until another is chosen.
    effect(move |suggested: Option<String>| {
        let (efforts, chosen) = (efforts.get(), fields.default_effort.get_untracked());
        let middle = efforts.get(efforts.len() / 2).cloned().unwrap_or_default();
        if !efforts.contains(&chosen) || suggested == Some(chosen) {
            fields.default_effort.set(middle.clone());
        }
        middle
    });
    let options = Signal::derive(move || {
        efforts
            .get()
            .into_iter()
            .map(|level| (level.clone(), level))
            .collect()
    });
    let default_effort = when(
        Signal::derive(move || !efforts.read().is_empty()),
        move || {
            choice(
                tr!(settings.connect.default_effort),
                options,
                fields.default_effort,
            )
        },
    );
    let images = view! {
        <label class="inline-label switch-field">
            <Toggle label=tr!(settings.models.images_yes) checked=fields.takes_images on_change=move |takes| fields.takes_images.set(takes) />
            {tr!(settings.models.images_yes)}
        </label>
    };
    pairs(vec![
        field(
            tr!(common.name),
            None,
            input(fields.name, Text::from(fields.model)),
        ),
        field(
            tr!(problem.field.multiplier),
            None,
            input(fields.multiplier, "1"),
        ),
        field(
            tr!(problem.field.context_size),
            Some(tr!(settings.connect.context_help)),
            input(fields.context_size, ""),
        ),
        images.into_any(),
        field(
            tr!(problem.field.effort),
            Some(tr!(settings.connect.efforts_help)),
            input(fields.efforts, "low, medium, high"),
        ),
        default_effort,
    ])
}

/// The usual wording of these causes is about a turn that was cut off.
fn failure(call: Call) -> AnyView {
    let show = move |problem| {
        let cause = match &problem {
            Problem::AgentFailed(stop) => match stop.reason {
                StopReason::Network => {
                    Some((tr!(settings.connect.unreachable), stop.detail.clone()))
                }
                StopReason::CredentialRejected => {
                    Some((tr!(settings.connect.rejected), stop.detail.clone()))
                }
                StopReason::Provider | StopReason::ModelUnavailable => {
                    Some((tr!(settings.connect.refused), stop.detail.clone()))
                }
                _ => None,
            },
            _ => None,
        };
        match cause {
            Some((text, detail)) => view! {
                <Note tone="danger"><div role="alert"><p>{text.get()}</p><pre class="note-detail">{detail}</pre></div></Note>
            }
            .into_any(),
            None => view! { <ProblemNote problem=Some(problem) /> }.into_any(),
        }
    };
    maybe(move || call.problem.get().map(show))
}
