use std::io;

use berth_model::{
    BotId, Topic,
    review::{Content, FilePath, Listing, Overwrite, Place, Version},
};
use bytes::Bytes;
use futures::{Stream, stream::BoxStream};

use crate::{Caller, Result};

impl Caller {
    pub async fn list_files(&self, bot: BotId, place: Place, folder: FilePath) -> Result<Listing> {
        Ok(self.folder(bot, &place).await?.list(&folder).await?)
    }

    pub async fn read_file(&self, bot: BotId, place: Place, path: FilePath) -> Result<Content> {
        Ok(self.folder(bot, &place).await?.read(&path).await?)
    }

    pub async fn save_file(
        &self,
        bot: BotId,
        place: Place,
        path: FilePath,
        text: String,
        version: Version,
    ) -> Result<Version> {
        self.change(bot, async move |engine| {
            Ok(engine
                .folder(bot, &place)
                .await?
                .save(&path, &text, &version)
                .await?)
        })
        .await
    }

    pub async fn rename_file(
        &self,
        bot: BotId,
        place: Place,
        from: FilePath,
        to: FilePath,
        overwrite: Overwrite,
    ) -> Result<()> {
        self.change(bot, async move |engine| {
            Ok(engine
                .folder(bot, &place)
                .await?
                .rename(&from, &to, overwrite)
                .await?)
        })
        .await
    }

    pub async fn create_folder(&self, bot: BotId, place: Place, path: FilePath) -> Result<()> {
        self.change(bot, async move |engine| {
            Ok(engine.folder(bot, &place).await?.new_folder(&path).await?)
        })
        .await
    }

    pub async fn delete_file(&self, bot: BotId, place: Place, path: FilePath) -> Result<()> {
        self.change(bot, async move |engine| {
            Ok(engine.folder(bot, &place).await?.delete(&path).await?)
        })
        .await
    }

    /// The size, and exactly so many bytes or an error.
    pub async fn download_file(
        &self,
        bot: BotId,
        place: Place,
        path: FilePath,
    ) -> Result<(u64, BoxStream<'static, io::Result<Bytes>>)> {
        let download = self.folder(bot, &place).await?.download(&path).await?;
        Ok((download.bytes, download.body))
    }

    pub async fn upload_file(
        &self,
        bot: BotId,
        place: Place,
        path: FilePath,
        overwrite: Overwrite,
        body: impl Stream<Item = io::Result<Bytes>> + Send + 'static,
    ) -> Result<()> {
        self.folder(bot, &place)
            .await?
            .upload(&path, body, overwrite)
            .await?;
        self.engine.changes.announce(Topic::Files(bot));
        Ok(())
    }
}
