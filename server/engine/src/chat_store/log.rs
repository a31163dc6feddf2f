//! The writing end of a chat's log. Nobody sees an event before it is stored.

use berth_chat::{Chat, ResumeState, Step, Stored};
use berth_model::{
    AlertKind, BotId, ChatId, ChatKind, ChatState, Event, Logged, MessageId, NewChat, Role, Seq,
    Timestamp, Topic,
};
use sqlx::FromRow;

use super::{ChatStore, search};
use crate::{
    Result,
    bots::MemberBot,
    changes::Commit,
    database::{Durability, Json, Statement},
    now,
};

/// Pages read a larger chunk from the log, so that it is not kept in memory.
const HANDED_CHUNK_BYTES: usize = 16 * 1024;

/// What is stored of one chat, for its one writer.
pub struct Log {
    chat: ChatId,
    bot: BotId,
    pub stored: Stored,
}

#[derive(FromRow)]
struct LogRow {
    state: Json<ChatState>,
    memory: Json<ResumeState>,
    head: Seq,
}

pub struct NewRow {
    pub kind: ChatKind,
    pub title: String,
    /// Whether the agent leaves the title alone.
    pub keeps_title: bool,
    pub role: Option<Role>,
    pub worktree: Option<String>,
    /// Stored in the same commit.
    pub with: Vec<Statement>,
}

impl ChatStore {
    /// Changes nothing if the chat exists.
    pub async fn create(&self, bot: &MemberBot, chat: NewChat, row: NewRow) -> Result<()> {
        let chosen = Event::Chosen(chat.choices);
        let mut state = ChatState::default();
        state.apply(&chosen);
        let insert = "INSERT INTO chats (id, bot_id, owner_id, project_id, worktree, kind, agent, role, title, renamed,
                          active_at, state, status, memory, state_seq, unfinished, time_zone)
                      VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, '{}', 1, 0, $14) ON CONFLICT (id) DO NOTHING";
        let insert = sql!(
            insert,
            chat.id,
            bot.id,
            bot.user().id,
            chat.project,
            row.worktree,
            row.kind.as_str(),
            chat.agent,
            Json(row.role),
            row.title,
            row.keeps_title,
            now(),
            Json(&state),
            Json(state.status()),
            chat.time_zone
        );
        let mut transaction = self.database.begin(Durability::Flushed).await?;
        if transaction.run(insert).await? == 1 {
            transaction
                .run(insert_event(chat.id, 1, now(), &chosen))
                .await?;
        }
        for statement in row.with {
            transaction.run(statement).await?;
        }
        transaction.commit().await
    }

    pub async fn open_log(&self, chat: ChatId, bot: BotId) -> Result<Log> {
        let query = "SELECT state, memory, (SELECT MAX(seq) FROM events WHERE chat_id = $1) AS head FROM chats WHERE id = $1";
        let row: LogRow = self.database.one(sql!(query, chat)).await?;
        let stored = Stored {
            state: row.state.0,
            resume: row.memory.0,
            head: row.head,
        };
        Ok(Log { chat, bot, stored })
    }

    pub async fn has_accepted(&self, chat: ChatId, message: MessageId) -> Result<bool> {
        let query = "SELECT id FROM messages WHERE chat_id = $1 AND id = $2";
        self.database.exists(sql!(query, chat, message)).await
    }

    /// Notes that the message is taken. It belongs in the commit of the event that holds it.
    pub fn accept(chat: ChatId, message: MessageId) -> Statement {
        let insert = "INSERT INTO messages (chat_id, id) VALUES ($1, $2)";
        sql!(insert, chat, message)
    }

    /// Stores the step that `machine` has just made, in one commit with `extra`, and tells the
    /// pages. Returns what is worth an alert.
    pub async fn append(
        &self,
        log: &mut Log,
        machine: &Chat,
        step: &Step,
        extra: Vec<Statement>,
    ) -> Result<Option<AlertKind>> {
        let changed = step.changes_state || *machine.resume_state() != log.stored.resume;
        if step.events.is_empty() && !changed {
            return Ok(None);
        }
        let accepts_message = !extra.is_empty();
        let at = now();
        let mut statements = event_statements(log, at, machine.state(), step);
        statements.extend(extra);
        statements.extend(changed.then(|| save_state(log.chat, machine)));
        let durability = match step.flush {
            true => Durability::Flushed,
            false => Durability::Streamed,
        };
        if let Err(problem) = self.database.commit(durability, statements).await {
            self.changes
                .publish_commit(log.chat, Commit::Failed(problem.clone()));
            return Err(problem);
        }

        let before = &log.stored.state;
        let after = machine.state();
        if before.status() != after.status() || accepts_message {
            self.changes.announce(Topic::Chats(log.bot));
        }
        if changed && before.approvals != after.approvals {
            self.changes.announce(Topic::Waiting);
        }
        let alert = AlertKind::of(&step.events, before, after);
        log.stored.head = machine.head();
        if changed {
            log.stored.state = after.clone();
            log.stored.resume = machine.resume_state().clone();
        }
        let chunk = lone_chunk(step, machine.head(), at).filter(|_| !changed);
        let commit = chunk.map_or(Commit::Stored, Commit::Streamed);
        self.changes.publish_commit(log.chat, commit);
        Ok(alert)
    }
}

/// The step's one event, if it is a small piece of an agent's output.
fn lone_chunk(step: &Step, seq: Seq, at: Timestamp) -> Option<Logged> {
    let [event @ (Event::Text(text) | Event::Thought(text) | Event::ToolOutput { text, .. })] =
        &step.events[..]
    else {
        return None;
    };
    (text.len() <= HANDED_CHUNK_BYTES).then(|| Logged {
        seq,
        at,
        event: event.clone(),
    })
}

fn event_statements(log: &Log, at: Timestamp, after: &ChatState, step: &Step) -> Vec<Statement> {
    let chat = log.chat;
    let mut statements = Vec::new();
    for (seq, event) in (log.stored.head + 1..).zip(&step.events) {
        statements.push(insert_event(chat, seq, at, event));
        let (message, begins_feed) = match event {
            Event::TurnStarted(message) => (message, true),
            Event::Steered(message) => (message, false),
            Event::Posted(message) => (message, after.turn.is_none()),
            _ => continue,
        };
        let touch = "UPDATE chats SET active_at = $2, archived = 0 WHERE id = $1";
        let add_turn = "INSERT INTO turns (chat_id, seq, checkpoint, agent) SELECT id, $2, $3, agent FROM chats WHERE id = $1";
        statements.extend([
            sql!(touch, chat, at),
            search::index(chat, seq, &message.text),
        ]);
        statements.extend(begins_feed.then(|| sql!(add_turn, chat, seq, Json(&step.checkpoint))));
    }
    statements
}

pub(super) fn save_state(chat: ChatId, machine: &Chat) -> Statement {
    let state = machine.state();
    let status = Json(state.status());
    let unfinished = state.turn.is_some() || state.agent_live || !state.approvals.is_empty();
    let resume = Json(machine.resume_state());
    let update = "UPDATE chats SET state = $2, state_seq = $3, status = $4, unfinished = $5, memory = $6 WHERE id = $1";
    let head = machine.head();
    sql!(update, chat, Json(state), head, status, unfinished, resume)
}

pub(super) const INSERT_EVENT: &str =
    "INSERT INTO events (chat_id, seq, at, event) VALUES ($1, $2, $3, $4)";

pub(super) fn insert_event(chat: ChatId, seq: Seq, at: Timestamp, event: &Event) -> Statement {
    sql!(INSERT_EVENT, chat, seq, at, Json(event)).joinable()
}
