use serde::{Deserialize, Serialize};

use crate::{AgentId, ChatId, Choices, ProjectId, RoleId, ScheduleId, Stop, Timestamp};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    /// Made by the client.
    pub id: ScheduleId,
    pub name: String,
    pub prompt: String,
    pub project: ProjectId,
    pub agent: AgentId,
    #[serde(default)]
    pub role: Option<RoleId>,
    #[serde(default)]
    pub choices: Choices,
    pub timing: Timing,
    #[serde(default)]
    pub paused: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub repeat: Repeat,
    /// An IANA name, such as `Europe/Berlin`.
    pub time_zone: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Repeat {
    /// A wall-clock time, such as `2027-01-31T09:00`.
    Once(String),
    /// Five fields, or a name such as `@daily`.
    Cron(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScheduleRow {
    pub schedule: Schedule,
    /// `None` when it is paused or over.
    pub next_at: Option<Timestamp>,
    pub last_run: Option<Run>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// `None` if the chat could not be started, or has been deleted.
    pub chat: Option<ChatId>,
    pub started_at: Timestamp,
    /// `None` while it runs. It is done only if the reason is `Completed`.
    pub outcome: Option<Stop>,
}
