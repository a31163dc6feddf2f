//! What a refusal from the workspace is about.

use berth_model::review::{
    FilePath,
    ReviewProblem::{self, *},
};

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
        | Failed { detail } => detail.trim().to_owned(),
        ChangedMeanwhile { paths } | CannotRewind { paths } | Conflicts { paths } => lines(paths),
        WouldLoseWork(work) => {
            let folders = work
                .iter()
                .map(|work| format!("{}\n{}", work.directory, lines(&work.uncommitted)));
            folders.collect::<Vec<_>>().join("\n")
        }
        _ => String::new(),
    }
}

fn lines(paths: &[FilePath]) -> String {
    let mut names: Vec<_> = paths
        .iter()
        .take(NAMED_FILES)
        .map(FilePath::label)
        .collect();
    names.extend((paths.len() > NAMED_FILES).then_some("…".into()));
    names.join("\n")
}
