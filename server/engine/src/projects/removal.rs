//! Deletes a project, or a whole bot, with its folders.

use std::sync::Arc;

use async_trait::async_trait;
use berth_model::{
    BotId, Project, ProjectId, ProjectSource, ProjectState, Topic,
    review::{ReviewProblem, UnsavedWork},
};
use serde::{Deserialize, Serialize};

use super::{Projects, clone::staging_folder};
use crate::{
    Result,
    announcements::Announcement,
    bots::ManagedBot,
    intents::{Intent, Scrub, Settle},
};

const REMOVE_FOLDER: &str = r#"[ -L "$1" ] || chmod -Rf u+rwX -- "$1"; rm -rf -- "$1""#;

#[derive(Serialize, Deserialize)]
pub struct RemovedProject {
    bot: BotId,
    project: ProjectId,
    folders: Vec<String>,
}

impl Intent for RemovedProject {
    const KIND: &str = "removed_project";

    fn id(&self) -> String {
        self.project.to_string()
    }
}

#[async_trait]
impl Settle<RemovedProject> for Projects {
    async fn settle(&self, removed: &RemovedProject) -> Result<()> {
        let _removing = self.removals.lock(removed.bot).await;
        if !self.intents.is_open(removed).await? {
            return Ok(());
        }
        if let Ok(project) = self.get(removed.bot, removed.project).await {
            self.clones
                .lock()
                .unwrap()
                .remove(&(removed.bot, project.id));
            self.announcer
                .announce(Announcement::RemovingProject(removed.bot, project.into()))
                .await?;
            let delete = sql!("DELETE FROM projects WHERE id = $1", removed.project);
            self.database.run_all([delete, Scrub.begin()]).await?;
            self.changes.announce(Topic::Projects(removed.bot));
            self.changes.announce(Topic::Schedules(removed.bot));
        }
        for folder in &removed.folders {
            self.workspaces
                .run(removed.bot, &["sh", "-c", REMOVE_FOLDER, "sh", folder])
                .await?;
        }
        self.intents.end(removed).await?;
        self.intents.scrub().await;
        Ok(())
    }
}

impl Projects {
    /// With the work that was `shown` as lost, it refuses if there is more by now.
    pub async fn remove(
        self: &Arc<Self>,
        bot: &ManagedBot,
        id: ProjectId,
        shown: Option<Vec<UnsavedWork>>,
    ) -> Result<()> {
        let project = self.get(bot.id, id).await?;
        if let Some(shown) = shown {
            require_shown(self.unsaved_work(bot, Some(id)).await?, &shown)?;
        }
        let removed = RemovedProject {
            bot: bot.id,
            project: id,
            folders: self.folders_of(bot.id, &project).await?,
        };
        self.database.run(removed.begin()).await?;
        self.intents.finish(self, removed).await
    }

    /// As [`Self::remove`].
    pub async fn delete_bot(
        &self,
        bot: &ManagedBot,
        shown: Option<Vec<UnsavedWork>>,
    ) -> Result<()> {
        if let Some(shown) = shown {
            require_shown(self.unsaved_work(bot, None).await?, &shown)?;
        }
        self.bots.delete(bot).await
    }

    pub(super) async fn finish_removals(&self, bot: BotId) -> Result<()> {
        for removed in self
            .intents
            .open::<RemovedProject>()
            .await?
            .into_iter()
            .filter(|it| it.bot == bot)
        {
            self.intents.try_once(self, &removed).await?;
        }
        Ok(())
    }

    async fn folders_of(&self, bot: BotId, project: &Project) -> Result<Vec<String>> {
        let worktrees = self
            .folder(bot, &project.id.into())
            .await?
            .worktrees()
            .await;
        Ok(match (&project.source, &project.state) {
            (ProjectSource::Host { .. }, _) => Vec::new(),
            (_, ProjectState::Ready) => (worktrees.into_iter().flatten())
                .map(|worktree| worktree.directory)
                .filter(|directory| is_own_worktree(directory))
                .chain([project.directory()])
                .collect(),
            // The clone never arrived, so a folder of that name is something else.
            _ => vec![staging_folder(project)],
        })
    }
}

pub fn require_shown(work: Vec<UnsavedWork>, shown: &[UnsavedWork]) -> Result<()> {
    match work.iter().all(|it| it.is_within(shown)) {
        true => Ok(()),
        false => Err(ReviewProblem::WouldLoseWork(work).into()),
    }
}

/// Whether Berth made it. A repository may name any folder as its worktree.
fn is_own_worktree(directory: &str) -> bool {
    let chat = directory.rsplit('/').next().and_then(|id| id.parse().ok());
    chat.is_some_and(|chat| directory == berth_review::worktree_directory(chat))
}
