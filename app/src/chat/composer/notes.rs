//! What stands in the way of the next message, above the composer, each with its way out.

use berth_model::{AgentStatus, ChatKind, Missing, Problem, ProjectState, discuss};
use leptos::prelude::*;

use super::model::reasons;
use crate::{
    BotTab, Route, SettingsTab,
    chat::{
        context::{ChatContext, use_chat_context},
        draft::FileState,
    },
    i18n::{t_string, use_i18n},
    live::use_live,
    paths::at,
    ui::{Button, Icon, IconButton, LoadFailure, Show, maybe},
    wording::{ProblemNote, problem_text, tr},
};

pub fn notes(waiting_for_uploads: RwSignal<bool>) -> AnyView {
    let context = use_chat_context();
    let draft = context.draft;
    let live = use_live();
    let problem = move || {
        draft.problem.with(Option::is_some).then(|| {
            view! {
                <div class="dismissable">
                    <ProblemNote problem=draft.problem />
                    <IconButton icon=Icon::X label=tr!(common.close) on_press=move || draft.problem.set(None) />
                </div>
            }
        })
    };
    let plain = |shown: Signal<bool>, words: Signal<String>| {
        let shown = Memo::new(move |_| shown.get());
        move || shown.get().then(|| warning(words, Vec::new()))
    };
    // An unsent message has its own line about the connection.
    let offline = Signal::derive(move || draft.offline.get() && draft.outbox.read().is_empty());
    view! {
        <div class="composer-notes">
            {maybe(problem)}
            <LoadFailure problem=context.load_problem on_retry=move || live.catch_up() />
            {plain(offline, tr!(chat.composer.offline))}
            {plain(draft.unsaved.into(), tr!(chat.composer.unsaved))}
            {agent_note(context)}
            {model_note(context)}
            {project_note(context)}
            {effort_note(context)}
            {image_note(context)}
            {upload_notes(context)}
            <Show when=waiting_for_uploads>
                <p class="note" role="status">{tr!(chat.files.waiting)}</p>
            </Show>
        </div>
    }
    .into_any()
}

fn warning(words: impl Into<Signal<String>>, ways_out: Vec<AnyView>) -> AnyView {
    view! {
        <div class="note warning" role="status">
            <Icon name=Icon::TriangleAlert />
            <div class="actions"><p>{words.into()}</p>{ways_out}</div>
        </div>
    }
    .into_any()
}

fn button(
    words: impl Into<Signal<String>>,
    on_press: impl Fn() + Send + Sync + 'static,
) -> AnyView {
    let label: Signal<String> = words.into();
    view! { <Button label on_press /> }.into_any()
}

fn link(words: Signal<String>, href: impl std::fmt::Display) -> AnyView {
    view! { <a class="button" href=at(href)>{words}</a> }.into_any()
}

fn agent_note(context: ChatContext) -> AnyView {
    let i18n = use_i18n();
    let note = move || {
        let Some(agent) = context.agent.get() else {
            // The page for a new chat has its own steps for a bot with no agent.
            let new_chat = link(tr!(chat.new.title), Route::NewChat(context.bot));
            return context
                .chat
                .map(|_| warning(tr!(chat.agent.removed), vec![new_chat]));
        };
        let name = &agent.name;
        let words = match agent.status() {
            AgentStatus::Ready | AgentStatus::NeedsSetup(Missing::Model) => return None,
            AgentStatus::Disabled => t_string!(i18n, chat.agent.is_disabled, name),
            AgentStatus::NeedsSetup(_) => t_string!(i18n, chat.agent.is_not_set_up, name),
        };
        let settings = link(tr!(chat.next.agent_settings), context.agent_settings());
        Some(warning(
            words,
            other_agents(context).chain([settings]).collect(),
        ))
    };
    maybe(note)
}

/// A button for each agent that a new chat could have instead.
fn other_agents(context: ChatContext) -> impl Iterator<Item = AnyView> {
    let i18n = use_i18n();
    let is_free = context.kind.get().is_none();
    let others = context.agents.get().into_iter();
    let others = others.filter(move |other| {
        is_free && other.is_ready() && Some(&other.id) != context.agent_id.get().as_ref()
    });
    others.map(move |other| {
        let words = t_string!(i18n, chat.next.switch_to, name = &other.name);
        button(words, move || context.choose_agent(Some(other.id.clone())))
    })
}

/// For a message that would go to the built-in agent while that has no model.
fn model_note(context: ChatContext) -> AnyView {
    let is_missed = Memo::new(move |_| {
        let text = context.draft.text.read();
        !context.has_model()
            && match discuss::new_conversation(&text)
                .map(|(kind, _)| kind)
                .or(context.kind.get())
            {
                Some(ChatKind::Discuss) => {
                    discuss::mentions_agent(&text, &context.about.read().name)
                }
                Some(ChatKind::Chat) => true,
                Some(ChatKind::AcpAgent) => false,
                None => context
                    .agent_id
                    .get()
                    .is_some_and(|agent| agent.is_built_in()),
            }
    });
    let note = move || {
        is_missed.get().then(|| {
            let words = match context.is_discussion() {
                true => tr!(chat.agent.needs_model_to_answer),
                false => tr!(chat.agent.needs_model),
            };
            let connect = link(tr!(chat.new.model), Route::Settings(SettingsTab::Models));
            warning(words, other_agents(context).chain([connect]).collect())
        })
    };
    maybe(note)
}

fn project_note(context: ChatContext) -> AnyView {
    let i18n = use_i18n();
    let note = move || {
        let project = context.project.get()?;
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
            Route::Bot(context.bot, BotTab::Projects),
        );
        Some(warning(words, vec![projects]))
    };
    maybe(note)
}

fn effort_note(context: ChatContext) -> AnyView {
    let i18n = use_i18n();
    let reasons = reasons(context);
    let note = move || {
        let is_missing = reasons.get() && context.effort.with(Option::is_none);
        let model = context.model.get().filter(|_| is_missing)?;
        let level = context.choices.get().effort?;
        let words = t_string!(i18n, chat.effort.unavailable, model = &model.name, level);
        let levels = model.efforts.into_iter();
        let levels = levels.map(|it| button(it.name, move || context.choose_effort(it.id.clone())));
        Some(warning(words, levels.collect()))
    };
    maybe(note)
}

fn image_note(context: ChatContext) -> AnyView {
    let i18n = use_i18n();
    let has_image = Memo::new(move |_| {
        let files = context.draft.files.read();
        let quoted = context
            .draft
            .quote
            .get()
            .into_iter()
            .flat_map(|it| it.attachments);
        let mut all = files.iter().filter_map(|it| it.attachment()).chain(quoted);
        all.any(|attachment| attachment.image.is_some())
    });
    let note = move || {
        let model = context
            .model
            .get()
            .filter(|it| it.takes_images == Some(false) && has_image.get())?;
        let models = context.catalog.get().models;
        let find = |takes_images| models.iter().find(|it| it.takes_images == takes_images);
        let other = find(Some(true))
            .or_else(|| find(None))
            .cloned()
            .map(|other| {
                let words = t_string!(i18n, chat.next.switch_to, name = &other.name);
                button(words, move || context.choose_model(other.id.clone()))
            });
        let words = t_string!(i18n, chat.model.no_images, model = &model.name);
        Some(warning(words, Vec::from_iter(other)))
    };
    maybe(note)
}

fn upload_notes(context: ChatContext) -> AnyView {
    let i18n = use_i18n();
    let draft = context.draft;
    let failed = move || {
        let failed = draft.files.get().into_iter();
        failed.filter(|file| matches!(file.state, FileState::Failed(_) | FileState::Interrupted))
    };
    let note = move |file: crate::chat::draft::DraftFile| {
        let key = file.key;
        let name = file.name.clone();
        let problem = match &file.state {
            FileState::Failed(problem) => Some(problem.clone()),
            _ => None,
        };
        let may_pass = problem
            .as_ref()
            .is_some_and(|it| *it != Problem::AttachmentTooLarge);
        let words = Signal::derive(move || {
            let cause = match &problem {
                Some(problem) => problem_text(i18n.get_locale(), problem),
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
