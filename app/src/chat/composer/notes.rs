//! What stands in the way of the next message, above the composer, each with its way out.

use berth_model::{
    AgentStatus, ChatKind, Choice, Missing, ModelOption, Problem, Project, ProjectState, discuss,
};
use leptos::prelude::*;

use super::project_notes::project_notes;
use crate::{
    BotTab, Route, SettingsTab,
    chat::{
        context::{ChatContext, use_chat_context},
        draft::{DraftFile, DraftStore, FileState},
    },
    i18n::{t_string, use_i18n},
    live::use_live,
    paths::at,
    ui::{Button, Icon, IconButton, LoadFailure, Show, maybe},
    wording::{ProblemNote, labelled, problem_text, tr},
};

pub fn notes(waiting_for_uploads: RwSignal<bool>) -> AnyView {
    let context = use_chat_context();
    let draft = context.draft;
    let live = use_live();
    // An unsent message has its own line about the connection.
    let offline = move || draft.offline.get() && draft.outbox.read().is_empty();
    let misses_model = Memo::new(move |_| misses_model(context));
    let has_image = Memo::new(move |_| {
        let quoted = draft.quote.get().into_iter().flat_map(|it| it.attachments);
        quoted
            .chain(draft.attachments())
            .any(|it| it.image.is_some())
    });
    let low_meter = crate::chat::usage::meter_warning(context);
    let has_failed = |file: &DraftFile| file.state.has_failed();
    let failed = move || draft.files.get().into_iter().filter(has_failed);
    view! {
        <div class="composer-notes">
            <Show when=move || draft.problem.read().is_some()>
                <div class="dismissable">
                    <ProblemNote problem=draft.problem />
                    <IconButton icon=Icon::X label=tr!(common.close) on_press=move || draft.problem.set(None) />
                </div>
            </Show>
            <LoadFailure problem=context.load_problem on_retry=move || live.catch_up() />
            <Show when=offline>{warning(tr!(chat.composer.offline), [])}</Show>
            <Show when=draft.unsaved>{warning(tr!(chat.composer.unsaved), [])}</Show>
            {maybe(move || agent_note(context))}
            {maybe(move || low_meter.get().map(|words| warning(Signal::<String>::from(words), [])))}
            {maybe(move || misses_model.get().then(|| model_note(context)))}
            {maybe(move || project_note(context))}
            {project_notes(context)}
            {maybe(move || effort_note(context))}
            {maybe(move || image_note(context, has_image))}
            <For each=failed key=|file| file.key children=move |file| upload_note(draft, file) />
            <Show when=waiting_for_uploads>
                <p class="note" role="status">{tr!(chat.files.waiting)}</p>
            </Show>
        </div>
    }
    .into_any()
}

pub fn warning(
    words: impl Into<Signal<String>>,
    ways_out: impl IntoIterator<Item = AnyView>,
) -> AnyView {
    view! {
        <div class="note warning" role="status">
            <Icon name=Icon::TriangleAlert />
            <div class="actions"><p>{words.into()}</p>{Vec::from_iter(ways_out)}</div>
        </div>
    }
    .into_any()
}

pub fn button(
    words: impl Into<Signal<String>>,
    on_press: impl Fn() + Send + Sync + 'static,
) -> AnyView {
    let label: Signal<String> = words.into();
    view! { <Button label on_press /> }.into_any()
}

pub fn link(words: Signal<String>, href: impl std::fmt::Display) -> AnyView {
    view! { <a class="button" href=at(href)>{words}</a> }.into_any()
}

fn agent_note(context: ChatContext) -> Option<AnyView> {
    let i18n = use_i18n();
    let Some(agent) = context.agent.get() else {
        // The page for a new chat has its own steps for a bot with no agent.
        context.chat?;
        let new_chat = link(tr!(chat.new.title), Route::NewChat(context.bot));
        return Some(warning(tr!(chat.agent.removed), [new_chat]));
    };
    let name = &agent.name;
    let words = match agent.status() {
        AgentStatus::Ready | AgentStatus::NeedsSetup(Missing::Model) => return None,
        AgentStatus::Disabled => t_string!(i18n, chat.agent.is_disabled, name),
        AgentStatus::NeedsSetup(_) => t_string!(i18n, chat.agent.is_not_set_up, name),
    };
    let settings = link(tr!(chat.next.agent_settings), context.agent_settings());
    Some(warning(words, other_agents(context).chain([settings])))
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

/// Whether the message would go to the built-in agent while that has no model.
fn misses_model(context: ChatContext) -> bool {
    let text = context.draft.text.read();
    let new_kind = discuss::new_conversation(&text).map(|(kind, _)| kind);
    let is_for_built_in = || match new_kind.or(context.kind.get()) {
        Some(ChatKind::Discuss) => discuss::mentions_agent(&text, &context.about.read().name),
        Some(ChatKind::Chat) => true,
        Some(ChatKind::AcpAgent) => false,
        None => context.agent_id.get().is_some_and(|it| it.is_built_in()),
    };
    !context.has_model() && is_for_built_in()
}

fn model_note(context: ChatContext) -> AnyView {
    let words = match context.is_discussion() {
        true => tr!(chat.agent.needs_model_to_answer),
        false => tr!(chat.agent.needs_model),
    };
    let connect = link(tr!(chat.new.model), Route::Settings(SettingsTab::Models));
    warning(words, other_agents(context).chain([connect]))
}

fn project_note(context: ChatContext) -> Option<AnyView> {
    let i18n = use_i18n();
    let Project { name, state, .. } = context.project.get()?;
    let words = match state {
        ProjectState::Ready => return None,
        ProjectState::Cloning { progress } => {
            t_string!(i18n, chat.project.is_cloning, name, progress)
        }
        ProjectState::Failed { .. } => t_string!(i18n, chat.project.has_failed, name),
    };
    let projects = Route::Bot(context.bot, BotTab::Projects);
    Some(warning(words, [link(tr!(chat.next.projects), projects)]))
}

fn effort_note(context: ChatContext) -> Option<AnyView> {
    let i18n = use_i18n();
    let is_missed = |it: &ModelOption| !it.efforts.is_empty() && context.effort.read().is_none();
    let model = context.model.get().filter(is_missed)?;
    let level = context.choices.get().effort?;
    let words = t_string!(i18n, chat.effort.unavailable, model = &model.name, level);
    let choose = |it: Choice| button(it.name, move || context.choose_effort(it.id.clone()));
    Some(warning(words, model.efforts.into_iter().map(choose)))
}

fn image_note(context: ChatContext, has_image: Memo<bool>) -> Option<AnyView> {
    let i18n = use_i18n();
    let is_blind = |it: &ModelOption| it.takes_images == Some(false) && has_image.get();
    let model = context.model.get().filter(is_blind)?;
    let models = context.catalog.get().models;
    let find = |takes_images| models.iter().find(|it| it.takes_images == takes_images);
    let other = find(Some(true)).or(find(None)).cloned().map(|other| {
        let words = t_string!(i18n, chat.next.switch_to, name = &other.name);
        button(words, move || context.choose_model(other.id.clone()))
    });
    let words = t_string!(i18n, chat.model.no_images, model = &model.name);
    Some(warning(words, other))
}

fn upload_note(draft: DraftStore, file: DraftFile) -> AnyView {
    let i18n = use_i18n();
    let cause = match file.state.clone() {
        FileState::Failed(problem) => {
            Signal::derive(move || problem_text(i18n.get_locale(), &problem))
        }
        _ => tr!(chat.files.interrupted),
    };
    let may_pass =
        matches!(&file.state, FileState::Failed(it) if *it != Problem::AttachmentTooLarge);
    let words = labelled(file.name.clone().into(), cause);
    let key = file.key;
    let retry = may_pass.then(|| button(tr!(common.try_again), move || file.retry()));
    let leave_out = button(tr!(chat.files.leave_out), move || draft.remove_file(key));
    warning(words, retry.into_iter().chain([leave_out]))
}
