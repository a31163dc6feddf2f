//! Lets the streamed words of many chats share one commit, since a commit costs far more than a row.

use std::{collections::VecDeque, sync::Mutex};

use berth_model::{ChatId, Logged};
use sqlx::AssertSqlSafe;
use tokio::sync::oneshot;

use super::{Bind, Database, Json, Value, arguments, placeholders};

/// Each number of rows makes a prepared statement of its own, and a connection caches only 100.
const MOST_ROWS: usize = 48;

#[derive(Default)]
pub struct GroupCommit(Mutex<VecDeque<Waiting>>);

struct Waiting {
    values: [Value; 4],
    /// Dropped if the shared commit fails.
    stored: oneshot::Sender<()>,
}

impl Database {
    /// Stores the event as [`Streamed`](super::Durability::Streamed), in one insert with the other
    /// waiting events. Returns false if that insert failed, which another chat's row may have caused.
    pub async fn store_in_group(&self, chat: ChatId, logged: &Logged) -> bool {
        let values = [
            chat.value(),
            logged.seq.value(),
            logged.at.value(),
            Json(&logged.event).value(),
        ];
        let (stored, mut outcome) = oneshot::channel();
        let waiting = Waiting { values, stored };
        self.group_commit.0.lock().unwrap().push_back(waiting);
        loop {
            tokio::select! {
                biased;
                outcome = &mut outcome => return outcome.is_ok(),
                _write_guard = self.write_lock.lock() => self.store_waiting().await,
            }
        }
    }

    async fn store_waiting(&self) {
        let (values, waiting): (Vec<_>, Vec<_>) = {
            let mut all = self.group_commit.0.lock().unwrap();
            let count = all.len().min(MOST_ROWS);
            let first = all.drain(..count);
            first.map(|row| (row.values, row.stored)).unzip()
        };
        let values = values.into_iter().flatten();
        let (false, Ok(arguments)) = (waiting.is_empty(), arguments(values)) else {
            return;
        };
        let rows = placeholders(waiting.len(), 4);
        let insert = format!("INSERT INTO events (chat_id, seq, at, event) VALUES {rows}");
        let insert = sqlx::query_with(AssertSqlSafe(insert), arguments);
        if insert.execute(&self.streaming_writer).await.is_ok() {
            for stored in waiting {
                let _ = stored.send(());
            }
        }
    }
}
