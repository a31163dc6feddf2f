//! Containers that bots work in.
//!
//! A back end does one thing: it starts a bot's container with the guest program in it, and ends it
//! with all its processes. Commands, files and ports are reached through that [`Guest`]. The crate
//! knows nothing of agents, chats or credentials.

#[cfg(target_os = "linux")]
mod bubblewrap;
mod container;
mod description;
mod docker;
mod environment;
mod fault;
mod guest;
mod kubernetes;
mod launch;
mod observer;
mod remote;
mod run;
mod running_containers;
mod settings;

use std::path::Path;

use async_trait::async_trait;
use berth_model::{BotId, ChatId};

pub use berth_guest::{
    Command, Existing, Failure, Kind, Listing, Location, Position, ProcessEntry, Stat, Stdio,
    TerminalSize, WriteOptions, Written,
};
pub use berth_model::{BackendKind, Limits};
#[cfg(target_os = "linux")]
pub use bubblewrap::{Bubblewrap, diagnose};
pub use container::{Container, Process};
pub use description::{Description, Enforced};
pub use environment::{GATEWAY_VARIABLES, GIT_CONFIG, JAVA_PROXY};
pub use fault::{AttachFault, Check, HostFault};
pub use guest::{Child, ChildHandle, FileLock, FileWriter, Guest};
pub use launch::{Launch, Mount, Private};
pub use observer::Observer;
pub use run::{Output, read_head, run};
pub use settings::{BackendChoice, KubernetesSettings, connect, diagnose_backend};

/// Where a bot's projects are, inside its container.
pub const PROJECTS: &str = "/workspace";
/// The agent's home, inside the container.
pub const HOME: &str = "/home/agent";
/// Where a launch with a [scratch home](Launch::scratch_home) has the real one, read-only.
pub const KEPT_HOME: &str = "/home/kept";
/// The bot's toolchains, inside the container. See [`Launch::writes_tools`].
pub const TOOLS: &str = "/opt/berth/tools";
/// The programs among them that are on every `PATH`, after the system's.
pub const COMMON_TOOLS: &str = "/opt/berth/tools/sets/common";
/// The proxy that leads to the gateway, inside the container.
pub const GATEWAY: &str = "http://127.0.0.1:3128";
const GATEWAY_PORT: u16 = 3128;

#[async_trait]
pub trait Backend: Send + Sync {
    /// Fails if the container cannot be set up. A command that is not found exits with 127.
    ///
    /// A launch with no gateway, terminal, mounts or files is cheap on every back end: where a
    /// container is slow to start, a kept one runs such commands, one at a time.
    async fn start(&self, launch: Launch) -> anyhow::Result<Container>;

    /// Ends the bot's containers and deletes its projects, home and tools, but no attached folder.
    async fn remove(&self, bot: BotId) -> anyhow::Result<()>;

    /// Deletes the chat's [session folder](Private::Session), and copies of mounts that are gone.
    async fn remove_session(&self, bot: BotId, chat: ChatId) -> anyhow::Result<()>;

    /// Every folder is unwritable where [`Description::attaches_folders`] is false.
    async fn check_attachable(&self, folder: &Path) -> Result<(), AttachFault>;

    fn describe(&self) -> Description;

    /// The containers that serve a launch now: the bot's, or all.
    fn running(&self, bot: Option<BotId>) -> Vec<Observer>;

    /// Ends the bot's containers, and returns once they are gone. Its files stay.
    async fn end_all(&self, bot: BotId);
}
