//! What a refusal from the workspace is about.

use berth_model::review::{
    FilePath,
    ReviewProblem::{self, *},
    UnsavedWork,
};
use itertools::Itertools;

const NAMED_FILES: usize = 100;

/// A tool's own text or the files concerned, and otherwise empty.
pub fn problem_detail(problem: &ReviewProblem) -> String {
    match problem {
        RewindInterrupted { detail, .. }
        | LocalChangesInTheWay { detail }
        | CommitRefused { detail }
        | Forbidden { detail }
        | Unreachable { detail }
        | PushRefused { detail }
        | NeedsLfs { detail }
        | Incomplete { detail }
        | RepositoryOutside { detail }
        | Failed { detail } => detail.trim().to_owned(),
        ChangedMeanwhile { paths }
        | CannotRewind { paths }
        | Conflicts { paths }
        | UnpushedSubmodules { paths } => lines(paths),
        WouldLoseWork(work) => {
            let folder = |it: &UnsavedWork| format!("{}\n{}", it.directory, lines(&it.uncommitted));
            work.iter().map(folder).join("\n")
        }
        _ => String::new(),
    }
}

fn lines(paths: &[FilePath]) -> String {
    let more = (paths.len() > NAMED_FILES).then_some("…".into());
    let names = paths.iter().take(NAMED_FILES).map(FilePath::label);
    names.chain(more).join("\n")
}
