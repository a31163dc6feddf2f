use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

use super::{FilePath, TurnSnapshots, Version};

/// Changes of one stretch of a turn, or of a rewind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub snapshots: TurnSnapshots,
    pub doubt: Option<Doubt>,
}

/// Why a change may not be the agent's.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    IntoStaticStr,
    VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Doubt {
    OtherChat,
    /// Someone used the terminal, git from the page or the set-up meanwhile.
    Person,
    /// The agent was running nothing at that moment.
    AgentIdle,
    /// Only background work ran, in a folder that people reach by other ways too.
    Background,
    /// It cannot be told apart from what git brought in.
    Git,
}

/// What a rewind does not put back.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RewindNotes {
    /// The commit then and now, if they differ.
    pub moved: Option<(String, String)>,
    pub repository_gone: bool,
    /// Ignored files and folders that no snapshot holds.
    pub uncovered: Vec<FilePath>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RewindFile {
    pub path: FilePath,
    pub action: RewindAction,
    pub reversal: Reversal,
    /// Of the file as previewed, and of what it would become.
    pub version: Version,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RewindAction {
    Restore,
    Recreate,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reversal {
    Clean,
    /// Others' edits to the file are kept.
    Merged,
    /// Choosing it overwrites others' edits.
    Overlapping,
    /// The change may be someone else's. With `overlapping`, choosing it also overwrites later edits.
    Unattributed {
        overlapping: bool,
        doubt: Doubt,
    },
    /// Too large or unreadable, then or now. It cannot be chosen.
    Uncaptured,
    /// Something that the rewind does not remove is in its place. It cannot be chosen.
    Blocked,
}

impl Reversal {
    pub fn is_chosen_by_default(self) -> bool {
        matches!(self, Self::Clean | Self::Merged)
    }

    pub fn can_be_chosen(self) -> bool {
        !matches!(self, Self::Uncaptured | Self::Blocked)
    }
}
