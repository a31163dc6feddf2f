//! The Workspace tab: back end, state, limits and image.

use std::time::Duration;

use berth_model::{BackendKind, BotId, Field, Limits, Problem, WorkspaceState};
use leptos::prelude::*;

use super::Detail;
use crate::{
    api::{self, ApiError},
    i18n::{t_string, use_i18n},
    live::use_live,
    shell::use_shell,
    ui::{
        Badge, Button, Call, Confirm, Form, Icon, Note, SaveForm, Section, SettingRow, Show,
        Submit, TextInput, Tone, every, part,
    },
    wording::{reworded, tr},
};

/// Containers come and go with each command, and nothing announces that.
const RECOUNT: Duration = Duration::from_secs(3);

/// `None` on a server with no sandbox.
pub(super) async fn load(bot: BotId) -> Result<Option<WorkspaceState>, ApiError> {
    match api::workspace(bot).await {
        Err(ApiError(Problem::SandboxUnavailable { .. })) => Ok(None),
        state => state.map(Some),
    }
}

pub(super) fn tab(detail: Detail) -> AnyView {
    let live = use_live();
    let loaded = detail.load(&[], move || load(detail.bot));
    every(RECOUNT, move || {
        if untrack(|| live.connected()) && !document().hidden() {
            loaded.reload();
        }
    });
    // Only the number of containers changes while the server runs.
    loaded.view(move |latest| match latest.get() {
        Some(state) => {
            let containers = part(latest, |it| it.as_ref().map_or(0, |it| it.containers));
            let summary = summary(detail, &state, containers);
            let limits = limits(detail, state.clone());
            (
                summary,
                detail.managed.then(|| super::storage::section(detail)),
                limits,
                image(detail, state.default_image),
            )
                .into_any()
        }
        // The shell says why there is no sandbox.
        None => {
            view! { <Note tone=Tone::Warning>{tr!(problem.sandbox_unavailable)}</Note> }.into_any()
        }
    })
}

fn summary(detail: Detail, state: &WorkspaceState, containers: Signal<usize>) -> AnyView {
    let i18n = use_i18n();
    let call = Call::default();
    let open = RwSignal::new(false);
    let backend = match state.backend {
        BackendKind::Bubblewrap => "bubblewrap",
        BackendKind::Docker => "Docker API",
        BackendKind::Kubernetes => "Kubernetes",
    };
    let activity = Signal::derive(move || match containers.get() {
        0 => t_string!(i18n, bot.workspace.idle).to_owned(),
        containers => t_string!(i18n, bot.workspace.running, containers),
    });
    let restart = detail.managed.then(|| {
        let restart = move || detail.change(call, api::restart_workspace(detail.bot));
        view! {
            <Show when=call.succeeded>
                <span class="help progress" role="status"><Icon name=Icon::Check />{tr!(bot.workspace.restarted)}</span>
            </Show>
            <Button icon=Icon::RotateCw label=tr!(bot.terminal.restart) on_press=move || open.set(true) />
            <Confirm open title=tr!(bot.workspace.restart_title) text=tr!(bot.workspace.restart_help) action=tr!(bot.terminal.restart) call on_confirm=restart />
        }
    });
    let warning = (!state.network_closed)
        .then(|| view! { <Note tone=Tone::Warning>{tr!(bot.workspace.network_open)}</Note> });
    view! {
        <Section title=tr!(bot.workspace.title) help=tr!(bot.workspace.help)>
            {warning}
            <div class="card">
                <SettingRow label=tr!(bot.workspace.backend) help=tr!(bot.workspace.backend_help)><span>{backend}</span></SettingRow>
                <SettingRow label=tr!(bot.workspace.state) help=activity>{restart}</SettingRow>
            </div>
        </Section>
    }
    .into_any()
}

fn limits(detail: Detail, state: WorkspaceState) -> impl IntoView {
    let call = Call::default();
    let admin = use_shell().user().admin;
    let memory = detail.draft(call, |settings| limit_text(settings.limits.memory_mib));
    let cpus = detail.draft(call, |settings| limit_text(settings.limits.cpus));
    let processes = detail.draft(call, |settings| limit_text(settings.limits.processes));
    let save =
        move || match parse_limits([memory, cpus, processes].map(|text| text.get_untracked())) {
            Some(limits) => detail.change_settings(call, |settings| settings.limits = limits),
            None => call.problem.set(Some(Problem::Malformed(Field::Limit))),
        };
    let enforced = state.enforces_memory && state.enforces_cpus && state.enforces_processes;
    let none = tr!(bot.workspace.no_limit);
    let default_memory = state
        .default_memory_mib
        .map_or(none, |mib| tr!(bot.workspace.default_memory, mib = mib));
    let per_bot = state.limits_per_bot;
    let help = tr!(if per_bot => bot.workspace.per_bot, bot.workspace.per_container);
    // The usual wording of this problem is about a turn's limits, not a container's.
    let malformed = |problem: &Problem| {
        (*problem == Problem::Malformed(Field::Limit)).then(|| tr!(bot.workspace.bad_limits))
    };
    view! {
        <Section title=tr!(bot.workspace.limits) help>
            <Form call on_submit=save>
                <div class="card">
                    <SettingRow label=tr!(bot.workspace.memory) help=tr!(bot.workspace.memory_help)>
                        {limit(tr!(bot.workspace.memory), memory, state.enforces_memory, default_memory)}
                    </SettingRow>
                    <SettingRow label=tr!(bot.workspace.cpus) help=tr!(bot.workspace.cpus_help)>
                        {limit(tr!(bot.workspace.cpus), cpus, state.enforces_cpus, none)}
                    </SettingRow>
                    <SettingRow label=tr!(bot.workspace.processes) help=tr!(bot.workspace.processes_help)>
                        {limit(tr!(bot.workspace.processes), processes, state.enforces_processes, none)}
                    </SettingRow>
                </div>
                {(!enforced).then(|| view! { <p class="help">{tr!(bot.workspace.not_enforced_help)}</p> })}
                {reworded(call, malformed)}
                {admin.then(|| view! { <div class="actions"><Submit call /></div> })}
            </Form>
        </Section>
    }
}

fn limit(
    label: Signal<String>,
    value: RwSignal<String>,
    enforced: bool,
    placeholder: Signal<String>,
) -> AnyView {
    let text = Signal::derive(move || match value.get() {
        value if value.is_empty() => placeholder.get(),
        value => value,
    });
    let control = match use_shell().user().admin {
        true => view! { <TextInput value label placeholder /> }.into_any(),
        false => view! { <span>{text}</span> }.into_any(),
    };
    let warning = (!enforced)
        .then(|| view! { <Badge tone=Tone::Warning text=tr!(bot.workspace.not_enforced) /> });
    view! { <div class="row-controls limit">{warning}{control}</div> }.into_any()
}

fn limit_text(limit: Option<impl ToString>) -> String {
    limit.map(|limit| limit.to_string()).unwrap_or_default()
}

/// An empty field means no limit.
fn parse_limits(fields: [String; 3]) -> Option<Limits> {
    let [memory, cpus, processes] = fields
        .map(|text| Some(text.replace(char::is_whitespace, "")).filter(|text| !text.is_empty()));
    let whole = |text: Option<String>| text.map(|text| text.parse()).transpose().ok();
    let cpus: Option<f64> = cpus
        .map(|text| text.replace(',', ".").parse())
        .transpose()
        .ok()?;
    let limits = Limits {
        memory_mib: whole(memory)?,
        cpus,
        processes: whole(processes)?,
    };
    // JSON would turn these into no limit.
    cpus.is_none_or(f64::is_finite).then_some(limits)
}

fn image(detail: Detail, default: Option<String>) -> AnyView {
    let Some(default) = default.filter(|_| detail.managed) else {
        return ().into_any();
    };
    let call = Call::default();
    let image = detail.draft(call, |settings| settings.image.clone().unwrap_or_default());
    let save = move || {
        detail.change_settings(call, |settings| {
            settings.image = Some(image.get_untracked())
        })
    };
    view! {
        <Section title=tr!(problem.field.image) help=tr!(bot.workspace.image_help)>
            <SaveForm call on_submit=save>
                <TextInput value=image label=tr!(problem.field.image) placeholder=default />
            </SaveForm>
        </Section>
    }
    .into_any()
}
