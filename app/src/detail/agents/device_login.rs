//! Signing Codex in to ChatGPT with a device code. The server does the waiting.

use std::time::Duration;

use berth_model::{AgentSetup, DeviceLogin, SetupMode, Timestamp};
use leptos::prelude::*;

use super::{Agent, setup_form::forget};
use crate::{
    api,
    i18n::{t_string, use_i18n},
    ui::{Button, Call, CopyButton, Note, Show, Spinner, Tone, effect, every},
    wording::{ProblemNote, tr},
};

pub(super) fn is_waiting(setup: &AgentSetup) -> bool {
    matches!(setup.device_login, Some(DeviceLogin::Waiting { .. }))
}

pub(super) fn panel(agent: Agent) -> AnyView {
    let i18n = use_i18n();
    let call = Call::default();
    let detail = agent.detail;
    let login = agent.part(|setup| setup.device_login.clone());
    let signed_in = agent.part(|setup| setup.has_oauth);
    let can_begin = agent.part(|setup| (!setup.has_oauth || setup.rejected) && !is_waiting(setup));
    let account = Signal::derive(move || match &agent.setup.read().account {
        Some(account) => t_string!(i18n, agents.device.signed_in_as, account),
        None => t_string!(i18n, agents.device.signed_in).to_owned(),
    });
    let begin = move || detail.change(call, api::begin_device_login(detail.bot));
    let cancel = Callback::new(move |()| detail.change(call, api::cancel_device_login(detail.bot)));
    let state = move || {
        let (text, cause) = match login.get()? {
            DeviceLogin::Waiting {
                url,
                user_code,
                expires_at,
            } => return Some(waiting(url, user_code, expires_at, cancel)),
            DeviceLogin::Denied => (tr!(agents.device.denied), None),
            DeviceLogin::Expired => (tr!(agents.device.expired), None),
            DeviceLogin::Failed { detail } => (tr!(agents.device.failed), Some(detail)),
        };
        let cause = cause.map(|cause| view! { <pre class="note-detail">{cause}</pre> });
        Some(view! { <Note tone=Tone::Danger><p role="alert">{text}</p>{cause}</Note> }.into_any())
    };
    view! {
        {forget(agent, SetupMode::Oauth, signed_in, account, tr!(shell.sign_out))}
        {state}
        <Show when=can_begin>
            <div class="instruction">
                <p>{tr!(agents.device.help)}</p>
                <Button label=tr!(agents.device.begin) call on_press=begin />
            </div>
        </Show>
        <ProblemNote problem=call.problem />
    }
    .into_any()
}

fn waiting(url: String, code: String, expires_at: Timestamp, cancel: Callback<()>) -> AnyView {
    let i18n = use_i18n();
    let seconds_left = RwSignal::new(None::<Timestamp>);
    let seconds_until = move || (expires_at - js_sys::Date::now() as Timestamp).max(0) / 1000;
    let tick = move || seconds_left.set(Some(seconds_until()));
    effect(tick);
    every(Duration::from_secs(1), tick);
    let time_left = move || {
        let seconds = seconds_left.get()?;
        let time = format!("{}:{:02}", seconds / 60, seconds % 60);
        Some(t_string!(i18n, agents.device.time_left, time))
    };
    let href = url.starts_with("http").then(|| url.clone());
    view! {
        <div class="device-login">
            <p>{tr!(agents.device.instruction)}</p>
            <a href=href target="_blank" rel="noreferrer">{url}</a>
            <div class="copyable">
                <code class="device-code">{code.clone()}</code>
                <CopyButton text=code label=tr!(agents.device.copy) />
            </div>
            <p class="help progress">
                <Spinner />
                <span>{tr!(agents.device.waiting)}" "<span role="timer">{time_left}</span></span>
            </p>
            <Button label=tr!(common.cancel) on_press=cancel />
        </div>
        <Note tone=Tone::Warning>{tr!(agents.device.warning)}</Note>
    }
    .into_any()
}
