//! One file's diff, by line and by word.

use std::time::{Duration, Instant};

use berth_model::review::{
    Diff, Extent, FilePath, Line, ReviewProblem, Scope, Section, TEXT_BYTES, TextDiff,
};

use crate::{
    Folder, Result, failed,
    shell::{Shell, number, text},
    trees::{Blob, SUBMODULE},
};

const CONTEXT_LINES: usize = 3;
/// Past it the diff is coarser, but still right.
pub const DIFF_TIME: Duration = Duration::from_secs(1);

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

fn sections(old: &str, new: &str) -> Vec<Section> {
    let deadline = Instant::now() + DIFF_TIME;
    // Unlike `similar`, git does not end a line at a lone `\r`.
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = similar::TextDiff::configure()
        .deadline(deadline)
        .diff_slices(&old, &new);
    let section = |group: Vec<similar::DiffOp>| {
        let changes = group
            .iter()
            .flat_map(|step| diff.iter_inline_changes_deadline(step, Some(deadline)));
        Section {
            lines: changes.map(|change| line(&change)).collect(),
        }
    };
    diff.grouped_ops(CONTEXT_LINES)
        .into_iter()
        .map(section)
        .collect()
}

fn line(change: &similar::InlineChange<'_, str>) -> Line {
    let (mut text, mut words) = (String::new(), Vec::new());
    for &(changed, piece) in change.values() {
        let length = piece.trim_end_matches('\n').len();
        if changed && length > 0 {
            words.push(text.len()..text.len() + length);
        }
        text.push_str(piece);
    }
    let missing_newline = !text.ends_with('\n');
    text.truncate(text.trim_end_matches('\n').len());
    let numbered = |index: Option<usize>| index.map(|index| index as u32 + 1);
    Line {
        old: numbered(change.old_index()),
        new: numbered(change.new_index()),
        text,
        words,
        missing_newline,
    }
}
