//! The folder before and after each turn. A row is stored as soon as "before" is known, so a turn
//! that a restart cuts still gets its changes.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
};

use berth_model::{
    BotId, ChatId, ChatSummary, Problem, Seq, Topic,
    review::{
        Change, ReviewProblem, RewindFile, RewindScope, RewindTurn, Scope, SnapshotId, TurnChanges,
        TurnSnapshots,
    },
};
use berth_review::Folder;
use tokio::sync::OwnedMutexGuard;

use crate::{Engine, Result, database::Json, projects};

/// The feed lists this many of a turn's files; the review pane has them all.
const LISTED_FILES: usize = 50;

/// Keeps each chat's snapshots in order.
#[derive(Default)]
pub struct Snapshots(Mutex<HashMap<ChatId, Weak<tokio::sync::Mutex<()>>>>);

impl Snapshots {
    async fn lock(&self, chat: ChatId) -> OwnedMutexGuard<()> {
        let lock = {
            let mut locks = self.0.lock().unwrap();
            locks.retain(|_, lock| lock.strong_count() > 0);
            let lock = locks.get(&chat).and_then(Weak::upgrade).unwrap_or_default();
            locks.insert(chat, Arc::downgrade(&lock));
            lock
        };
        lock.lock_owned().await
    }
}

impl Engine {
    /// Returns once the folder as it was before `turn` is recorded, or is known not to be.
    pub(crate) async fn snapshot_before(&self, chat: &ChatSummary, turn: Seq) {
        let (engine, chat) = (self.clone(), chat.clone());
        let _ = self
            .finish(async move {
                let _order = engine.snapshots.lock(chat.id).await;
                if engine
                    .database
                    .exists(sql!(
                        "SELECT chat_id FROM snapshots WHERE chat_id = $1 AND seq = $2",
                        chat.id,
                        turn
                    ))
                    .await?
                {
                    return Ok(());
                }
                engine.close_snapshots(&chat, turn - 1).await?;
                match engine
                    .folder(chat.bot, &chat.place())
                    .await?
                    .snapshot(chat.id)
                    .await
                {
                    Ok(before) => engine.open_snapshot(&chat, turn, &before).await,
                    Err(problem) => {
                        engine
                            .store_changes(&chat, None, TurnChanges::failed(turn, problem))
                            .await
                    }
                }
            })
            .await;
    }

    pub(crate) fn snapshot_after(&self, chat: &ChatSummary, turn: Seq) {
        let (engine, chat) = (self.clone(), chat.clone());
        self.tasks.spawn(async move {
            let _order = engine.snapshots.lock(chat.id).await;
            let _ = engine.close_snapshots(&chat, turn).await;
        });
    }

    async fn open_snapshot(
        &self,
        chat: &ChatSummary,
        turn: Seq,
        before: &SnapshotId,
    ) -> Result<()> {
        let folder = format!(
            "{}{}",
            chat.project,
            chat.worktree.as_deref().unwrap_or_default()
        );
        let mut transaction = self
            .database
            .begin(crate::database::Durability::Streamed)
            .await?;
        // Turns that are open in one folder at once cannot tell their changes apart.
        let shared = transaction
            .run(sql!(
                "UPDATE snapshots SET shared = 1 WHERE open_in = $1 AND chat_id <> $2",
                folder,
                chat.id
            ))
            .await?
            > 0;
        let insert = "INSERT INTO snapshots (chat_id, seq, before_id, open_in, shared) VALUES ($1, $2, $3, $4, $5)";
        transaction
            .run(sql!(insert, chat.id, turn, before.0, folder, shared))
            .await?;
        transaction.commit().await
    }

    async fn close_snapshots(&self, chat: &ChatSummary, through: Seq) -> Result<()> {
        let query = sql!(
            "SELECT seq, before_id FROM snapshots WHERE chat_id = $1 AND seq <= $2 AND open_in IS NOT NULL",
            chat.id,
            through
        );
        for (turn, before) in self.database.all(query).await? {
            let folder = self.folder(chat.bot, &chat.place()).await?;
            match folder.finish_turn(chat.id, SnapshotId(before)).await {
                Ok((snapshots, changes)) => {
                    self.store_changes(chat, Some(snapshots), summary(turn, changes))
                        .await?
                }
                Err(problem) => {
                    self.store_changes(chat, None, TurnChanges::failed(turn, problem))
                        .await?
                }
            }
        }
        Ok(())
    }

    async fn store_changes(
        &self,
        chat: &ChatSummary,
        snapshots: Option<TurnSnapshots>,
        changes: TurnChanges,
    ) -> Result<()> {
        if changes.count == 0 && changes.problem.is_none() {
            let forget = "DELETE FROM snapshots WHERE chat_id = $1 AND seq = $2";
            self.database
                .run(sql!(forget, chat.id, changes.turn))
                .await?;
            // The turn may still have committed, pushed or switched branches.
            self.changes.announce(Topic::Files(chat.bot));
            return Ok(());
        }
        let (before, after) = snapshots
            .map(|snapshots| (snapshots.before.0, snapshots.after.0))
            .unzip();
        let save = "INSERT INTO snapshots (chat_id, seq, before_id, after_id, changes, shared) VALUES ($1, $2, $3, $4, $5, 0)
                    ON CONFLICT (chat_id, seq) DO UPDATE SET after_id = $4, changes = $5, open_in = NULL";
        self.database
            .run(sql!(
                save,
                chat.id,
                changes.turn,
                before,
                after,
                Json(&changes)
            ))
            .await?;
        self.changes.announce(Topic::Files(chat.bot));
        Ok(())
    }

    pub(super) async fn turn_changes(&self, chat: ChatId, from: Seq) -> Result<Vec<TurnChanges>> {
        let query = sql!(
            "SELECT changes, shared FROM snapshots WHERE chat_id = $1 AND seq >= $2 AND changes IS NOT NULL ORDER BY seq",
            chat,
            from
        );
        let rows: Vec<(Json<TurnChanges>, i64)> = self.database.all(query).await?;
        Ok(rows
            .into_iter()
            .map(|(Json(changes), shared)| TurnChanges {
                shared: shared != 0,
                ..changes
            })
            .collect())
    }

    pub(super) async fn rewind_turns(
        &self,
        chat: ChatId,
        scope: RewindScope,
    ) -> Result<Vec<RewindTurn>> {
        // A turn that has just ended is still being recorded.
        drop(self.snapshots.lock(chat).await);
        let (first, last) = match scope {
            RewindScope::From(turn) => (turn, Seq::MAX),
            RewindScope::Only(turn) => (turn, turn),
        };
        let query = "SELECT before_id, after_id, shared FROM snapshots
                     WHERE chat_id = $1 AND seq >= $2 AND seq <= $3 AND after_id IS NOT NULL ORDER BY seq";
        let turn = |(before, after, shared): (_, _, i64)| RewindTurn {
            snapshots: TurnSnapshots {
                before: SnapshotId(before),
                after: SnapshotId(after),
            },
            shared: shared != 0,
        };
        Ok(self
            .database
            .all(sql!(query, chat, first, last))
            .await?
            .into_iter()
            .map(turn)
            .collect())
    }

    /// Records the rewind as a turn of its own at `place`, so that rewinding that undoes it.
    /// Returns what changed, and why not all did.
    pub(crate) async fn rewind(
        &self,
        chat: &ChatSummary,
        place: Seq,
        scope: RewindScope,
        chosen: &[RewindFile],
    ) -> Result<(Vec<Change>, Option<Problem>)> {
        let (turns, folder) = (
            self.rewind_turns(chat.id, scope).await?,
            self.folder(chat.bot, &chat.place()).await?,
        );
        let (snapshots, problem) = match folder.rewind(chat.id, &turns, chosen).await {
            Ok(snapshots) => (snapshots, None),
            Err(problem) => match &problem {
                ReviewProblem::RewindInterrupted { undo, .. } => {
                    (undo.clone(), Some(problem.into()))
                }
                _ => return Err(problem.into()),
            },
        };
        let changes = folder
            .changes(&Scope::Turns(vec![snapshots.clone()]))
            .await?;
        self.store_changes(chat, Some(snapshots), summary(place, changes.clone()))
            .await?;
        Ok((changes, problem))
    }

    /// Frees the space of a deleted chat's snapshots.
    pub(crate) async fn forget_snapshots(
        &self,
        bot: BotId,
        chat: ChatId,
        directory: String,
    ) -> Result<()> {
        let _order = self.snapshots.lock(chat).await;
        let launch = self
            .with_limits(berth_workspace::Launch {
                directory,
                ..projects::launch(bot, &[])
            })
            .await?;
        Ok(Folder::new(self.backend().await?, launch)
            .forget(chat)
            .await?)
    }
}

fn summary(turn: Seq, mut files: Vec<Change>) -> TurnChanges {
    let lines = files.iter().filter_map(|change| match change.extent {
        berth_model::review::Extent::Lines { added, removed } => {
            Some((u64::from(added), u64::from(removed)))
        }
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
