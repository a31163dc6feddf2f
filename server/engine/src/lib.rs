//! Berth's use cases, with their authorization and storage.
//!
//! Pages, sockets and the command line all come through [`Engine`] and [`Caller`]. This crate knows
//! nothing of HTTP, Leptos or the wire types of ACP.

#[macro_use]
mod database;

mod accounts;
mod agents;
mod alerts;
mod attachments;
mod audit;
pub mod backup;
mod bots;
mod caller;
mod changes;
mod chats;
mod data_folder;
mod deflated;
mod engine;
mod exec;
mod failure;
mod mcp;
mod members;
mod metrics;
mod models;
mod network;
pub mod offline;
mod projects;
mod review;
mod roles;
mod rules;
mod schedules;
mod terminal;
mod vault;
mod watch;
mod workspace;

pub use accounts::{LOGIN_LIFETIME, SIGN_ON_SECONDS, SignOnRefusal, SignOnReturn, SignOnSettings};
pub use alerts::Wording;
pub use berth_acp::presets as agent_presets;

pub use caller::Caller;
pub use engine::{BackendChoice, Engine, Settings};
pub use exec::ExecOutput;
pub use terminal::TerminalInput;

pub(crate) type Result<T, E = berth_model::Problem> = std::result::Result<T, E>;

pub(crate) fn now() -> berth_model::Timestamp {
    jiff::Timestamp::now().as_millisecond()
}
