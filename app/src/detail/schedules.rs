//! The Schedules tab: a row for each, which opens to its history.

mod form;
mod history;
mod preset;
mod timing;

use berth_model::{AgentSetup, Schedule, ScheduleRow};
use leptos::prelude::*;

use super::Detail;
use crate::{
    api,
    i18n::{t_string, use_i18n},
    settings::{
        controls::{either, opener, removal, when},
        moment::moment,
    },
    ui::{Button, Call, Dialog, Empty, Icon, Note, Section, maybe, rows},
    wording::{ProblemNote, tr},
};

pub(super) fn tab(detail: Detail) -> AnyView {
    let schedules = detail.part(|overview| overview.extras.schedules.clone());
    let any = Signal::derive(move || !schedules.read().is_empty());
    let possible = detail.part(|overview| {
        overview.agents.iter().any(AgentSetup::is_ready) && !overview.projects.is_empty()
    });
    let adding = RwSignal::new(false);
    let add = move |class| opener(class, "plus", tr!(schedules.add), adding);
    let list = move || {
        view! { <ul class="card">{rows(schedules, |row| row.schedule.id, move |each| row(detail, each))}</ul> }.into_any()
    };
    let none = move || {
        let lacking = || view! { <Note>{tr!(schedules.needs_setup)}</Note> }.into_any();
        view! {
            <div class="card">
                <Empty icon="calendar-clock" title=tr!(schedules.none) help=tr!(schedules.none_help)>
                    {either(possible, Box::new(move || add("button primary")), Box::new(lacking))}
                </Empty>
            </div>
        }
        .into_any()
    };
    let action = move || {
        when(
            Signal::derive(move || any.get() && possible.get()),
            move || add("button"),
        )
    };
    view! {
        <Section title=tr!(schedules.title) help=tr!(schedules.help) action>
            {either(any, Box::new(list), Box::new(none))}
        </Section>
        <Dialog open=adding title=tr!(schedules.add)>{form::add(detail, adding)}</Dialog>
    }
    .into_any()
}

fn row(detail: Detail, row: Signal<ScheduleRow>) -> AnyView {
    let (i18n, id) = (use_i18n(), row.read_untracked().schedule.id);
    let (call, removing) = (Call::default(), Call::default());
    let (expanded, editing) = (RwSignal::new(false), RwSignal::new(false));
    let name = Signal::derive(move || row.read().schedule.name.clone());
    let paused = Signal::derive(move || row.read().schedule.paused);
    let timing = Signal::derive(move || preset::describe(i18n, &row.read().schedule.timing));
    let next_at = moment(Signal::derive(move || {
        row.read().next_at.unwrap_or_default()
    }));
    let next = Signal::derive(move || match (paused.get(), row.read().next_at) {
        (true, _) => t_string!(i18n, schedules.paused).to_owned(),
        (false, None) => t_string!(i18n, schedules.over).to_owned(),
        (false, Some(_)) => format!("{} {}", t_string!(i18n, schedules.next), next_at.get()),
    });
    let last_run = Memo::new(move |_| row.read().last_run.clone());

    let run = move || {
        expanded.set(true);
        detail.change(call, api::run_schedule(detail.bot, id));
    };
    let pause = move || {
        let schedule = row.get_untracked().schedule;
        detail.change(
            call,
            api::save_schedule(
                detail.bot,
                Schedule {
                    paused: !schedule.paused,
                    ..schedule
                },
            ),
        );
    };
    // One button for both, so that it keeps the focus.
    let pause_label = Signal::derive(move || {
        if paused.get() {
            t_string!(i18n, schedules.resume)
        } else {
            t_string!(i18n, schedules.pause)
        }
        .to_owned()
    });
    let pause_icon = move || view! { <Icon name=if paused.get() { "play" } else { "pause" } /> };
    let remove =
        Callback::new(move |()| detail.change(removing, api::delete_schedule(detail.bot, id)));
    let controls = view! {
        <Button class="button ghost" label=tr!(schedules.run_now) on_press=run />
        <button type="button" class="icon-button" aria-label=pause_label title=pause_label on:click=move |_| pause()>{pause_icon}</button>
        {opener("icon-button", "pencil", tr!(common.edit), editing)}
        {removal(name, tr!(schedules.delete_help), removing, remove)}
    }
    .into_any();
    view! {
        <li aria-label=name>
            <div class="row schedule">
                <button type="button" class="row-main" aria-expanded=move || expanded.get().to_string() on:click=move |_| expanded.set(!expanded.get_untracked())>
                    <Icon name="chevron-right" class="disclosure" />
                    <span class="row-text">
                        <span class="row-title">{name}</span>
                        <span class="help">{timing}</span>
                        <span class="help">{next}</span>
                    </span>
                    {maybe(move || last_run.read().as_ref().map(history::outcome))}
                </button>
                <div class="row-controls">{controls}</div>
            </div>
            <div class="row-notes"><ProblemNote problem=call.problem /></div>
            {when(expanded.into(), move || history::panel(detail.bot, id))}
            <Dialog open=editing title=tr!(schedules.edit)>{form::edit(detail, row.get_untracked().schedule, editing)}</Dialog>
        </li>
    }
    .into_any()
}
