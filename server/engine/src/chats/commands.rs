//! What a person can tell a chat. Each returns once its events are stored.

use berth_model::{Access, Answer, ApprovalId, ChatId, Draft, Field, MessageId, limits, pasted};

use super::{clean_text, inbox::Command};
use crate::{Caller, Result};

impl Caller {
    async fn command(&self, chat: ChatId, command: Command) -> Result<()> {
        self.chat_summary(chat).await?;
        self.engine.command(chat, command).await
    }

    pub async fn send(&self, chat: ChatId, draft: Draft) -> Result<()> {
        let bot = self.chat_summary(chat).await?.bot;
        self.engine
            .command(chat, Command::Send(self.check_draft(bot, draft).await?))
            .await
    }

    pub async fn edit_queued(&self, chat: ChatId, message: MessageId, text: String) -> Result<()> {
        self.command(chat, Command::EditQueued(message, clean_text(&text)?))
            .await
    }

    pub async fn remove_queued(&self, chat: ChatId, message: MessageId) -> Result<()> {
        self.command(chat, Command::RemoveQueued(message)).await
    }

    pub async fn send_now(&self, chat: ChatId, message: MessageId) -> Result<()> {
        self.command(chat, Command::SendNow(message)).await
    }

    pub async fn stop(&self, chat: ChatId) -> Result<()> {
        self.command(chat, Command::Stop).await
    }

    pub async fn answer(
        &self,
        chat: ChatId,
        approval: ApprovalId,
        mut answer: Answer,
    ) -> Result<()> {
        if let Answer::Deny { comment } = &mut answer {
            *comment = clean_text(comment)?;
        }
        self.command(chat, Command::Answer(approval, answer)).await
    }

    pub async fn set_access(&self, chat: ChatId, access: Access) -> Result<()> {
        let summary = self.chat_summary(chat).await?;
        self.engine
            .require_offered(summary.bot, &summary.agent, access)
            .await?;
        self.engine.command(chat, Command::SetAccess(access)).await
    }

    pub async fn set_model(&self, chat: ChatId, model: String) -> Result<()> {
        pasted::within(&model, limits::ID_CHARS, Field::Request)?;
        self.command(chat, Command::SetModel(model)).await
    }

    pub async fn set_effort(&self, chat: ChatId, effort: String) -> Result<()> {
        pasted::within(&effort, limits::ID_CHARS, Field::Request)?;
        let summary = self.chat_summary(chat).await?;
        self.engine
            .command(chat, Command::SetEffort(effort.clone()))
            .await?;
        let chosen = self.engine.stored_state(chat).await?.0.choices.model;
        match chosen.or(self
            .engine
            .catalog(summary.bot, &summary.agent)
            .await?
            .default_model)
        {
            Some(model) => self.remember_effort(summary.agent, model, effort).await,
            None => Ok(()),
        }
    }
}
