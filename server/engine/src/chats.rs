//! Chats: listing and reading them here, and changing them through each one's actor.

mod actor;
mod commands;
mod export;
mod history;
mod inbox;
mod log;
mod packs;
mod prompt;
mod search;
mod slots;
mod starting;

use berth_model::{
    AgentId, BotId, ChatId, ChatKind, ChatStatus, ChatSummary, Field, ProjectId, Role, Topic,
    UserId, Waiting, limits, validate,
};
pub use inbox::{Actors, Inbox, Renewal};
pub use slots::Slots;

use self::inbox::Command;
use crate::{
    Caller, Engine, Result,
    database::{Id, Json},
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
    i64,
    Option<String>,
);

macro_rules! select_chats {
    ($rest:literal) => {
        concat!("SELECT id, bot_id, owner_id, project_id, kind, agent, role, title, status, active_at, archived, worktree FROM chats ", $rest)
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
            archived,
            worktree,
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
            worktree,
            role,
            status,
            active_at,
            archived: archived != 0,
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
        self.list_chats(bot, kind, false, limit).await
    }

    pub async fn archived_chats(&self, bot: BotId, limit: u32) -> Result<Vec<ChatSummary>> {
        self.list_chats(bot, None, true, limit).await
    }

    /// The chats of every bot that wait for an answer.
    pub async fn needs_you(&self) -> Result<Vec<Waiting>> {
        let bots = self.bots().await?;
        let query = select_chats!(
            "WHERE status = $1 AND (owner_id = $2 OR kind = 'discuss') ORDER BY active_at"
        );
        let mut waiting = Vec::new();
        for row in self
            .engine
            .database
            .all::<ChatRow>(sql!(query, Json(ChatStatus::NeedsYou), self.user.id))
            .await?
        {
            let chat = Chat::from(row).summary;
            if let Some(bot) = bots.iter().find(|bot| bot.id == chat.bot) {
                let approvals = self.engine.stored_state(chat.id).await?.0.approvals;
                waiting.push(Waiting {
                    chat,
                    bot_name: bot.name.clone(),
                    approvals,
                });
            }
        }
        Ok(waiting)
    }

    /// A new message brings it back.
    pub async fn archive_chat(&self, chat: ChatId, archived: bool) -> Result<()> {
        let bot = self.keep_chat(chat).await?.bot;
        self.engine
            .database
            .run(sql!(
                "UPDATE chats SET archived = $2 WHERE id = $1",
                chat,
                archived
            ))
            .await?;
        self.engine.changes.announce(Topic::Chats(bot));
        Ok(())
    }

    async fn list_chats(
        &self,
        bot: BotId,
        kind: Option<ChatKind>,
        archived: bool,
        limit: u32,
    ) -> Result<Vec<ChatSummary>> {
        self.visit(bot).await?;
        let query = select_chats!(
            "WHERE bot_id = $1 AND (owner_id = $2 OR kind = 'discuss') AND ($3 = '' OR kind = $3) AND archived = $5
             ORDER BY active_at DESC LIMIT $4"
        );
        let (kind, limit) = (
            kind.map_or("", ChatKind::as_str),
            i64::from(limit.min(MOST_LISTED)),
        );
        let rows: Vec<ChatRow> = self
            .engine
            .database
            .all(sql!(query, bot, self.user.id, kind, limit, archived))
            .await?;
        Ok(rows
            .into_iter()
            .map(|row| Chat::from(row).summary)
            .collect())
    }

    pub async fn rename_chat(&self, chat: ChatId, title: String) -> Result<()> {
        let bot = self.chat_summary(chat).await?.bot;
        self.engine
            .database
            .run(sql!(
                "UPDATE chats SET title = $2, renamed = 1 WHERE id = $1",
                chat,
                validate::name(&title)?
            ))
            .await?;
        self.engine.changes.announce(Topic::Chats(bot));
        Ok(())
    }

    pub async fn delete_chat(&self, chat: ChatId) -> Result<()> {
        let (summary, engine) = (self.keep_chat(chat).await?, self.engine.clone());
        let (bot, directory) = (
            summary.bot,
            engine
                .launch_at(summary.bot, &summary.place())
                .await?
                .directory,
        );
        self.engine
            .finish(async move {
                engine
                    .database
                    .run(crate::schedules::end_run(
                        chat,
                        &berth_model::StopReason::ByUser.into(),
                    ))
                    .await?;
                engine
                    .database
                    .run(sql!("DELETE FROM chats WHERE id = $1", chat))
                    .await?;
                engine.discard_chats(bot, &[chat]).await?;
                // Its worktree stays, until someone deletes that.
                let _ = engine.forget_snapshots(bot, chat, directory).await;
                Ok(())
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

    /// Stops the one-to-one chats of a user who has lost the right to them.
    pub(crate) async fn stop_chats_of(&self, user: UserId, bot: Option<BotId>) -> Result<()> {
        let query = "SELECT id FROM chats WHERE owner_id = $1 AND bot_id = COALESCE($2, bot_id) AND unfinished = 1 AND kind <> 'discuss'";
        for (Id(chat),) in self.database.all(sql!(query, user, bot)).await? {
            self.command(chat, Command::Stop).await?;
        }
        Ok(())
    }

    /// Ends the agents and removes the files of chats whose rows are gone.
    pub(crate) async fn discard_chats(&self, bot: BotId, chats: &[ChatId]) -> Result<()> {
        self.changes.announce(Topic::Chats(bot));
        self.changes.announce(Topic::Waiting);
        self.changes.announce_rights();
        self.schedules_moved(bot);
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

pub fn clean_text(text: &str) -> Result<String> {
    validate::within(text, limits::MESSAGE_CHARS, Field::Message)?;
    // The first line keeps its indentation, which matters in pasted code.
    Ok(text
        .replace("\r\n", "\n")
        .replace('\0', "")
        .trim_end()
        .trim_start_matches('\n')
        .to_owned())
}
