//! The folder before and after each turn. A row is stored as soon as "before" is known, so a turn
//! that a restart cuts still gets its changes.

use std::sync::Arc;

use berth_model::{
    ChatSummary, Seq, Topic,
    review::{Change, Extent, RewindScope, RewindTurn, SnapshotId, TurnChanges, TurnSnapshots},
};
use sqlx::FromRow;

use super::Review;
use crate::{
    Result,
    chat_store::OpenChat,
    database::{Durability, Flag, Json},
};

/// The feed lists this many of a turn's files; the review pane has them all.
const LISTED_FILES: usize = 50;

#[derive(FromRow)]
struct OpenRow {
    seq: Seq,
    before_id: String,
}

#[derive(FromRow)]
struct ClosedRow {
    before_id: String,
    after_id: String,
    shared: Flag,
}

#[derive(FromRow)]
struct ChangesRow {
    changes: Json<TurnChanges>,
    shared: Flag,
}

impl Review {
    /// Ends once the folder as it was before `turn` is recorded, or is known not to be.
    pub async fn snapshot_before(self: Arc<Self>, chat: ChatSummary, turn: Seq) {
        let tasks = self.tasks.clone();
        let _ = tasks
            .finish(async move { self.open_turn(&chat, turn).await })
            .await;
    }

    pub fn snapshot_after(self: Arc<Self>, chat: ChatSummary, turn: Seq) {
        self.tasks.clone().spawn_to_end(async move {
            let _order = self.order.lock(chat.id).await;
            self.close_turns(&chat, turn).await
        });
    }

    async fn open_turn(&self, chat: &ChatSummary, turn: Seq) -> Result<()> {
        let _order = self.order.lock(chat.id).await;
        let query = "SELECT chat_id FROM snapshots WHERE chat_id = $1 AND seq = $2";
        if self.database.exists(sql!(query, chat.id, turn)).await? {
            return Ok(());
        }
        self.close_turns(chat, turn - 1).await?;
        let SnapshotId(before) = match self.folder(chat).await?.snapshot(chat.id).await {
            Ok(before) => before,
            Err(problem) => return self.store_changes(chat, turn, Err(problem)).await,
        };
        let worktree = chat.worktree.as_deref().unwrap_or_default();
        let folder = format!("{}{worktree}", chat.project);
        let mut transaction = self.database.begin(Durability::Streamed).await?;
        // Turns that are open in one folder at once cannot tell their changes apart.
        let share = "UPDATE snapshots SET shared = 1 WHERE open_in = $1 AND chat_id <> $2";
        let shared = transaction.run(sql!(share, folder, chat.id)).await? > 0;
        let insert = "INSERT INTO snapshots (chat_id, seq, before_id, open_in, shared) VALUES ($1, $2, $3, $4, $5)";
        transaction
            .run(sql!(insert, chat.id, turn, before, folder, shared))
            .await?;
        transaction.commit().await
    }

    async fn close_turns(&self, chat: &ChatSummary, through: Seq) -> Result<()> {
        let query = "SELECT seq, before_id FROM snapshots WHERE chat_id = $1 AND seq <= $2 AND open_in IS NOT NULL";
        for row in (self.database.all::<OpenRow>(sql!(query, chat.id, through))).await? {
            let folder = self.folder(chat).await?;
            let finished = folder.finish_turn(chat.id, SnapshotId(row.before_id)).await;
            self.store_changes(chat, row.seq, finished).await?;
        }
        Ok(())
    }

    pub(super) async fn store_changes(
        &self,
        chat: &ChatSummary,
        turn: Seq,
        recorded: berth_review::Result<(TurnSnapshots, Vec<Change>)>,
    ) -> Result<()> {
        let save = |ids: Option<(String, String)>, changes: TurnChanges| {
            let (before, after) = ids.unzip();
            let save = "INSERT INTO snapshots (chat_id, seq, before_id, after_id, changes, shared) VALUES ($1, $2, $3, $4, $5, 0)
                        ON CONFLICT (chat_id, seq) DO UPDATE SET after_id = $4, changes = $5, open_in = NULL";
            sql!(save, chat.id, turn, before, after, Json(changes))
        };
        let forget = "DELETE FROM snapshots WHERE chat_id = $1 AND seq = $2";
        let statement = match recorded {
            Ok((_, changes)) if changes.is_empty() => sql!(forget, chat.id, turn),
            Ok((ids, changes)) => save(Some((ids.before.0, ids.after.0)), summary(turn, changes)),
            Err(problem) => save(None, TurnChanges::failed(turn, problem)),
        };
        self.database.run(statement).await?;
        // A turn that changed no file may still have committed, pushed or switched branches.
        self.changes.announce(Topic::Files(chat.bot));
        Ok(())
    }

    /// What each turn and rewind from `from` onwards changed, leaving out those that changed nothing.
    pub async fn turn_changes(&self, chat: &OpenChat, from: Seq) -> Result<Vec<TurnChanges>> {
        let query = "SELECT changes, shared FROM snapshots WHERE chat_id = $1 AND seq >= $2 AND changes IS NOT NULL ORDER BY seq";
        let changes = |row: ChangesRow| TurnChanges {
            shared: row.shared.0,
            ..row.changes.0
        };
        self.database.map(sql!(query, chat.id, from), changes).await
    }

    pub(super) async fn recorded_turns(
        &self,
        chat: &ChatSummary,
        scope: RewindScope,
    ) -> Result<Vec<RewindTurn>> {
        // A turn that has just ended may not be recorded yet.
        let (state, state_seq) = self.chats.state(chat.id).await?;
        let _order = self.order.lock(chat.id).await;
        if state.turn.is_none() {
            self.close_turns(chat, state_seq).await?;
        }
        let (first, last) = match scope {
            RewindScope::From(turn) => (turn, Seq::MAX),
            RewindScope::Only(turn) => (turn, turn),
        };
        let query = "SELECT before_id, after_id, shared FROM snapshots
                     WHERE chat_id = $1 AND seq >= $2 AND seq <= $3 AND after_id IS NOT NULL ORDER BY seq";
        let turn = |row: ClosedRow| RewindTurn {
            snapshots: TurnSnapshots {
                before: SnapshotId(row.before_id),
                after: SnapshotId(row.after_id),
            },
            shared: row.shared.0,
        };
        self.database
            .map(sql!(query, chat.id, first, last), turn)
            .await
    }

    /// Frees the space of the snapshots that a chat took in its folder, which need not exist any more.
    pub async fn forget(&self, chat: &ChatSummary) -> Result<()> {
        let _order = self.order.lock(chat.id).await;
        let delete = sql!("DELETE FROM snapshots WHERE chat_id = $1", chat.id);
        self.database.run(delete).await?;
        let mut launch = self.projects.launch_at(chat.bot, &chat.place()).await?;
        launch.attached.clear();
        let folder = self.projects.folder_of(launch).await?;
        Ok(folder.forget(chat.id).await?)
    }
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
