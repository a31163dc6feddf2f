//! What travels over a page's one WebSocket, as JSON text frames.

use serde::{Deserialize, Serialize};

use crate::{BotId, ChatId, Logged, Problem, Seq};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClientFrame {
    /// Asks for the chat's events after `after`, stored and live alike, in place of any other chat's.
    Watch {
        chat: ChatId,
        after: Seq,
    },
    Unwatch,
    /// The answer to each heartbeat. The server drops a page that stays silent.
    Heartbeat,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ServerFrame {
    Events {
        chat: ChatId,
        events: Vec<Logged>,
    },
    /// The watched chat was deleted, or cannot be read or written.
    Failed {
        chat: ChatId,
        problem: Problem,
    },
    /// Whatever shows this should load it again.
    Changed(Topic),
    /// The first frame, and then one every [`ServerFrame::HEARTBEAT_SECONDS`].
    Heartbeat,
    /// The last frame for a login that has ended.
    SignedOut,
}

impl ServerFrame {
    pub const HEARTBEAT_SECONDS: u64 = 10;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    /// Some changes were missed.
    Everything,
    /// The list, names and settings.
    Bots,
    /// Roles, remembered levels and notes on models.
    Preferences,
    /// Titles and statuses.
    Chats(BotId),
    /// Setups, catalogs and commands.
    Agents(BotId),
    /// Projects and their rules.
    Projects(BotId),
}
