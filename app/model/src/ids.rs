use derive_more::{Display, From, FromStr};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// An event's place in its chat's log, counted from 1 without gaps.
pub type Seq = i64;

/// Milliseconds since the Unix epoch.
pub type Timestamp = i64;

macro_rules! random_ids {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Display, FromStr, Serialize, Deserialize)]
        pub struct $name(Uuid);

        impl $name {
            pub fn random() -> Self {
                Self(Uuid::new_v4())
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
#[derive(Clone, Debug, PartialEq, Eq, Hash, Display, From, Serialize, Deserialize)]
#[from(&str)]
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
