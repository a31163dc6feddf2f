//! What each turn changed: reviewing it, and rewinding it. `berth_review` does the work inside the workspace.

mod snapshots;

use std::sync::Arc;

use berth_model::{
    ChatId, ChatSummary, Field, Problem, Seq,
    review::{
        Change, Diff, FilePath, Place, ReviewProblem, ReviewScope, RewindFile, RewindScope, Scope,
    },
    validate,
};
use berth_review::Folder;

use crate::{
    Result,
    bots::MemberBot,
    changes::Changes,
    chat_store::{ChatStore, OpenChat},
    database::Database,
    keyed_locks::KeyedLocks,
    network::KeptHosts,
    projects::Projects,
    tasks::Tasks,
};

owner! {
    Review
    needs { database: Database, changes: Arc<Changes>, tasks: Tasks, chats: Arc<ChatStore>, projects: Arc<Projects> }
    keeps {
        /// Keeps each chat's snapshots in order.
        order: KeyedLocks<ChatId>,
    }
}

impl Review {
    async fn folder(&self, chat: &ChatSummary) -> Result<Folder<'_>> {
        self.projects.folder(chat.bot, &chat.place()).await
    }

    pub async fn changes(&self, chat: &OpenChat, scope: ReviewScope) -> Result<Vec<Change>> {
        let scope = self.scope(chat, scope).await?;
        Ok(self.folder(chat).await?.changes(&scope).await?)
    }

    pub async fn diff(&self, chat: &OpenChat, scope: ReviewScope, path: FilePath) -> Result<Diff> {
        let scope = self.scope(chat, scope).await?;
        Ok(self.folder(chat).await?.diff(&scope, &path).await?)
    }

    async fn scope(&self, chat: &ChatSummary, scope: ReviewScope) -> Result<Scope> {
        let turns = match scope {
            ReviewScope::Turn(turn) => RewindScope::Only(turn),
            ReviewScope::Chat => RewindScope::From(0),
            ReviewScope::Uncommitted => return Ok(Scope::Uncommitted),
        };
        let turns = self.recorded_turns(chat, turns).await?.into_iter();
        Ok(Scope::Turns(turns.map(|turn| turn.snapshots).collect()))
    }

    pub async fn preview_rewind(
        &self,
        chat: &OpenChat,
        scope: RewindScope,
    ) -> Result<Vec<RewindFile>> {
        let turns = self.recorded_turns(chat, scope).await?;
        Ok(self.folder(chat).await?.preview_rewind(&turns).await?)
    }

    /// Records the rewind as a turn of its own at the event `seq`, so that rewinding that undoes it.
    /// Returns what changed, and why not all did.
    pub async fn rewind(
        &self,
        chat: &ChatSummary,
        seq: Seq,
        scope: RewindScope,
        chosen: &[RewindFile],
    ) -> Result<(Vec<Change>, Option<Problem>)> {
        let turns = self.recorded_turns(chat, scope).await?;
        let folder = self.folder(chat).await?;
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
        self.store_changes(chat, seq, Ok((snapshots, changes.clone())))
            .await?;
        Ok((changes, problem))
    }

    /// It refuses to change the files under a chat that is working on them.
    pub async fn switch_branch(
        &self,
        bot: &MemberBot,
        place: Place,
        name: &str,
        create: bool,
    ) -> Result<()> {
        let name = validate::value(name, Field::Name)?;
        let folder = self.projects.folder(bot.id, &place).await?;
        if create {
            return self
                .projects
                .changed(bot.id, folder.create_branch(name).await);
        }
        self.chats.require_idle_in(bot.id, &place).await?;
        let before = folder.current_commit().await?;
        self.projects
            .changed(bot.id, folder.switch_branch(name).await)?;
        let kept_hosts = KeptHosts::Of(place.project);
        self.projects
            .complete(bot.id, &place, before.as_deref(), kept_hosts)
            .await
    }
}
