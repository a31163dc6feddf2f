//! Berth's use cases, with their authorization and storage.
//!
//! Pages, sockets and the command line all come through [`Engine`] and [`Caller`]. This crate knows
//! nothing of HTTP, Leptos or the wire types of ACP.
//!
//! Each module below imports only those in the groups above it, and a test holds that. What must
//! travel the other way is an [`Announcement`](announcements::Announcement).

#[macro_use]
mod owner;

mod addresses;
mod command_lines;
mod data_folder;
mod deflated;
mod digest;
mod failure;
mod keyed_locks;
mod oauth_http;
mod settings;

#[macro_use]
mod database;
mod announcements;
mod edits;
mod tasks;

mod changes;
mod intents;
mod vault;

mod audit;

mod accounts;

mod bots;
mod models;
mod roles;

mod spend;
mod variables;

mod mcp;
mod network;
mod workspaces;

mod skills;
mod tools;

mod chat_store;
mod projects;

mod agents;
mod alerts;
mod attachments;
mod disk;
mod review;

mod environments;

mod chats;
mod terminals;
mod watch;

pub mod backup;
pub mod offline;
mod schedules;

mod dependants;
mod usage;

mod owners;

mod caller;

mod engine;

pub use accounts::{LOGIN_LIFETIME, SIGN_ON_SECONDS, SignOnRefusal, SignOnReturn, SignOnSettings};
pub use berth_acp::presets as agent_presets;
pub use berth_workspace::{BackendChoice, KubernetesSettings};
pub use caller::Caller;
pub use engine::Engine;
pub use settings::Settings;
pub use terminals::{ExecOutput, TerminalInput};

pub(crate) type Result<T, E = berth_model::Problem> = std::result::Result<T, E>;

pub(crate) fn now() -> berth_model::Timestamp {
    jiff::Timestamp::now().as_millisecond()
}
