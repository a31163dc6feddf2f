//! Reviewing, rewinding and shipping work, and a project's files. `berth_review` does the work
//! inside the workspace; this checks the caller and remembers which turn changed what.

mod files;
mod git;
mod git_bodies;
mod git_requests;
mod snapshots;
mod tokens;

use berth_model::{
    BotId, ChatId, Field, Problem, Seq, Topic,
    review::{
        Change, Diff, FilePath, Place, ReviewScope, RewindFile, RewindScope, Scope, TurnChanges,
    },
};
use berth_review::Folder;
use berth_workspace::{Launch, PROJECTS};
pub use git_requests::Pushing;
pub use snapshots::Snapshots;

use crate::{Caller, Engine, Result, projects};

impl Caller {
    /// What each turn and rewind from `from` onwards changed, leaving out those that changed nothing.
    pub async fn turn_changes(&self, chat: ChatId, from: Seq) -> Result<Vec<TurnChanges>> {
        self.chat_summary(chat).await?;
        self.engine.turn_changes(chat, from).await
    }

    pub async fn changes(&self, chat: ChatId, scope: ReviewScope) -> Result<Vec<Change>> {
        let (folder, scope) = self.scope(chat, scope).await?;
        Ok(folder.changes(&scope).await?)
    }

    pub async fn diff(&self, chat: ChatId, scope: ReviewScope, path: FilePath) -> Result<Diff> {
        let (folder, scope) = self.scope(chat, scope).await?;
        Ok(folder.diff(&scope, &path).await?)
    }

    async fn scope(&self, chat: ChatId, scope: ReviewScope) -> Result<(Folder<'_>, Scope)> {
        let summary = self.chat_summary(chat).await?;
        let turns = match scope {
            ReviewScope::Turn(turn) => Some(RewindScope::Only(turn)),
            ReviewScope::Chat => Some(RewindScope::From(0)),
            ReviewScope::Uncommitted => None,
        };
        let scope = match turns {
            Some(turns) => Scope::Turns(
                self.engine
                    .rewind_turns(chat, turns)
                    .await?
                    .into_iter()
                    .map(|turn| turn.snapshots)
                    .collect(),
            ),
            None => Scope::Uncommitted,
        };
        Ok((
            self.engine.folder(summary.bot, &summary.place()).await?,
            scope,
        ))
    }

    pub async fn preview_rewind(
        &self,
        chat: ChatId,
        scope: RewindScope,
    ) -> Result<Vec<RewindFile>> {
        let summary = self.chat_summary(chat).await?;
        let turns = self.engine.rewind_turns(chat, scope).await?;
        Ok(self
            .engine
            .folder(summary.bot, &summary.place())
            .await?
            .preview_rewind(&turns)
            .await?)
    }

    pub(crate) async fn folder(&self, bot: BotId, place: &Place) -> Result<Folder<'_>> {
        self.visit(bot).await?;
        self.engine.folder(bot, place).await
    }

    /// Runs an operation that writes to its end, even if the request is dropped, and tells the pages.
    async fn change<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        &self,
        bot: BotId,
        work: impl FnOnce(Engine) -> F,
    ) -> Result<T> {
        self.visit(bot).await?;
        let (engine, work) = (self.engine.clone(), work(self.engine.clone()));
        self.engine
            .finish(async move {
                let done = work.await;
                engine.changes.announce(Topic::Files(bot));
                done
            })
            .await
    }
}

impl Engine {
    pub(crate) async fn folder(&self, bot: BotId, place: &Place) -> Result<Folder<'_>> {
        Ok(Folder::new(
            self.backend().await?,
            self.launch_at(bot, place).await?,
        ))
    }

    /// A launch, so far without a command, that starts in the project or its worktree.
    pub(crate) async fn launch_at(&self, bot: BotId, place: &Place) -> Result<Launch> {
        let mut launch = projects::launch_in(bot, &self.project(bot, place.project).await?, &[]);
        if let Some(worktree) = &place.worktree {
            let below = worktree
                .strip_prefix(PROJECTS)
                .and_then(|rest| rest.strip_prefix('/'));
            below
                .and_then(|below| FilePath::new(below).ok())
                .ok_or(Problem::Malformed(Field::Folder))?;
            launch.directory.clone_from(worktree);
        }
        self.with_limits(launch).await
    }
}
