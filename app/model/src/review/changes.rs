use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{FilePath, Version};

/// Names a state of one folder. Equal states have equal ids.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SnapshotId(pub String);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TurnSnapshots {
    pub before: SnapshotId,
    pub after: SnapshotId,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    /// One turn, or a chat's turns, oldest first. Only files that these turns changed count.
    Turns(Vec<TurnSnapshots>),
    /// From the last commit to the files as they are, staged or not.
    Uncommitted,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub path: FilePath,
    pub status: ChangeStatus,
    pub extent: Extent,
    /// Of an uncommitted file as it was listed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ChangeStatus {
    Added,
    Modified,
    Deleted,
    Renamed { from: FilePath },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Extent {
    Lines {
        added: u32,
        removed: u32,
    },
    Binary,
    /// Or unreadable: its content was not captured.
    TooLarge,
    /// A repository of its own, whose work is committed there.
    Repository,
    /// Git is to stop tracking it. It stays on the disk.
    Untracked,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Diff {
    Text(TextDiff),
    Binary,
    TooLarge,
    Repository,
    Untracked,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TextDiff {
    /// Both whole texts, since a highlighter must start at the top. Lines end at `\n`.
    pub old: String,
    pub new: String,
    /// Such as `0o100755` or `0o100600`; `None` where the file is absent.
    pub old_mode: Option<u32>,
    pub new_mode: Option<u32>,
    pub sections: Vec<Section>,
}

/// Changed lines with their context.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Section {
    pub lines: Vec<Line>,
}

/// An added line has no `old` number and a removed one no `new`. Numbers start at 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    pub old: Option<u32>,
    pub new: Option<u32>,
    /// Without the `\n`, but with any `\r`.
    pub text: String,
    /// The changed words, as byte ranges of `text`.
    pub words: Vec<Range<usize>>,
    pub missing_newline: bool,
}

impl Change {
    /// A rename has two.
    pub fn paths(&self) -> impl Iterator<Item = &FilePath> {
        let from = match &self.status {
            ChangeStatus::Renamed { from } => Some(from),
            _ => None,
        };
        from.into_iter().chain([&self.path])
    }
}

impl Section {
    /// The rows of a split view, with removed lines beside those that replace them.
    pub fn side_by_side(&self) -> Vec<(Option<&Line>, Option<&Line>)> {
        let is_context = |line: &Line| line.old.is_some() && line.new.is_some();
        let mut rows = Vec::new();
        for run in self.lines.chunk_by(|a, b| is_context(a) == is_context(b)) {
            let mut old = run.iter().filter(|line| line.old.is_some());
            let mut new = run.iter().filter(|line| line.new.is_some());
            let pairs = std::iter::repeat_with(|| (old.next(), new.next()));
            rows.extend(pairs.take_while(|(old, new)| old.is_some() || new.is_some()));
        }
        rows
    }
}
