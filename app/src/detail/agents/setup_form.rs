//! The three ways to set up Codex or Claude Code.

use berth_model::{AgentId, SetupForm, SetupMode};
use leptos::prelude::*;

use super::{Agent, device_login, test::tested_form};
use crate::{
    BotTab, Route, api,
    paths::at,
    ui::{
        Binding, Button, Call, CopyButton, Icon, Labelled, Look, Note, Segments, Show, TextInput,
        Tone, draft, keyed,
    },
    wording::{ProblemNote, tr},
};

pub(super) fn form(agent: Agent) -> AnyView {
    let call = Call::default();
    let is_codex = agent.id().as_str() == AgentId::CODEX;
    let saved_mode = agent.part(|setup| setup.mode);
    let saved_url = agent.part(|setup| setup.base_url.clone().unwrap_or_default());
    let saved_model = agent.part(|setup| setup.model.clone().unwrap_or_default());
    let mode = draft(saved_mode, call);
    let base_url = draft(saved_url, call);
    let model = draft(saved_model, call);
    if device_login::is_waiting(&agent.setup.read_untracked()) {
        mode.set(SetupMode::Oauth);
    }
    let key = RwSignal::new(String::new());
    let token = RwSignal::new(String::new());
    let secret = move || match mode.get_untracked() {
        SetupMode::ApiKey => key.get_untracked(),
        SetupMode::Oauth => token.get_untracked(),
        SetupMode::SelfManaged => String::new(),
    };
    let form = move || {
        let mode = mode.get_untracked();
        SetupForm {
            mode,
            secret: secret(),
            // A field that is not on screen is not saved.
            base_url: match mode {
                SetupMode::ApiKey => base_url.get_untracked(),
                SetupMode::Oauth | SetupMode::SelfManaged => saved_url.get_untracked(),
            },
            model: model.get_untracked(),
        }
    };
    let saving = move || {
        let request = api::save_agent_setup(agent.detail.bot, agent.id(), form());
        async move {
            request.await?;
            key.try_set(String::new());
            token.try_set(String::new());
            Ok(())
        }
    };
    let changed = move || {
        !secret().is_empty()
            || mode.get_untracked() != saved_mode.get_untracked()
            || base_url.get_untracked() != saved_url.get_untracked()
            || model.get_untracked() != saved_model.get_untracked()
    };
    let testing = move || api::test_agent(agent.detail.bot, agent.id(), changed().then(form), None);
    let fields = move |mode| match mode {
        SetupMode::ApiKey => api_key(agent, key, base_url, model, is_codex),
        SetupMode::Oauth if is_codex => device_login::panel(agent),
        SetupMode::Oauth => setup_token(agent, token),
        SetupMode::SelfManaged => self_managed(agent, is_codex),
    };
    let options = vec![
        (SetupMode::ApiKey, tr!(agents.mode.api_key)),
        (SetupMode::Oauth, tr!(agents.mode.oauth)),
        (SetupMode::SelfManaged, tr!(agents.mode.self_managed)),
    ];
    let fields = view! {
        <Segments name=format!("mode-{}", agent.id()) label=tr!(agents.mode.title) options value=mode />
        {keyed(move || Some(mode.get()), fields)}
    };
    tested_form(
        agent,
        call,
        saving,
        testing,
        changed,
        fields.into_any(),
        None,
    )
}

fn api_key(
    agent: Agent,
    key: RwSignal<String>,
    base_url: RwSignal<String>,
    model: RwSignal<String>,
    is_codex: bool,
) -> AnyView {
    let saved = agent.part(|setup| setup.has_api_key);
    view! {
        <Labelled label=tr!(problem.field.api_key) help=tr!(agents.key_help)>
            {secret_input(key, saved, if is_codex { "sk-…" } else { "sk-ant-…" })}
        </Labelled>
        {forget(agent, SetupMode::ApiKey, saved, tr!(agents.key_saved), tr!(agents.remove_key))}
        <Labelled label=tr!(problem.field.base_url) help=tr!(agents.base_url_help)>
            <TextInput value=base_url placeholder=tr!(common.optional) />
        </Labelled>
        <Show when=move || !base_url.read().trim().is_empty()>
            <Labelled label=tr!(problem.field.model) help=tr!(agents.model_help)>
                <TextInput value=model placeholder=tr!(common.optional) />
            </Labelled>
        </Show>
    }
    .into_any()
}

fn setup_token(agent: Agent, token: RwSignal<String>) -> AnyView {
    let saved = agent.part(|setup| setup.has_oauth);
    view! {
        {command(tr!(agents.token_instruction), "claude setup-token")}
        <Labelled label=tr!(problem.field.token) help=tr!(agents.token_help)>
            {secret_input(token, saved, "sk-ant-oat…")}
        </Labelled>
        <Note>{tr!(agents.token_terms)}</Note>
        {forget(agent, SetupMode::Oauth, saved, tr!(agents.token_saved), tr!(agents.remove_token))}
    }
    .into_any()
}

fn self_managed(agent: Agent, is_codex: bool) -> AnyView {
    let found = agent.part(|setup| setup.has_own_configuration);
    let state = tr!(if found.get() => agents.own_found, agents.own_missing);
    view! {
        {command(tr!(agents.own_instruction), if is_codex { "codex login --device-auth" } else { "claude" })}
        <Note tone=Tone::Warning>{tr!(agents.own_warning)}</Note>
        <div class="credential">
            <span>{state}</span>
            <a class="button" href=at(Route::Bot(agent.detail.bot, BotTab::Terminal))>
                <Icon name=Icon::Terminal />
                {tr!(agents.open_terminal)}
            </a>
        </div>
    }
    .into_any()
}

fn command(instruction: Signal<String>, command: &'static str) -> impl IntoView {
    view! {
        <div class="instruction">
            <p>{instruction}</p>
            <div class="copyable"><code>{command}</code><CopyButton text=command /></div>
        </div>
    }
}

pub(super) fn secret_input(
    value: impl Into<Binding<String>>,
    saved: Signal<bool>,
    example: &'static str,
) -> AnyView {
    let keep = tr!(agents.keep_saved);
    let placeholder = Signal::derive(move || match saved.get() {
        true => keep.get(),
        false => example.to_owned(),
    });
    view! { <TextInput value kind="password" placeholder /> }.into_any()
}

/// Says that a credential is held, and offers to forget it.
pub(super) fn forget(
    agent: Agent,
    mode: SetupMode,
    saved: Signal<bool>,
    text: Signal<String>,
    label: Signal<String>,
) -> impl IntoView {
    let call = Call::default();
    let detail = agent.detail;
    let forget = move || detail.change(call, api::forget_credential(detail.bot, agent.id(), mode));
    view! {
        <Show when=saved>
            <div class="credential">
                <Icon name=Icon::ShieldCheck />
                <span>{text}</span>
                <Button look=Look::Ghost label call on_press=forget />
            </div>
        </Show>
        <ProblemNote problem=call.problem />
    }
}
