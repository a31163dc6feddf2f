use berth_model::{BotId, Run, ScheduleId, StopReason, Topic};
use leptos::prelude::*;

use crate::{
    Route, api,
    i18n::use_i18n,
    live::Loaded,
    paths::at,
    settings::moment::moment,
    ui::{Badge, Tone, card_list},
    wording::{stop_text, tr},
};

pub(super) fn outcome(run: &Run) -> AnyView {
    let (tone, text) = match run.outcome.as_ref().map(|stop| stop.reason) {
        None => (Tone::Neutral, tr!(schedules.running)),
        Some(StopReason::Completed) => (Tone::Neutral, tr!(schedules.done)),
        Some(_) => (Tone::Warning, tr!(schedules.failed)),
    };
    view! { <Badge tone text /> }.into_any()
}

pub(super) fn panel(bot: BotId, schedule: ScheduleId) -> AnyView {
    let loaded =
        Loaded::in_browser(move || api::schedule_runs(bot, schedule)).follow(Topic::Schedules(bot));
    let none = Some(tr!(schedules.no_runs));
    let runs = loaded.view(move |runs| card_list(runs, |run| run.started_at, row, none));
    view! { <div class="row-panel runs" role="group" aria-label=tr!(schedules.history)>{runs}</div> }.into_any()
}

fn row(run: Signal<Run>) -> impl IntoView {
    let i18n = use_i18n();
    let failure = move || {
        let stop = run
            .get()
            .outcome
            .filter(|stop| stop.reason != StopReason::Completed)?;
        let detail = (!stop.detail.is_empty())
            .then(|| view! { <pre class="note-detail">{stop.detail}</pre> });
        Some(view! { <p class="help">{stop_text(i18n.get_locale(), stop.reason)}</p>{detail} })
    };
    let link = move || {
        let href = at(Route::Chat(run.read().chat?));
        Some(view! { <a class="button ghost" href=href>{tr!(schedules.open_chat)}</a> })
    };
    view! {
        <li class="row record">
            <div class="row-text">
                <p class="run-title">{moment(run.read_untracked().started_at.into())}{move || outcome(&run.read())}</p>
                {failure}
            </div>
            {link}
        </li>
    }
}
