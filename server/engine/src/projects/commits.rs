//! A commit from the page.

use std::sync::Arc;

use async_trait::async_trait;
use berth_model::{
    BotId, Problem,
    review::{Change, FilePath, Place, ReviewProblem},
};
use serde::{Deserialize, Serialize};

use super::Projects;
use crate::{
    Result,
    bots::MemberBot,
    intents::{Intent, Settle},
};

/// Git moves the branch first, and the index must follow.
#[derive(Serialize, Deserialize)]
pub struct Committing {
    id: String,
    bot: BotId,
    place: Place,
    base: Option<String>,
    paths: Vec<FilePath>,
}

impl Intent for Committing {
    const KIND: &str = "commit";

    fn id(&self) -> String {
        self.id.clone()
    }
}

#[async_trait]
impl Settle<Committing> for Projects {
    async fn settle(
        &self,
        Committing {
            bot,
            place,
            base,
            paths,
            ..
        }: &Committing,
    ) -> Result<()> {
        match self
            .folder(*bot, place)
            .await?
            .finish_commit(base.as_deref(), paths)
            .await
        {
            Err(ReviewProblem::NotFound | ReviewProblem::NoRepository) => Ok(()),
            finished => self.changed(*bot, finished),
        }
    }
}

impl Projects {
    /// Returns the commit's id. Give both names of a rename.
    pub async fn commit(
        self: &Arc<Self>,
        bot: &MemberBot,
        place: Place,
        paths: Vec<FilePath>,
        shown: &[Change],
        message: &str,
    ) -> Result<String> {
        let identity = self.committer(bot).await?;
        let folder = self.folder(bot.id, &place).await?;
        let id = uuid::Uuid::new_v4().to_string();
        let committing = Committing {
            id,
            bot: bot.id,
            place,
            base: folder.current_commit().await?,
            paths,
        };
        self.database.run(committing.begin()).await?;
        let commit = || folder.commit(&committing.paths, shown, message, &identity);
        let committed = self.with_lfs(bot.id, &committing.place, commit).await;
        match &committed {
            // Git never got as far as committing.
            Err(Problem::Review(
                ReviewProblem::RepositoryBusy
                | ReviewProblem::ChangedMeanwhile { .. }
                | ReviewProblem::NothingToCommit,
            )) => self.intents.end(&committing).await?,
            _ => drop(self.intents.finish(self, committing).await),
        }
        self.changed(bot.id, Ok(())).and(committed)
    }
}
