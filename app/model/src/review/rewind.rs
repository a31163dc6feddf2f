use serde::{Deserialize, Serialize};

use super::{FilePath, TurnSnapshots, Version};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RewindTurn {
    pub snapshots: TurnSnapshots,
    /// Another chat worked in the folder during this turn.
    pub shared: bool,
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
    /// The change may be another chat's. With `overlapping`, choosing it also overwrites later edits.
    Unattributed {
        overlapping: bool,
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
