//! One file's diff.

use berth_model::review::{Diff, Extent, FilePath, ReviewProblem, Scope, TEXT_BYTES, TextDiff};

use crate::{
    Folder, Result, failed,
    output::number,
    runner::Runner,
    sections::sections,
    trees::{Blob, SUBMODULE},
};

impl Folder<'_> {
    /// `path` is that of one of [`Folder::changes`].
    pub async fn diff(&self, scope: &Scope, path: &FilePath) -> Result<Diff> {
        let (runner, files) = self.compare(scope).await?;
        let file = files
            .into_iter()
            .find(|file| file.change.path == *path)
            .ok_or(ReviewProblem::NotFound)?;
        match file.change.extent {
            Extent::Binary => return Ok(Diff::Binary),
            Extent::TooLarge => return Ok(Diff::TooLarge),
            Extent::Repository => return Ok(Diff::Repository),
            Extent::Untracked => return Ok(Diff::Untracked),
            Extent::Lines { .. } => {}
        }
        let (Some(old), Some(new)) = (
            runner.text_of(&file.old).await?,
            runner.text_of(&file.new).await?,
        ) else {
            return Ok(Diff::TooLarge);
        };
        drop(runner);
        let work = move || TextDiff {
            sections: sections(&old, &new),
            old,
            new,
            old_mode: file.old.map(|blob| blob.mode),
            new_mode: file.new.map(|blob| blob.mode),
        };
        tokio::task::spawn_blocking(work)
            .await
            .map(Diff::Text)
            .map_err(failed)
    }
}

impl Runner {
    /// `None` if it is too large.
    async fn text_of(&self, blob: &Option<Blob>) -> Result<Option<String>> {
        let Some(blob @ Blob { mode, id }) = blob else {
            return Ok(Some(String::new()));
        };
        if *mode == SUBMODULE {
            return Ok(Some(format!("{id}\n")));
        }
        if number::<u64>(&self.command("git cat-file -s").arg(id).output().await?)? > TEXT_BYTES {
            return Ok(None);
        }
        Ok(Some(with_escapes(&self.content(blob).await?)))
    }
}

/// Writes what is not UTF-8 as `\xe9`, so that lines which differ only there still differ.
fn with_escapes(bytes: &[u8]) -> String {
    let escaped =
        |chunk: std::str::Utf8Chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii());
    bytes.utf8_chunks().map(escaped).collect()
}
