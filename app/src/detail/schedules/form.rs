//! Adding or changing a schedule.

use berth_model::{
    Access, AgentId, Catalog, Choices, Problem, Repeat, Schedule, ScheduleId, Timing,
};
use leptos::prelude::*;

use super::{
    Schedules,
    timing::{TimingFields, browser_zone},
};
use crate::{
    api,
    detail::Detail,
    i18n::{t_string, use_i18n},
    live::Loaded,
    ui::{Call, Form, Labelled, SelectField, Show, Submit, TextArea, TextInput},
    wording::{I18n, ProblemNote, tr},
};

type Options = Vec<(String, String)>;

#[derive(Clone, Copy)]
struct Fields {
    id: ScheduleId,
    paused: bool,
    name: RwSignal<String>,
    prompt: RwSignal<String>,
    project: RwSignal<String>,
    agent: RwSignal<String>,
    model: RwSignal<String>,
    effort: RwSignal<String>,
    role: RwSignal<String>,
    /// Its index in [`Access::ALL`].
    access: RwSignal<String>,
    timing: TimingFields,
}

impl Fields {
    fn new(schedule: Schedule) -> Self {
        let access = Access::ALL
            .iter()
            .position(|access| *access == schedule.choices.access);
        Self {
            id: schedule.id,
            paused: schedule.paused,
            name: RwSignal::new(schedule.name),
            prompt: RwSignal::new(schedule.prompt),
            project: RwSignal::new(schedule.project.to_string()),
            agent: RwSignal::new(schedule.agent.0),
            model: RwSignal::new(schedule.choices.model.unwrap_or_default()),
            effort: RwSignal::new(schedule.choices.effort.unwrap_or_default()),
            role: RwSignal::new(
                schedule
                    .role
                    .map(|role| role.to_string())
                    .unwrap_or_default(),
            ),
            access: RwSignal::new(access.unwrap_or_default().to_string()),
            timing: TimingFields::new(schedule.timing),
        }
    }

    fn access(self) -> Access {
        Access::ALL[self.access.read().parse::<usize>().unwrap_or_default()]
    }

    fn read(self) -> Result<Schedule, Problem> {
        Ok(Schedule {
            id: self.id,
            name: self.name.get(),
            prompt: self.prompt.get(),
            project: self
                .project
                .read()
                .parse()
                .map_err(|_| Problem::ProjectNotReady)?,
            agent: AgentId(self.agent.get()),
            role: self.role.read().parse().ok(),
            choices: Choices {
                access: self.access(),
                model: chosen(self.model),
                effort: chosen(self.effort),
                starting_effort: None,
            },
            timing: self.timing.read()?,
            paused: self.paused,
        })
    }
}

fn chosen(value: RwSignal<String>) -> Option<String> {
    Some(value.get()).filter(|value| !value.is_empty())
}

pub(super) fn add(detail: Detail, data: Signal<Schedules>, open: RwSignal<bool>) -> AnyView {
    let Schedules {
        agents, projects, ..
    } = data.get_untracked();
    let settings = detail.about.get_untracked().settings;
    let ready = || agents.iter().filter(|agent| agent.is_ready());
    let default = ready().find(|agent| Some(&agent.id) == settings.default_agent.as_ref());
    let (Some(agent), Some(project)) = (default.or(ready().next()), projects.first()) else {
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
            time_zone: browser_zone(),
        },
        paused: false,
    };
    edit(detail, data, schedule, open)
}

pub(super) fn edit(
    detail: Detail,
    data: Signal<Schedules>,
    schedule: Schedule,
    open: RwSignal<bool>,
) -> AnyView {
    let call = Call::default();
    let fields = Fields::new(schedule);
    let save = move || {
        let schedule = untrack(|| fields.read());
        detail.change(call, async move {
            api::save_schedule(detail.bot, schedule?).await?;
            open.try_set(false);
            Ok(())
        });
    };
    let asks =
        Signal::derive(move || !matches!(fields.access(), Access::NoApprovals | Access::ReadOnly));
    view! {
        <Form call on_submit=save class="form wide">
            <Labelled label=tr!(common.name)><TextInput value=fields.name /></Labelled>
            <Labelled label=tr!(schedules.prompt)><TextArea value=fields.prompt rows=3 /></Labelled>
            {choices(detail, data, fields)}
            <Show when=asks><p class="help">{tr!(schedules.access.waits)}</p></Show>
            {fields.timing.view()}
            <ProblemNote problem=call.problem />
            <div class="actions end"><Submit call /></div>
        </Form>
    }
    .into_any()
}

fn choices(detail: Detail, data: Signal<Schedules>, fields: Fields) -> AnyView {
    let i18n = use_i18n();
    let catalog = catalog(detail, fields);
    let default = move || (String::new(), t_string!(i18n, schedules.default).to_owned());
    // A saved choice that is no longer offered stays in view, rather than look like another.
    let select =
        move |label, value: RwSignal<String>, offered: Box<dyn Fn() -> Options + Send + Sync>| {
            let options = Signal::derive(move || {
                let mut options = offered();
                let value = value.get();
                if !options.iter().any(|(each, _)| *each == value) {
                    let text = match catalog.read().is_some() {
                        true => t_string!(i18n, schedules.gone),
                        false => t_string!(i18n, common.loading),
                    };
                    options.push((value, text.to_owned()));
                }
                options
            });
            view! { <SelectField label options value /> }
        };
    let projects = move || {
        data.read()
            .projects
            .iter()
            .map(|project| (project.id.to_string(), project.name.clone()))
            .collect()
    };
    let agents = move || {
        let data = data.read();
        let ready = data.agents.iter().filter(|agent| agent.is_ready());
        ready
            .map(|agent| (agent.id.0.clone(), agent.name.clone()))
            .collect()
    };
    let models = move || {
        let models = catalog.get().unwrap_or_default().models.into_iter();
        [default()]
            .into_iter()
            .chain(models.map(|model| (model.id, model.name)))
            .collect()
    };
    let efforts = move || -> Options {
        let catalog = catalog.get().unwrap_or_default();
        let efforts = catalog
            .model(chosen(fields.model).as_deref())
            .into_iter()
            .flat_map(|model| &model.efforts);
        [default()]
            .into_iter()
            .chain(efforts.map(|effort| (effort.id.clone(), effort.name.clone())))
            .collect()
    };
    let roles = move || {
        let mut options = vec![(
            String::new(),
            t_string!(i18n, settings.roles.standard).to_owned(),
        )];
        options.extend(
            data.read()
                .roles
                .iter()
                .map(|role| (role.id.to_string(), role.name.clone())),
        );
        options
    };
    let modes = move || {
        let plans = catalog
            .read()
            .as_ref()
            .is_none_or(|catalog| catalog.can_plan || catalog.models.is_empty());
        let modes = Access::ALL
            .into_iter()
            .enumerate()
            .filter(|(_, mode)| plans || *mode != Access::Plan);
        modes
            .map(|(index, mode)| (index.to_string(), access_name(i18n, mode).to_owned()))
            .collect()
    };
    let reasons = Signal::derive(move || efforts().len() > 1 || chosen(fields.effort).is_some());
    view! {
        <div class="field-pair">
            {select(tr!(schedules.project), fields.project, Box::new(projects))}
            {select(tr!(schedules.agent), fields.agent, Box::new(agents))}
            {select(tr!(schedules.model), fields.model, Box::new(models))}
            <Show when=reasons>{select(tr!(schedules.effort), fields.effort, Box::new(efforts))}</Show>
            {select(tr!(schedules.role), fields.role, Box::new(roles))}
            {select(tr!(schedules.access.title), fields.access, Box::new(modes))}
        </div>
    }
    .into_any()
}

/// The chosen agent's, or `None` while it loads. Another agent starts at its default model, and
/// another model at its default level.
fn catalog(detail: Detail, fields: Fields) -> Signal<Option<Catalog>> {
    let loaded = Loaded::in_browser(move || {
        let agent = AgentId(fields.agent.get());
        async move {
            match api::catalog(detail.bot, agent.clone()).await {
                Ok(known) if !known.models.is_empty() => Ok(known),
                // An agent says what it offers only once it has run. Until then its default works.
                _ => api::refresh_catalog(detail.bot, agent).await,
            }
        }
    });
    for (changed, dependent) in [(fields.agent, fields.model), (fields.model, fields.effort)] {
        Effect::watch(
            move || changed.track(),
            move |(), _, _| dependent.set(String::new()),
            false,
        );
    }
    Signal::derive(move || (!loaded.is_loading()).then(|| loaded.get().unwrap_or_default()))
}

fn access_name(i18n: I18n, access: Access) -> &'static str {
    match access {
        Access::Ask => t_string!(i18n, schedules.access.ask),
        Access::AutoEdits => t_string!(i18n, schedules.access.auto_edits),
        Access::NoApprovals => t_string!(i18n, schedules.access.no_approvals),
        Access::ReadOnly => t_string!(i18n, schedules.access.read_only),
        Access::Plan => t_string!(i18n, schedules.access.plan),
    }
}
