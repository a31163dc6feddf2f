//! The line under the feed that says what a running turn is waiting for.

use std::time::Duration;

use berth_model::{ChatState, Phase};
use leptos::prelude::*;

use crate::{
    chat::context::use_chat_context,
    i18n::{t_string, use_i18n},
    ui::{Show, Spinner, effect, keyed, maybe},
};

const SILENCE_SECONDS: u32 = 5;

#[derive(Clone, PartialEq)]
enum Doing {
    Turn(Phase),
    Background,
}

fn doing(state: &ChatState) -> Option<Doing> {
    match &state.turn {
        // The Approval needed panel already says what the turn waits for.
        _ if !state.approvals.is_empty() => None,
        _ if state.is_waiting() => None,
        Some(turn) if turn.phase == Phase::Starting && state.agent_live => {
            Some(Doing::Turn(Phase::Answering))
        }
        Some(turn) => Some(Doing::Turn(turn.phase.clone())),
        None => state.background.then_some(Doing::Background),
    }
}

#[component]
pub fn Activity(heard_at: StoredValue<f64>) -> impl IntoView {
    let context = use_chat_context();
    let i18n = use_i18n();
    let doing = Memo::new(move |_| doing(&context.state.read()));
    let in_turn = Memo::new(
        move |_| matches!(doing.get(), Some(Doing::Turn(phase)) if phase != Phase::SettingUp),
    );
    let silent_for = RwSignal::new(0);
    effect(move || {
        silent_for.set(0);
        if in_turn.get() {
            let measure = move || {
                silent_for.set(((js_sys::Date::now() - heard_at.get_value()) / 1000.0) as u32);
            };
            if let Ok(timer) = set_interval_with_handle(measure, Duration::from_millis(500)) {
                on_cleanup(move || timer.clear());
            }
        }
    });
    let silence = Memo::new(move |_| match silent_for.get() {
        ..SILENCE_SECONDS => None,
        seconds @ ..120 => Some(t_string!(i18n, chat.phase.silent_seconds, seconds)),
        seconds => Some(t_string!(
            i18n,
            chat.phase.silent_minutes,
            minutes = seconds / 60
        )),
    });
    let words = move || {
        let fixed = match doing.get()? {
            Doing::Turn(Phase::Installing { fetched }) => {
                return Some(t_string!(i18n, chat.phase.installing, fetched));
            }
            Doing::Turn(Phase::WaitingForSlot) => t_string!(i18n, chat.phase.waiting),
            Doing::Turn(Phase::SettingUp) => t_string!(i18n, chat.phase.setting_up),
            Doing::Turn(Phase::Starting) => t_string!(i18n, chat.phase.starting),
            Doing::Turn(Phase::Answering) => t_string!(i18n, chat.phase.working),
            Doing::Turn(Phase::Retrying { .. }) => t_string!(i18n, chat.phase.retrying),
            Doing::Turn(Phase::Waiting { .. }) => return None,
            Doing::Turn(Phase::Stopping) => t_string!(i18n, chat.phase.stopping),
            Doing::Background => t_string!(i18n, chat.phase.background),
        };
        Some(fixed.to_owned())
    };
    let retry_cause = move || match doing.get() {
        Some(Doing::Turn(Phase::Retrying { detail })) if !detail.is_empty() => {
            Some(view! { <p class="activity-detail">{detail}</p> })
        }
        _ => None,
    };
    let wait = move || match &context.state.read().turn.as_ref()?.phase {
        Phase::Waiting { cause, until } => Some((cause.clone(), *until)),
        _ => None,
    };
    view! {
        {keyed(wait, |(cause, until)| super::waiting::waiting(cause, until))}
        <div class="activity">
            <Show when=move || doing.with(Option::is_some)><Spinner /></Show>
            <span role="status">{words}</span>
            <span>{silence}</span>
            {maybe(retry_cause)}
        </div>
    }
    .into_any()
}
