use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::FilePath;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub name: String,
    pub email: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Head {
    Branch(String),
    Detached { commit: String },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GitStatus {
    pub head: Head,
    pub upstream: Option<Upstream>,
    pub uncommitted: Vec<FilePath>,
}

/// What a push from the page would send, and where.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PushPlan {
    pub address: String,
    pub branch: String,
    /// A short id and a subject.
    pub commit: String,
}

/// As of the last pull or push.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Upstream {
    pub name: String,
    pub ahead: u32,
    pub behind: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Branch {
    pub name: String,
    pub current: bool,
    /// Only a remote has it so far. Switching to it makes a local one.
    pub remote_only: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Worktree {
    /// Inside the workspace.
    pub directory: String,
    /// `None` on a detached head.
    pub branch: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pulled {
    UpToDate,
    FastForwarded,
    Merged,
}

/// What exists in one folder and nowhere else.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnsavedWork {
    /// The project, a worktree or a nested repository, inside the workspace.
    pub directory: String,
    /// If so, `uncommitted` has everything at its top.
    pub no_repository: bool,
    pub uncommitted: Vec<FilePath>,
    /// Such as `.env`, but no dependencies or build output.
    pub ignored: Vec<FilePath>,
    pub unpushed: Vec<Unpushed>,
    /// Commits of a detached head that no branch has.
    pub detached_commits: u32,
    pub stashes: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unpushed {
    pub branch: String,
    pub commits: u32,
}

impl UnsavedWork {
    /// Whether someone who agreed to lose `shown` has been told of all this.
    pub fn is_within(&self, shown: &[Self]) -> bool {
        shown.iter().any(|shown| {
            let named = BTreeSet::from_iter(shown.uncommitted.iter().chain(&shown.ignored));
            shown.directory == self.directory
                && self
                    .uncommitted
                    .iter()
                    .chain(&self.ignored)
                    .all(|it| named.contains(it))
                && self.unpushed.iter().all(|it| shown.unpushed.contains(it))
                && self.detached_commits <= shown.detached_commits
                && self.stashes <= shown.stashes
        })
    }

    pub fn is_empty(&self) -> bool {
        self.uncommitted.is_empty()
            && self.ignored.is_empty()
            && self.unpushed.is_empty()
            && self.detached_commits == 0
            && self.stashes == 0
    }
}
