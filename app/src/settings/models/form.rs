//! Connecting a model, or changing one.

use berth_model::{ConnectedModel, Field, ListedModel, ModelId, Problem, Protocol, StopReason};
use leptos::prelude::*;

use super::{Models, multiplier_text, parse_multiplier};
use crate::{
    api,
    i18n::{t_string, use_i18n},
    shell::use_shell,
    ui::{
        Button, Call, Form, KeptSecret, Labelled, Note, Progress, Select, SelectField, Show,
        Submit, TextInput, Toggle, Tone, dialog_call, effect,
    },
    wording::{ProblemNote, reworded, tr},
};

const USUAL_CONTEXT_SIZE: u64 = 32_768;

#[derive(Clone, Copy)]
struct Fields {
    id: ModelId,
    name: RwSignal<String>,
    base_url: RwSignal<String>,
    protocol: RwSignal<Protocol>,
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
        protocol: Protocol::default(),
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
            protocol: RwSignal::new(model.protocol),
            key: KeptSecret::new(model.has_api_key),
            model: RwSignal::new(model.model),
            context_size: RwSignal::new(model.context_size.to_string()),
            takes_images: RwSignal::new(model.takes_images),
            efforts: RwSignal::new(model.efforts.join(", ")),
            default_effort: RwSignal::new(model.default_effort.unwrap_or_default()),
            multiplier: RwSignal::new(multiplier_text(model.multiplier)),
        }
    }

    fn service(self) -> ConnectedModel {
        ConnectedModel {
            id: self.id,
            base_url: self.base_url.get_untracked(),
            protocol: self.protocol.get_untracked(),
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
            let number: f64 = number.trim().replace(',', ".").parse().ok()?;
            return Some((number * unit).round() as u64);
        }
    }
    let is_separator = |each: char| each.is_whitespace() || ",._'".contains(each);
    text.replace(is_separator, "").parse().ok()
}

pub(super) fn form(loaded: Models, model: ConnectedModel) -> impl IntoView {
    let before = StoredValue::new(model.clone());
    let fields = Fields::new(model);
    let call = dialog_call();
    let test = Call::default();
    let save = move || {
        let model = fields.read();
        test.reset();
        let before = before.get_value();
        let saving = async move { api::save_connected_model(model?, Some(before)).await };
        loaded.change(call, saving);
    };
    let run_test = move || {
        let model = fields.read();
        call.reset();
        test.run(async move {
            let found = api::test_connected_model(model?).await?;
            fields.protocol.try_set(found);
            Ok(())
        });
    };
    let i18n = use_i18n();
    let works = move || {
        t_string!(
            i18n,
            settings.connect.works,
            protocol = fields.protocol.get().name()
        )
    };
    let admin = use_shell().user().admin;
    let audience = tr!(if admin => settings.connect.for_everyone, settings.connect.for_you);
    view! {
        <Form call on_submit=save on:input=move |_| test.reset()>
            {address(fields)}
            {fields.key.view(tr!(problem.field.api_key), None)}
            {model_id(fields)}
            {protocol(fields)}
            {details(fields)}
            <p class="help">{audience}</p>
            <Progress call=test text=tr!(settings.connect.testing) />
            <Show when=test.succeeded><Note tone=Tone::Success><p role="status">{works}</p></Note></Show>
            {reworded(test, service_failure)}
            <ProblemNote problem=call.problem />
            <div class="actions end">
                <Button label=tr!(agents.test.title) call=test on_press=run_test />
                <Submit call />
            </div>
        </Form>
    }
}

fn address(fields: Fields) -> impl IntoView {
    let local = |port: u16| format!("http://localhost:{port}/v1");
    let hosted = |name, url: &str, help| (name, url.to_owned(), help);
    let mut presets = vec![
        hosted(
            "OpenAI",
            "https://api.openai.com/v1",
            tr!(settings.connect.vendor),
        ),
        hosted(
            "Anthropic",
            "https://api.anthropic.com/v1",
            tr!(settings.connect.vendor),
        ),
        hosted(
            "OpenRouter",
            "https://openrouter.ai/api/v1",
            tr!(settings.connect.openrouter),
        ),
    ];
    if use_shell().user().admin {
        presets.push(("Ollama", local(11434), tr!(settings.connect.ollama)));
        presets.push(("llama.cpp", local(8080), tr!(settings.connect.llama)));
        presets.push(("vLLM", local(8000), tr!(settings.connect.vllm)));
    }
    let buttons = presets.iter().cloned().map(|(name, url, _)| {
        view! { <Button label=name on_press=move || fields.base_url.set(url.clone()) /> }
    });
    let buttons: Vec<_> = buttons.collect();
    let usual = tr!(settings.connect.url_help);
    let help = Signal::derive(move || {
        let typed = fields.base_url.get();
        let preset = presets.iter().find(|(_, url, _)| *url == typed);
        preset.map_or(usual, |(_, _, help)| *help).get()
    });
    view! {
        <div class="actions presets" role="group" aria-label=tr!(agents.custom.presets)>
            <span class="help">{tr!(agents.custom.presets)}</span>
            {buttons}
        </div>
        <Labelled label=tr!(problem.field.base_url) help=help>
            <TextInput value=fields.base_url placeholder="https://api.example.com/v1" />
        </Labelled>
    }
}

fn model_id(fields: Fields) -> impl IntoView {
    let call = Call::default();
    let listed = RwSignal::new(Vec::<ListedModel>::new());
    let list = move || {
        let service = fields.service();
        let blank = fields.model.read_untracked().is_empty();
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
        let model = fields.model.get();
        let listed = listed.read();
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
        options.extend(listed.get().into_iter().map(|it| (it.id.clone(), it.id)));
        options
    });
    let none = || view! { <Note>{tr!(settings.connect.lists_none)}</Note> };
    view! {
        <div class="field-with-button">
            <Labelled label=tr!(problem.field.model)><TextInput value=fields.model /></Labelled>
            <Button label=tr!(settings.connect.list) call on_press=list />
        </div>
        <Show when=call.succeeded>
            <Show when=move || !listed.read().is_empty() fallback=none>
                <SelectField label=tr!(settings.connect.listed) options value=fields.model />
            </Show>
        </Show>
        {reworded(call, service_failure)}
    }
}

fn protocol(fields: Fields) -> impl IntoView {
    // A saved, chosen or tested protocol stays until the address suggests another than it did.
    effect(move |suggested: Option<Protocol>| {
        let usual = Protocol::usual_at(&fields.base_url.read());
        if suggested.is_some_and(|suggested| suggested != usual) {
            fields.protocol.set(usual);
        }
        usual
    });
    let options = Signal::stored(Protocol::ALL.map(|it| (it, it.name().to_owned())).to_vec());
    let label = tr!(settings.connect.protocol);
    view! {
        <Labelled label help=tr!(settings.connect.protocol_help)>
            <Select<Protocol> label options value=fields.protocol />
        </Labelled>
    }
}

fn details(fields: Fields) -> impl IntoView {
    let efforts = Memo::new(move |_| levels(&fields.efforts.read()));
    // The middle level follows the list as it is typed, until another is chosen.
    effect(move |suggested: Option<String>| {
        let efforts = efforts.get();
        let chosen = fields.default_effort.get_untracked();
        let middle = efforts.get(efforts.len() / 2).cloned().unwrap_or_default();
        if !efforts.contains(&chosen) || suggested == Some(chosen) {
            fields.default_effort.set(middle.clone());
        }
        middle
    });
    let options: Signal<Vec<_>> = Signal::derive(move || {
        let efforts = efforts.get().into_iter();
        efforts.map(|level| (level.clone(), level)).collect()
    });
    view! {
        <div class="field-pair">
            <Labelled label=tr!(common.name)><TextInput value=fields.name placeholder=fields.model /></Labelled>
            <Labelled label=tr!(problem.field.multiplier)><TextInput value=fields.multiplier placeholder="1" /></Labelled>
            <Labelled label=tr!(problem.field.context_size) help=tr!(settings.connect.context_help)>
                <TextInput value=fields.context_size />
            </Labelled>
            <label class="inline-label switch-field">
                <Toggle label=tr!(settings.models.images_yes) checked=fields.takes_images on_change=move |takes| fields.takes_images.set(takes) />
                {tr!(settings.models.images_yes)}
            </label>
            <Labelled label=tr!(problem.field.effort) help=tr!(settings.connect.efforts_help)>
                <TextInput value=fields.efforts placeholder="low, medium, high" />
            </Labelled>
            <Show when=move || !efforts.read().is_empty()>
                <SelectField label=tr!(settings.connect.default_effort) options value=fields.default_effort />
            </Show>
        </div>
    }
}

/// The usual wording of these causes is about a turn that was cut off.
fn service_failure(problem: &Problem) -> Option<Signal<String>> {
    let Problem::AgentFailed(stop) = problem else {
        return None;
    };
    match stop.reason {
        StopReason::Network => Some(tr!(settings.connect.unreachable)),
        StopReason::CredentialRejected => Some(tr!(settings.connect.rejected)),
        StopReason::Provider | StopReason::ModelUnavailable => Some(tr!(settings.connect.refused)),
        _ => None,
    }
}
