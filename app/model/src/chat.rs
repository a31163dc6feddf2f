use serde::{Deserialize, Serialize};

use crate::{
    Access, AgentId, BotId, ChatId, ChatState, Feed, ProjectId, RoleId, Seq, Timestamp,
    review::Place,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChatSummary {
    pub id: ChatId,
    pub bot: BotId,
    pub kind: ChatKind,
    pub title: String,
    pub agent: AgentId,
    pub project: ProjectId,
    /// The directory of the worktree that it works in, in place of the project's own.
    pub worktree: Option<String>,
    /// The name of the role that it was started with; `None` is Standard.
    pub role: Option<String>,
    pub status: ChatStatus,
    pub active_at: Timestamp,
    pub archived: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChatKind {
    AcpAgent,
    Chat,
    Discuss,
}

impl ChatKind {
    pub const ALL: [Self; 3] = [Self::AcpAgent, Self::Chat, Self::Discuss];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::AcpAgent => "acp_agent",
            Self::Chat => "chat",
            Self::Discuss => "discuss",
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.as_str() == text)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChatStatus {
    Idle,
    Working,
    /// For an outage or a limit to pass.
    Waiting,
    NeedsYou,
    Done,
    Failed,
}

/// What the composer's menus set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    pub access: Access,
    /// `None` leaves it to the agent.
    pub model: Option<String>,
    /// A level that the user chose in this chat. It is never swapped for another.
    pub effort: Option<String>,
    /// The level remembered when the chat began. It gives way if the model lacks it.
    pub starting_effort: Option<String>,
}

/// What a person last chose in the page for one project. A new chat there starts with it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LastChoices {
    pub access: Option<Access>,
    /// Each agent has models of its own.
    pub models: Vec<(AgentId, String)>,
}

/// A new chat that begins as a copy of another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fork {
    /// Made by the client, so that a retry finds the same chat.
    pub id: ChatId,
    pub after: ForkPoint,
    /// In place of the chat's own.
    #[serde(default)]
    pub agent: Option<AgentId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ForkPoint {
    /// The turn that began with this event.
    Turn(Seq),
    /// Counted from 1, without abandoned turns.
    Number(u32),
    /// The last turn that has ended.
    Last,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewChat {
    /// Made by the client, so that a retry finds the same chat.
    pub id: ChatId,
    pub bot: BotId,
    pub project: ProjectId,
    pub agent: AgentId,
    #[serde(default)]
    pub role: Option<RoleId>,
    #[serde(default)]
    pub choices: Choices,
    /// A conversation of all the bot's members. Its agent is the built-in one.
    #[serde(default)]
    pub discuss: bool,
    /// Gives the chat a worktree of its own, on a new branch of this name.
    #[serde(default)]
    pub worktree_branch: Option<String>,
    /// Without a `worktree_branch`. The branch is then named after the first message.
    #[serde(default)]
    pub worktree: WorktreeChoice,
    /// An IANA name, for the agent's dates. Without a known one they are UTC's.
    #[serde(default)]
    pub time_zone: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorktreeChoice {
    #[default]
    Never,
    /// If another chat is at work in the project's folder, and that is a repository with a commit.
    IfBusy,
    Always,
}

/// A chat as a page opens it: its last turns, complete up to `seq`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChatPage {
    pub summary: ChatSummary,
    pub state: ChatState,
    pub feed: Feed,
    pub seq: Seq,
    /// When event `seq` was stored.
    pub last_event_at: Timestamp,
}

impl ChatSummary {
    pub fn place(&self) -> Place {
        Place {
            project: self.project,
            worktree: self.worktree.clone(),
        }
    }
}
