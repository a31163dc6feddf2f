//! The work that a deletion would lose.

use berth_model::{BotId, ProjectId, review::UnsavedWork};
use leptos::prelude::*;

use super::parts::{block, counted, named, note, text, when, with_each};
use crate::{
    api,
    ui::{Call, effect},
    wording::{ProblemNote, tr},
};

const NAMED_FILES: usize = 12;

/// Names the uncommitted and unpushed work of a project, or else of the whole bot. It sets
/// `checked` once it has, or has said that it could not look.
pub fn unsaved_work(bot: BotId, project: Option<ProjectId>, checked: RwSignal<bool>) -> AnyView {
    let (call, found) = (Call::default(), RwSignal::new(None));
    effect(move || {
        checked.set(false);
        call.run(async move {
            found.try_set(Some(api::unsaved_work(bot, project).await?));
            Ok(())
        });
    });
    let has_failed = move || call.problem.read().is_some();
    let has_looked = move || has_failed() || call.succeeded.get();
    effect(move || checked.set(has_looked()));
    let failure = move || {
        let why = view! { <ProblemNote problem=call.problem /> }.into_any();
        vec![
            note("warning", vec![text("", tr!(review.unsaved.failed))]),
            why,
        ]
        .into_any()
    };
    let states = vec![
        when(
            move || !has_looked(),
            || text("help", tr!(review.unsaved.checking)),
        ),
        when(has_failed, failure),
        with_each(found, |work: Vec<UnsavedWork>| list(&work)),
    ];
    view! { <div class="unsaved-work" role="status">{states}</div> }.into_any()
}

pub(super) fn list(work: &[UnsavedWork]) -> AnyView {
    if work.iter().all(UnsavedWork::is_empty) {
        return text("help", tr!(review.unsaved.none));
    }
    let mut parts = vec![text("", tr!(review.unsaved.found))];
    parts.extend(work.iter().filter(|work| !work.is_empty()).map(in_folder));
    note("warning", parts)
}

fn in_folder(work: &UnsavedWork) -> AnyView {
    let mut lines = vec![text("file-path", work.directory.clone())];
    if !work.uncommitted.is_empty() {
        let label = match work.no_repository {
            true => tr!(review.unsaved.no_repository),
            false => tr!(review.unsaved.uncommitted),
        };
        let names: Vec<_> = work
            .uncommitted
            .iter()
            .take(NAMED_FILES)
            .map(|path| path.label())
            .collect();
        let rest = match work.uncommitted.len() - names.len() {
            0 => String::new(),
            more => format!(" … +{more}"),
        };
        lines.push(text("", named(label, names.join(", ") + &rest)));
    }
    for unpushed in &work.unpushed {
        lines.push(text(
            "",
            named(
                tr!(review.unsaved.unpushed),
                format!("{} ({})", unpushed.branch, unpushed.commits),
            ),
        ));
    }
    for (label, count) in [
        (tr!(review.unsaved.detached), work.detached_commits),
        (tr!(review.unsaved.stashes), work.stashes),
    ] {
        lines.extend((count > 0).then(|| text("", counted(label, count as usize))));
    }
    block("unsaved-folder", lines)
}
