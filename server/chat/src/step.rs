//! What a chat asks of its driver.

use std::ops::Range;

use berth_model::{
    Access, Answer, ApprovalId, Choices, Decision, Event, Message, Seq, Subject, UserId,
};

use crate::Checkpoint;

#[derive(Debug, Default)]
pub struct Step {
    pub events: Vec<Event>,
    /// To be run in this order.
    pub effects: Vec<Effect>,
    /// Whether the events change the chat's state. Most streamed chunks do not.
    pub changes_state: bool,
    /// Whether the events must be on the disk, and not only with the operating system, before the effects run.
    pub flush: bool,
    /// Set if a turn begins: where the conversation stood before it.
    pub checkpoint: Option<Checkpoint>,
}

/// A `snapshot` names the turn whose folder must be recorded before the agent can write to it.
#[derive(Debug, PartialEq)]
pub enum Effect {
    /// Leads to [`Launched`](crate::Input::Launched) or [`Failed`](crate::Input::Failed).
    Launch {
        access: Access,
        resume: Option<String>,
        /// The cursor at which to fork that session, in place of resuming it.
        fork_at: Option<String>,
        /// Other chats may have waited for the same moment, and they go one after another.
        after_wait: bool,
        snapshot: Option<Seq>,
    },
    /// Puts the choices in force and builds a prompt. Leads to [`Prepared`](crate::Input::Prepared)
    /// or [`Failed`](crate::Input::Failed).
    Prepare {
        parts: Vec<Part>,
        choices: Choices,
        snapshot: Option<Seq>,
    },
    /// Sends the prompt that was prepared last.
    Prompt,
    /// A model or level that the agent lacks is no failure here: the next prompt finds that out.
    Configure(Choices),
    /// Leads to [`Steered`](crate::Input::Steered).
    Steer(Message),
    Cancel,
    /// Follows the symbolic links in the paths of an edit or of redirections. Leads to [`Examined`](crate::Input::Examined).
    Examine {
        id: ApprovalId,
        edited_paths: Vec<String>,
        snapshot: Option<Seq>,
    },
    Respond(ApprovalId, Decision),
    /// Audits a person's answer, and saves the rule or lists the host that it always allows.
    RecordAnswer(UserId, Subject, Answer),
    MarkCredentialRejected,
    /// Makes the live process's projects writable, ahead of the step's other effects.
    Unlock,
    /// Leads to [`WorkChecked`](crate::Input::WorkChecked).
    CheckWork,
    /// Leads to [`ProcessEnded`](crate::Input::ProcessEnded). With `kill` the agent gets no time to
    /// note in its session that its open requests were refused.
    EndProcess {
        kill: bool,
    },
    FinishTurn,
}

/// A piece of a prompt.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    /// These stretches of the log, as context that the session may lack.
    Transcript(Vec<Range<Seq>>),
    /// The post at this event.
    Post(Seq),
    Message(Message),
    Text(String),
}
