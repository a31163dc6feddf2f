//! Which version of an agent's adapter runs, and why.

use berth_model::{AdapterState, FallbackCause, Program, SetupMode};
use leptos::prelude::*;

use super::Agent;
use crate::{
    api,
    i18n::{t_string, use_i18n},
    ui::{Call, Form, Note, SettingRow, Submit, TextInput, Tone, draft},
    wording::{I18n, ProblemNote, tr},
};

/// The row's second line.
pub(super) fn summary(agent: Agent) -> Signal<String> {
    let i18n = use_i18n();
    Signal::derive(move || {
        let setup = agent.setup.read();
        let program = setup.custom.as_ref().map(|custom| &custom.program);
        let how = match (program, setup.mode) {
            (Some(Program::Npm(program) | Program::Command(program)), _) => program,
            (None, SetupMode::ApiKey) => t_string!(i18n, agents.mode.api_key),
            (None, SetupMode::Oauth) => t_string!(i18n, agents.mode.oauth),
            (None, SetupMode::SelfManaged) => t_string!(i18n, agents.mode.self_managed),
        };
        let version = setup.pinned_version.clone();
        let pinned = version.map(|version| AdapterState::Pinned { version });
        match setup.adapter.as_ref().or(pinned.as_ref()) {
            Some(state) => format!("{how} · {}", version_text(i18n, state)),
            None => how.to_owned(),
        }
    })
}

fn version_text(i18n: I18n, state: &AdapterState) -> String {
    match state {
        AdapterState::LookingUp => t_string!(i18n, agents.version.looking_up).to_owned(),
        AdapterState::Installing { version, fetched } => {
            t_string!(i18n, agents.version.installing, version, fetched)
        }
        AdapterState::Latest { version } => t_string!(i18n, agents.version.latest, version),
        AdapterState::Pinned { version } => t_string!(i18n, agents.version.pinned, version),
        AdapterState::Baseline { version, fallback } => {
            let wanted = fallback.wanted.clone().unwrap_or_default();
            match fallback.cause {
                FallbackCause::Lookup => t_string!(i18n, agents.version.lookup_failed, version),
                FallbackCause::Install => {
                    t_string!(i18n, agents.version.install_failed, version, wanted)
                }
                FallbackCause::Launch => {
                    t_string!(i18n, agents.version.launch_failed, version, wanted)
                }
            }
        }
        AdapterState::Failed { .. } => t_string!(i18n, agents.version.failed).to_owned(),
    }
}

pub(super) fn trouble(agent: Agent) -> AnyView {
    let state = agent.part(|setup| setup.adapter.clone());
    let note = move || {
        let (tone, text, detail) = match state.get()? {
            AdapterState::Baseline { fallback, .. } => {
                let help = tr!(agents.version.baseline_help);
                (Tone::Warning, help, fallback.detail)
            }
            AdapterState::Failed { detail } => {
                (Tone::Danger, tr!(agents.version.failed_help), detail)
            }
            _ => return None,
        };
        Some(view! { <Note tone><p>{text}</p><pre class="note-detail">{detail}</pre></Note> })
    };
    note.into_any()
}

pub(super) fn pin(agent: Agent) -> impl IntoView {
    let call = Call::default();
    let detail = agent.detail;
    let saved = agent.part(|setup| setup.pinned_version.clone().unwrap_or_default());
    let version = draft(saved, call);
    let save = move || {
        let request = api::pin_adapter(detail.bot, agent.id(), version.get_untracked());
        detail.change(call, request);
    };
    view! {
        <Form call on_submit=save class="form pin">
            <SettingRow label=tr!(agents.version.title) help=tr!(agents.version.pin_help)>
                <TextInput value=version label=tr!(agents.version.title) placeholder=tr!(agents.version.follow) />
                <Submit call label=tr!(agents.version.apply) />
            </SettingRow>
            <ProblemNote problem=call.problem />
        </Form>
    }
}
