//! What a person can tell a chat.

use std::sync::Arc;

use berth_chat::{Command, QueueChange};
use berth_model::{
    Access, Answer, ApprovalId, ChatKind, ChatSummary, Draft, Event, Field, Message, MessageId,
    Problem, discuss, limits,
    slash::{self, OwnCommand},
    validate,
};

use super::{Chats, clean_text};
use crate::{Result, chat_store::OpenChat};

impl Chats {
    pub async fn send(self: &Arc<Self>, chat: &OpenChat, draft: Draft) -> Result<()> {
        self.disk.require_room()?;
        let mut message = self.check_message(chat, draft).await?;
        if let Some(command) =
            OwnCommand::parse(&message.text).filter(|_| chat.kind != ChatKind::Discuss)
        {
            if !self.store.has_accepted(chat.id, message.id).await? {
                self.carry_out(chat, command).await?;
            }
            message.text = command.message().to_owned();
            if message.clone().unless_empty().is_err() {
                return Ok(());
            }
        }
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

    pub(super) async fn check_message(&self, chat: &OpenChat, draft: Draft) -> Result<Message> {
        let mut message = self.check_draft(chat.member(), chat.kind, draft).await?;
        if let Some((name, _)) =
            slash::split(&message.text).filter(|_| chat.kind != ChatKind::Discuss)
        {
            let commands = self
                .catalogs
                .commands(chat.member(), chat.agent.clone(), chat.project);
            message.is_command = commands.await?.iter().any(|it| it.name == name);
        }
        Ok(message)
    }

    async fn carry_out(self: &Arc<Self>, chat: &OpenChat, command: OwnCommand<'_>) -> Result<()> {
        match command {
            OwnCommand::Clear(_) => self.clear(chat).await,
            OwnCommand::Plan(_) => self.set_access(chat, Access::Plan).await,
            OwnCommand::Model("") => Err(Problem::Empty(Field::Model)),
            OwnCommand::Model(name) => {
                let catalog = self.catalogs.of_chat(chat, chat.models_of()).await?;
                let unknown = || Problem::UnknownModel {
                    name: name.chars().take(limits::NAME_CHARS).collect(),
                };
                let model = catalog.find_model(name).ok_or_else(unknown)?;
                self.set_model(chat, model.id.clone()).await
            }
        }
    }

    pub(super) async fn require_ready(&self, chat: &OpenChat) -> Result<()> {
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
            Answer::AllowPatterns(patterns) => {
                chat.member().require_manager()?;
                validate::within(&patterns.join(" "), limits::VALUE_CHARS, Field::Command)?;
            }
            Answer::AllowOnce | Answer::Reply(_) => {}
        }
        let user = chat.member().user().id;
        self.command(chat, Command::Answer(user, id, answer)).await
    }

    pub async fn retry_now(self: &Arc<Self>, chat: &OpenChat) -> Result<()> {
        self.command(chat, Command::RetryNow).await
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
