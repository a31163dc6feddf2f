use std::ops::Range;

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

use crate::{
    Approval, ApprovalId, Choices, Message, MessageId, Outcome, Seq, Stop, Timestamp, ToolCall,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Logged {
    pub seq: Seq,
    pub at: Timestamp,
    pub event: Event,
}

/// One line of a chat's append-only log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Chosen(Choices),
    /// Joins the queue, or replaces the queued message with its id.
    Queued(Message),
    Unqueued(MessageId),
    /// A queued message's editor was opened, or closed without saving.
    Editing {
        id: MessageId,
        editing: bool,
    },
    /// A feed can be built from any one of these onwards.
    TurnStarted(Message),
    /// Said in a discussion, and not to the agent. Between turns, a feed can begin here too.
    Posted(Message),
    /// Sent into the running turn.
    Steered(Message),
    /// No agent was ever handed this message. It waits at the head of the queue.
    Returned(Message),
    Phase(Phase),
    AgentStarted,
    AgentEnded,
    Text(String),
    Thought(String),
    ToolStarted(ToolCall),
    ToolUpdated(ToolCall),
    ToolOutput {
        id: String,
        text: String,
    },
    /// Output that belongs before all of the call's [`Event::ToolOutput`], but was reported later.
    ToolOutputStart {
        id: String,
        text: String,
    },
    Steps(Vec<Step>),
    Usage(Usage),
    Requested(Approval),
    Settled {
        id: ApprovalId,
        outcome: Outcome,
    },
    Notice(Notice),
    TurnEnded(Stop),
}

/// What a running turn is waiting for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// The server runs as many agents as it may.
    WaitingForSlot,
    /// The folder's set-up runs.
    SettingUp,
    Installing {
        fetched: u32,
    },
    #[default]
    Starting,
    Answering,
    /// A model request failed and the agent tries again. Its next word ends this phase.
    Retrying {
        detail: String,
    },
    /// The prompt failed in a way that passes, and the turn goes on at that time.
    Waiting {
        cause: Stop,
        until: Timestamp,
    },
    Stopping,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr, VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Notice {
    /// The agent lost its session, and was given the transcript instead.
    SessionLost,
    /// The server stopped during the turn, which now goes on.
    Interrupted,
    /// The agent was restarted to put a new access mode in force, and goes on.
    Restarted,
    /// The agent's process was ended during a turn for another cause than the access mode.
    RestartedFor(RestartCause),
    /// A request was answered after its process had ended, so a new one is told the answer.
    Resumed,
    /// The agent takes no message while it works, so Send now cut its work short.
    CutShort,
    /// The turn ended with no sign that the agent had read a message. The next prompt repeats it.
    Unconfirmed,
    /// The process ended between the approval of this action and the report of its end.
    MayHaveRun { action: String },
    /// The agent failed between turns.
    AgentFailed(Stop),
    /// The earlier conversation was summarised to fit the model's context.
    Compacted,
    /// Something that the agent has to do without, such as an MCP server that did not start.
    Warning { detail: String },
    /// Files were put back. Its key names the rewind, for listing or undoing it.
    Rewound { files: usize, is_undo: bool },
    /// The kernel killed a command at the workspace's memory limit, and the agent goes on.
    OutOfMemory,
    /// What ran on after a turn was ended with the agent's process.
    BackgroundStopped,
    /// The image went as a file: it is too large or damaged, or the agent or model takes none.
    ImageSentAsFile { name: String },
    /// The set-up that the turn waited for did not finish, and the turn goes on without.
    SetupFailed,
    /// The gateway refused a host, allowed or not, since its address is not public.
    PrivateHost { name: String },
    /// The agent goes without this MCP server, whose sign-in is missing, expired or revoked.
    McpSignInNeeded { name: String },
    /// The agent would read this text file wrongly.
    NotUtf8 { name: String },
    /// What the agent says of itself, where that is no warning.
    FromAgent { detail: String },
    /// A limit keeps the turn waiting for long.
    LimitReached { until: Timestamp },
    /// The conversation went back to before these events, which stay readable.
    WentBack { abandoned: Range<Seq> },
    /// The agent starts afresh from here.
    Cleared,
    /// The agent of this name goes on.
    Switched { name: String },
    /// The events up to `copied_until` are those of the chat with this title.
    Forked { name: String, copied_until: Seq },
    /// The wanted version of the agent does not run, and the one `name` does.
    OlderAgent { name: String, wanted: String },
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RestartCause {
    WorkspaceRestarted,
    NetworkOff,
    TrustWithdrawn,
    CredentialRemoved,
    /// Someone who had given it work has lost their access.
    AccessLost,
    /// The agent went on with a prompt that Berth had cancelled.
    IgnoredCancel,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub text: String,
    pub status: StepStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    Pending,
    InProgress,
    Done,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Tokens in the context, and how many it holds.
    pub used: u64,
    pub size: u64,
    /// An amount and its currency code.
    pub cost: Option<(f64, String)>,
}
