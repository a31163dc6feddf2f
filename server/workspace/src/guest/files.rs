//! A container's files, with the rights and the view that its commands have.

use std::ffi::OsString;

use berth_guest::{
    Call, Channel, FileAction, Incoming, Listing, Location, Outgoing, Position, Request, Stat,
    WriteOptions,
};
use serde::de::DeserializeOwned;
use tokio::io::{AsyncReadExt, AsyncWriteExt, Take};

use super::{Guest, Result, refuse_nul};

/// Keeps a request and its answer small.
const PATHS_AT_A_TIME: usize = 500;

/// The file stays as it was unless this is committed.
pub struct FileWriter {
    guest: Guest,
    control: Channel,
    content: Outgoing,
}

/// Dropping it releases the lock, and so does the container's end.
pub struct FileLock {
    _call: Channel,
}

impl Guest {
    /// Where the path leads once links are followed, whether or not that exists.
    pub async fn resolve(&self, file: Location) -> Result<OsString> {
        self.act(file, FileAction::Resolve).await
    }

    /// Returns the file's size and at most `limit` of its bytes.
    pub async fn read_file(
        &self,
        file: Location,
        start: Position,
        limit: u64,
    ) -> Result<(u64, Vec<u8>)> {
        let mut call = self.file_call(file, FileAction::Read { start, limit })?;
        self.in_time(async move {
            let size = self.late_reply(&mut call.control).await?;
            let mut bytes = Vec::new();
            call.data
                .incoming
                .take(limit)
                .read_to_end(&mut bytes)
                .await?;
            self.late_reply::<()>(&mut call.control).await?;
            Ok((size, bytes))
        })
        .await
    }

    /// Returns the file's size and its content, which ends early if the file shrinks.
    pub async fn open_file(&self, file: Location) -> Result<(u64, Take<Incoming>)> {
        let whole = FileAction::Read {
            start: Position::Byte(0),
            limit: u64::MAX,
        };
        let mut call = self.file_call(file, whole)?;
        let size = self.reply(&mut call.control).await?;
        Ok((size, call.data.incoming.take(size)))
    }

    pub async fn create_file(&self, file: Location, options: WriteOptions) -> Result<FileWriter> {
        let mut call = self.file_call(file, FileAction::Write(options))?;
        self.reply::<()>(&mut call.control).await?;
        Ok(FileWriter {
            guest: self.clone(),
            control: call.control,
            content: call.data.outgoing,
        })
    }

    pub async fn write_file(
        &self,
        file: Location,
        options: WriteOptions,
        bytes: &[u8],
    ) -> Result<()> {
        let mut writer = self.create_file(file, options).await?;
        writer.write(bytes).await?;
        self.in_time(writer.commit(None)).await
    }

    pub async fn list(&self, folder: Location, limit: usize) -> Result<Listing> {
        let mut listing: Listing = self.act(folder, FileAction::List { limit }).await?;
        listing.entries.truncate(limit);
        Ok(listing)
    }

    /// One answer for each path within the folder. A link at a path's end is not followed.
    pub async fn stat(&self, folder: Location, paths: &[OsString]) -> Result<Vec<Option<Stat>>> {
        let mut found = Vec::new();
        for paths in paths.chunks(PATHS_AT_A_TIME) {
            let action = FileAction::Stat {
                paths: paths.to_vec(),
            };
            let part: Vec<Option<Stat>> = self.act(folder.clone(), action).await?;
            if part.len() != paths.len() {
                return Err(self.fail("the container answered for other paths"));
            }
            found.extend(part);
        }
        Ok(found)
    }

    pub async fn rename(&self, from: Location, to: OsString, replace: bool) -> Result<()> {
        refuse_nul([&to].into_iter())?;
        self.act(from, FileAction::Rename { to, replace }).await
    }

    pub async fn create_folder(&self, folder: Location) -> Result<()> {
        self.act(folder, FileAction::CreateFolder).await
    }

    /// Deletes a folder with all that it holds, however long that takes, and a link without what
    /// it leads to.
    pub async fn remove(&self, file: Location) -> Result<()> {
        let mut call = self.file_call(file, FileAction::Remove)?;
        self.late_reply(&mut call.control).await
    }

    /// Creates the file if need be, and waits for as long as someone else holds its lock.
    pub async fn lock(&self, file: Location) -> Result<FileLock> {
        let mut control = self.file_call(file, FileAction::Lock)?.control;
        self.late_reply::<()>(&mut control).await?;
        Ok(FileLock { _call: control })
    }

    async fn act<T: DeserializeOwned>(&self, file: Location, action: FileAction) -> Result<T> {
        let mut call = self.file_call(file, action)?;
        self.reply(&mut call.control).await
    }

    fn file_call(&self, file: Location, action: FileAction) -> Result<Call> {
        refuse_nul([&file.path].into_iter())?;
        self.call(&Request::File { file, action })
    }
}

impl FileWriter {
    pub async fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let write = async {
            if self.content.write_all(bytes).await.is_ok() {
                return Ok(());
            }
            // The guest says why it has stopped reading.
            self.guest.late_reply::<()>(&mut self.control).await?;
            Err(self.guest.fail("the container took only a part of a file"))
        };
        self.guest.in_time(write).await
    }

    /// With `expected`, fails unless the file still holds that text.
    pub async fn commit(mut self, expected: Option<String>) -> Result<()> {
        drop(self.content);
        // If this fails, the reply says why.
        let _ = self.control.send(&expected).await;
        self.guest.late_reply(&mut self.control).await
    }
}
