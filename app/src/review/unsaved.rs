//! The work that a deletion would lose.

use berth_model::review::{FilePath, UnsavedWork};
use itertools::Itertools;
use leptos::prelude::*;

use crate::{
    live::Loaded,
    ui::{Note, Show, Tone, keyed},
    wording::{ProblemNote, counted, labelled, tr},
};

const NAMED_FILES: usize = 12;

/// Names the uncommitted and unpushed work that has been `found`, or says that it could not look.
pub fn unsaved_work(found: Loaded<Vec<UnsavedWork>>) -> AnyView {
    view! {
        <div class="unsaved-work" role="status">
            <Show when=move || found.is_loading()><span class="help">{tr!(review.unsaved.checking)}</span></Show>
            <Show when=move || found.problem().is_some()>
                <Note tone=Tone::Warning>{tr!(review.unsaved.failed)}</Note>
                <ProblemNote problem=move || found.problem() />
            </Show>
            {keyed(move || found.get(), |work| list(&work))}
        </div>
    }
    .into_any()
}

pub(super) fn list(work: &[UnsavedWork]) -> AnyView {
    let at_stake = work.iter().filter(|work| !work.is_empty());
    let folders: Vec<_> = at_stake.map(in_folder).collect();
    match folders.is_empty() {
        true => view! { <span class="help">{tr!(review.unsaved.none)}</span> }.into_any(),
        false => view! { <Note tone=Tone::Warning><span>{tr!(review.unsaved.found)}</span>{folders}</Note> }.into_any(),
    }
}

pub(super) fn some_names(paths: &[FilePath]) -> String {
    let names = paths
        .iter()
        .take(NAMED_FILES)
        .map(FilePath::label)
        .join(", ");
    match paths.len().saturating_sub(NAMED_FILES) {
        0 => names,
        more => format!("{names} … +{more}"),
    }
}

fn in_folder(work: &UnsavedWork) -> AnyView {
    let mut lines = Vec::new();
    if !work.uncommitted.is_empty() {
        let label = match work.no_repository {
            true => tr!(review.unsaved.no_repository),
            false => tr!(review.unsaved.uncommitted),
        };
        lines.push(labelled(label, some_names(&work.uncommitted)));
    }
    if !work.ignored.is_empty() {
        lines.push(labelled(
            tr!(review.unsaved.ignored),
            some_names(&work.ignored),
        ));
    }
    for unpushed in &work.unpushed {
        let branch = format!("{} ({})", unpushed.branch, unpushed.commits);
        lines.push(labelled(tr!(review.unsaved.unpushed), branch));
    }
    for (label, count) in [
        (tr!(review.unsaved.detached), work.detached_commits),
        (tr!(review.unsaved.stashes), work.stashes),
    ] {
        lines.extend((count > 0).then(|| counted(label, count as usize)));
    }
    let line = |words| view! { <span>{words}</span> };
    let lines = lines.into_iter().map(line).collect_view();
    view! { <div class="unsaved-folder"><span class="file-path">{work.directory.clone()}</span>{lines}</div> }.into_any()
}
