//! Who is asking, and what they may reach. What belongs to someone else looks missing.

use berth_model::{Bot, BotId, ChatId, ChatKind, ChatSummary, Problem, User};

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
        let (mut bot, owner) = self.engine.bot_and_owner(bot).await?;
        bot.managed = self.user.admin || owner == self.user.id;
        if bot.managed || self.engine.is_member(bot.id, self.user.id).await? {
            Ok(bot)
        } else {
            Err(Problem::NotFound)
        }
    }

    /// The bot, if the caller may change its setup.
    pub(crate) async fn manage(&self, bot: BotId) -> Result<Bot> {
        Some(self.visit(bot).await?)
            .filter(|bot| bot.managed)
            .ok_or(Problem::OwnerOnly)
    }

    /// A one-to-one chat is its starter's alone, also against administrators.
    pub async fn chat_summary(&self, chat: ChatId) -> Result<ChatSummary> {
        let chat = self.engine.chat(chat).await?;
        if chat.owner != self.user.id && chat.summary.kind != ChatKind::Discuss {
            return Err(Problem::NotFound);
        }
        self.visit(chat.summary.bot).await?;
        Ok(chat.summary)
    }

    /// The chat, if the caller may archive or delete it.
    pub(crate) async fn keep_chat(&self, chat: ChatId) -> Result<ChatSummary> {
        let summary = self.chat_summary(chat).await?;
        if self.engine.chat(chat).await?.owner != self.user.id {
            self.manage(summary.bot).await?;
        }
        Ok(summary)
    }

    /// The caller as they are now, for a connection that outlasts its request.
    pub(crate) async fn again(&self) -> Result<Self> {
        self.engine.caller_by_hash(self.token_hash.clone()).await
    }
}
