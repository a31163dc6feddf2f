//! Gives a new worktree the files that a folder had at one of its snapshots.

use std::{collections::BTreeSet, path::Path};

use berth_model::review::{FilePath, SnapshotId};

use crate::{
    Folder, Result,
    output::{joined, paths, records},
    runner::{Rights, scratch_path},
    store::STORE_VARIABLES,
};

impl Folder<'_> {
    /// What was checked out then.
    pub async fn commit_at(&self, snapshot: &SnapshotId) -> Result<Option<String>> {
        let mut note = self
            .open_store(Rights::Read)
            .await?
            .runner
            .note(snapshot)
            .await?;
        Ok(note
            .heads
            .remove(&FilePath::default())
            .and_then(|it| it.commit))
    }

    /// `worktree` has just been made, from that commit.
    pub async fn copy_snapshot(&self, snapshot: &SnapshotId, worktree: &str) -> Result<()> {
        let runner = self.open_store(Rights::Write).await?.runner;
        let note = runner.note(snapshot).await?;
        let (index, there) = (scratch_path(), Path::new(worktree));
        let in_worktree = |words| runner.command(words).directory(there);
        let from_store = |words| {
            in_worktree(words)
                .env("GIT_WORK_TREE", worktree)
                .env("GIT_INDEX_FILE", &index)
        };
        from_store("git read-tree").arg(&snapshot.0).run().await?;
        let held = paths(records(&from_store("git ls-files -z").output().await?))?;

        let checked_out = in_worktree("git ls-files -z")
            .without(&STORE_VARIABLES)
            .output()
            .await?;
        let mut deleted: BTreeSet<_> = &paths(records(&checked_out))? - &held;
        deleted.retain(|path| !note.hides(path));
        // It fails for a submodule's folder, which stays.
        in_worktree("xargs -0r rm -f --")
            .input(&joined(&deleted))
            .attempt()
            .await?;
        from_store("git checkout-index --all --force").run().await?;

        // Git knows only whether a file is a program, and a private key must stay private.
        for (mode, files) in note.modes.unwrap_or_default().by_unusual_mode() {
            let chmod = in_worktree("xargs -0r chmod").args([&format!("{mode:o}"), "--"]);
            chmod.input(&joined(&(&files & &held))).run().await?;
        }
        Ok(())
    }
}
