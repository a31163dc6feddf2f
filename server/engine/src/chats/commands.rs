//! What a person can tell a chat.

use std::sync::Arc;

use berth_chat::{Command, QueueChange};
use berth_model::{
    Access, Answer, ApprovalId, ChatKind, ChatSummary, Draft, Event, Field, Message, MessageId,
    Problem, discuss, limits,
    review::{RewindFile, RewindScope},
    validate,
};

use super::{Chats, Request, clean_text};
use crate::{Result, chat_store::OpenChat};

impl Chats {
    pub async fn send(self: &Arc<Self>, chat: &OpenChat, draft: Draft) -> Result<()> {
        self.disk.require_room()?;
        let message = self.check_draft(chat.member(), chat.kind, draft).await?;
        if chat.kind == ChatKind::Discuss && !self.addresses_agent(chat, &message).await? {
            return self.command(chat, Command::Post(message)).await;
        }
        // A message that is sent again has been taken already, whatever has become of the agent.
        if let Err(problem) = self.require_ready(chat).await
            && !self.store.has_accepted(chat.id, message.id).await?
        {
            return Err(problem);
        }
        self.command(chat, Command::Send(message)).await
    }

    async fn require_ready(&self, chat: &OpenChat) -> Result<()> {
        let ready = self
            .agents
            .require_ready(chat.bot, &chat.agent, chat.models_of());
        ready.await.map(drop)
    }

    async fn addresses_agent(&self, chat: &OpenChat, message: &Message) -> Result<bool> {
        let quoted = match &message.quote {
            Some(quote) => self.store.event(chat.id, quote.entry).await?,
            None => None,
        };
        Ok(discuss::mentions_agent(&message.text, &chat.member().name)
            || matches!(quoted, Some(Event::Text(_) | Event::Requested(_))))
    }

    pub async fn change_queued(
        self: &Arc<Self>,
        chat: &OpenChat,
        id: MessageId,
        change: QueueChange,
    ) -> Result<()> {
        let command = Command::ChangeQueued(chat.member().user().id, id, change);
        self.command(chat, command).await
    }

    pub async fn send_now(self: &Arc<Self>, chat: &OpenChat, id: MessageId) -> Result<()> {
        let (state, _) = self.store.state(chat.id).await?;
        if state.queue.iter().any(|queued| queued.message.id == id) {
            self.require_ready(chat).await?;
        }
        self.command(chat, Command::SendNow(id)).await
    }

    pub async fn stop(self: &Arc<Self>, chat: &OpenChat) -> Result<()> {
        self.command(chat, Command::Stop).await
    }

    pub async fn answer(
        self: &Arc<Self>,
        chat: &OpenChat,
        id: ApprovalId,
        mut answer: Answer,
    ) -> Result<()> {
        match &mut answer {
            Answer::Deny { comment } => *comment = clean_text(comment)?,
            // A rule or a listed host holds for everyone's chats.
            Answer::AllowAlways => drop(chat.member().require_manager()?),
            Answer::AllowOnce | Answer::Reply(_) => {}
        }
        let user = chat.member().user().id;
        self.command(chat, Command::Answer(user, id, answer)).await
    }

    /// `chosen` are files of the preview. None is written if any has changed since.
    pub async fn rewind(
        self: &Arc<Self>,
        chat: &OpenChat,
        scope: RewindScope,
        chosen: Vec<RewindFile>,
    ) -> Result<()> {
        self.ask(chat, Request::Rewind(scope, chosen)).await
    }

    pub async fn set_access(self: &Arc<Self>, chat: &OpenChat, access: Access) -> Result<()> {
        let catalog = self.catalogs.of_chat(chat, chat.models_of()).await?;
        super::starting::require_offered(&catalog, access)?;
        self.command(chat, Command::SetAccess(access)).await
    }

    pub async fn set_model(self: &Arc<Self>, chat: &OpenChat, model: String) -> Result<()> {
        validate::within(&model, limits::ID_CHARS, Field::Request)?;
        if chat.kind == ChatKind::Discuss {
            let catalog = self.catalogs.of_chat(chat, chat.models_of()).await?;
            catalog.model(Some(&model)).ok_or(Problem::NotFound)?;
        }
        self.command(chat, Command::SetModel(model)).await
    }

    /// Keeps a chat that follows the default on `model`, so that it asks for another once that is gone.
    pub async fn keep_model(self: &Arc<Self>, chat: &ChatSummary, model: String) -> Result<()> {
        self.command(chat, Command::SetModel(model)).await
    }

    /// The level is also remembered for this user and model.
    pub async fn set_effort(self: &Arc<Self>, chat: &OpenChat, effort: &str) -> Result<()> {
        validate::within(effort, limits::ID_CHARS, Field::Request)?;
        self.command(chat, Command::SetEffort(effort.into()))
            .await?;
        let (state, _) = self.store.state(chat.id).await?;
        let catalog = self.catalogs.of_chat(chat, chat.models_of()).await?;
        let Some(model) = state.choices.model.or(catalog.default_model) else {
            return Ok(());
        };
        let login = chat.member().login();
        self.catalogs
            .remember_effort(login, &chat.agent, &model, effort)
            .await
    }
}
