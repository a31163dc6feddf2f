//! The Files pane. `berth_review` does the work inside the workspace.

use std::io;

use berth_model::{
    BotId, Topic,
    review::{Content, FilePath, Listing, Overwrite, Place, Version},
};
use bytes::Bytes;
use futures::{Stream, stream::BoxStream};

use super::Projects;
use crate::{Result, bots::MemberBot};

impl Projects {
    /// Tells the pages of an operation that writes. One that fails may have written too.
    pub fn changed<T>(&self, bot: BotId, outcome: berth_review::Result<T>) -> Result<T> {
        self.changes.announce(Topic::Files(bot));
        Ok(outcome?)
    }

    pub async fn list_files(&self, bot: &MemberBot, at: Place, path: FilePath) -> Result<Listing> {
        Ok(self.folder(bot.id, &at).await?.list(&path).await?)
    }

    pub async fn read_file(&self, bot: &MemberBot, at: Place, path: FilePath) -> Result<Content> {
        Ok(self.folder(bot.id, &at).await?.read(&path).await?)
    }

    pub async fn save_file(
        &self,
        bot: &MemberBot,
        at: Place,
        path: FilePath,
        text: &str,
        version: Version,
    ) -> Result<Version> {
        let folder = self.folder(bot.id, &at).await?;
        self.changed(bot.id, folder.save(&path, text, &version).await)
    }

    pub async fn rename_file(
        &self,
        bot: &MemberBot,
        at: Place,
        from: FilePath,
        to: FilePath,
        overwrite: Overwrite,
    ) -> Result<()> {
        let folder = self.folder(bot.id, &at).await?;
        self.changed(bot.id, folder.rename(&from, &to, overwrite).await)
    }

    pub async fn create_folder(&self, bot: &MemberBot, at: Place, path: FilePath) -> Result<()> {
        let folder = self.folder(bot.id, &at).await?;
        self.changed(bot.id, folder.new_folder(&path).await)
    }

    pub async fn delete_file(&self, bot: &MemberBot, at: Place, path: FilePath) -> Result<()> {
        let folder = self.folder(bot.id, &at).await?;
        self.changed(bot.id, folder.delete(&path).await)
    }

    /// The size, and exactly so many bytes or an error.
    pub async fn download_file(
        &self,
        bot: &MemberBot,
        at: Place,
        path: FilePath,
    ) -> Result<(u64, BoxStream<'static, io::Result<Bytes>>)> {
        let download = self.folder(bot.id, &at).await?.download(&path).await?;
        Ok((download.bytes, download.body))
    }

    pub async fn upload_file(
        &self,
        bot: &MemberBot,
        at: Place,
        path: FilePath,
        overwrite: Overwrite,
        body: impl Stream<Item = io::Result<Bytes>> + Send + 'static,
    ) -> Result<()> {
        let folder = self.folder(bot.id, &at).await?;
        self.changed(bot.id, folder.upload(&path, body, overwrite).await)
    }
}
