//! The built-in agent: a coding agent on any connected model, which speaks ACP.
//!
//! It runs in the server's process, so keys never enter a workspace, and acts only through a
//! container that its [`Host`] starts. It knows nothing of users, access policy or the database:
//! it asks before every edit, command and MCP call, and the client decides.

mod answer;
mod client;
mod compaction;
mod config;
mod connection;
mod conversation;
mod inbox;
mod instructions;
mod journal;
mod mcp;
mod message;
mod options;
mod probe;
mod prompt;
mod service;
mod session;
mod text;
mod tools;
mod turn;
mod workspace;

pub use config::{Config, Host, McpServer, Model};
pub use connection::serve;
pub use mcp::test_mcp_server;
pub use probe::{list_models, test_model};
