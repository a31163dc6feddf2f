//! What a snapshot knows besides its tree. It is the message of the snapshot's commit.

use std::collections::{BTreeMap, BTreeSet};

use berth_model::review::{FilePath, ReviewProblem, SnapshotId};
use serde::{Deserialize, Serialize};

use crate::{Result, git_moves::Heads, modes::Modes, runner::Runner, trees::Blob};

#[derive(Default, Serialize, Deserialize)]
pub struct Note {
    /// These existed but are not in the snapshot, so their absence is no deletion.
    pub ignored: BTreeSet<FilePath>,
    /// Nor are files that are too large or unreadable, which have stamps instead.
    pub uncaptured: BTreeMap<FilePath, String>,
    /// Snapshots of data format 1 have none.
    #[serde(default)]
    pub modes: Option<Modes>,
    /// By the folder of each repository.
    #[serde(default)]
    pub heads: BTreeMap<FilePath, Heads>,
}

impl Note {
    pub fn ignores(&self, path: &FilePath) -> bool {
        self.ignored.contains(path) || path.folders().any(|folder| self.ignored.contains(&folder))
    }

    pub fn hides(&self, path: &FilePath) -> bool {
        self.uncaptured.contains_key(path) || self.ignores(path)
    }

    /// Gives an entry of the snapshot's tree the mode that its file had.
    pub fn with_mode(&self, path: &FilePath, blob: Option<Blob>) -> Option<Blob> {
        blob.map(|Blob { mode, id }| Blob {
            mode: self.modes.as_ref().map_or(mode, |it| it.of(path, mode)),
            id,
        })
    }
}

impl Runner {
    /// Also checks that the id names a snapshot, and so is safe to hand to git.
    pub async fn note(&self, SnapshotId(id): &SnapshotId) -> Result<Note> {
        if id.len() != 40 || !id.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(ReviewProblem::SnapshotGone);
        }
        let print = self.command("git cat-file commit").arg(id);
        let commit = print.attempt().await?.output;
        let note = commit.trim_ascii_end().rsplit(|&byte| byte == b'\n').next();
        serde_json::from_slice(note.unwrap_or_default()).map_err(|_| ReviewProblem::SnapshotGone)
    }
}
