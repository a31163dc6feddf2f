use serde::{Deserialize, Serialize};

use crate::{ProjectId, Recipe};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Project {
    pub id: ProjectId,
    /// Also its folder in the workspace.
    pub name: String,
    pub source: ProjectSource,
    pub state: ProjectState,
    /// Whether the repository's own agent hooks, skills and MCP servers are on.
    pub trusted: bool,
    /// No mode and no rule lets an agent push unasked.
    pub asks_every_push: bool,
    /// Its environment, once the owner has approved one.
    pub recipe: Option<Recipe>,
    /// Why submodules or Git LFS files are missing.
    pub incomplete: Option<String>,
    /// The folder to attach for git to work, where this one is only a part or a worktree of it.
    pub repository_outside: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProjectSource {
    Empty,
    Git { url: String },
    Host { folder: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProjectState {
    /// `progress` is git's latest line.
    Cloning {
        progress: String,
    },
    Failed {
        detail: String,
    },
    Ready,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewProject {
    /// Left empty, it is taken from the address or the folder.
    pub name: String,
    pub source: ProjectSource,
}

impl Project {
    /// Where agents see it.
    pub fn directory(&self) -> String {
        format!("/workspace/{}", self.name)
    }
}
