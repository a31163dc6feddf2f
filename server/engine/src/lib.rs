//! Berth's use cases, with their authorization and storage.
//!
//! Pages, sockets and the command line all come through [`Engine`] and [`Caller`]. This crate knows
//! nothing of HTTP, Leptos or the wire types of ACP.

#[macro_use]
mod database;

mod accounts;
mod agents;
mod attachments;
mod bots;
mod caller;
mod changes;
mod chats;
mod engine;
mod failure;
mod network;
pub mod offline;
mod projects;
mod roles;
mod rules;
mod terminal;
mod vault;
mod watch;

pub use accounts::LOGIN_LIFETIME;
pub use berth_acp::presets as agent_presets;
pub use caller::Caller;
pub use engine::{Engine, Settings};
pub use terminal::TerminalInput;

pub(crate) type Result<T, E = berth_model::Problem> = std::result::Result<T, E>;

pub(crate) fn now() -> berth_model::Timestamp {
    jiff::Timestamp::now().as_millisecond()
}
