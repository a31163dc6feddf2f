use derive_more::Display;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

use super::{FilePath, UnsavedWork};

/// Why an operation on a project's files or repository was refused. `detail` is a tool's own text.
#[derive(
    Clone, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantNames, Display,
)]
#[display("{self:?}")]
#[strum(serialize_all = "snake_case")]
pub enum ReviewProblem {
    BadPath,
    NotFound,
    /// A symbolic link leads out of the workspace.
    OutsideWorkspace,
    /// A folder, FIFO, socket or device.
    NotAFile,
    NotAFolder,
    NotText,
    AlreadyExists,
    PermissionDenied,
    TooLarge,
    UploadBrokenOff,
    /// Since it was read or previewed. Nothing was written.
    ChangedMeanwhile {
        paths: Vec<FilePath>,
    },
    /// The snapshot was pruned or lost.
    SnapshotGone,
    /// These are uncaptured, or a file that stays is in their way. Nothing was written.
    CannotRewind {
        paths: Vec<FilePath>,
    },
    /// Some files were written, and could not be put back. The rewind's Undo lists them.
    RewindInterrupted {
        detail: String,
    },
    NoRepository,
    /// An attached folder's repository lies outside it, in the folder that `detail` names.
    RepositoryOutside {
        detail: String,
    },
    NoCommits,
    BadBranchName,
    BranchExists,
    NoSuchBranch,
    /// Another worktree has it checked out.
    BranchInUse,
    DetachedHead,
    /// A merge, rebase, cherry-pick or revert waits to be finished.
    OperationInProgress,
    /// Its address, branch or commit is not the one that was shown.
    PushChanged,
    /// Another git command is running in it.
    RepositoryBusy,
    /// Uncommitted files would be overwritten.
    LocalChangesInTheWay {
        detail: String,
    },
    /// It goes on only for someone who has been shown all this.
    WouldLoseWork(Vec<UnsavedWork>),
    NothingToCommit,
    EmptyMessage,
    BadIdentity,
    /// Usually by a hook.
    CommitRefused {
        detail: String,
    },
    NoRemote,
    /// The remote is not reached over HTTP.
    UnsupportedRemote,
    /// The remote has no such branch to pull.
    NoUpstream,
    Authentication,
    /// The token lacks the right, or the gateway refuses the host.
    Forbidden {
        detail: String,
    },
    RemoteNotFound,
    Unreachable {
        detail: String,
    },
    /// The remote has commits that must be pulled first.
    NotFastForward,
    PushRefused {
        detail: String,
    },
    /// Nothing was merged.
    Conflicts {
        paths: Vec<FilePath>,
    },
    /// An incoming file needs a filter of the repository's, which a pull never runs. Nothing was merged.
    NeedsFilter,
    /// The repository uses Git LFS, and the workspace lacks that program.
    NeedsLfs {
        detail: String,
    },
    /// Submodules or Git LFS files could not be fetched. All else is done.
    Incomplete {
        detail: String,
    },
    /// The commits refer to commits of these submodules that no remote has. Nothing was pushed.
    UnpushedSubmodules {
        paths: Vec<FilePath>,
    },
    TimedOut,
    Failed {
        detail: String,
    },
}

impl std::error::Error for ReviewProblem {}
