//! Chats: listing and reading them here, and changing them through each one's actor.

mod actor;
mod commands;
mod history;
mod inbox;
mod log;
mod prompt;

use berth_model::{
    Access, AgentId, BotId, ChatId, ChatKind, ChatState, ChatStatus, ChatSummary, Draft, Event,
    Field, Message, NewChat, Problem, ProjectId, ProjectState, Role, Topic, UserId, limits, pasted,
};
pub use inbox::{Actors, Inbox, Renewal};

use self::{inbox::Command, log::Memory};
use crate::{
    Caller, Engine, Result,
    database::{Id, Json},
    now,
};

const MOST_LISTED: u32 = 10_000;

pub struct Chat {
    pub summary: ChatSummary,
    pub owner: UserId,
    pub instructions: Option<String>,
}

type ChatRow = (
    Id<ChatId>,
    Id<BotId>,
    Id<UserId>,
    Id<ProjectId>,
    String,
    String,
    Json<Option<Role>>,
    String,
    Json<ChatStatus>,
    i64,
);

macro_rules! select_chats {
    ($rest:literal) => {
        concat!("SELECT id, bot_id, owner_id, project_id, kind, agent, role, title, status, active_at FROM chats ", $rest)
    };
}

impl From<ChatRow> for Chat {
    fn from(
        (
            Id(id),
            Id(bot),
            Id(owner),
            Id(project),
            kind,
            agent,
            Json(role),
            title,
            Json(status),
            active_at,
        ): ChatRow,
    ) -> Self {
        let (role, instructions) = role.map(|role| (role.name, role.instructions)).unzip();
        let kind = ChatKind::parse(&kind).unwrap_or(ChatKind::AcpAgent);
        let summary = ChatSummary {
            id,
            bot,
            kind,
            title,
            agent: AgentId(agent),
            project,
            role,
            status,
            active_at,
        };
        Self {
            summary,
            owner,
            instructions,
        }
    }
}

impl Caller {
    pub async fn chats(
        &self,
        bot: BotId,
        kind: Option<ChatKind>,
        limit: u32,
    ) -> Result<Vec<ChatSummary>> {
        self.visit(bot).await?;
        let query = select_chats!(
            "WHERE bot_id = $1 AND owner_id = $2 AND ($3 = '' OR kind = $3) ORDER BY active_at DESC LIMIT $4"
        );
        let (kind, limit) = (
            kind.map_or("", ChatKind::as_str),
            i64::from(limit.min(MOST_LISTED)),
        );
        let rows: Vec<ChatRow> = self
            .engine
            .database
            .all(sql!(query, bot, self.user.id, kind, limit))
            .await?;
        Ok(rows
            .into_iter()
            .map(|row| Chat::from(row).summary)
            .collect())
    }

    pub async fn start_chat(&self, chat: NewChat, draft: Draft) -> Result<()> {
        let (id, caller) = (chat.id, self.clone());
        self.engine
            .finish(async move {
                if caller.engine.chat(id).await.is_err() {
                    caller.create_chat(chat, draft.clone()).await?;
                }
                caller.send(id, draft).await
            })
            .await
    }

    async fn create_chat(&self, mut chat: NewChat, draft: Draft) -> Result<()> {
        let engine = &self.engine;
        self.visit(chat.bot).await?;
        engine.require_ready(chat.bot, &chat.agent).await?;
        if engine.project(chat.bot, chat.project).await?.state != ProjectState::Ready {
            return Err(Problem::ProjectNotReady);
        }
        self.engine
            .require_offered(chat.bot, &chat.agent, chat.choices.access)
            .await?;
        for id in [&chat.choices.model, &chat.choices.effort]
            .into_iter()
            .flatten()
        {
            pasted::within(id, limits::ID_CHARS, Field::Request)?;
        }
        let title = self.check_draft(chat.bot, draft).await?.headline();
        let role = match chat.role {
            Some(id) => Some(
                self.roles()
                    .await?
                    .into_iter()
                    .find(|role| role.id == id)
                    .ok_or(Problem::NotFound)?,
            ),
            None => None,
        };
        let catalog = self.catalog(chat.bot, chat.agent.clone()).await?;
        chat.choices.starting_effort = catalog
            .model(chat.choices.model.as_deref())
            .and_then(|model| model.remembered_effort.clone());

        let (chosen, mut state) = (Event::Chosen(chat.choices), ChatState::default());
        state.apply(&chosen);
        let insert = "INSERT INTO chats (id, bot_id, owner_id, project_id, kind, agent, role, title, renamed, active_at,
                          state, state_seq, status, unfinished, memory)
                      VALUES ($1, $2, $3, $4, $5, $6, $7, $8, 0, $9, $10, 1, $11, 0, $12) ON CONFLICT (id) DO NOTHING";
        let (kind, status, memory) = (
            ChatKind::AcpAgent.as_str(),
            Json(state.status()),
            Json(Memory::default()),
        );
        let insert = sql!(
            insert,
            chat.id,
            chat.bot,
            self.user.id,
            chat.project,
            kind,
            chat.agent,
            Json(role),
            title,
            now(),
            Json(state),
            status,
            memory
        );
        let mut transaction = engine
            .database
            .begin(crate::database::Durability::Flushed)
            .await?;
        if transaction.run(insert).await? == 1 {
            transaction
                .run(log::insert_event(chat.id, 1, now(), &chosen))
                .await?;
        }
        transaction.commit().await
    }

    async fn check_draft(&self, bot: BotId, draft: Draft) -> Result<Message> {
        let Draft {
            id,
            text,
            mut attachments,
            mut quote,
        } = draft;
        self.check_attachments(bot, &mut attachments).await?;
        if let Some(quote) = &mut quote {
            quote.text = clean_text(&quote.text)?;
            self.check_attachments(bot, &mut quote.attachments).await?;
        }
        let message = Message {
            id,
            text: clean_text(&text)?,
            attachments,
            quote,
        };
        if message.is_empty() {
            Err(Problem::Empty(Field::Message))
        } else {
            Ok(message)
        }
    }

    pub async fn rename_chat(&self, chat: ChatId, title: String) -> Result<()> {
        let bot = self.chat_summary(chat).await?.bot;
        self.engine
            .database
            .run(sql!(
                "UPDATE chats SET title = $2, renamed = 1 WHERE id = $1",
                chat,
                pasted::name(&title)?
            ))
            .await?;
        self.engine.changes.announce(Topic::Chats(bot));
        Ok(())
    }

    pub async fn delete_chat(&self, chat: ChatId) -> Result<()> {
        let (bot, engine) = (self.chat_summary(chat).await?.bot, self.engine.clone());
        self.engine
            .finish(async move {
                engine
                    .database
                    .run(sql!("DELETE FROM chats WHERE id = $1", chat))
                    .await?;
                engine.discard_chats(bot, &[chat]).await
            })
            .await
    }
}

impl Engine {
    pub(crate) async fn chat(&self, id: ChatId) -> Result<Chat> {
        Ok(self
            .database
            .one::<ChatRow>(sql!(select_chats!("WHERE id = $1"), id))
            .await?
            .into())
    }

    pub(crate) async fn chats_of(
        &self,
        bot: BotId,
        project: Option<ProjectId>,
    ) -> Result<Vec<ChatId>> {
        let query =
            "SELECT id FROM chats WHERE bot_id = $1 AND project_id = COALESCE($2, project_id)";
        let rows: Vec<(Id<ChatId>,)> = self.database.all(sql!(query, bot, project)).await?;
        Ok(rows.into_iter().map(|(Id(chat),)| chat).collect())
    }

    async fn require_offered(&self, bot: BotId, agent: &AgentId, access: Access) -> Result<()> {
        let catalog = self.catalog(bot, agent).await?;
        let is_known = catalog != berth_model::Catalog::default();
        if access == Access::Plan && is_known && !catalog.can_plan {
            Err(Problem::PlanUnsupported)
        } else {
            Ok(())
        }
    }

    /// Ends the agents and removes the files of chats whose rows are gone.
    pub(crate) async fn discard_chats(&self, bot: BotId, chats: &[ChatId]) -> Result<()> {
        self.changes.announce(Topic::Chats(bot));
        self.changes.announce_rights();
        futures::future::join_all(chats.iter().map(|chat| self.actors.retire(*chat))).await;
        for chat in chats {
            self.remove_attachments(bot, Some(*chat)).await?;
        }
        self.remove_unlisted_uploads(bot).await
    }

    /// Wakes every chat that the last server left in the middle of something.
    pub(crate) async fn recover_chats(&self) -> Result<()> {
        for (Id(chat),) in self
            .database
            .all(sql!("SELECT id FROM chats WHERE unfinished = 1"))
            .await?
        {
            // One damaged chat must not keep the server from starting. The cause is logged.
            let _ = self.command(chat, Command::Wake).await;
        }
        Ok(())
    }
}

fn clean_text(text: &str) -> Result<String> {
    pasted::within(text, limits::MESSAGE_CHARS, Field::Message)?;
    // The first line keeps its indentation, which matters in pasted code.
    Ok(text
        .replace("\r\n", "\n")
        .replace('\0', "")
        .trim_end()
        .trim_start_matches('\n')
        .to_owned())
}
