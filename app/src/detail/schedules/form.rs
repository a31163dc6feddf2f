//! Adding or changing a schedule.

use berth_model::{Access, AgentId, Catalog, Choices, Repeat, Schedule, ScheduleId, Timing};
use leptos::prelude::*;
use serde::Serialize;

use super::{Schedules, preset::Reading, timing};
use crate::{
    api,
    detail::Detail,
    i18n::{t_string, use_i18n},
    live::Loaded,
    ui::{
        Binding, Labelled, SaveForm, SelectField, Show, TextArea, TextInput, Value, bind,
        dialog_call,
    },
    wording::{I18n, tr},
};

pub(super) fn add(detail: Detail, data: Signal<Schedules>) -> AnyView {
    let offered = data.get_untracked();
    let settings = detail.about.get_untracked().settings;
    let ready = || offered.agents.iter().filter(|agent| agent.is_ready());
    let default = ready().find(|agent| Some(&agent.id) == settings.default_agent.as_ref());
    let agent = default.or(ready().next());
    let (Some(agent), Some(project)) = (agent, offered.projects.first()) else {
        return tr!(schedules.needs_setup).into_any();
    };
    let schedule = Schedule {
        id: ScheduleId::random(),
        name: String::new(),
        prompt: String::new(),
        project: project.id,
        agent: agent.id.clone(),
        role: None,
        choices: Choices::default(),
        timing: Timing {
            repeat: Repeat::Cron("0 9 * * *".to_owned()),
            time_zone: crate::time_zone::browser_zone(),
        },
        paused: false,
    };
    edit(detail, data, schedule)
}

pub(super) fn edit(detail: Detail, data: Signal<Schedules>, mut schedule: Schedule) -> AnyView {
    let call = dialog_call();
    let reading = RwSignal::new(Reading::of(&schedule.timing));
    let before = StoredValue::new(schedule.clone());
    schedule.choices.starting_effort = None;
    let schedule = RwSignal::new(schedule);
    let name = bind(schedule, |it| &mut it.name);
    let prompt = bind(schedule, |it| &mut it.prompt);
    let save = move || {
        let timing = reading.get_untracked().timing();
        let (mut schedule, before) = (schedule.get_untracked(), before.get_value());
        detail.change(call, async move {
            schedule.timing = timing?;
            api::save_schedule(detail.bot, schedule, Some(before)).await
        });
    };
    let access = move || schedule.read().choices.access;
    let asks = move || !matches!(access(), Access::NoApprovals | Access::ReadOnly);
    view! {
        <SaveForm call on_submit=save class="form wide">
            <Labelled label=tr!(common.name)><TextInput value=name /></Labelled>
            <Labelled label=tr!(schedules.prompt)><TextArea value=prompt rows=3 /></Labelled>
            {choices(detail, data, schedule)}
            <Show when=asks><p class="help">{tr!(schedules.waits)}</p></Show>
            {timing::fields(reading, call)}
        </SaveForm>
    }
    .into_any()
}

fn choices(detail: Detail, data: Signal<Schedules>, schedule: RwSignal<Schedule>) -> impl IntoView {
    let i18n = use_i18n();
    let project = bind(schedule, |it| &mut it.project);
    let agent = bind(schedule, |it| &mut it.agent);
    let model = bind(schedule, |it| &mut it.choices.model);
    let effort = bind(schedule, |it| &mut it.choices.effort);
    let role = bind(schedule, |it| &mut it.role);
    let access = bind(schedule, |it| &mut it.choices.access);
    // Another agent starts at its default model, and another model at its default level.
    Effect::watch(move || agent.get(), move |_, _, _| model.set(None), false);
    let runner = move || (agent.get(), model.get());
    Effect::watch(runner, move |_, _, _| effort.set(None), false);

    let catalog = catalog(detail, agent);
    let default = tr!(schedules.default);
    let standard = tr!(settings.roles.standard);
    let missing = tr!(if catalog.read().is_some() => schedules.gone, common.loading);
    let projects = move || {
        let projects = data.get().projects.into_iter();
        projects.map(|project| (project.id, project.name)).collect()
    };
    let agents = move || {
        let ready = data.get().agents.into_iter().filter(|it| it.is_ready());
        ready.map(|agent| (agent.id, agent.name)).collect()
    };
    let models = move || {
        let models = catalog.get().unwrap_or_default().models.into_iter();
        none_or(default, models.map(|model| (model.id, model.name)))
    };
    let efforts = move || {
        let catalog = catalog.get().unwrap_or_default();
        let chosen = catalog.model(model.get().as_deref());
        let efforts = chosen.into_iter().flat_map(|model| model.efforts.clone());
        none_or(default, efforts.map(|effort| (effort.id, effort.name)))
    };
    let roles = move || {
        let roles = data.get().roles.into_iter();
        none_or(standard, roles.map(|role| (role.id, role.name)))
    };
    let modes = move || {
        let catalog = catalog.get().unwrap_or_default();
        let plans = catalog.can_plan || catalog.models.is_empty();
        let named = |mode| (mode, access_name(i18n, mode).to_owned());
        let modes = Access::ALL.map(named).into_iter();
        modes
            .filter(|(mode, _)| plans || *mode != Access::Plan)
            .collect()
    };
    let reasons = move || efforts().len() > 1 || effort.get().is_some();
    view! {
        <div class="field-pair">
            {select(tr!(chat.project.label), project, projects, missing)}
            {select(tr!(chat.agent.label), agent, agents, missing)}
            {select(tr!(chat.model.label), model, models, missing)}
            <Show when=reasons>{select(tr!(chat.effort.label), effort, efforts, missing)}</Show>
            {select(tr!(chat.role.label), role, roles, missing)}
            {select(tr!(chat.access.label), access, modes, missing)}
        </div>
    }
}

/// A saved choice that is no longer offered stays in view as `missing`, rather than look like another.
fn select<T: Value + Serialize>(
    label: Signal<String>,
    value: Binding<T>,
    offered: impl Fn() -> Vec<(T, String)> + Send + Sync + 'static,
    missing: Signal<String>,
) -> AnyView {
    let options = Signal::derive(move || {
        let mut options = offered();
        let value = value.get();
        if !options.iter().any(|(each, _)| *each == value) {
            options.push((value, missing.get()));
        }
        options
    });
    view! { <SelectField<T> label options value /> }.into_any()
}

/// The options of a choice that may be left out, which is then called `none`.
fn none_or<T>(
    none: Signal<String>,
    some: impl Iterator<Item = (T, String)>,
) -> Vec<(Option<T>, String)> {
    let some = some.map(|(value, text)| (Some(value), text));
    [(None, none.get())].into_iter().chain(some).collect()
}

/// The chosen agent's, or `None` while it loads.
fn catalog(detail: Detail, agent: Binding<AgentId>) -> Signal<Option<Catalog>> {
    let loaded = Loaded::in_browser(move || {
        let agent = agent.get();
        async move {
            match api::catalog(detail.bot, agent.clone(), None).await {
                Ok(known) if !known.models.is_empty() => Ok(known),
                // An agent says what it offers only once it has run. Until then its default works.
                _ => api::refresh_catalog(detail.bot, agent).await,
            }
        }
    });
    Signal::derive(move || (!loaded.is_loading()).then(|| loaded.get().unwrap_or_default()))
}

fn access_name(i18n: I18n, access: Access) -> &'static str {
    match access {
        Access::Ask => t_string!(i18n, chat.access.ask),
        Access::AutoEdits => t_string!(i18n, chat.access.auto_edits),
        Access::NoApprovals => t_string!(i18n, chat.access.no_approvals),
        Access::ReadOnly => t_string!(i18n, chat.access.read_only),
        Access::Plan => t_string!(i18n, chat.plan),
    }
}
