//! Who is asking, and what they may reach. What belongs to someone else looks missing.

use berth_model::{Bot, BotId, ChatId, ChatSummary, Problem, User};

use crate::{Engine, Result};

#[derive(Clone)]
pub struct Caller {
    pub(crate) engine: Engine,
    pub(crate) user: User,
    pub(crate) token_hash: String,
}

impl Caller {
    pub fn user(&self) -> &User {
        &self.user
    }

    pub(crate) fn require_admin(&self) -> Result<()> {
        if self.user.admin {
            Ok(())
        } else {
            Err(Problem::AdminOnly)
        }
    }

    /// The bot, if the caller may chat with it.
    pub(crate) async fn visit(&self, bot: BotId) -> Result<Bot> {
        self.manage(bot).await
    }

    /// The bot, if the caller may change its setup.
    pub(crate) async fn manage(&self, bot: BotId) -> Result<Bot> {
        let (bot, owner) = self.engine.bot_and_owner(bot).await?;
        if self.user.admin || owner == self.user.id {
            Ok(bot)
        } else {
            Err(Problem::NotFound)
        }
    }

    /// A chat is its starter's alone, also against administrators.
    pub async fn chat_summary(&self, chat: ChatId) -> Result<ChatSummary> {
        let chat = self.engine.chat(chat).await?;
        if chat.owner != self.user.id {
            return Err(Problem::NotFound);
        }
        self.visit(chat.summary.bot).await?;
        Ok(chat.summary)
    }

    /// The caller as they are now, for a connection that outlasts its request.
    pub(crate) async fn again(&self) -> Result<Self> {
        self.engine.caller_by_hash(self.token_hash.clone()).await
    }
}
