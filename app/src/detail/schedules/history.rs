use berth_model::{BotId, Run, ScheduleId, StopReason, Topic};
use leptos::{prelude::*, task::spawn_local};

use crate::{
    api,
    i18n::use_i18n,
    live::use_live,
    paths::at,
    settings::{
        controls::{badge, either, list},
        moment::moment,
    },
    ui::{effect, loading, rows},
    wording::{ProblemNote, stop_text, tr},
};

pub(super) fn outcome(run: &Run) -> AnyView {
    match run.outcome.as_ref().map(|stop| stop.reason) {
        None => badge("badge", tr!(schedules.running)),
        Some(StopReason::Completed) => badge("badge", tr!(schedules.done)),
        Some(_) => badge("badge warning", tr!(schedules.failed)),
    }
}

pub(super) fn panel(bot: BotId, schedule: ScheduleId) -> AnyView {
    let (live, runs, problem) = (
        use_live(),
        RwSignal::new(Vec::<Run>::new()),
        RwSignal::new(None),
    );
    let (asked, arrived) = (StoredValue::new(0_u32), RwSignal::new(false));
    effect(move || {
        live.version(Topic::Schedules(bot));
        asked.update_value(|asked| *asked += 1);
        let own = asked.get_value();
        spawn_local(async move {
            let reply = api::schedule_runs(bot, schedule).await;
            if asked.try_get_value() == Some(own) {
                problem.set(
                    reply
                        .map(|latest| runs.set(latest))
                        .err()
                        .map(|error| error.0),
                );
                arrived.set(true);
            }
        });
    });
    let history = move || {
        let rows = move || rows(runs.into(), |run| run.started_at, row);
        list(
            Signal::derive(move || !runs.read().is_empty()),
            tr!(schedules.no_runs),
            Box::new(rows),
        )
    };

    view! {
        <div class="row-panel runs" role="group" aria-label=tr!(schedules.history)>
            <ProblemNote problem />
            {either(arrived.into(), Box::new(history), Box::new(loading))}
        </div>
    }
    .into_any()
}

fn row(run: Signal<Run>) -> AnyView {
    let i18n = use_i18n();
    let failure = move || {
        let stop = run
            .get()
            .outcome
            .filter(|stop| stop.reason != StopReason::Completed)?;
        let detail = (!stop.detail.is_empty())
            .then(|| view! { <pre class="note-detail">{stop.detail}</pre> });
        Some(view! { <p class="help">{stop_text(i18n, stop.reason)}</p>{detail} })
    };
    let link = move || {
        let chat = run.read().chat?;
        Some(
            view! { <a class="button ghost" href=at(format!("/chats/{chat}"))>{tr!(schedules.open_chat)}</a> },
        )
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
    .into_any()
}
