//! The file browser. Links are followed only as far as they stay in the workspace.

use std::io;

use berth_model::{
    image_type,
    review::{
        Content, FileEntry, FileKind, FilePath, LISTED_ENTRIES, Listing, Overwrite, ReviewProblem,
        TEXT_BYTES, UPLOAD_BYTES, Version,
    },
};
use bytes::Bytes;
use futures::{Stream, StreamExt, stream::BoxStream};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::{
    Folder, Result,
    disk::kind,
    editing::{for_editor, in_the_manner_of},
    failed, hex_digest,
    output::{dotted, fields, number, records},
    shell::{DECLINED, Reach, Shell},
};

const CHUNK_BYTES: u64 = 1 << 20;

pub struct Download {
    pub bytes: u64,
    /// Gives exactly `bytes`, or an error. Dropping it ends the container.
    pub body: BoxStream<'static, io::Result<Bytes>>,
}

impl Folder<'_> {
    pub async fn list(&self, folder: &FilePath) -> Result<Listing> {
        let mut shell = self.open(Reach::Read).await?;
        let output = shell
            .call(&[b"list", &dotted(folder)], b"")
            .await?
            .success()?;
        let mut entries = Vec::new();
        for record in records(&output) {
            let [letter, bytes, name] = fields(record, b' ')?;
            entries.push(FileEntry {
                path: folder.join(name)?,
                kind: kind(letter),
                bytes: number(bytes)?,
            });
        }
        entries.sort_by_cached_key(|entry| {
            (
                entry.kind != FileKind::Folder,
                entry.path.name().to_lowercase(),
                entry.path.clone(),
            )
        });
        let omitted = entries.len().saturating_sub(LISTED_ENTRIES);
        entries.truncate(LISTED_ENTRIES);
        Ok(Listing { entries, omitted })
    }

    pub async fn read(&self, path: &FilePath) -> Result<Content> {
        let (bytes, start) = self
            .open(Reach::Read)
            .await?
            .read(path, TEXT_BYTES + 1)
            .await?;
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
        let mut shell = self.open(Reach::Write).await?;
        let (_, old) = shell.read(path, TEXT_BYTES + 1).await?;
        if hex_digest(&old) != version.0 {
            return Err(changed());
        }
        let (old, text) = (
            as_text(&old).ok_or(ReviewProblem::NotText)?.to_owned(),
            text.to_owned(),
        );
        let new = tokio::task::spawn_blocking(move || in_the_manner_of(&old, &text))
            .await
            .map_err(failed)?;
        let limit = (TEXT_BYTES + 1).to_string();
        let answer = shell
            .call(
                &[
                    b"save",
                    &dotted(path),
                    version.0.as_bytes(),
                    limit.as_bytes(),
                ],
                new.as_bytes(),
            )
            .await?;
        if answer.code == DECLINED {
            return Err(changed());
        }
        answer
            .success()
            .map(|_| Version(hex_digest(new.as_bytes())))
    }

    pub async fn download(&self, path: &FilePath) -> Result<Download> {
        let mut shell = self.open(Reach::Read).await?;
        let (bytes, _) = shell.read(path, 0).await?;
        shell
            .send(
                &[
                    b"enter_download",
                    &dotted(path),
                    bytes.to_string().as_bytes(),
                ],
                b"",
            )
            .await?;
        let body = futures::stream::try_unfold((shell, bytes), |(mut shell, left)| async move {
            if left == 0 {
                return Ok(None);
            }
            let mut chunk = vec![0; left.min(64 << 10) as usize];
            shell.container.stdout.read_exact(&mut chunk).await?;
            let left = left - chunk.len() as u64;
            Ok(Some((Bytes::from(chunk), (shell, left))))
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
        let (path, overwrite) = (named(path)?, word(overwrite));
        let mut shell = self.open(Reach::Write).await?;
        shell
            .call(&[b"check_upload", &path, overwrite], b"")
            .await?
            .success()?;
        shell
            .gather(tokio_util::io::StreamReader::new(Box::pin(body)))
            .await?;
        // A caller that leaves now must not cut the last copy short.
        let finish = async move { shell.call(&[b"finish_upload", &path, overwrite], b"").await };
        tokio::spawn(finish)
            .await
            .map_err(failed)??
            .success()
            .map(drop)
    }

    pub async fn rename(&self, from: &FilePath, to: &FilePath, overwrite: Overwrite) -> Result<()> {
        if to.is_below(from) || to == from {
            return Err(ReviewProblem::BadPath);
        }
        self.alter(&[b"rename", &named(from)?, &named(to)?, word(overwrite)])
            .await
    }

    pub async fn new_folder(&self, path: &FilePath) -> Result<()> {
        self.alter(&[b"new_folder", &named(path)?]).await
    }

    /// Deletes a folder with all that it holds, and a link without what it leads to.
    pub async fn delete(&self, path: &FilePath) -> Result<()> {
        self.alter(&[b"delete", &named(path)?]).await
    }

    async fn alter(&self, words: &[&[u8]]) -> Result<()> {
        self.open(Reach::Write)
            .await?
            .call(words, b"")
            .await?
            .success()
            .map(drop)
    }
}

impl Shell {
    /// The file's size and its start.
    async fn read(&mut self, path: &FilePath, limit: u64) -> Result<(u64, Vec<u8>)> {
        let output = self
            .call(
                &[b"read_file", &dotted(path), limit.to_string().as_bytes()],
                b"",
            )
            .await?
            .success()?;
        let [bytes, start] = fields(&output, 0)?;
        Ok((number(bytes)?, start.to_vec()))
    }

    async fn gather(&mut self, mut body: impl AsyncRead + Unpin) -> Result<()> {
        self.run(&["enter_upload"]).await?;
        let mut total = 0;
        while total <= UPLOAD_BYTES {
            let mut chunk = Vec::new();
            let read = (&mut body).take(CHUNK_BYTES).read_to_end(&mut chunk).await;
            if read.map_err(|_| ReviewProblem::UploadBrokenOff)? == 0 {
                return Ok(());
            }
            total += chunk.len() as u64;
            self.feed(&["append_upload"], &chunk).await?;
        }
        Err(ReviewProblem::TooLarge)
    }
}

fn named(path: &FilePath) -> Result<Vec<u8>> {
    if path.is_root() {
        Err(ReviewProblem::BadPath)
    } else {
        Ok(dotted(path))
    }
}

fn word(overwrite: Overwrite) -> &'static [u8] {
    match overwrite {
        Overwrite::Refuse => b"Refuse",
        Overwrite::Allow => b"Allow",
    }
}

fn as_text(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes)
        .ok()
        .filter(|text| !text.contains('\0'))
}
