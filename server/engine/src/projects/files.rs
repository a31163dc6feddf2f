//! What a member does in a project's folder. `berth_review` does the work inside the workspace.

use berth_model::{BotId, Topic, review::Place};
use berth_review::Folder;

use super::Projects;
use crate::{Result, bots::MemberBot};

impl Projects {
    pub async fn read<'a, T, Work: Future<Output = berth_review::Result<T>>>(
        &'a self,
        bot: &MemberBot,
        place: Place,
        work: impl FnOnce(Folder<'a>) -> Work,
    ) -> Result<T> {
        Ok(work(self.folder(bot.id, &place).await?).await?)
    }

    pub async fn write<'a, T, Work: Future<Output = berth_review::Result<T>>>(
        &'a self,
        bot: &MemberBot,
        place: Place,
        work: impl FnOnce(Folder<'a>) -> Work,
    ) -> Result<T> {
        self.changed(bot.id, work(self.folder(bot.id, &place).await?).await)
    }

    /// Tells the pages of an operation that writes. One that fails may have written too.
    pub fn changed<T>(&self, bot: BotId, outcome: berth_review::Result<T>) -> Result<T> {
        self.changes.announce(Topic::Files(bot));
        Ok(outcome?)
    }
}
