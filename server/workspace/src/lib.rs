//! Containers that bots work in.
//!
//! A back end does one thing: it starts a command in a bot's container with its stdio attached,
//! and ends it with all its descendants. It knows nothing of agents, chats or credentials.

#[cfg(target_os = "linux")]
mod bubblewrap;
#[cfg(not(target_os = "linux"))]
#[path = "unsupported.rs"]
mod bubblewrap;
mod container;
mod fault;
mod launch;
mod run;

use std::path::Path;

use async_trait::async_trait;

pub use bubblewrap::{Bubblewrap, diagnose};
pub use container::{Container, Exit, Process};
pub use fault::{AttachFault, Check, HostFault};
pub use launch::{Launch, Mount, TerminalSize};
pub use run::{Output, TimedOut, run};

/// Where a bot's projects are, inside its container.
pub const PROJECTS: &str = "/workspace";
/// The agent's home, inside the container.
pub const HOME: &str = "/home/agent";
/// The proxy that leads to the gateway, inside the container.
pub const GATEWAY: &str = "http://127.0.0.1:3128";

#[async_trait]
pub trait Backend: Send + Sync {
    /// Fails if the container cannot be set up. A command that is not found exits with 127.
    async fn start(&self, launch: Launch) -> anyhow::Result<Container>;

    /// Ends the bot's containers and deletes its projects and home, but no attached folder.
    async fn remove(&self, bot: &str) -> anyhow::Result<()>;

    async fn check_attachable(&self, folder: &Path) -> Result<(), AttachFault>;
}
