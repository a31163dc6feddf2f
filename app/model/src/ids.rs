use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// An event's place in its chat's log, counted from 1 without gaps.
pub type Seq = i64;

/// Milliseconds since the Unix epoch.
pub type Timestamp = i64;

macro_rules! random_ids {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub struct $name(Uuid);

        impl $name {
            pub fn random() -> Self {
                Self(Uuid::new_v4())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }

        impl FromStr for $name {
            type Err = uuid::Error;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self)
            }
        }
    )*};
}

random_ids!(
    ApprovalId,
    AttachmentId,
    BotId,
    ChatId,
    McpServerId,
    MessageId,
    ModelId,
    ProjectId,
    RoleId,
    RuleId,
    ScheduleId,
    TokenId,
    UserId
);

/// Names an agent within a bot. Custom agents get a random one.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct AgentId(pub String);

impl AgentId {
    pub const CLAUDE_CODE: &str = "claude-code";
    pub const CODEX: &str = "codex";
    pub const BUILT_IN: &str = "berth";

    pub fn is_built_in(&self) -> bool {
        self.0 == Self::BUILT_IN
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for AgentId {
    fn from(id: &str) -> Self {
        Self(id.to_owned())
    }
}

impl fmt::Display for AgentId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
