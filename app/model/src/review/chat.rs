//! Where a chat works, and what its turns changed.

use serde::{Deserialize, Serialize};

use super::{Change, ReviewProblem};
use crate::{ProjectId, Seq};

/// A project's folder, or one of its worktrees.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub project: ProjectId,
    #[serde(default)]
    pub worktree: Option<String>,
}

impl From<ProjectId> for Place {
    fn from(project: ProjectId) -> Self {
        Self {
            project,
            worktree: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnChanges {
    /// The key of the feed entry that began the turn, or of a rewind's notice.
    pub turn: Seq,
    /// The first of `count`.
    pub files: Vec<Change>,
    pub count: usize,
    pub added: u64,
    pub removed: u64,
    /// Some of them may be someone else's.
    pub shared: bool,
    /// Why the turn could not be recorded. It cannot be reviewed or rewound.
    pub problem: Option<ReviewProblem>,
}

impl TurnChanges {
    pub fn failed(turn: Seq, problem: ReviewProblem) -> Self {
        Self {
            turn,
            files: Vec::new(),
            count: 0,
            added: 0,
            removed: 0,
            shared: false,
            problem: Some(problem),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReviewScope {
    Turn(Seq),
    Chat,
    Uncommitted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RewindScope {
    /// This turn and all after it.
    From(Seq),
    /// One rewind, to undo it.
    Only(Seq),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct GitToken {
    pub host: String,
    /// Most hosts need none.
    #[serde(default)]
    pub user: String,
    /// Travels to the server only.
    #[serde(default)]
    pub token: String,
}

impl std::fmt::Debug for GitToken {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("GitToken")
            .field("host", &self.host)
            .finish_non_exhaustive()
    }
}
