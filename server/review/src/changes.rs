//! Which files changed: in some turns, or since the last commit.

use std::collections::{BTreeMap, BTreeSet};

use berth_model::review::{Change, ChangeStatus, FilePath, Scope, TurnSnapshots};

use crate::{
    Folder, Result,
    output::joined,
    runner::{Rights, Runner},
    trees::{Blob, Compared},
};

/// What one turn did to one file.
pub struct Edit {
    pub turn: usize,
    pub old: Option<Blob>,
    pub new: Option<Blob>,
}

#[derive(Default)]
pub struct History {
    /// Oldest first.
    pub edits: BTreeMap<FilePath, Vec<Edit>>,
    /// Changed files whose content is not known: whether each existed at first, and does at last.
    pub uncaptured: BTreeMap<FilePath, (bool, bool)>,
}

impl Folder<'_> {
    /// Sorted by path. A file that only became ignored or unignored has not changed.
    pub async fn changes(&self, scope: &Scope) -> Result<Vec<Change>> {
        let (_, files) = self.compare(scope).await?;
        Ok(files.into_iter().map(|file| file.change).collect())
    }

    /// The runner can read the files' blobs.
    pub(crate) async fn compare(&self, scope: &Scope) -> Result<(Runner, Vec<Compared>)> {
        let mut runner = match scope {
            Scope::Turns(_) => self.open_store(Rights::Read).await?.runner,
            Scope::Uncommitted => self.open_repository(Rights::Read).await?,
        };
        let files = match scope {
            Scope::Turns(turns) => runner.compare_turns(turns).await?,
            Scope::Uncommitted => runner.compare_uncommitted().await?,
        };
        Ok((runner, files))
    }
}

impl Runner {
    pub async fn history(&self, turns: &[TurnSnapshots]) -> Result<History> {
        let mut history = History::default();
        let History { edits, uncaptured } = &mut history;
        for (turn, TurnSnapshots { before, after }) in turns.iter().enumerate() {
            if before == after {
                continue;
            }
            let earlier = self.left_out(before).await?;
            let later = self.left_out(after).await?;
            let mut captured = BTreeSet::new();
            for Compared { change, old, new } in self.compare(&before.0, &after.0, false).await? {
                let path = change.path;
                if (old.is_none() && earlier.hides(&path)) || (new.is_none() && later.hides(&path))
                {
                    captured.insert(path);
                } else {
                    edits.entry(path).or_default().push(Edit { turn, old, new });
                }
            }
            for path in earlier.uncaptured.keys().chain(later.uncaptured.keys()) {
                let old = earlier.uncaptured.get(path);
                let new = later.uncaptured.get(path);
                let only_ignored = (old.is_none() && earlier.ignores(path))
                    || (new.is_none() && later.ignores(path));
                if old != new && !only_ignored {
                    let first = edits.get(path).and_then(|edits| edits.first());
                    let existed = first.map_or(old.is_some() || captured.contains(path), |edit| {
                        edit.old.is_some()
                    });
                    let exists = new.is_some() || captured.contains(path);
                    uncaptured
                        .entry(path.clone())
                        .or_insert((existed, exists))
                        .1 = exists;
                }
            }
        }
        edits.retain(|path, _| !uncaptured.contains_key(path));
        uncaptured.retain(|_, (existed, exists)| *existed || *exists);
        Ok(history)
    }

    pub async fn compare_turns(&self, turns: &[TurnSnapshots]) -> Result<Vec<Compared>> {
        if let [turn] = turns
            && let Some(files) = self.compare_directly(turn).await?
        {
            return Ok(files);
        }
        let History { edits, uncaptured } = self.history(turns).await?;
        let old = self.tree(&edits, |all| all.first()?.old.as_ref()).await?;
        let new = self.tree(&edits, |all| all.last()?.new.as_ref()).await?;
        let mut files = self.compare(&old, &new, true).await?;
        for (path, (existed, exists)) in uncaptured {
            files.push(Compared::too_large(path, existed, exists));
        }
        files.sort_by(|a, b| a.change.path.cmp(&b.change.path));
        Ok(files)
    }

    /// The short way, for the usual turn that touched nothing that a snapshot left out.
    async fn compare_directly(
        &self,
        TurnSnapshots { before, after }: &TurnSnapshots,
    ) -> Result<Option<Vec<Compared>>> {
        if before == after {
            return Ok(Some(Vec::new()));
        }
        let earlier = self.left_out(before).await?;
        let later = self.left_out(after).await?;
        let files = self.compare(&before.0, &after.0, true).await?;
        let is_doubtful = |Compared { change, .. }: &Compared| match &change.status {
            ChangeStatus::Added => earlier.hides(&change.path),
            ChangeStatus::Modified => false,
            ChangeStatus::Deleted => later.hides(&change.path),
            ChangeStatus::Renamed { from } => earlier.hides(&change.path) || later.hides(from),
        };
        let is_exact = earlier.uncaptured == later.uncaptured && !files.iter().any(is_doubtful);
        Ok(is_exact.then_some(files))
    }

    async fn compare_uncommitted(&mut self) -> Result<Vec<Compared>> {
        let mut paths: BTreeSet<_> = self.status().await?.uncommitted.into_iter().collect();
        let found = self.look_at(&paths).await?;
        self.enter_draft().await?;
        let folders: Vec<_> = paths.extract_if(.., |path| found.is_folder(path)).collect();
        for folder in folders {
            // A submodule's new commit, or a file that became a folder. Git declines anything else.
            let update = self.command("git update-index --remove -z --stdin");
            update.input(&joined([&folder])).attempt().await?;
        }
        self.stage(&paths, &found).await?;
        let old = self.last_tree().await?;
        let new = self.command("git write-tree").line().await?;
        let compared = self.compare(&old, &new, true).await?;
        let mut files: BTreeMap<_, _> = compared
            .into_iter()
            .map(|file| (file.change.path.clone(), file))
            .collect();
        for path in paths {
            if found.stamp(&path).is_some() {
                let existed = files.contains_key(&path);
                files.insert(path.clone(), Compared::too_large(path, existed, true));
            }
        }
        Ok(files.into_values().collect())
    }
}
