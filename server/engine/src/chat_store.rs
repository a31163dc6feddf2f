//! The chats and their logs as they are stored. Readers come here, and never go through a chat's driver.

mod access;
mod export;
mod forks;
mod history;
mod log;
mod packs;
mod search;

use std::sync::Arc;

pub use access::{OpenChat, OwnedChat};
use berth_model::{
    AgentId, BotId, ChatId, ChatKind, ChatStatus, ChatSummary, Problem, ProjectId, Role, Timestamp,
    Topic, UserId, Waiting, review::Place, validate,
};
pub use history::FirstTurn;
pub use log::{Log, NewRow};
use sqlx::FromRow;

use crate::{
    Result,
    accounts::Login,
    bots::{Bots, MemberBot},
    changes::Changes,
    database::{Database, Flag, Id, Json, Statement},
    intents::{Intent, Scrub},
    tasks::Tasks,
};

const MOST_LISTED: u32 = 10_000;

owner! {
    ChatStore
    needs { database: Database, changes: Arc<Changes>, tasks: Tasks, bots: Arc<Bots> }
    keeps {
        /// Packing is not urgent, and two packers of one chat would collide.
        packing: tokio::sync::Mutex<()>,
    }
}

#[derive(Clone)]
pub struct StoredChat {
    pub summary: ChatSummary,
    pub owner: UserId,
    /// As it was when the chat began.
    pub role: Option<Role>,
    pub time_zone: Option<String>,
}

#[derive(FromRow)]
struct ChatRow {
    id: Id<ChatId>,
    bot_id: Id<BotId>,
    owner_id: Id<UserId>,
    project_id: Id<ProjectId>,
    worktree: Option<String>,
    kind: String,
    agent: String,
    role: Json<Option<Role>>,
    title: String,
    status: Json<ChatStatus>,
    active_at: Timestamp,
    archived: Flag,
    time_zone: Option<String>,
}

macro_rules! select_chats {
    ($($condition:expr),*) => {
        concat!("SELECT id, bot_id, owner_id, project_id, worktree, kind, agent, role, title, status, active_at, archived, time_zone FROM chats WHERE ", $($condition),*)
    };
}
use select_chats;

/// Who sees a chat, among those who may use its bot, with the user as `$1`. A one-to-one chat is its
/// starter's alone, also against administrators.
macro_rules! is_visible {
    () => {
        "(owner_id = $1 OR kind = 'discuss')"
    };
}
use is_visible;

impl StoredChat {
    /// Whose connected models it runs on. A discussion has only those that everyone may use.
    pub fn models_of(&self) -> Option<UserId> {
        (self.summary.kind != ChatKind::Discuss).then_some(self.owner)
    }
}

impl From<ChatRow> for StoredChat {
    fn from(row: ChatRow) -> Self {
        let summary = ChatSummary {
            id: row.id.0,
            bot: row.bot_id.0,
            kind: ChatKind::parse(&row.kind).unwrap_or(ChatKind::AcpAgent),
            title: row.title,
            agent: AgentId(row.agent),
            project: row.project_id.0,
            worktree: row.worktree,
            role: row.role.0.as_ref().map(|it| it.name.clone()),
            status: row.status.0,
            active_at: row.active_at,
            archived: row.archived.0,
        };
        Self {
            summary,
            owner: row.owner_id.0,
            role: row.role.0,
            time_zone: row.time_zone,
        }
    }
}

impl ChatStore {
    async fn summaries(&self, query: Statement) -> Result<Vec<ChatSummary>> {
        let summary = |row: ChatRow| StoredChat::from(row).summary;
        self.database.map(query, summary).await
    }

    pub async fn get(&self, id: ChatId) -> Result<StoredChat> {
        let query = sql!(select_chats!("id = $1"), id);
        Ok(self.database.one::<ChatRow>(query).await?.into())
    }

    pub async fn exists(&self, id: ChatId) -> Result<bool> {
        let query = sql!("SELECT id FROM chats WHERE id = $1", id);
        self.database.exists(query).await
    }

    /// Those with a turn, a process or a request: of one bot, or of all.
    pub async fn unfinished(&self, bot: Option<BotId>) -> Result<Vec<StoredChat>> {
        let query = select_chats!("unfinished = 1 AND bot_id = COALESCE($1, bot_id)");
        self.database.map(sql!(query, bot), ChatRow::into).await
    }

    /// Of one bot, or of all.
    pub async fn of_kind(&self, kind: ChatKind, bot: Option<BotId>) -> Result<Vec<StoredChat>> {
        let query = select_chats!("kind = $1 AND bot_id = COALESCE($2, bot_id)");
        self.database
            .map(sql!(query, kind.as_str(), bot), ChatRow::into)
            .await
    }

    pub async fn last_event_at(&self, chat: ChatId) -> Result<Timestamp> {
        self.database
            .value(sql!(
                "SELECT at FROM events WHERE chat_id = $1 ORDER BY seq DESC LIMIT 1",
                chat
            ))
            .await
    }

    pub async fn in_project(&self, project: ProjectId) -> Result<Vec<ChatSummary>> {
        self.summaries(sql!(select_chats!("project_id = $1"), project))
            .await
    }

    /// The chats that work in this folder. Refuses if one of them is in a turn.
    pub async fn require_idle_in(&self, bot: BotId, place: &Place) -> Result<Vec<ChatSummary>> {
        let mut chats = self.in_project(place.project).await?;
        chats.retain(|chat| chat.bot == bot && chat.worktree == place.worktree);
        let is_running = |it: &ChatSummary| {
            matches!(
                it.status,
                ChatStatus::Working | ChatStatus::Waiting | ChatStatus::NeedsYou
            )
        };
        match chats.iter().any(is_running) {
            true => Err(Problem::StillRunning),
            false => Ok(chats),
        }
    }

    pub async fn count_by_status(&self) -> Result<Vec<(ChatStatus, i64)>> {
        let query = sql!("SELECT status, COUNT(*) FROM chats GROUP BY status");
        let count = |(Json(status), count)| (status, count);
        self.database.map(query, count).await
    }

    /// The most recently active first.
    pub async fn list(
        &self,
        bot: &MemberBot,
        kind: Option<ChatKind>,
        archived: bool,
        limit: u32,
    ) -> Result<Vec<ChatSummary>> {
        let query = select_chats!(
            is_visible!(),
            " AND bot_id = $2 AND kind = COALESCE($3, kind) AND archived = $4 ORDER BY active_at DESC LIMIT $5"
        );
        let kind = kind.map(ChatKind::as_str);
        let limit = i64::from(limit.min(MOST_LISTED));
        self.summaries(sql!(query, bot.user().id, bot.id, kind, archived, limit))
            .await
    }

    /// The chats of every bot that wait for an answer.
    pub async fn needs_you(&self, login: &Login) -> Result<Vec<Waiting>> {
        let bots = self.bots.list(login).await?;
        let query = select_chats!(is_visible!(), " AND status = $2 ORDER BY active_at");
        let query = sql!(query, login.user().id, Json(ChatStatus::NeedsYou));
        let mut waiting = Vec::new();
        for chat in self.summaries(query).await? {
            if let Some(bot) = bots.iter().find(|bot| bot.id == chat.bot) {
                waiting.push(Waiting {
                    approvals: self.state(chat.id).await?.0.approvals,
                    bot_name: bot.name.clone(),
                    chat,
                });
            }
        }
        Ok(waiting)
    }

    pub async fn summary(&self, chat: &OpenChat) -> Result<ChatSummary> {
        Ok(ChatSummary::clone(chat))
    }

    pub async fn rename(&self, chat: &OpenChat, title: &str) -> Result<()> {
        let update = "UPDATE chats SET title = $2, renamed = 1 WHERE id = $1";
        self.change(chat, sql!(update, chat.id, validate::name(title)?))
            .await
    }

    /// Leaves alone a title that a person gave.
    pub async fn suggest_title(&self, chat: &ChatSummary, title: &str) -> Result<()> {
        let update = "UPDATE chats SET title = $2 WHERE id = $1 AND renamed = 0 AND title <> $2";
        self.change(chat, sql!(update, chat.id, title)).await
    }

    pub async fn set_archived(&self, chat: &OwnedChat, archived: bool) -> Result<()> {
        let update = "UPDATE chats SET archived = $2 WHERE id = $1";
        self.change(chat, sql!(update, chat.id, archived)).await
    }

    /// It belongs in the commit of the event that tells of it.
    pub fn change_agent(chat: &ChatSummary) -> Statement {
        sql!(
            "UPDATE chats SET agent = $2, kind = $3 WHERE id = $1",
            chat.id,
            chat.agent,
            chat.kind.as_str()
        )
    }

    /// The chat goes on in its project's own folder.
    pub async fn leave_worktree(&self, chat: &ChatSummary) -> Result<()> {
        let update = "UPDATE chats SET worktree = NULL WHERE id = $1";
        self.change(chat, sql!(update, chat.id)).await
    }

    /// In one commit with the `intent` to delete its files.
    pub async fn delete(&self, chat: &ChatSummary, intent: Statement) -> Result<()> {
        let delete = sql!("DELETE FROM chats WHERE id = $1", chat.id);
        self.database
            .run_all([delete, intent, Scrub.begin()])
            .await?;
        self.changes.announce(Topic::Chats(chat.bot));
        self.changes.announce(Topic::Waiting);
        self.changes.announce(Topic::Schedules(chat.bot));
        self.changes.announce_rights();
        Ok(())
    }

    async fn change(&self, chat: &ChatSummary, statement: Statement) -> Result<()> {
        if self.database.run(statement).await? > 0 {
            self.changes.announce(Topic::Chats(chat.bot));
        }
        Ok(())
    }
}
