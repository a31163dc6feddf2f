//! The Detail Page's Files tab: any project or worktree, and deleting worktrees.

use berth_model::{
    BotId, Problem, Project, ProjectId, ProjectState,
    review::{Place, ReviewProblem, Worktree},
};
use leptos::prelude::*;

use super::{
    fetched::fetched,
    files::{self, Cursor},
    parts::{Control, anew, block, button, icon_button, named, text, when, with_each},
    unsaved,
};
use crate::{
    api, paths,
    ui::{Call, Dialog, Empty, Select, use_page},
    wording::{ProblemNote, tr},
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
            <Empty icon="folder" title=tr!(review.files.no_project) help=tr!(review.files.no_project_help)>
                <a class="button" href=paths::at(format!("/bots/{bot}/projects"))>{tr!(review.files.go_to_projects)}</a>
            </Empty>
        }
        .into_any()
    };
    vec![
        when(move || ready.read().is_empty(), none),
        when(
            move || interactive.get() && !ready.read().is_empty(),
            move || of_projects(bot, ready),
        ),
    ]
    .into_any()
}

fn of_projects(bot: BotId, projects: Signal<Vec<Project>>) -> AnyView {
    let picked = RwSignal::new(String::new());
    let project = Memo::new(move |_| {
        let (projects, picked) = (projects.read(), picked.get());
        let found = projects
            .iter()
            .find(|project| project.id.to_string() == picked);
        found.or(projects.first()).map(|project| project.id)
    });
    let options = Signal::derive(move || {
        projects
            .get()
            .into_iter()
            .map(|it| (it.id.to_string(), it.name))
            .collect()
    });
    let select =
        view! { <Select label=tr!(review.files.project) options value=picked /> }.into_any();
    block(
        "files-tab",
        vec![
            select,
            with_each(project, move |project| of_project(bot, project)),
        ],
    )
}

fn of_project(bot: BotId, project: ProjectId) -> AnyView {
    let worktrees = fetched(bot, move || Some(api::worktrees(bot, project)));
    let picked = RwSignal::new(None::<String>);
    let place = Memo::new(move |_| {
        let exists = |directory: &String| {
            worktrees
                .value
                .read()
                .iter()
                .flatten()
                .any(|it| it.directory == *directory)
        };
        Place {
            project,
            worktree: picked.get().filter(exists),
        }
    });
    let folder = move |icon, label, directory: Option<String>| {
        let own = directory.clone();
        Control::new("button ghost", Some(icon), label)
            .pressed(move || place.read().worktree == own)
            .view(move || picked.set(directory.clone()))
    };
    let (deleting, doomed) = (RwSignal::new(false), RwSignal::new(String::new()));
    let list = move |worktrees: Vec<Worktree>| {
        let own = (!worktrees.is_empty()).then(|| folder("folder", tr!(review.files.root), None));
        let others = worktrees.into_iter().map(|Worktree { directory, branch }| {
            let name = branch.unwrap_or_else(|| directory.clone());
            let open = folder("git-fork", name.clone().into(), Some(directory.clone()));
            let delete = icon_button(
                "trash-2",
                named(tr!(review.worktree.delete), name),
                move || {
                    doomed.set(directory.clone());
                    deleting.set(true);
                },
            );
            block("worktree", vec![open, delete])
        });
        own.into_iter().chain(others).collect::<Vec<_>>().into_any()
    };
    view! {
        <div class="worktrees" role="group" aria-label=tr!(review.worktree.title)>
            {with_each(worktrees.value, list)}
            <ProblemNote problem=worktrees.state.problem />
        </div>
        {anew(move || place.with(|_| ()), move || files::browser(bot, place.get(), Cursor::default()))}
        <Dialog open=deleting title=tr!(review.worktree.delete)>
            {delete_form(bot, project, doomed.get_untracked(), deleting)}
        </Dialog>
    }
    .into_any()
}

/// The first try never forces. If it would lose work, the form names that and asks again.
fn delete_form(bot: BotId, project: ProjectId, directory: String, open: RwSignal<bool>) -> AnyView {
    let (call, at_stake) = (Call::default(), RwSignal::new(None));
    let (plain, anyway) = (tr!(common.delete), tr!(review.worktree.delete_anyway));
    let label = Signal::derive(move || {
        if at_stake.read().is_some() {
            anyway.get()
        } else {
            plain.get()
        }
    });
    let name = text("file-path", directory.clone());
    let delete = move || {
        let (directory, force) = (directory.clone(), at_stake.read().is_some());
        call.run(async move {
            match api::remove_worktree(bot, project, directory, force).await {
                Ok(()) => _ = open.try_set(false),
                Err(api::ApiError(Problem::Review(ReviewProblem::WouldLoseWork(work)))) => {
                    _ = at_stake.try_set(Some(work))
                }
                Err(error) => return Err(error),
            }
            Ok(())
        });
    };
    let actions = vec![
        button("button", None, tr!(common.cancel), move || open.set(false)),
        Control::new("button danger solid", None, label)
            .disabled(move || call.pending.get())
            .view(delete),
    ];
    vec![
        name,
        text("muted", tr!(review.worktree.delete_help)),
        with_each(at_stake, |work: Vec<_>| unsaved::list(&work)),
        view! { <ProblemNote problem=call.problem /> }.into_any(),
        block("actions end", actions),
    ]
    .into_any()
}
