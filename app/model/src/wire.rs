//! What travels over a page's one WebSocket, as JSON text frames.

use serde::{Deserialize, Serialize};

use crate::{Alert, BotId, ChatId, Logged, Problem, Seq};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClientFrame {
    /// Asks for the chat's events after `after`, stored and live alike, in place of any other chat's.
    Watch {
        chat: ChatId,
        after: Seq,
    },
    Unwatch,
    /// Whether the page is visible. Alerts are skipped for a chat that a visible page watches.
    Visible(bool),
    /// The answer to each heartbeat. The server drops a page that stays silent.
    Heartbeat,
    /// Asks for a [`ServerFrame::Pong`], to learn whether the connection still leads anywhere.
    Ping,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ServerFrame {
    Events {
        chat: ChatId,
        events: Vec<Logged>,
    },
    /// The watched chat was deleted, or cannot be written.
    Failed {
        chat: ChatId,
        problem: Problem,
    },
    /// The database cannot be read. The server keeps trying, and sends no events meanwhile.
    Stalled(Problem),
    /// The database can be read again. Changes may have been missed since [`ServerFrame::Stalled`].
    Resumed,
    Pong,
    Alert(Alert),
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
    /// The list, names, settings and members.
    Bots,
    /// Users, invitations and API tokens.
    People,
    /// Roles, skills, remembered levels, connected models and notes on models.
    Preferences,
    /// Titles and statuses.
    Chats(BotId),
    /// The Needs you list, of any bot.
    Waiting,
    Schedules(BotId),
    /// Files, branches, or what a turn changed.
    Files(BotId),
    /// Setups, catalogs, commands and MCP servers.
    Agents(BotId),
    /// Projects, their rules and kept hosts, variables, and git tokens.
    Projects(BotId),
    /// The state or the log of a set-up.
    Environments(BotId),
    /// What was spent, and budgets.
    Spend(BotId),
}
