//! What a person can tell a chat. Each returns once its events are stored.

use berth_model::{
    Access, Answer, ApprovalId, ChatId, ChatKind, ChatSummary, Draft, Event, Field, Message,
    MessageId, discuss, limits,
    review::{RewindFile, RewindScope},
    validate,
};

use super::{clean_text, inbox::Command};
use crate::{Caller, Result};

impl Caller {
    async fn command(&self, chat: ChatId, command: Command) -> Result<()> {
        self.chat_summary(chat).await?;
        self.engine.command(chat, command).await
    }

    pub async fn send(&self, chat: ChatId, draft: Draft) -> Result<()> {
        let summary = self.chat_summary(chat).await?;
        let message = self.check_draft(summary.bot, summary.kind, draft).await?;
        let is_for_agent =
            summary.kind != ChatKind::Discuss || self.addresses_agent(&summary, &message).await?;
        self.engine
            .command(
                chat,
                if is_for_agent {
                    Command::Send(message)
                } else {
                    Command::Post(message)
                },
            )
            .await
    }

    async fn addresses_agent(&self, chat: &ChatSummary, message: &Message) -> Result<bool> {
        if discuss::mentions_agent(&message.text, &self.visit(chat.bot).await?.name) {
            return Ok(true);
        }
        let Some(quote) = &message.quote else {
            return Ok(false);
        };
        let quoted = self.engine.event(chat.id, quote.entry).await?;
        Ok(matches!(quoted, Some(Event::Text(_) | Event::Requested(_))))
    }

    pub async fn edit_queued(&self, chat: ChatId, message: MessageId, text: String) -> Result<()> {
        self.command(
            chat,
            Command::EditQueued(self.user.id, message, clean_text(&text)?),
        )
        .await
    }

    pub async fn remove_queued(&self, chat: ChatId, message: MessageId) -> Result<()> {
        self.command(chat, Command::RemoveQueued(self.user.id, message))
            .await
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
        let bot = self.chat_summary(chat).await?.bot;
        // A rule or a listed host holds for everyone's chats.
        if answer == Answer::AllowAlways {
            self.manage(bot).await?;
        }
        self.engine
            .command(chat, Command::Answer(self.user.id, approval, answer))
            .await
    }

    /// `chosen` are files of the preview. None is written if any has changed since.
    pub async fn rewind(
        &self,
        chat: ChatId,
        scope: RewindScope,
        chosen: Vec<RewindFile>,
    ) -> Result<()> {
        self.command(chat, Command::Rewind(scope, chosen)).await
    }

    pub async fn set_access(&self, chat: ChatId, access: Access) -> Result<()> {
        let summary = self.chat_summary(chat).await?;
        self.require_offered(summary.bot, &summary.agent, access)
            .await?;
        self.engine.command(chat, Command::SetAccess(access)).await
    }

    pub async fn set_model(&self, chat: ChatId, model: String) -> Result<()> {
        validate::within(&model, limits::ID_CHARS, Field::Request)?;
        self.command(chat, Command::SetModel(model)).await
    }

    pub async fn set_effort(&self, chat: ChatId, effort: String) -> Result<()> {
        validate::within(&effort, limits::ID_CHARS, Field::Request)?;
        let summary = self.chat_summary(chat).await?;
        self.engine
            .command(chat, Command::SetEffort(effort.clone()))
            .await?;
        let chosen = self.engine.stored_state(chat).await?.0.choices.model;
        match chosen.or(self
            .engine
            .catalog(summary.bot, &summary.agent, self.user.id)
            .await?
            .default_model)
        {
            Some(model) => self.remember_effort(summary.agent, model, effort).await,
            None => Ok(()),
        }
    }
}
