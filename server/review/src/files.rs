//! The file browser. Links are followed only as far as they stay in the workspace.

use std::io;
use std::os::unix::ffi::OsStrExt;

use berth_model::{
    image_type,
    review::{
        Content, FileEntry, FileKind, FilePath, LISTED_ENTRIES, Listing, Overwrite, ReviewProblem,
        TEXT_BYTES, UPLOAD_BYTES, Version,
    },
};
use berth_workspace::{Existing, Failure, FileWriter, Kind, Position, WriteOptions};
use bytes::Bytes;
use futures::{Stream, StreamExt, stream::BoxStream};
use tokio::io::AsyncReadExt;

use crate::{
    Folder, Result,
    editing::{for_editor, in_the_manner_of},
    failed, hex_digest,
    output::dotted,
    runner::{Rights, Runner, in_time, problem},
};

pub struct Download {
    pub bytes: u64,
    /// Gives exactly `bytes`, or an error. Dropping it ends the container.
    pub body: BoxStream<'static, io::Result<Bytes>>,
}

impl Folder<'_> {
    pub async fn list(&self, folder: &FilePath) -> Result<Listing> {
        let runner = self.open(Rights::Read).await?;
        let listing = runner.guest.list(runner.locate(folder), LISTED_ENTRIES);
        let listing = listing.await.map_err(problem)?;
        let mut entries = Vec::new();
        for (name, stat) in listing.entries {
            entries.push(FileEntry {
                path: folder.join(name.as_bytes())?,
                kind: match stat.kind {
                    Kind::Folder => FileKind::Folder,
                    Kind::File => FileKind::File,
                    Kind::Link => FileKind::Link,
                    Kind::Special => FileKind::Special,
                },
                bytes: stat.bytes,
            });
        }
        Ok(Listing {
            entries,
            omitted: listing.omitted,
        })
    }

    pub async fn read(&self, path: &FilePath) -> Result<Content> {
        let (bytes, start) = self.open(Rights::Read).await?.read(path).await?;
        Ok(if let Some(media_type) = image_type(&start) {
            Content::Image {
                media_type: media_type.into(),
                bytes,
            }
        } else if start.len() as u64 > TEXT_BYTES {
            Content::TooLarge { bytes }
        } else if let Some(text) = as_text(&start) {
            Content::Text {
                text: for_editor(text),
                version: Version(hex_digest(&start)),
            }
        } else {
            Content::Binary { bytes }
        })
    }

    /// Replaces a text that still has `version`, keeping its line ends, byte order mark and mode.
    pub async fn save(&self, path: &FilePath, text: &str, version: &Version) -> Result<Version> {
        if text.len() as u64 > TEXT_BYTES {
            return Err(ReviewProblem::TooLarge);
        }
        let changed = || ReviewProblem::ChangedMeanwhile {
            paths: vec![path.clone()],
        };
        let runner = self.open(Rights::Write).await?;
        let (_, old) = runner.read(path).await?;
        if hex_digest(&old) != version.0 {
            return Err(changed());
        }
        let old = as_text(&old).ok_or(ReviewProblem::NotText)?.to_owned();
        let text = text.to_owned();
        let merge = tokio::task::spawn_blocking(move || (in_the_manner_of(&old, &text), old));
        let (new, old) = merge.await.map_err(failed)?;
        let write = async {
            let mut file = runner.create(path, Existing::Edit).await?;
            file.write(new.as_bytes()).await?;
            file.commit(Some(old)).await
        };
        match in_time(write).await? {
            Ok(()) => Ok(Version(hex_digest(new.as_bytes()))),
            Err(Failure::Changed) => Err(changed()),
            Err(failure) => Err(problem(failure)),
        }
    }

    pub async fn download(&self, path: &FilePath) -> Result<Download> {
        let runner = self.open(Rights::Read).await?;
        let opened = runner.guest.open_file(runner.locate(path)).await;
        let (bytes, content) = opened.map_err(problem)?;
        let body = futures::stream::try_unfold((runner, content), |(runner, mut content)| async {
            if content.limit() == 0 {
                return Ok(None);
            }
            let mut chunk = vec![0; content.limit().min(64 << 10) as usize];
            content.read_exact(&mut chunk).await?;
            Ok(Some((Bytes::from(chunk), (runner, content))))
        });
        Ok(Download {
            bytes,
            body: body.boxed(),
        })
    }

    /// The file appears whole or not at all. `body` must end with an error if it is cut short.
    pub async fn upload(
        &self,
        path: &FilePath,
        body: impl Stream<Item = io::Result<Bytes>> + Send,
        overwrite: Overwrite,
    ) -> Result<()> {
        let runner = self.open_to_change(&[path]).await?;
        let existing = match overwrite {
            Overwrite::Refuse => Existing::Refuse,
            Overwrite::Allow => Existing::Replace,
        };
        let mut file = runner.create(path, existing).await.map_err(problem)?;
        let mut body = Box::pin(body);
        let mut total = 0;
        while let Some(chunk) = body.next().await {
            let chunk = chunk.map_err(|_| ReviewProblem::UploadBrokenOff)?;
            total += chunk.len() as u64;
            if total > UPLOAD_BYTES {
                return Err(ReviewProblem::TooLarge);
            }
            file.write(&chunk).await.map_err(problem)?;
        }
        // A caller that leaves now must not cut the last copy short.
        let finish = tokio::spawn(async move {
            let _container = runner;
            in_time(file.commit(None)).await?.map_err(problem)
        });
        finish.await.map_err(failed)?
    }

    pub async fn rename(&self, from: &FilePath, to: &FilePath, overwrite: Overwrite) -> Result<()> {
        if to.is_below(from) || to == from {
            return Err(ReviewProblem::BadPath);
        }
        let runner = self.open_to_change(&[from, to]).await?;
        let replace = matches!(overwrite, Overwrite::Allow);
        let renamed = runner
            .guest
            .rename(runner.locate(from), runner.locate(to).path, replace);
        match renamed.await {
            // Into or out of an attached folder, which takes a copy. The checks have passed.
            Err(Failure::OtherMount) => {
                let copy = runner.command(if replace { "mv -fT" } else { "mv -nT" });
                copy.args([from, to].map(dotted)).run().await
            }
            renamed => renamed.map_err(problem),
        }
    }

    pub async fn new_folder(&self, path: &FilePath) -> Result<()> {
        let runner = self.open_to_change(&[path]).await?;
        let created = runner.guest.create_folder(runner.locate(path)).await;
        created.map_err(problem)
    }

    /// Deletes a folder with all that it holds, and a link without what it leads to.
    pub async fn delete(&self, path: &FilePath) -> Result<()> {
        let runner = self.open_to_change(&[path]).await?;
        let removed = in_time(runner.guest.remove(runner.locate(path))).await?;
        removed.map_err(problem)
    }

    async fn open_to_change(&self, paths: &[&FilePath]) -> Result<Runner> {
        if paths.iter().any(|path| path.is_root()) {
            return Err(ReviewProblem::BadPath);
        }
        self.open(Rights::Write).await
    }
}

impl Runner {
    /// The file's size and its start, which is longer than a text may be if the file is.
    async fn read(&self, path: &FilePath) -> Result<(u64, Vec<u8>)> {
        let read = self
            .guest
            .read_file(self.locate(path), Position::Byte(0), TEXT_BYTES + 1);
        read.await.map_err(problem)
    }

    async fn create(&self, path: &FilePath, existing: Existing) -> Result<FileWriter, Failure> {
        let options = WriteOptions {
            existing,
            create_folders: true,
            ..WriteOptions::default()
        };
        self.guest.create_file(self.locate(path), options).await
    }
}

fn as_text(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes)
        .ok()
        .filter(|text| !text.contains('\0'))
}
