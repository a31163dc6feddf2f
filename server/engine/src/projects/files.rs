//! What a member does in a project's folder. `berth_review` does the work inside the workspace.

use berth_model::{
    BotId, Topic,
    review::{Place, ReviewProblem},
};
use berth_review::Folder;

use super::{Projects, attached::repository_outside};
use crate::{Result, bots::MemberBot};

impl Projects {
    pub async fn read<'a, T, Work: Future<Output = berth_review::Result<T>>>(
        &'a self,
        bot: &MemberBot,
        place: Place,
        work: impl FnOnce(Folder<'a>) -> Work,
    ) -> Result<T> {
        let outcome = work(self.folder(bot.id, &place).await?).await;
        if let Err(ReviewProblem::NoRepository) = outcome
            && let Some(detail) = repository_outside(&self.get(bot.id, place.project).await?).await
        {
            return Err(ReviewProblem::RepositoryOutside { detail }.into());
        }
        Ok(outcome?)
    }

    /// Tells the pages of an operation that writes. One that fails may have written too.
    pub fn changed<T>(&self, bot: BotId, outcome: berth_review::Result<T>) -> Result<T> {
        self.changes.announce(Topic::Files(bot));
        Ok(outcome?)
    }
}
