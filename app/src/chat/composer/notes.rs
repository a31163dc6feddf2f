//! What stands in the way of the next message, above the composer, each with its way out.

use berth_model::{AgentStatus, ChatKind, Missing, Problem, ProjectState, discuss};
use leptos::prelude::*;

use super::model::reasons;
use crate::{
    chat::{
        draft::FileState,
        task::{MODEL_SETTINGS, Task, use_task},
    },
    i18n::{t_string, use_i18n},
    paths::at,
    ui::{For, Icon, Show, maybe},
    wording::{ProblemNote, problem_text, tr},
};

pub fn notes(waiting_for_uploads: RwSignal<bool>) -> AnyView {
    let task = use_task();
    let draft = task.draft;
    let problem = move || {
        draft.problem.with(Option::is_some).then(|| {
            view! {
                <div class="dismissable">
                    <ProblemNote problem=draft.problem />
                    <button type="button" class="icon-button" aria-label=tr!(common.close) on:click=move |_| draft.problem.set(None)>
                        <Icon name="x" />
                    </button>
                </div>
            }
        })
    };
    let plain = |shown: Signal<bool>, words: Signal<String>| {
        let shown = Memo::new(move |_| shown.get());
        move || shown.get().then(|| warning(words, Vec::new()))
    };
    // An unsent message says so itself.
    let offline = Signal::derive(move || draft.offline.get() && draft.outbox.read().is_empty());
    view! {
        <div class="composer-notes">
            {maybe(problem)}
            {plain(offline, tr!(chat.composer.offline))}
            {plain(draft.unsaved.into(), tr!(chat.composer.unsaved))}
            {agent_note(task)}
            {model_note(task)}
            {project_note(task)}
            {effort_note(task)}
            {image_note(task)}
            {upload_notes(task)}
            <Show when=move || waiting_for_uploads.get()>
                <p class="note" role="status">{tr!(chat.files.waiting)}</p>
            </Show>
        </div>
    }
    .into_any()
}

fn warning(words: impl Into<Signal<String>>, ways_out: Vec<AnyView>) -> AnyView {
    view! {
        <div class="note warning" role="status">
            <Icon name="triangle-alert" />
            <div class="actions"><p>{words.into()}</p>{ways_out}</div>
        </div>
    }
    .into_any()
}

fn button(words: impl Into<Signal<String>>, press: impl Fn() + Send + 'static) -> AnyView {
    view! { <button type="button" class="button" on:click=move |_| press()>{words.into()}</button> }
        .into_any()
}

fn link(words: Signal<String>, href: String) -> AnyView {
    view! { <a class="button" href=at(href)>{words}</a> }.into_any()
}

fn agent_note(task: Task) -> AnyView {
    let i18n = use_i18n();
    let note = move || {
        let Some(agent) = task.agent.get() else {
            // The page for a new chat has its own steps for a bot with no agent.
            let new_chat = link(tr!(chat.new.title), format!("/bots/{}", task.bot));
            return task
                .chat
                .map(|_| warning(tr!(chat.agent.removed), vec![new_chat]));
        };
        let name = &agent.name;
        let words = match agent.status() {
            AgentStatus::Ready | AgentStatus::NeedsSetup(Missing::Model) => return None,
            AgentStatus::Disabled => t_string!(i18n, chat.agent.is_disabled, name),
            AgentStatus::NeedsSetup(_) => t_string!(i18n, chat.agent.is_not_set_up, name),
        };
        let settings = link(tr!(chat.next.agent_settings), task.agent_settings());
        Some(warning(
            words,
            other_agents(task).chain([settings]).collect(),
        ))
    };
    maybe(note)
}

/// A button for each agent that a new chat could have instead.
fn other_agents(task: Task) -> impl Iterator<Item = AnyView> {
    let (i18n, is_free) = (use_i18n(), task.kind.get().is_none());
    let others = task.agents.get().into_iter();
    let others = others.filter(move |other| {
        is_free && other.is_ready() && Some(&other.id) != task.agent_id.get().as_ref()
    });
    others.map(move |other| {
        let words = t_string!(i18n, chat.next.switch_to, name = &other.name);
        button(words, move || task.choose_agent(Some(other.id.clone())))
    })
}

/// For a message that would go to the built-in agent while that has no model.
fn model_note(task: Task) -> AnyView {
    let is_missed = Memo::new(move |_| {
        let text = task.draft.text.read();
        !task.has_model()
            && match discuss::new_conversation(&text)
                .map(|(kind, _)| kind)
                .or(task.kind.get())
            {
                Some(ChatKind::Discuss) => discuss::mentions_agent(&text, &task.about.read().name),
                Some(ChatKind::Chat) => true,
                Some(ChatKind::AcpAgent) => false,
                None => task.agent_id.get().is_some_and(|agent| agent.is_built_in()),
            }
    });
    let note = move || {
        is_missed.get().then(|| {
            let words = match task.is_discussion() {
                true => tr!(chat.agent.needs_model_to_answer),
                false => tr!(chat.agent.needs_model),
            };
            let connect = link(tr!(chat.new.model), MODEL_SETTINGS.to_owned());
            warning(words, other_agents(task).chain([connect]).collect())
        })
    };
    maybe(note)
}

fn project_note(task: Task) -> AnyView {
    let i18n = use_i18n();
    let note = move || {
        let project = task.project.get()?;
        let name = &project.name;
        let words = match &project.state {
            ProjectState::Ready => return None,
            ProjectState::Cloning { progress } => {
                t_string!(i18n, chat.project.is_cloning, name, progress)
            }
            ProjectState::Failed { .. } => t_string!(i18n, chat.project.has_failed, name),
        };
        let projects = link(
            tr!(chat.next.projects),
            format!("/bots/{}/projects", task.bot),
        );
        Some(warning(words, vec![projects]))
    };
    maybe(note)
}

fn effort_note(task: Task) -> AnyView {
    let (i18n, reasons) = (use_i18n(), reasons(task));
    let note = move || {
        let is_missing = reasons.get() && task.effort.with(Option::is_none);
        let model = task.model.get().filter(|_| is_missing)?;
        let level = task.choices.get().effort?;
        let words = t_string!(i18n, chat.effort.unavailable, model = &model.name, level);
        let levels = model.efforts.into_iter();
        let levels = levels.map(|it| button(it.name, move || task.choose_effort(it.id.clone())));
        Some(warning(words, levels.collect()))
    };
    maybe(note)
}

fn image_note(task: Task) -> AnyView {
    let i18n = use_i18n();
    let has_image = Memo::new(move |_| {
        let files = task.draft.files.read();
        let quoted = task
            .draft
            .quote
            .get()
            .into_iter()
            .flat_map(|it| it.attachments);
        let mut all = files.iter().filter_map(|it| it.attachment()).chain(quoted);
        all.any(|attachment| attachment.image.is_some())
    });
    let note = move || {
        let model = task
            .model
            .get()
            .filter(|it| it.takes_images == Some(false) && has_image.get())?;
        let models = task.catalog.get().models;
        let find = |takes_images| models.iter().find(|it| it.takes_images == takes_images);
        let other = find(Some(true))
            .or_else(|| find(None))
            .cloned()
            .map(|other| {
                let words = t_string!(i18n, chat.next.switch_to, name = &other.name);
                button(words, move || task.choose_model(other.id.clone()))
            });
        let words = t_string!(i18n, chat.model.no_images, model = &model.name);
        Some(warning(words, Vec::from_iter(other)))
    };
    maybe(note)
}

fn upload_notes(task: Task) -> AnyView {
    let (i18n, draft) = (use_i18n(), task.draft);
    let failed = move || {
        let failed = draft.files.get().into_iter();
        failed.filter(|file| matches!(file.state, FileState::Failed(_) | FileState::Interrupted))
    };
    let note = move |file: crate::chat::draft::DraftFile| {
        let (key, name) = (file.key, file.name.clone());
        let problem = match &file.state {
            FileState::Failed(problem) => Some(problem.clone()),
            _ => None,
        };
        let may_pass = problem
            .as_ref()
            .is_some_and(|it| *it != Problem::AttachmentTooLarge);
        let words = Signal::derive(move || {
            let cause = match &problem {
                Some(problem) => problem_text(i18n, problem),
                None => t_string!(i18n, chat.files.interrupted).to_owned(),
            };
            format!("{name}: {cause}")
        });
        let retry = may_pass.then(|| button(tr!(common.try_again), move || file.retry()));
        let leave_out = button(tr!(chat.files.leave_out), move || draft.remove_file(key));
        warning(words, retry.into_iter().chain([leave_out]).collect())
    };
    view! { <For each=failed key=|file| file.key children=note /> }.into_any()
}
