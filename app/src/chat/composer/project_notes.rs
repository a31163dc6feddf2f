//! Notes above the composer on the project: its set-up, what its checkout lacks, and files that are off.

use berth_model::{
    AgentId, EnvironmentState, FilesOff, Project, ProjectState, Recipe, Topic, review::Place,
};
use futures::{TryFutureExt, future::OptionFuture};
use leptos::prelude::*;

use super::notes::{button, link, warning};
use crate::{
    BotTab, Route, api,
    chat::context::ChatContext,
    deferred::Deferred,
    environment::{Folder, load_proposal},
    live::Loaded,
    storage,
    ui::{Call, Dialog, Icon, IconButton, Spinner, keyed, maybe},
    wording::{ProblemNote, tr},
};

pub fn project_notes(context: ChatContext) -> AnyView {
    let is_ready = |project: &Project| project.state == ProjectState::Ready;
    let id = move || context.project.get().filter(is_ready).map(|it| it.id);
    keyed(id, move |project| {
        let place = StoredValue::new(Place {
            project,
            worktree: context.worktree.get_value(),
        });
        let first = context.project.get_untracked()?;
        let project = Memo::new(move |last| {
            context
                .project
                .get()
                .unwrap_or_else(|| last.unwrap_or(&first).clone())
        });
        let lacks_parts = Memo::new(move |_| project.read().incomplete.is_some());
        let projects = Route::Bot(context.bot, BotTab::Projects);
        let incomplete = move || {
            warning(
                tr!(bot.projects.incomplete),
                [link(tr!(chat.next.projects), projects)],
            )
        };
        Some(view! {
            {environment_note(context, place, project.into())}
            {maybe(move || lacks_parts.get().then(incomplete))}
            {keyed(move || context.agent_id.get(), move |agent| files_off(context, place, agent))}
        })
    })
}

fn note(
    icon: impl IntoView + 'static,
    words: impl IntoView + 'static,
    ways_out: impl IntoView + 'static,
) -> AnyView {
    view! { <div class="note project-note" role="status">{icon}<div class="actions"><p>{words}</p>{ways_out}</div></div> }.into_any()
}

fn environment_note(
    context: ChatContext,
    place: StoredValue<Place>,
    project: Signal<Project>,
) -> AnyView {
    let bot = context.bot;
    let is_new = load_proposal(bot, move || {
        api::proposal(bot, place.get_value()).map_ok(|it| it.is_new)
    });
    let has_work = Memo::new(move |_| project.read().recipe.as_ref().is_some_and(Recipe::has_work));
    let state = Loaded::in_browser(move || {
        let run = OptionFuture::from(
            has_work
                .get()
                .then(|| api::environment_run(bot, place.get_value(), 0)),
        );
        async move { Ok(run.await.transpose()?.flatten().map(|run| run.state)) }
    });
    let state = state.follow(Topic::Environments(bot));
    let open = RwSignal::new(false);
    let ask_agent = Callback::new(move |text: String| {
        open.set(false);
        match context.chat {
            Some(_) => context.tell_agent(text),
            // The person still chooses the agent and the mode of a new chat.
            None => context.draft.append(&text),
        }
    });
    let managed = context.about.read_untracked().managed;
    let network = Signal::derive(move || context.about.read().settings.network);
    let folder = Folder {
        bot,
        place,
        project,
        managed,
        network,
        ask_agent,
    };
    let show = move |words| button(words, move || open.set(true));
    let line = move || match (state.get().flatten(), is_new.get()) {
        (Some(EnvironmentState::Running), _) => Some(note(
            Spinner(),
            tr!(environment.running),
            show(tr!(environment.show_log)),
        )),
        (_, Some(true)) => {
            let words =
                tr!(if has_work.get() => environment.note_changed, environment.note_proposed);
            Some(note(
                view! { <Icon name=Icon::Wrench /> },
                words,
                show(tr!(environment.review)),
            ))
        }
        (Some(EnvironmentState::Failed), _) => Some(warning(
            tr!(environment.failed),
            [show(tr!(environment.show_log))],
        )),
        (Some(EnvironmentState::Cancelled), _) => Some(warning(
            tr!(environment.cancelled),
            [show(tr!(environment.review))],
        )),
        _ => None,
    };
    let card = move || {
        provide_context(folder);
        Deferred::EnvironmentCard.view()
    };
    view! { {maybe(line)}<Dialog open title=tr!(environment.title)>{card()}</Dialog> }.into_any()
}

fn files_off(context: ChatContext, place: StoredValue<Place>, agent: AgentId) -> AnyView {
    let bot = context.bot;
    let key = StoredValue::new(format!(
        "berth.files-off.{}.{agent}",
        place.read_value().project
    ));
    let off = Loaded::in_browser(move || api::files_off(bot, agent.clone(), place.get_value()))
        .follow(Topic::Projects(bot));
    let dismissals = Trigger::new();
    let call = Call::default();
    let managed = context.about.read_untracked().managed;
    let trust = move || {
        off.change(
            call,
            api::trust_project(bot, place.read_value().project, true),
        )
    };
    // Until the files change, a note that was closed stays so.
    let dismiss = move || {
        storage::write(
            &key.read_value(),
            serde_json::to_string(&off.get()).ok().as_deref(),
        );
        dismissals.notify();
    };
    let adopt = move || {
        call.run(
            api::import_home_skills(bot)
                .map_ok(move |_| _ = key.try_with_value(|_| untrack(dismiss))),
        )
    };
    maybe(move || {
        dismissals.track();
        let found = off.get().filter(|it| *it != FilesOff::default())?;
        if storage::read(&key.read_value()) == serde_json::to_string(&found).ok() {
            return None;
        }
        let line = |words: Signal<String>, files: Vec<String>, way_out: Option<AnyView>| {
            let way_out = way_out.filter(|_| managed);
            let names = files.join(", ");
            (!files.is_empty()).then(|| view! { <div class="actions"><p>{words}" "<code>{names}</code></p>{way_out}</div> })
        };
        Some(view! {
            <div class="dismissable project-note">
                <div class="note" role="status">
                    <Icon name=Icon::Info />
                    <div>
                        {line(tr!(skills.off_untrusted), found.untrusted, Some(button(tr!(skills.trust), trust)))}
                        {line(tr!(skills.off_rules), found.allow_rules, None)}
                        {line(tr!(skills.off_built_in), found.unsupported, None)}
                        {line(tr!(skills.off_home), found.in_home, Some(button(tr!(skills.adopt), adopt)))}
                    </div>
                </div>
                <IconButton icon=Icon::X label=tr!(common.close) on_press=dismiss />
            </div>
            <ProblemNote problem=call.problem />
        })
    })
}
