//! Which files changed: in some turns, or since the last commit.

use std::collections::{BTreeMap, BTreeSet};

use berth_model::review::{
    Change, ChangeStatus, Extent, FilePath, ReviewProblem, Scope, SnapshotId, TurnSnapshots,
    Version,
};

use crate::{
    Folder, Result,
    output::{fields, joined, path, records},
    runner::{Rights, Runner},
    trees::{Blob, Compared, SUBMODULE},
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
            let (earlier, later, mut files) = tokio::try_join!(
                self.note(before),
                self.note(after),
                self.compare_known(before, after, false)
            )?;
            if earlier.modes.is_some() && earlier.modes != later.modes {
                files.extend(self.same_in_both(after, &files).await?);
            }
            let mut captured = BTreeSet::new();
            for Compared { change, old, new } in files {
                let path = change.path;
                let (old, new) = (earlier.with_mode(&path, old), later.with_mode(&path, new));
                if (old.is_none() && earlier.hides(&path)) || (new.is_none() && later.hides(&path))
                {
                    captured.insert(path);
                } else if old != new {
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
        let mut pairs = BTreeMap::new();
        for (path, edits) in edits {
            // Taking the edits back leaves in both sides what others changed between them.
            let new = edits.last().and_then(|edit| edit.new.clone());
            pairs.insert(path, [self.reverse(new.clone(), &edits).await?.0, new]);
        }
        let (old, new) = tokio::try_join!(
            self.tree(&pairs, |[old, _]| old.as_ref()),
            self.tree(&pairs, |[_, new]| new.as_ref())
        )?;
        let mut files = self.compare(&old, &new, true).await?;
        for file in &mut files {
            if let ChangeStatus::Renamed { from } = &file.change.status {
                pairs.remove(from);
            } else if let Some([old, new]) = pairs.get(&file.change.path) {
                (file.old, file.new) = (old.clone(), new.clone());
            }
            pairs.remove(&file.change.path);
        }
        for (path, [old, new]) in pairs.into_iter().filter(|(_, [old, new])| old != new) {
            let only_mode = Compared::without_content(
                path,
                true,
                true,
                Extent::Lines {
                    added: 0,
                    removed: 0,
                },
            );
            files.push(Compared {
                old,
                new,
                ..only_mode
            });
        }
        for (path, (existed, exists)) in uncaptured {
            files.push(Compared::without_content(
                path,
                existed,
                exists,
                Extent::TooLarge,
            ));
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
        let (earlier, later, files) = tokio::try_join!(
            self.note(before),
            self.note(after),
            self.compare_known(before, after, true)
        )?;
        let is_doubtful = |Compared { change, .. }: &Compared| match &change.status {
            ChangeStatus::Added => earlier.hides(&change.path),
            ChangeStatus::Modified => false,
            ChangeStatus::Deleted => later.hides(&change.path),
            ChangeStatus::Renamed { from } => earlier.hides(&change.path) || later.hides(from),
        };
        let is_exact = earlier.uncaptured == later.uncaptured
            && earlier.modes == later.modes
            && !files.iter().any(is_doubtful);
        Ok(is_exact.then_some(files))
    }

    async fn compare_known(
        &self,
        SnapshotId(old): &SnapshotId,
        SnapshotId(new): &SnapshotId,
        detailed: bool,
    ) -> Result<Vec<Compared>> {
        let is_id = |id: &str| id.bytes().all(|digit| digit.is_ascii_hexdigit());
        if !is_id(old) || !is_id(new) {
            return Err(ReviewProblem::SnapshotGone);
        }
        match self.compare(old, new, detailed).await {
            Err(ReviewProblem::Failed { detail }) if detail.contains("bad object") => {
                Err(ReviewProblem::SnapshotGone)
            }
            compared => compared,
        }
    }

    /// The snapshot's files that are not among the `changed`.
    async fn same_in_both(
        &self,
        SnapshotId(id): &SnapshotId,
        changed: &[Compared],
    ) -> Result<Vec<Compared>> {
        let changed = BTreeSet::from_iter(changed.iter().map(|it| &it.change.path));
        let mut files = Vec::new();
        for record in records(&self.command("git ls-tree -r -z").arg(id).output().await?) {
            let [entry, name] = fields(record, b'\t')?;
            let [mode, _, id] = fields(entry, b' ')?;
            let (name, blob) = (path(name)?, Blob::parse(mode, id)?);
            if !changed.contains(&name) {
                files.push(Compared {
                    old: blob.clone(),
                    new: blob,
                    ..Compared::without_content(name, true, true, Extent::Binary)
                });
            }
        }
        Ok(files)
    }

    async fn compare_uncommitted(&mut self) -> Result<Vec<Compared>> {
        let dirty = self.dirty_submodules().await?;
        let mut paths: BTreeSet<_> = self.status().await?.uncommitted.into_iter().collect();
        let (found, untracked) = tokio::try_join!(self.look_at(&paths), self.staged_removals())?;
        self.enter_draft().await?;
        let folders: Vec<_> = paths.extract_if(.., |path| found.is_folder(path)).collect();
        let mut repositories = BTreeMap::from_iter(dirty.into_iter().map(|it| (it, true)));
        for folder in folders {
            // A submodule's new commit, or a file that became a folder. Git declines anything else.
            let update = self.command("git update-index --remove -z --stdin");
            update.input(&joined([&folder])).attempt().await?;
            if self.exists(self.directory_of(&folder).join(".git")).await? {
                repositories.entry(folder).or_insert(false);
            }
        }
        self.stage(&paths, &found).await?;
        let old = self.last_tree().await?;
        let new = self.command("git write-tree").line().await?;
        let compared = self.compare(&old, &new, true).await?;
        let mut files = BTreeMap::from_iter(
            compared
                .into_iter()
                .map(|file| (file.change.path.clone(), file)),
        );
        for path in paths {
            if untracked.contains(&path) && found.is_occupied(&path) {
                files.insert(
                    path.clone(),
                    Compared::without_content(path, true, false, Extent::Untracked),
                );
            } else if found.stamp(&path).is_some() {
                let existed = files.contains_key(&path);
                files.insert(
                    path.clone(),
                    Compared::without_content(path, existed, true, Extent::TooLarge),
                );
            }
        }
        for (path, existed) in repositories {
            let has_new_commit =
                |file: &Compared| file.new.as_ref().is_some_and(|it| it.mode == SUBMODULE);
            if !files.get(&path).is_some_and(has_new_commit) {
                files.insert(
                    path.clone(),
                    Compared::without_content(path, existed, true, Extent::Repository),
                );
            }
        }
        for (path, Compared { change, new, .. }) in &mut files {
            let content = new.as_ref().map(|it| format!("{:o} {}", it.mode, it.id));
            change.version = Some(Version(content.or(found.stamp(path)).unwrap_or_default()));
        }
        Ok(files.into_values().collect())
    }
}
