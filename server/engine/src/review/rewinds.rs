//! A rewind is recorded as a turn of its own, so that rewinding that undoes it.

use std::sync::Arc;

use berth_model::{
    ChatId, ChatSummary, Message, Problem, Seq, Topic,
    review::{
        Change, ReviewProblem, RewindFile, RewindNotes, RewindScope, Scope, Span, TurnSnapshots,
    },
};
use berth_review::ClosedSpan;
use serde::{Deserialize, Serialize};

use super::{Review, records};
use crate::{Result, chat_store::OpenChat, intents::Intent};

/// It ends with the event that tells of it.
#[derive(Serialize, Deserialize)]
pub struct Rewinding {
    pub chat: ChatId,
    snapshots: TurnSnapshots,
    pub is_undo: bool,
    /// The conversation goes back to before this turn too, and the message takes its place.
    #[serde(default)]
    pub then: Option<(Seq, Message)>,
}

impl Intent for Rewinding {
    const KIND: &str = "rewind";

    fn id(&self) -> String {
        self.chat.to_string()
    }
}

impl Review {
    pub async fn preview_rewind(
        &self,
        chat: &OpenChat,
        scope: RewindScope,
    ) -> Result<Vec<RewindFile>> {
        let spans = self.recorded_spans(chat, scope).await?;
        Ok(self.folder(chat).await?.preview_rewind(&spans).await?)
    }

    pub async fn rewind_notes(&self, chat: &OpenChat, scope: RewindScope) -> Result<RewindNotes> {
        match self.recorded_spans(chat, scope).await?.first() {
            Some(first) => Ok(self
                .folder(chat)
                .await?
                .rewind_notes(&first.snapshots.before)
                .await?),
            None => Ok(RewindNotes::default()),
        }
    }

    pub async fn begin_rewind(
        &self,
        chat: &ChatSummary,
        scope: RewindScope,
        chosen: &[RewindFile],
        then: Option<(Seq, Message)>,
    ) -> Result<Rewinding> {
        let spans = self.recorded_spans(chat, scope).await?;
        let snapshots = self
            .folder(chat)
            .await?
            .prepare_rewind(chat.id, &spans, chosen)
            .await?;
        let rewinding = Rewinding {
            chat: chat.id,
            snapshots,
            is_undo: matches!(scope, RewindScope::Only(_)),
            then,
        };
        self.database.run(rewinding.begin()).await?;
        Ok(rewinding)
    }

    /// Writes the files, or after a failure puts them back. `seq` is the event that will tell of it.
    /// Returns what has changed, and what went wrong.
    pub async fn finish_rewind(
        self: &Arc<Self>,
        chat: &ChatSummary,
        seq: Seq,
        rewinding: &Rewinding,
        again: bool,
    ) -> Result<(Vec<Change>, Option<Problem>)> {
        let snapshots = rewinding.snapshots.clone();
        let folder = self.folder(chat).await?;
        let changes = folder
            .changes(&Scope::Turns(vec![snapshots.clone()]))
            .await?;
        let paths = changes.iter().flat_map(Change::paths).cloned().collect();
        let _writing = self
            .begin_writing(chat.bot, &chat.place(), Some(paths))
            .await;
        let mut problem = None;
        if let Err(failure) = folder.restore(&snapshots, again).await {
            let back = TurnSnapshots {
                before: snapshots.after.clone(),
                after: snapshots.before.clone(),
            };
            if folder.restore(&back, true).await.is_ok() {
                return Ok((Vec::new(), Some(failure.into())));
            }
            let detail = match failure {
                ReviewProblem::Failed { detail } => detail,
                other => other.to_string(),
            };
            problem = Some(ReviewProblem::RewindInterrupted { detail }.into());
        }
        if chat.worktree.is_some() {
            let _ = self
                .projects
                .folder(chat.bot, &chat.project.into())
                .await?
                .repair_worktrees()
                .await;
        }
        if !changes.is_empty() {
            let closed = ClosedSpan {
                spans: vec![Span {
                    snapshots,
                    doubt: None,
                }],
                changes: changes.clone(),
            };
            self.database
                .run_all(records::save(chat.id, seq, 0, Ok(closed)))
                .await?;
            self.changes.announce(Topic::Files(chat.bot));
        }
        Ok((changes, problem))
    }
}
