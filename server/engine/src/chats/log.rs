//! The writing end of a chat's log. Nobody sees an event before `commit` has stored it.

use berth_model::{
    Action, AlertKind, BotId, ChatId, ChatState, Event, Logged, Message, MessageId, Seq, Timestamp,
    Topic,
};
use serde::{Deserialize, Serialize};

use super::search;
use crate::{
    Engine, Result,
    changes::Commit,
    database::{Durability, Json, Statement},
    now, schedules,
};

/// A larger chunk is committed alone.
const SHARED_CHUNK_BYTES: usize = 16 * 1024;

pub struct Log {
    chat: ChatId,
    bot: BotId,
    /// With the events that wait for the next commit.
    state: ChatState,
    pub memory: Memory,
    pending: Vec<Event>,
    accepted: Vec<Message>,
    state_changed: bool,
    stored: (Seq, ChatState, Memory),
}

/// What it takes to go on with another process of the agent. It is stored with the events.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// The agent's session, once it holds something.
    pub session: Option<String>,
    /// The first turn that the agent may never have received.
    pub untold_from: Option<Seq>,
    /// The running turn's message and its place, until the agent is heard to work on it.
    pub unheard: Option<(Seq, Message)>,
    /// What the agent is told next in the running turn.
    pub follow_ups: Vec<String>,
    /// Approved while no process was there to ask. Each may run once without asking again.
    pub grants: Vec<Action>,
    /// In a discussion, the posts that the agent has not been shown.
    pub unread_posts: Vec<Seq>,
    /// What the agent is told ahead of the next message, such as a rewind.
    pub asides: Vec<String>,
    /// Where the latest turn began.
    pub turn: Seq,
}

impl Log {
    pub async fn open(engine: &Engine, chat: ChatId, bot: BotId) -> Result<Self> {
        let query = "SELECT state, memory, (SELECT MAX(seq) FROM events WHERE chat_id = $1) FROM chats WHERE id = $1";
        let (Json(state), Json(memory), head): (Json<ChatState>, Json<Memory>, Seq) =
            engine.database.one(sql!(query, chat)).await?;
        let stored = (head, state.clone(), memory.clone());
        Ok(Self {
            chat,
            bot,
            state,
            memory,
            pending: Vec::new(),
            accepted: Vec::new(),
            state_changed: false,
            stored,
        })
    }

    pub fn state(&self) -> &ChatState {
        &self.state
    }

    /// The place of the event that was pushed last.
    pub fn head(&self) -> Seq {
        self.stored.0 + self.pending.len() as Seq
    }

    pub fn push(&mut self, event: Event) {
        self.state_changed |= self.state.apply(&event);
        match (self.pending.last_mut(), event) {
            (Some(Event::Text(text)), Event::Text(more))
            | (Some(Event::Thought(text)), Event::Thought(more)) => text.push_str(&more),
            (_, event) => self.pending.push(event),
        }
    }

    pub fn ends_a_turn(&self) -> bool {
        self.state_changed
            && self
                .pending
                .iter()
                .any(|event| matches!(event, Event::TurnEnded(_)))
    }

    /// Notes that the message is taken, in the same commit as the event that holds it.
    pub fn accept(&mut self, message: &Message) {
        self.accepted.push(message.clone());
    }

    pub async fn has_accepted(&self, engine: &Engine, id: MessageId) -> Result<bool> {
        engine
            .database
            .exists(sql!(
                "SELECT id FROM messages WHERE chat_id = $1 AND id = $2",
                self.chat,
                id
            ))
            .await
    }

    /// On failure everything since the last commit is undone here too.
    pub async fn commit(&mut self, engine: &Engine, durability: Durability) -> Result<()> {
        let changed = self.state_changed || self.memory != self.stored.2;
        if self.pending.is_empty() && !changed {
            return Ok(());
        }
        if !changed
            && durability == Durability::Streamed
            && let Some(chunk) = self.lone_chunk()
            && engine.database.store_in_group(self.chat, &chunk).await
        {
            self.stored.0 = chunk.seq;
            self.pending.clear();
            engine
                .changes
                .publish_commit(self.chat, Commit::Streamed(chunk));
            return Ok(());
        }
        let written = self.write(engine, durability, changed).await;
        if written.is_err() {
            (_, self.state, self.memory) = self.stored.clone();
        } else {
            self.announce(engine);
            self.stored.0 = self.head();
            if changed {
                (self.stored.1, self.stored.2) = (self.state.clone(), self.memory.clone());
            }
        }
        self.pending.clear();
        self.accepted.clear();
        self.state_changed = false;
        let commit = written.clone().err().map_or(Commit::Stored, Commit::Failed);
        engine.changes.publish_commit(self.chat, commit);
        written
    }

    /// The one pending event, if it is a small piece of an agent's output.
    fn lone_chunk(&self) -> Option<Logged> {
        let [event @ (Event::Text(text) | Event::Thought(text) | Event::ToolOutput { text, .. })] =
            &self.pending[..]
        else {
            return None;
        };
        (text.len() <= SHARED_CHUNK_BYTES).then(|| Logged {
            seq: self.head(),
            at: now(),
            event: event.clone(),
        })
    }

    fn announce(&self, engine: &Engine) {
        let (before, after) = (&self.stored.1, &self.state);
        if before.status() != after.status() || !self.accepted.is_empty() {
            engine.changes.announce(Topic::Chats(self.bot));
        }
        if !self.state_changed {
            return;
        }
        if before.approvals != after.approvals {
            engine.changes.announce(Topic::Waiting);
        }
        if let Some(kind) = AlertKind::of(&self.pending, before, after) {
            engine.alert(self.chat, kind);
        }
    }

    async fn write(&self, engine: &Engine, durability: Durability, changed: bool) -> Result<()> {
        let (chat, at, mut ended_run) = (self.chat, now(), false);
        let mut transaction = engine.database.begin(durability).await?;
        for (seq, event) in (self.stored.0 + 1..).zip(&self.pending) {
            transaction.run(insert_event(chat, seq, at, event)).await?;
            if let Event::TurnStarted(message) | Event::Steered(message) | Event::Posted(message) =
                event
            {
                transaction
                    .run(sql!(
                        "UPDATE chats SET active_at = $2, archived = 0 WHERE id = $1",
                        chat,
                        at
                    ))
                    .await?;
                transaction
                    .run(search::index(chat, seq, &message.text))
                    .await?;
            }
            match event {
                Event::Posted(_) if self.state.turn.is_some() => {}
                Event::TurnStarted(_) | Event::Posted(_) => {
                    transaction
                        .run(sql!(
                            "INSERT INTO turns (chat_id, seq) VALUES ($1, $2)",
                            chat,
                            seq
                        ))
                        .await?;
                }
                Event::TurnEnded(stop) => {
                    ended_run |= transaction.run(schedules::end_run(chat, stop)).await? > 0
                }
                _ => {}
            }
        }
        for message in &self.accepted {
            transaction
                .run(sql!(
                    "INSERT INTO messages (chat_id, id) VALUES ($1, $2)",
                    chat,
                    message.id
                ))
                .await?;
            for attachment in message.all_attachments() {
                transaction
                    .run(sql!(
                        "UPDATE attachments SET chat_id = $2 WHERE id = $1 AND chat_id IS NULL",
                        attachment.id,
                        chat
                    ))
                    .await?;
            }
        }
        if changed {
            let state = &self.state;
            let unfinished =
                state.turn.is_some() || state.agent_live || !state.approvals.is_empty();
            let update = "UPDATE chats SET state = $2, state_seq = $3, status = $4, unfinished = $5, memory = $6 WHERE id = $1";
            transaction
                .run(sql!(
                    update,
                    chat,
                    Json(state),
                    self.head(),
                    Json(state.status()),
                    unfinished,
                    Json(&self.memory)
                ))
                .await?;
        }
        transaction.commit().await?;
        if ended_run {
            engine.schedules_moved(self.bot);
        }
        Ok(())
    }
}

pub fn insert_event(chat: ChatId, seq: Seq, at: Timestamp, event: &Event) -> Statement {
    sql!(
        "INSERT INTO events (chat_id, seq, at, event) VALUES ($1, $2, $3, $4)",
        chat,
        seq,
        at,
        Json(event)
    )
}
