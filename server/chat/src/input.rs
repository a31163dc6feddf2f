//! What a chat is told.

use berth_model::{
    Access, AgentTraits, Answer, ApprovalId, Choices, Event, Message, MessageId, Notice, Phase,
    RestartCause, Rule, Seq, Stop, Subject, UserId, Watchdog,
};

use crate::Checkpoint;

/// What a person or the server asks of a chat. One that is refused changes nothing.
#[derive(Clone, Debug)]
pub enum Command {
    Send(Message),
    /// Said in a discussion, and not to the agent.
    Post(Message),
    ChangeQueued(UserId, MessageId, QueueChange),
    SendNow(MessageId),
    Stop,
    Answer(UserId, ApprovalId, Answer),
    SetAccess(Access),
    SetModel(String),
    SetEffort(String),
    /// Ends a wait for an outage or a limit.
    RetryNow,
    /// Ends the process and its background work. Refused during a turn.
    Quiesce,
    /// The same, ahead of [`SwitchAgent`](Self::SwitchAgent), which a turn that waits allows too.
    QuiesceForSwitch,
    SwitchAgent {
        name: String,
        traits: AgentTraits,
        choices: Choices,
    },
    /// Abandons the turn that began at this event and all after it, and begins another in its place.
    GoBack(Seq, Checkpoint, Message),
    /// The agent forgets the conversation so far.
    Clear,
    /// The log so far was copied from the chat with this title, where it led to that checkpoint.
    Forked {
        name: String,
        at: Checkpoint,
        aside: String,
    },
    /// These files were put back.
    Rewound {
        paths: Vec<String>,
        is_undo: bool,
    },
    /// The agent's setup has changed, so the next turn needs a new process.
    Outdate,
    /// Ends the process now. A running turn goes on in a new one.
    Restart(RestartCause),
    /// The agent was switched off or removed.
    SwitchOff,
    /// Its commands are filling the disk.
    FillsDisk,
    /// Ends all that this member of a discussion has asked for.
    Dismiss(UserId),
    /// Ends the process for good. A running turn stays as it is, for the next [`recover`](crate::Chat::recover).
    Retire,
}

#[derive(Clone, Debug)]
pub enum QueueChange {
    /// An editor opens or closes. A message waits until all have closed, or one saves new text.
    Editing(bool),
    Text(String),
    Remove,
}

/// What has happened: the results of effects, the agent's doings, and the passing of time.
#[derive(Debug)]
pub enum Input {
    /// The project's saved rules as they are now. Given ahead of whatever may consult them.
    Rules(Vec<Rule>),
    /// Given ahead of a command that may enter or leave Plan: whether the live process's projects
    /// have been made read-only, or can be made writable. Otherwise that takes a new process.
    Remounts(bool),
    /// What a launch is waiting for.
    Launching(Phase),
    Launched {
        session: String,
        resumed: bool,
    },
    /// The prompt is ready to go, and the watchdog has the bot's current limits.
    Prepared(Vec<Notice>, Box<Watchdog>),
    /// Launching, preparing or configuring failed.
    Failed(Stop),
    /// `None` if the running prompt did not take the message.
    Steered(MessageId, Option<Vec<Notice>>),
    Examined {
        id: ApprovalId,
        /// All its paths are the project's own files.
        is_ordinary: bool,
    },
    /// In the order in which they arose. They share one commit.
    Reports(Vec<Report>),
    /// Another chat waits for this one's place among the running agents.
    SlotWanted,
    WorkChecked {
        has_work: bool,
    },
    /// Nothing of the process runs any more, and all that it reported has been given.
    ProcessEnded {
        had_work: bool,
        out_of_memory: bool,
    },
    /// [`Chat::deadline`](crate::Chat::deadline) has come.
    Tick,
}

/// News of the agent's process, from the agent itself or from the gateway.
#[derive(Debug)]
pub enum Report {
    Event(Event),
    /// The agent changed its mode, model or lists by itself.
    OptionsChanged,
    Request(ApprovalId, Subject),
    Withdrawn(ApprovalId),
    /// A cancelled prompt ends `ByUser`, whoever cancelled it.
    PromptEnded(Stop),
    /// The prompt failed because the session that the agent had resumed is gone.
    SessionLost,
    /// The agent's name for the end of its session as it is now.
    Cursor(String),
    /// A model request failed, and the agent may try again.
    ModelRefused(Stop),
    /// A model's answer has begun to come, or has ended.
    ModelStreams(bool),
    /// A model request failed, and trying again cannot help.
    ModelFailed(Stop),
    /// The connection to the agent is over.
    Exited(Stop),
}

/// Why a chat is taken up from its stored state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outage {
    /// The server has started, or the chat was at rest.
    Restart,
    /// A step could not be stored.
    Storage,
}
