//! What the review pane and the file browser show.

mod changes;
mod chat;
mod files;
mod git;
mod path;
mod problem;
mod rewind;

pub use changes::{
    Change, ChangeStatus, Diff, Extent, Line, Scope, Section, SnapshotId, TextDiff, TurnSnapshots,
};
pub use chat::{GitToken, Place, ReviewScope, RewindScope, TurnChanges};
pub use files::{Content, FileEntry, FileKind, Listing, Overwrite, Version};
pub use git::{
    Branch, GitStatus, Head, Identity, Pulled, PushPlan, Unpushed, UnsavedWork, Upstream, Worktree,
};
pub use path::FilePath;
pub use problem::ReviewProblem;
pub use rewind::{Doubt, Reversal, RewindAction, RewindFile, RewindNotes, Span};

/// A larger file is left out of snapshots, so a rewind never touches it.
pub const SNAPSHOT_FILE_BYTES: u64 = 10 << 20;
/// A larger ignored file is left out too.
pub const IGNORED_FILE_BYTES: u64 = 1 << 20;
/// The largest text that is shown, compared or saved.
pub const TEXT_BYTES: u64 = 2 << 20;
pub const UPLOAD_BYTES: u64 = 1 << 30;
pub const LISTED_ENTRIES: usize = 5000;
