//! The stored spans, and each turn's summary. A span is stored as soon as it begins, so a turn that
//! a restart cuts still gets its changes.

use std::{ops::RangeInclusive, sync::Arc};

use berth_model::{
    ChatId, ChatSummary, Seq, Timestamp,
    review::{Change, Doubt, Extent, SnapshotId, Span, TurnChanges, TurnSnapshots},
};
use berth_review::ClosedSpan;
use sqlx::FromRow;

use super::{Activity, Presence, Review, timeline::ChatSpan};
use crate::{
    Result,
    chat_store::OpenChat,
    database::{Flag, Id, Json, Statement},
};

/// The feed lists this many of a turn's files; the review pane has them all.
const LISTED_FILES: usize = 50;

#[derive(FromRow)]
struct OpenRow {
    chat_id: Id<ChatId>,
    seq: Seq,
    before_id: String,
    began_at: Timestamp,
    background: Flag,
    doubt: Json<Option<Doubt>>,
}

#[derive(FromRow)]
struct SpanRow {
    before_id: String,
    after_id: String,
    doubt: Json<Option<Doubt>>,
}

impl Review {
    /// Ends the spans that the last server left open. Call it before any chat's log grows.
    pub async fn resume(self: &Arc<Self>) -> Result<()> {
        let query =
            sql!("SELECT chat_id, seq, before_id, began_at, background, doubt FROM open_spans");
        let mut chats = Vec::new();
        for row in self.database.all::<OpenRow>(query).await? {
            let chat = self.chats.get(row.chat_id.0).await?.summary;
            // A command may have been writing after the last event. So may a person, in a folder of the host.
            let is_cut = self.chats.state(chat.id).await?.0.turn.is_some()
                && !self.is_attached(chat.bot, &chat.place()).await;
            let stopped_at = Some(self.chats.last_event_at(chat.id).await?).filter(|_| !is_cut);
            let timeline = self.timeline(chat.bot, chat.place());
            timeline.parties.lock().await.chats.push(ChatSpan {
                chat: chat.clone(),
                activity: Activity::ended(stopped_at).into(),
                presence: if row.background.0 {
                    Presence::Background(row.seq)
                } else {
                    Presence::Working(row.seq)
                },
                before: Some(SnapshotId(row.before_id)),
                began_at: row.began_at,
                stored_doubt: Some(row.doubt.0),
            });
            chats.push(chat);
        }
        chats.iter().for_each(|chat| self.follow(chat));
        Ok(())
    }

    /// What each turn and rewind from `from` onwards changed, leaving out those that changed nothing.
    pub async fn turn_changes(&self, chat: &OpenChat, from: Seq) -> Result<Vec<TurnChanges>> {
        let query =
            "SELECT changes, shared FROM snapshots WHERE chat_id = $1 AND seq >= $2 ORDER BY seq";
        let changes = |(Json(changes), Flag(shared))| TurnChanges { shared, ..changes };
        self.database.map(sql!(query, chat.id, from), changes).await
    }

    /// The whole folder as `turn` left it. `None` if that was not recorded, and has changed since.
    pub async fn folder_after(&self, chat: &ChatSummary, turn: Seq) -> Result<Option<SnapshotId>> {
        let _ = self.catch_up(chat).await;
        let query = "SELECT seq, first_id, last_id FROM turn_folders WHERE chat_id = $1 AND seq >= $2 ORDER BY seq LIMIT 1";
        let next: Option<(Seq, String, String)> =
            self.database.optional(sql!(query, chat.id, turn)).await?;
        // A turn that could not write has none, and left the folder as the next one found it.
        let between = turn + 1..=next.as_ref().map_or(Seq::MAX, |it| it.0 - 1);
        Ok(match next {
            Some((seq, _, last)) if seq == turn => Some(SnapshotId(last)),
            _ if !self.spans(chat.id, between).await?.is_empty() => None,
            Some((_, first, _)) => Some(SnapshotId(first)),
            None => Some(
                self.folder(chat)
                    .await?
                    .snapshot(&[chat.id], Vec::new())
                    .await?
                    .0,
            ),
        })
    }

    /// Oldest first.
    pub(super) async fn spans(
        &self,
        chat: ChatId,
        turns: RangeInclusive<Seq>,
    ) -> Result<Vec<Span>> {
        let query = "SELECT before_id, after_id, doubt FROM spans WHERE chat_id = $1 AND seq >= $2 AND seq <= $3 ORDER BY seq, position";
        let span = |row: SpanRow| Span {
            snapshots: TurnSnapshots {
                before: SnapshotId(row.before_id),
                after: SnapshotId(row.after_id),
            },
            doubt: row.doubt.0,
        };
        self.database
            .map(sql!(query, chat, turns.start(), turns.end()), span)
            .await
    }
}

pub fn open_span(
    span: &ChatSpan,
    SnapshotId(before): &SnapshotId,
    doubt: Option<Doubt>,
) -> Statement {
    let insert = "INSERT INTO open_spans (chat_id, seq, before_id, began_at, background, doubt) VALUES ($1, $2, $3, $4, $5, $6)";
    let background = matches!(span.presence, Presence::Background(_));
    sql!(
        insert,
        span.chat.id,
        span.presence.turn(),
        before,
        span.began_at,
        background,
        Json(doubt)
    )
}

pub fn note_folder(span: &ChatSpan, SnapshotId(id): &SnapshotId) -> Option<Statement> {
    let save = "INSERT INTO turn_folders (chat_id, seq, first_id, last_id) VALUES ($1, $2, $3, $3)
                ON CONFLICT (chat_id, seq) DO UPDATE SET last_id = $3";
    Some(sql!(save, span.chat.id, span.presence.turn()?, id))
}

pub fn doubt_open_span(chat: ChatId) -> Statement {
    sql!(
        "UPDATE open_spans SET doubt = $2 WHERE chat_id = $1 AND doubt = 'null'",
        chat,
        Json(Doubt::Person)
    )
}

pub fn close_spans(chat: ChatId) -> Statement {
    sql!("DELETE FROM open_spans WHERE chat_id = $1", chat)
}

pub fn forget(chat: ChatId) -> [Statement; 4] {
    [
        close_spans(chat),
        sql!("DELETE FROM turn_folders WHERE chat_id = $1", chat),
        sql!("DELETE FROM spans WHERE chat_id = $1", chat),
        sql!("DELETE FROM snapshots WHERE chat_id = $1", chat),
    ]
}

/// The turn has `earlier` spans already.
pub fn save(
    chat: ChatId,
    turn: Seq,
    earlier: usize,
    closed: berth_review::Result<ClosedSpan>,
) -> Vec<Statement> {
    let ClosedSpan { spans, changes } = match closed {
        Ok(closed) if closed.spans.is_empty() && earlier > 0 => return Vec::new(),
        Ok(closed) => closed,
        Err(problem) => return vec![save_summary(chat, TurnChanges::failed(turn, problem))],
    };
    let insert = |(position, Span { snapshots, doubt }): (i64, Span)| {
        let insert = "INSERT INTO spans (chat_id, seq, position, before_id, after_id, doubt) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING";
        sql!(
            insert,
            chat,
            turn,
            position,
            snapshots.before.0,
            snapshots.after.0,
            Json(doubt)
        )
    };
    let summary = match changes.is_empty() {
        true => sql!(
            "DELETE FROM snapshots WHERE chat_id = $1 AND seq = $2",
            chat,
            turn
        ),
        false => save_summary(chat, summary(turn, changes)),
    };
    (earlier as i64..)
        .zip(spans)
        .map(insert)
        .chain([summary])
        .collect()
}

pub fn save_summary(chat: ChatId, changes: TurnChanges) -> Statement {
    let save = "INSERT INTO snapshots (chat_id, seq, changes, shared)
        VALUES ($1, $2, $3, (SELECT COUNT(DISTINCT seq) FROM spans WHERE chat_id = $1 AND seq = $2 AND doubt <> 'null'))
        ON CONFLICT (chat_id, seq) DO UPDATE SET changes = $3, shared = excluded.shared";
    sql!(save, chat, changes.turn, Json(&changes))
}

fn summary(turn: Seq, mut files: Vec<Change>) -> TurnChanges {
    let lines = files.iter().filter_map(|change| match change.extent {
        Extent::Lines { added, removed } => Some((u64::from(added), u64::from(removed))),
        _ => None,
    });
    let (added, removed) = lines.fold((0, 0), |sum, lines| (sum.0 + lines.0, sum.1 + lines.1));
    let count = files.len();
    files.truncate(LISTED_FILES);
    TurnChanges {
        turn,
        files,
        count,
        added,
        removed,
        shared: false,
        problem: None,
    }
}
