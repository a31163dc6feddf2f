//! The Schedules tab: a row for each, which opens to its history.

mod form;
mod history;
mod preset;
mod timing;

use berth_model::{AgentSetup, Project, Role, Schedule, ScheduleRow, Topic};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use super::Detail;
use crate::{
    api,
    i18n::{t_string, use_i18n},
    settings::moment::dated,
    ui::{
        Button, Call, Dialog, Icon, IconButton, ListSection, Look, RemoveButton, Show, WhenEmpty,
        card_list, maybe, part,
    },
    wording::{ProblemNote, tr},
};

/// The schedules, and what their form offers.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Schedules {
    rows: Vec<ScheduleRow>,
    agents: Vec<AgentSetup>,
    projects: Vec<Project>,
    roles: Vec<Role>,
}

pub(super) fn tab(detail: Detail) -> AnyView {
    let bot = detail.bot;
    let topics = [
        Topic::Schedules(bot),
        Topic::Agents(bot),
        Topic::Projects(bot),
        Topic::Preferences,
    ];
    let loaded = detail.load(&topics, move || async move {
        let (rows, agents, projects, roles) = futures::try_join!(
            api::schedules(bot),
            api::agents(bot),
            api::projects(bot),
            api::roles()
        )?;
        Ok(Schedules {
            rows,
            agents,
            projects,
            roles,
        })
    });
    loaded.view(move |data| list(detail, data))
}

fn list(detail: Detail, data: Signal<Schedules>) -> AnyView {
    let schedules = part(data, |data| data.rows.clone());
    let possible = part(data, |data| {
        data.agents.iter().any(AgentSetup::is_ready) && !data.projects.is_empty()
    });
    let form = move || form::add(detail, data);
    view! {
        <ListSection title=tr!(schedules.title) help=tr!(schedules.help) add=tr!(schedules.add) form may_add=possible>
            <WhenEmpty
                slot
                when=part(schedules, Vec::is_empty)
                icon=Icon::CalendarClock
                title=tr!(schedules.none)
                help=tr!(schedules.none_help)
                obstacle=tr!(schedules.needs_setup)
            />
            {card_list(schedules, |row| row.schedule.id, move |each| row(detail, data, each), None)}
        </ListSection>
    }
    .into_any()
}

fn row(detail: Detail, data: Signal<Schedules>, row: Signal<ScheduleRow>) -> impl IntoView {
    let i18n = use_i18n();
    let id = row.read_untracked().schedule.id;
    let call = Call::default();
    let removing = Call::default();
    let expanded = RwSignal::new(false);
    let budgeting = RwSignal::new(false);
    let editing = RwSignal::new(false);
    let name = Signal::derive(move || row.read().schedule.name.clone());
    let paused = Signal::derive(move || row.read().schedule.paused);
    let timing = Signal::derive(move || preset::describe(i18n, &row.read().schedule.timing));
    let next_at = part(row, |row| row.next_at.unwrap_or_default());
    let next_at = dated(tr!(schedules.next), next_at);
    let next = Signal::derive(move || match (paused.get(), row.read().next_at) {
        (true, _) => t_string!(i18n, schedules.paused).to_owned(),
        (false, None) => t_string!(i18n, schedules.over).to_owned(),
        (false, Some(_)) => next_at.get(),
    });
    let last_run = Memo::new(move |_| row.read().last_run.clone());

    let run = move || {
        expanded.set(true);
        detail.change(call, api::run_schedule(detail.bot, id));
    };
    let pause = move || {
        let before = row.get_untracked().schedule;
        let schedule = Schedule {
            paused: !before.paused,
            ..before.clone()
        };
        detail.change(call, api::save_schedule(detail.bot, schedule, Some(before)));
    };
    // One button for both, so that it keeps the focus.
    let pause_label = tr!(if paused.get() => schedules.resume, schedules.pause);
    let pause_icon =
        move || view! { <Icon name=if paused.get() { Icon::Play } else { Icon::Pause } /> };
    let on_remove = move || detail.change(removing, api::delete_schedule(detail.bot, id));
    let controls = view! {
        <Button look=Look::Ghost label=tr!(schedules.run_now) on_press=run />
        <button type="button" class="icon-button" aria-label=pause_label title=pause_label on:click=move |_| pause()>{pause_icon}</button>
        <IconButton icon=Icon::Zap label=tr!(spend.budget.label) on_press=move || budgeting.set(true) />
        <IconButton icon=Icon::Pencil label=tr!(common.edit) on_press=move || editing.set(true) />
        <RemoveButton name text=tr!(schedules.delete_help) call=removing on_remove />
    };
    view! {
        <li aria-label=name>
            <div class="row schedule">
                <button type="button" class="row-main" aria-expanded=move || expanded.get().to_string() on:click=move |_| expanded.set(!expanded.get_untracked())>
                    <Icon name=Icon::ChevronRight class="disclosure" />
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
            <Show when=expanded>{history::panel(detail.bot, id)}</Show>
            <Dialog open=budgeting title=tr!(spend.budget.label)>
                {crate::spend::budgets(detail.bot, berth_model::BudgetScope::Schedule(row.read_untracked().schedule.id), false)}
            </Dialog>
            <Dialog open=editing title=tr!(schedules.edit)>{form::edit(detail, data, row.get_untracked().schedule)}</Dialog>
        </li>
    }
}
