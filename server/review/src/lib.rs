//! Snapshots, diffs, rewinds, git and files for one folder of a workspace.
//!
//! Every operation is a method of [`Folder`] and runs in one container (a pull in two), where it
//! needs git 2.38, GNU coreutils and findutils. Nothing of a workspace is opened on
//! the host. This crate knows nothing of users or the database.
//!
//! Dropping a future kills its container. Let those that write run to their end.

mod attribution;
mod branches;
mod changes;
mod checkout;
mod commit;
mod diff;
mod disk;
mod editing;
mod files;
mod fork;
mod git_moves;
mod ignored;
mod lfs;
mod locks;
mod modes;
mod note;
mod output;
mod push_check;
mod remote;
mod repository;
mod restore;
mod rewind;
mod runner;
mod sections;
mod snapshot;
mod store;
mod trees;
mod unsaved;
mod worktrees;

pub use attribution::{Circumstances, ClosedSpan, OpenSpan};
use berth_model::review::ReviewProblem;
use berth_workspace::{Backend, Launch};
pub use files::Download;
pub use remote::without_ssh;
pub use worktrees::worktree_directory;

pub type Result<T, E = ReviewProblem> = std::result::Result<T, E>;

/// A project or one of its worktrees.
pub struct Folder<'a> {
    backend: &'a dyn Backend,
    base: Launch,
    tools: Vec<String>,
}

impl<'a> Folder<'a> {
    /// `base` gives the bot, the directory and the attached folders; a worktree needs its project's.
    /// Its gateway, variables and `PATH` reach only the steps that use the network.
    pub fn new(backend: &'a dyn Backend, base: Launch) -> Self {
        let tools = Vec::new();
        Self {
            backend,
            base,
            tools,
        }
    }

    /// The folders that the repository's hooks and filters find first on `PATH`.
    pub fn with_tools(self, tools: Vec<String>) -> Self {
        Self { tools, ..self }
    }
}

fn failed(error: impl std::fmt::Display) -> ReviewProblem {
    ReviewProblem::Failed {
        detail: format!("{error:#}"),
    }
}

fn hex_digest(bytes: &[u8]) -> String {
    use sha2::Digest;
    format!("{:x}", sha2::Sha256::digest(bytes))
}
