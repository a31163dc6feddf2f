//! The ACP client: it drives one agent process over its stdio and turns what the agent says into
//! Berth's events. Differences between agents are data in a [`Profile`].
//!
//! No type of the ACP SDK leaves this crate. It starts no process and decides no approval.

mod agent;
mod calls;
mod configure;
mod diff;
mod failure;
mod form;
mod frames;
mod link;
mod mcp;
mod options;
mod output;
mod profiles;
mod prompt;
mod prose;
mod requests;
mod shell;
mod tool_call;
mod translator;

use berth_model::{ApprovalId, Command, Event, Meter, Stop, Subject};

pub use agent::{Agent, Opened};
pub use failure::tells_of_lost_session;
pub use link::Stdio;
pub use profiles::{
    BUILT_IN, CLAUDE_CODE, CODEX, CUSTOM, Context, Login, OwnFiles, Preparation, Profile, Routed,
    Runtime, STANDARD, Service, Subscription, Vendor, presets, profile, vendors,
};
pub use prompt::Part;
pub use requests::Responder;

/// What an agent has done, in the order that it sent it.
#[derive(Debug)]
pub enum Report {
    Event(Event),
    Title(String),
    Commands(Vec<Command>),
    /// Its name for the end of its session as it is now, at which it can fork that later.
    Cursor(String),
    Meters(Vec<Meter>),
    /// What the turn that is about to end has used, by the agent's own count.
    Used(berth_provider::Used),
    /// The agent changed its mode, model or lists by itself.
    OptionsChanged,
    /// An action's `ordinary_edit` is false: only the workspace can tell where its paths lead.
    Request {
        id: ApprovalId,
        subject: Subject,
        responder: Responder,
    },
    Withdrawn(ApprovalId),
    /// A cancelled turn ends `ByUser`, also when a denial made the agent cancel it.
    TurnEnded(Stop),
    /// The connection is over, and nothing follows.
    Failed(Stop),
}
