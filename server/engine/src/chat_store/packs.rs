//! Packs the events of ended turns into few rows. A streamed word would otherwise cost twenty
//! times its size. Readers get the same events, with the same numbers, from either form; only
//! their times become the pack's.

use std::{sync::Arc, time::Duration};

use berth_model::{ChatId, EntryKind, Event, Feed, Logged, Seq, Timestamp};
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};
use sqlx::FromRow;
use tokio::time::{Instant, sleep};

use super::{ChatStore, log::INSERT_EVENT, search};
use crate::{Result, database::Durability, deflated, failure::internal};

const PACK_BYTES: usize = 256 * 1024;
const LONGEST_REST: Duration = Duration::from_millis(50);
/// A first look reads few rows, since each may be a pack. Only loose events follow a loose one.
const ROWS_PER_READ: [i64; 2] = [12, 500];

/// One event as JSON, or a pack of events that ends at `seq`.
#[derive(FromRow)]
struct EventRow {
    seq: Seq,
    at: Timestamp,
    event: String,
}

/// Stored as a JSON array. Its events end at the row's `seq`, and all bear the row's time.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Packed {
    /// Chunks of text in a row, joined: the text and the length of each.
    Text(String, Vec<usize>),
    Event(Box<Event>),
}

impl ChatStore {
    /// The next events that lie between the two, as many as one read holds.
    pub async fn events(&self, chat: ChatId, after: Seq, before: Seq) -> Result<Vec<Logged>> {
        let mut events: Vec<Logged> = Vec::new();
        for limit in ROWS_PER_READ {
            let from = events.last().map_or(after, |last| last.seq);
            let query = "SELECT seq, at, event FROM events WHERE chat_id = $1 AND seq > $2 ORDER BY seq LIMIT $3";
            let limit = limit
                .min(before.saturating_sub(from).saturating_sub(1))
                .max(0);
            let rows: Vec<EventRow> = self.database.all(sql!(query, chat, from, limit)).await?;
            let more_are_loose =
                rows.len() as i64 == limit && rows.last().is_some_and(|row| !is_pack(&row.event));
            for EventRow { seq, at, event } in rows {
                let unpacked = unpack(event).map_err(internal)?;
                let first = seq + 1 - unpacked.len() as Seq;
                let numbered = (first..before).zip(unpacked);
                let unread = numbered.filter(|(seq, _)| *seq > from);
                events.extend(unread.map(|(seq, event)| Logged { seq, at, event }));
                if seq >= before {
                    return Ok(events);
                }
            }
            if !more_are_loose {
                break;
            }
        }
        Ok(events)
    }

    pub fn pack_later(self: &Arc<Self>, chat: ChatId) {
        let store = self.clone();
        self.tasks.spawn(async move {
            let _packing = store.packing.lock().await;
            let began = Instant::now();
            // What is left loose is packed after the next turn.
            let _ = store.pack(chat).await;
            // When many turns end together, the chats that still stream keep most of the writer.
            sleep((began.elapsed() * 3).min(LONGEST_REST)).await;
        });
    }

    /// Packs up to the end of the last turn that has ended, and indexes the agent's words on the way.
    async fn pack(self: &Arc<Self>, chat: ChatId) -> Result<()> {
        let query = sql!("SELECT packed_seq FROM chats WHERE id = $1", chat);
        let mut packed: Seq = self.database.value(query).await?;
        let mut events = self.replay(chat, packed, Seq::MAX);
        let mut feed = Feed::default();
        let mut inserts = Vec::new();
        let mut open = Vec::new();
        let mut open_bytes = 0;
        while let Some(logged) = events.try_next().await? {
            feed.apply(&logged);
            let Logged { seq, at, event } = logged;
            let ends_turn = matches!(event, Event::TurnEnded(_));
            open_bytes += add(&mut open, event);
            if ends_turn || open_bytes >= PACK_BYTES {
                let pack = std::mem::take(&mut open);
                let shrink = move || deflated::shrink(serde_json::to_string(&pack)?);
                let row = tokio::task::spawn_blocking(shrink)
                    .await
                    .map_err(internal)?;
                inserts.push(sql!(INSERT_EVENT, chat, seq, at, row.map_err(internal)?));
                open_bytes = 0;
            }
            if !ends_turn {
                continue;
            }
            let delete = "DELETE FROM events WHERE chat_id = $1 AND seq > $2 AND seq <= $3";
            let advance = "UPDATE chats SET packed_seq = $2 WHERE id = $1";
            let mut statements = vec![sql!(delete, chat, packed, seq), sql!(advance, chat, seq)];
            statements.append(&mut inserts);
            for entry in std::mem::take(&mut feed).entries {
                if let EntryKind::Text(text) = &entry.kind {
                    statements.push(search::index(chat, entry.key, text));
                }
            }
            self.database
                .commit(Durability::Streamed, statements)
                .await?;
            packed = seq;
        }
        Ok(())
    }
}

/// Returns roughly how many bytes it adds.
fn add(pack: &mut Vec<Packed>, event: Event) -> usize {
    let bytes = match &event {
        Event::Text(text) | Event::Thought(text) | Event::ToolOutput { text, .. } => text.len(),
        event => serde_json::to_vec(event).map_or(0, |json| json.len()),
    };
    match (pack.last_mut(), event) {
        (Some(Packed::Text(text, lengths)), Event::Text(chunk)) => {
            text.push_str(&chunk);
            lengths.push(chunk.len());
        }
        (_, Event::Text(chunk)) => pack.push(Packed::Text(chunk, vec![bytes])),
        (_, event) => pack.push(Packed::Event(Box::new(event))),
    }
    bytes
}

fn is_pack(row: &str) -> bool {
    deflated::is_deflated(row) || row.starts_with('[')
}

fn unpack(row: String) -> anyhow::Result<Vec<Event>> {
    if !is_pack(&row) {
        return Ok(vec![serde_json::from_str(&row)?]);
    }
    let mut events = Vec::new();
    for packed in serde_json::from_str::<Vec<Packed>>(&deflated::restore(row)?)? {
        match packed {
            Packed::Event(event) => events.push(*event),
            Packed::Text(text, lengths) => {
                let mut rest = text.as_str();
                for length in lengths {
                    let (chunk, after) = rest
                        .split_at_checked(length)
                        .ok_or_else(|| anyhow::anyhow!("a pack of events is damaged"))?;
                    events.push(Event::Text(chunk.to_owned()));
                    rest = after;
                }
            }
        }
    }
    Ok(events)
}
