//! Words a refusal from the workspace.

use berth_model::review::{
    FilePath,
    ReviewProblem::{self, *},
    UnsavedWork,
};
use itertools::Itertools;

use crate::{i18n::t_string, wording::I18n};

const NAMED_FILES: usize = 100;

/// What happened, and what to do next.
pub fn problem_text(i18n: I18n, problem: &ReviewProblem) -> String {
    let words = match problem {
        BadPath => t_string!(i18n, review.problem.bad_path),
        NotFound => t_string!(i18n, review.problem.not_found),
        OutsideWorkspace => t_string!(i18n, review.problem.outside_workspace),
        NotAFile => t_string!(i18n, review.problem.not_a_file),
        NotAFolder => t_string!(i18n, review.problem.not_a_folder),
        NotText => t_string!(i18n, review.problem.not_text),
        AlreadyExists => t_string!(i18n, review.problem.already_exists),
        PermissionDenied => t_string!(i18n, review.problem.permission_denied),
        TooLarge => t_string!(i18n, review.problem.too_large),
        UploadBrokenOff => t_string!(i18n, review.problem.upload_broken_off),
        ChangedMeanwhile { .. } => t_string!(i18n, review.problem.changed_meanwhile),
        SnapshotGone => t_string!(i18n, review.problem.snapshot_gone),
        CannotRewind { .. } => t_string!(i18n, review.problem.cannot_rewind),
        RewindInterrupted { .. } => t_string!(i18n, review.problem.rewind_interrupted),
        NoRepository => t_string!(i18n, review.problem.no_repository),
        NoCommits => t_string!(i18n, review.problem.no_commits),
        BadBranchName => t_string!(i18n, review.problem.bad_branch_name),
        BranchExists => t_string!(i18n, review.problem.branch_exists),
        NoSuchBranch => t_string!(i18n, review.problem.no_such_branch),
        BranchInUse => t_string!(i18n, review.problem.branch_in_use),
        DetachedHead => t_string!(i18n, review.problem.detached_head),
        OperationInProgress => t_string!(i18n, review.problem.operation_in_progress),
        LocalChangesInTheWay { .. } => t_string!(i18n, review.problem.local_changes),
        WouldLoseWork(_) => t_string!(i18n, review.problem.would_lose_work),
        NothingToCommit => t_string!(i18n, review.problem.nothing_to_commit),
        EmptyMessage => t_string!(i18n, review.problem.empty_message),
        BadIdentity => t_string!(i18n, review.problem.bad_identity),
        CommitRefused { .. } => t_string!(i18n, review.problem.commit_refused),
        NoRemote => t_string!(i18n, review.problem.no_remote),
        UnsupportedRemote => t_string!(i18n, review.problem.unsupported_remote),
        NoUpstream => t_string!(i18n, review.problem.no_upstream),
        Authentication => t_string!(i18n, review.problem.authentication),
        Forbidden { .. } => t_string!(i18n, review.problem.forbidden),
        RemoteNotFound => t_string!(i18n, review.problem.remote_not_found),
        Unreachable { .. } => t_string!(i18n, review.problem.unreachable),
        NotFastForward => t_string!(i18n, review.problem.not_fast_forward),
        PushRefused { .. } => t_string!(i18n, review.problem.push_refused),
        Conflicts { .. } => t_string!(i18n, review.problem.conflicts),
        NeedsFilter => t_string!(i18n, review.problem.needs_filter),
        TimedOut => t_string!(i18n, review.problem.timed_out),
        Failed { .. } => t_string!(i18n, review.problem.failed),
    };
    words.to_owned()
}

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
