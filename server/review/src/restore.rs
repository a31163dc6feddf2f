//! Writes a prepared rewind into the folder. Each file changes whole, and repeating it does no harm.

use std::collections::BTreeSet;

use berth_model::review::{FilePath, ReviewProblem, TurnSnapshots};
use futures::{StreamExt, TryStreamExt, stream};

use crate::{
    Folder, Result, failed,
    output::{dotted, number, objects},
    runner::{Rights, Runner, os},
    trees::{Blob, LINK},
};

const BATCH_BYTES: u64 = 32 << 20;
const AT_ONCE: usize = 16;
/// What the guest names a file until it is whole.
const REMOVE_DRAFTS: &str =
    r#"find "$@" -maxdepth 1 -type f -name '.berth-????????????????' -delete"#;

impl Folder<'_> {
    /// Brings each file that is still as in `before` to `after`, and leaves any other alone. With
    /// `again`, it first clears away what a killed try has left.
    pub async fn restore(&self, change: &TurnSnapshots, again: bool) -> Result<()> {
        let mut runner = self.open_store(Rights::Write).await?.runner;
        if runner.is_gone {
            runner.run("mkdir -p --", &[self.directory()]).await?;
            drop(runner);
            runner = self.open_store(Rights::Write).await?.runner;
        }
        let edits = runner.history(std::slice::from_ref(change)).await?.edits;
        let paths = BTreeSet::from_iter(edits.keys().cloned());
        if again {
            let remove = runner
                .command("xargs -0r sh -c")
                .args([REMOVE_DRAFTS, "sh"]);
            remove.input(&parents(&paths)).attempt().await?;
        }
        let found = runner.look_at(&paths).await?;
        let mut current = runner.blobs(&paths, &found).await?;
        let (mut removed, mut written) = (BTreeSet::new(), Vec::new());
        for (path, edit) in edits
            .into_iter()
            .filter_map(|(path, mut all)| Some((path, all.pop()?)))
        {
            let is_as_before = match current.remove(&path) {
                None => edit.old.is_none() && !found.is_occupied(&path),
                current => current == edit.old,
            };
            match edit.new {
                _ if !is_as_before => {}
                Some(blob) => written.push((path, blob)),
                None => drop(removed.insert(path)),
            }
        }
        runner
            .command("xargs -0r rm -f")
            .input(&listed(&removed))
            .run()
            .await?;
        runner
            .command("xargs -0r rmdir -p")
            .input(&parents(&removed))
            .attempt()
            .await?;
        for (path, _) in written.iter().filter(|(path, _)| found.is_folder(path)) {
            let empty_folders = runner.command("find").arg(dotted(path));
            empty_folders
                .args(["-depth", "-type", "d", "-delete"])
                .attempt()
                .await?;
        }
        runner.write_all(&written).await
    }
}

impl Runner {
    async fn write_all(&self, mut files: &[(FilePath, Blob)]) -> Result<()> {
        let ids = |files: &[(FilePath, Blob)]| {
            String::from_iter(files.iter().map(|(_, blob)| format!("{}\n", blob.id)))
        };
        let sizes = self
            .command("git cat-file --batch-check=%(objectsize)")
            .input(ids(files).as_bytes())
            .line()
            .await?;
        let mut sizes = sizes.lines();
        while !files.is_empty() {
            let (mut count, mut bytes) = (0, 0);
            while count < files.len() && bytes < BATCH_BYTES {
                bytes += number::<u64>(sizes.next().unwrap_or_default().as_bytes())?;
                count += 1;
            }
            let batch;
            (batch, files) = files.split_at(count);
            let printed = self
                .command("git cat-file --batch")
                .input(ids(batch).as_bytes())
                .output()
                .await?;
            let writes = batch
                .iter()
                .zip(objects(&printed)?)
                .map(|((path, blob), content)| self.put(path, blob, content));
            stream::iter(Vec::from_iter(writes))
                .buffer_unordered(AT_ONCE)
                .try_collect::<()>()
                .await?;
        }
        Ok(())
    }

    async fn put(&self, path: &FilePath, blob: &Blob, content: &[u8]) -> Result<()> {
        let written = match blob.mode {
            LINK => {
                self.run("mkdir -p", &[dotted(&path.parent())]).await?;
                self.run("ln -sfT --", &[os(content), &dotted(path)]).await
            }
            mode => {
                self.write(self.locate(path), Some(mode & 0o777), content)
                    .await
            }
        };
        written.map_err(|problem| match problem {
            ReviewProblem::Failed { detail } => failed(format!("{}: {detail}", path.label())),
            other => other,
        })
    }
}

fn listed(paths: &BTreeSet<FilePath>) -> Vec<u8> {
    paths
        .iter()
        .flat_map(|path| [b"./", path.as_bytes(), b"\0"].concat())
        .collect()
}

fn parents(paths: &BTreeSet<FilePath>) -> Vec<u8> {
    listed(&paths.iter().map(FilePath::parent).collect())
}
