//! A project's environment: its tools, its set-up and its check.

use serde::{Deserialize, Serialize};

use crate::Timestamp;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recipe {
    /// Each as `name@version`.
    pub tools: Vec<String>,
    /// For bash, in the project or a worktree.
    pub script: String,
    /// The command that tells whether the project works.
    pub check: String,
    pub variables: Vec<(String, String)>,
}

impl Recipe {
    /// Where a repository, or an agent, proposes one outright.
    pub const FILE: &str = ".berth/environment.toml";
    /// The variable that names Python's virtual environment, relative to the folder.
    pub const VENV: &str = "VIRTUAL_ENV";

    pub fn has_work(&self) -> bool {
        !self.tools.is_empty() || !self.script.is_empty()
    }
}

/// What a repository says of itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    pub recipe: Recipe,
    /// The files that it comes from.
    pub sources: Vec<String>,
    /// What needs root or an image of its own, or cannot be read. Each begins with its file.
    pub unusable: Vec<String>,
    /// The names of the secrets that it asks for.
    pub secrets: Vec<String>,
    /// Whether the owner has yet to see it.
    pub is_new: bool,
}

/// The latest set-up of a project's folder or a worktree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EnvironmentRun {
    pub state: EnvironmentState,
    pub started_at: Timestamp,
    /// The log's end.
    pub log: String,
    /// How many bytes the whole log has.
    pub log_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EnvironmentState {
    Running,
    Ready,
    Failed,
    Cancelled,
}

/// Files that an agent would load on its own, and does not here.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FilesOff {
    /// The project's, while it is not trusted.
    pub untrusted: Vec<String>,
    /// A trusted project's, whose allow rules never apply.
    pub allow_rules: Vec<String>,
    /// In the bot's home, which every agent can write.
    pub in_home: Vec<String>,
    /// The project's, which the built-in agent never loads.
    pub unsupported: Vec<String>,
}
