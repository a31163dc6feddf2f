//! What an owner tells the owners that depend on it, without knowing which those are.

use std::sync::{Arc, OnceLock, Weak};

use async_trait::async_trait;
use berth_model::{AgentId, BotId, ChatId, Project, ProjectId, RestartCause, UserId};

use crate::Result;

pub enum Announcement {
    /// The user may no longer use this bot or, with `None`, anything.
    AccessLost(UserId, Option<BotId>),
    /// Something that running processes of the bot were started with has changed.
    SetupChanged(BotId, Affected, Renewal),
    /// Something of the user's own that their agents were started with has changed.
    PersonChanged(UserId),
    /// The bot's row is gone, and with it every row that belonged to the bot.
    BotDeleted(BotId),
    /// The project's row is still there.
    RemovingProject(BotId, Box<Project>),
    /// The chat's row is still there.
    DeletingChat(ChatId),
    TurnEnded(ChatId),
    /// The chat's processes have been suspended for it.
    FillsDisk(ChatId),
    /// This name of an MCP server of the bot is about to mean another server, or none.
    McpNameFreed(BotId, String),
}

pub enum Affected {
    /// Every agent, and the terminals.
    Everything,
    Agent(AgentId),
    Project(ProjectId),
}

#[derive(Clone, Copy)]
pub enum Renewal {
    NextTurn,
    /// Something was taken away, so the processes end now and running turns go on in new ones.
    Now(RestartCause),
    SwitchedOff,
}

#[async_trait]
pub trait Listener: Send + Sync {
    async fn hear(self: Arc<Self>, announcement: &Announcement) -> Result<()>;
}

/// Holds its listeners weakly, since most of them hold it.
#[derive(Clone, Default)]
pub struct Announcer(Arc<OnceLock<Vec<Weak<dyn Listener>>>>);

impl Announcer {
    /// They hear each announcement in this order.
    pub fn connect(&self, listeners: &[Arc<dyn Listener>]) {
        (self.0).get_or_init(|| listeners.iter().map(Arc::downgrade).collect());
    }

    /// Returns once every listener has acted. One that fails does not keep the others from hearing.
    pub async fn announce(&self, announcement: Announcement) -> Result<()> {
        let mut outcome = Ok(());
        for listener in self.0.get().into_iter().flatten() {
            if let Some(listener) = listener.upgrade() {
                outcome = outcome.and(listener.hear(&announcement).await);
            }
        }
        outcome
    }

    pub async fn setup_changed(
        &self,
        bot: BotId,
        affected: Affected,
        renewal: Renewal,
    ) -> Result<()> {
        self.announce(Announcement::SetupChanged(bot, affected, renewal))
            .await
    }
}
