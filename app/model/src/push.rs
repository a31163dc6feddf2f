//! What a push would do to its remote.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RefUpdate {
    /// Such as `refs/heads/main`.
    pub name: String,
    pub deletes: bool,
    /// Object ids, which are all zeros for a ref that does not exist.
    pub old: String,
    pub new: String,
    /// It is the remote's default branch.
    pub is_default: bool,
    pub loss: Loss,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Loss {
    /// The remote or the commits could not be read.
    #[default]
    Unknown,
    None,
    /// `newest` are the first of `count`, each as a short id, a subject and an author.
    Commits {
        newest: Vec<String>,
        count: usize,
    },
}

impl RefUpdate {
    /// Whether it makes a branch or adds commits to one.
    pub fn only_adds(&self) -> bool {
        self.name.starts_with("refs/heads/") && !self.deletes && self.loss == Loss::None
    }

    /// For the audit log, in git's own notation.
    pub fn summary(&self) -> String {
        let forced = if matches!(self.loss, Loss::Commits { .. }) {
            "+"
        } else {
            ""
        };
        format!("{forced}{} {:.12}..{:.12}", self.name, self.old, self.new)
    }
}
