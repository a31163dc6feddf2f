//! The Detail Page's Files tab: any project or worktree, and deleting worktrees.

use berth_model::{
    BotId, Problem, Project, ProjectId, ProjectState, Topic,
    review::{Place, ReviewProblem, Worktree},
};
use leptos::prelude::*;

use super::{
    files::{self, Cursor},
    unsaved,
};
use crate::{
    BotTab, Route, api,
    live::Loaded,
    paths::at,
    ui::{Button, Call, Dialog, Empty, Icon, IconButton, Look, Select, Show, keyed, use_page},
    wording::{ProblemNote, labelled, tr},
};

/// The files of the bot's projects and their worktrees.
pub fn files_tab(bot: BotId, projects: Signal<Vec<Project>>) -> AnyView {
    let interactive = use_page().interactive;
    let ready = Signal::derive(move || {
        let mut projects = projects.get();
        projects.retain(|project| project.state == ProjectState::Ready);
        projects
    });
    let none = move || {
        view! {
            <Empty icon=Icon::Folder title=tr!(review.files.no_project) help=tr!(review.files.no_project_help)>
                <a class="button" href=at(Route::Bot(bot, BotTab::Projects))>{tr!(review.files.go_to_projects)}</a>
            </Empty>
        }
    };
    view! {
        <Show when=move || !ready.read().is_empty() fallback=none>
            <Show when=interactive>{of_projects(bot, ready)}</Show>
        </Show>
    }
    .into_any()
}

fn of_projects(bot: BotId, projects: Signal<Vec<Project>>) -> AnyView {
    let picked = RwSignal::new(String::new());
    let option = |project: &Project| (project.id.to_string(), project.name.clone());
    let options = Signal::derive(move || projects.read().iter().map(option).collect());
    let project = Memo::new(move |_| {
        let projects = projects.read();
        let found = projects.iter().find(|it| it.id.to_string() == picked.get());
        found.or(projects.first()).map(|project| project.id)
    });
    view! {
        <div class="files-tab">
            <Select label=tr!(review.files.project) options value=picked />
            {keyed(move || project.get(), move |project| of_project(bot, project))}
        </div>
    }
    .into_any()
}

fn of_project(bot: BotId, project: ProjectId) -> AnyView {
    let worktrees =
        Loaded::in_browser(move || api::worktrees(bot, project)).follow(Topic::Files(bot));
    let picked = RwSignal::new(None::<String>);
    let place = Memo::new(move |_| {
        let exists = |directory: &String| {
            worktrees.with(|all| all.iter().any(|it| it.directory == *directory)) == Some(true)
        };
        Place {
            project,
            worktree: picked.get().filter(exists),
        }
    });
    let folder = move |icon: Icon, label: Signal<String>, directory: Option<String>| {
        let own = directory.clone();
        let pressed = move || place.read().worktree == own;
        view! { <Button look=Look::Ghost icon label pressed on_press=move || picked.set(directory.clone()) /> }
    };
    let deleting = RwSignal::new(false);
    let to_delete = RwSignal::new(String::new());
    let worktree = move |Worktree { directory, branch }| {
        let name = branch.unwrap_or_else(|| directory.clone());
        let open = folder(Icon::GitFork, name.clone().into(), Some(directory.clone()));
        let label = labelled(tr!(review.worktree.delete), name);
        let on_press = move || {
            to_delete.set(directory.clone());
            deleting.set(true);
        };
        view! { <div class="worktree">{open}<IconButton icon=Icon::Trash2 label on_press /></div> }
    };
    let list = move |worktrees: Vec<Worktree>| {
        let own =
            (!worktrees.is_empty()).then(|| folder(Icon::Folder, tr!(review.files.root), None));
        (own, worktrees.into_iter().map(worktree).collect_view())
    };
    view! {
        <div class="worktrees" role="group" aria-label=tr!(review.worktree.title)>
            {keyed(move || worktrees.get(), list)}
            <ProblemNote problem=move || worktrees.problem() />
        </div>
        {keyed(move || Some(place.get()), move |place| files::browser(bot, place, Cursor::default()))}
        <Dialog open=deleting title=tr!(review.worktree.delete)>
            {delete_form(bot, project, to_delete.get_untracked(), deleting)}
        </Dialog>
    }
    .into_any()
}

/// If it would lose work that has not been shown, the form names that and asks again.
fn delete_form(bot: BotId, project: ProjectId, directory: String, open: RwSignal<bool>) -> AnyView {
    let call = Call::default();
    let at_stake = RwSignal::new(None);
    let has_grown = RwSignal::new(false);
    let label = tr!(if at_stake.read().is_some() => review.worktree.delete_anyway, common.delete);
    let name = directory.clone();
    let delete = move || {
        let directory = directory.clone();
        let shown = at_stake.get();
        call.run(async move {
            match api::remove_worktree(bot, project, directory, false, shown).await {
                Ok(()) => _ = open.try_set(false),
                Err(api::ApiError(Problem::Review(ReviewProblem::WouldLoseWork(work)))) => {
                    has_grown.try_set(at_stake.try_get_untracked().flatten().is_some());
                    at_stake.try_set(Some(work));
                }
                Err(error) => return Err(error),
            }
            Ok(())
        });
    };
    view! {
        <span class="file-path">{name}</span>
        <span class="muted">{tr!(review.worktree.delete_help)}</span>
        <Show when=has_grown><p role="alert">{tr!(review.unsaved.grown)}</p></Show>
        {keyed(move || at_stake.get(), |work: Vec<_>| unsaved::list(&work))}
        <ProblemNote problem=call.problem />
        <div class="actions end">
            <Button label=tr!(common.cancel) on_press=move || open.set(false) />
            <Button look=Look::SolidDanger label disabled=call.pending on_press=delete />
        </div>
    }
    .into_any()
}
