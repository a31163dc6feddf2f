//! One file's diff.

use berth_model::review::{Diff, Extent, FilePath, ReviewProblem, Scope, TEXT_BYTES, TextDiff};

use crate::{
    Folder, Result, failed,
    output::{number, text},
    sections::sections,
    shell::Shell,
    trees::{Blob, SUBMODULE},
};

impl Folder<'_> {
    /// `path` is that of one of [`Folder::changes`].
    pub async fn diff(&self, scope: &Scope, path: &FilePath) -> Result<Diff> {
        let (mut shell, files) = self.compare(scope).await?;
        let file = files
            .into_iter()
            .find(|file| file.change.path == *path)
            .ok_or(ReviewProblem::NotFound)?;
        match file.change.extent {
            Extent::Binary => return Ok(Diff::Binary),
            Extent::TooLarge => return Ok(Diff::TooLarge),
            Extent::Lines { .. } => {}
        }
        let (Some(old), Some(new)) = (
            shell.text_of(&file.old).await?,
            shell.text_of(&file.new).await?,
        ) else {
            return Ok(Diff::TooLarge);
        };
        drop(shell);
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

impl Shell {
    /// `None` if it is too large.
    async fn text_of(&mut self, blob: &Option<Blob>) -> Result<Option<String>> {
        let Some(Blob { mode, id }) = blob else {
            return Ok(Some(String::new()));
        };
        if *mode == SUBMODULE {
            return Ok(Some(format!("{id}\n")));
        }
        if number::<u64>(&self.run(&["git", "cat-file", "-s", id]).await?)? > TEXT_BYTES {
            return Ok(None);
        }
        Ok(Some(text(
            &self.run(&["git", "cat-file", "blob", id]).await?,
        )))
    }
}
