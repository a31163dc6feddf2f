//! Takes a chat's edits back, newest first, and keeps everyone else's.

use std::collections::{BTreeMap, BTreeSet};

use berth_model::{
    ChatId,
    review::{
        FilePath, Reversal, ReviewProblem, RewindAction, RewindFile, RewindTurn, TurnSnapshots,
        Version,
    },
};
use berth_workspace::Location;

use crate::{
    Folder, Result,
    changes::Edit,
    disk::Found,
    hex_digest,
    output::{dotted, fields, joined, path, records},
    runner::{Rights, Runner, os, scratch_path},
    store::LeftOut,
    trees::{Blob, EXECUTABLE, LINK},
};

struct Step {
    file: RewindFile,
    current: Option<Blob>,
    target: Option<Blob>,
    /// Files that must go first, where a file and a folder swap.
    obstacles: Vec<FilePath>,
}

impl Folder<'_> {
    /// What it takes to go back to before the first of `turns`, which are oldest first.
    ///
    /// Include earlier rewinds and their undoing in their order, as turns.
    pub async fn preview_rewind(&self, turns: &[RewindTurn]) -> Result<Vec<RewindFile>> {
        let store = self.open_store(Rights::Read).await?;
        let steps = store.runner.plan(turns).await?;
        Ok(steps.into_values().map(|step| step.file).collect())
    }

    /// Rewinds the `chosen` files of a preview, or none if any of them has changed since.
    ///
    /// The result describes the rewind as a turn: [`Folder::changes`] lists it, and previewing and
    /// rewinding it alone is the undo.
    pub async fn rewind(
        &self,
        chat: ChatId,
        turns: &[RewindTurn],
        chosen: &[RewindFile],
    ) -> Result<TurnSnapshots> {
        let store = self.open_store(Rights::Write).await?;
        let runner = &store.runner;
        let mut steps = runner.plan(turns).await?;
        let is_stale = |file: &&RewindFile| {
            steps
                .get(&file.path)
                .is_none_or(|step| step.file.version != file.version)
        };
        let paths: Vec<_> = chosen
            .iter()
            .filter(is_stale)
            .map(|file| file.path.clone())
            .collect();
        if !paths.is_empty() {
            return Err(ReviewProblem::ChangedMeanwhile { paths });
        }
        let chosen: BTreeSet<_> = chosen.iter().map(|file| &file.path).collect();
        steps.retain(|path, _| chosen.contains(path));
        let paths = impossible(&steps);
        if !paths.is_empty() {
            return Err(ReviewProblem::CannotRewind { paths });
        }

        let before = runner.tree(&steps, |step| step.current.as_ref()).await?;
        let after = runner.tree(&steps, |step| step.target.as_ref()).await?;
        let undo = TurnSnapshots {
            before: store.keep(chat, &before, &LeftOut::default()).await?,
            after: store.keep(chat, &after, &LeftOut::default()).await?,
        };
        let mut steps: Vec<_> = steps.into_values().collect();
        steps.sort_by_key(|step| step.target.is_some());
        for Step { file, target, .. } in steps {
            if let Err(problem) = runner.put(&file.path, target).await {
                let detail = match problem {
                    ReviewProblem::Failed { detail } => format!("{}: {detail}", file.path),
                    other => other.to_string(),
                };
                return Err(ReviewProblem::RewindInterrupted { undo, detail });
            }
        }
        Ok(undo)
    }
}

fn impossible(steps: &BTreeMap<FilePath, Step>) -> Vec<FilePath> {
    let goes = |path| {
        steps
            .get(path)
            .is_some_and(|step| step.current.is_some() && step.target.is_none())
    };
    let is_written = |path: FilePath| steps.get(&path).is_some_and(|step| step.target.is_some());
    let is_impossible = |step: &&Step| {
        !step.file.reversal.can_be_chosen()
            || (step.target.is_some() && step.file.path.folders().any(is_written))
    };
    let blocked = steps
        .values()
        .filter(|step| is_impossible(step) || !step.obstacles.iter().all(goes));
    blocked.map(|step| step.file.path.clone()).collect()
}

impl Runner {
    async fn plan(&self, turns: &[RewindTurn]) -> Result<BTreeMap<FilePath, Step>> {
        let snapshots: Vec<_> = turns.iter().map(|turn| turn.snapshots.clone()).collect();
        let history = self.history(&snapshots).await?;
        let paths = history.edits.keys().cloned().collect();
        let found = self.look_at(&paths).await?;
        let mut blobs = self.blobs(&paths, &found).await?;
        let mut steps = BTreeMap::new();
        for (path, (existed, exists)) in history.uncaptured {
            steps.insert(path.clone(), uncaptured(path, existed, exists));
        }
        for (path, edits) in history.edits {
            let current = blobs.remove(&path);
            if current.is_none() && found.is_occupied(&path) {
                steps.insert(path.clone(), uncaptured(path, edits[0].old.is_some(), true));
                continue;
            }
            let (target, mut reversal) = self.reverse(current.clone(), &edits).await?;
            if target == current {
                continue;
            }
            if edits.iter().any(|edit| turns[edit.turn].shared) {
                reversal = Reversal::Unattributed {
                    overlapping: reversal == Reversal::Overlapping,
                };
            }
            let obstacles = self.obstacles(&path, &found).await?;
            let file = RewindFile {
                path: path.clone(),
                action: action(target.is_some(), current.is_some()),
                reversal,
                version: Version(hex_digest(format!("{current:?} {target:?}").as_bytes())),
            };
            steps.insert(
                path,
                Step {
                    file,
                    current,
                    target,
                    obstacles,
                },
            );
        }
        for path in impossible(&steps) {
            if let Some(Step { file, .. }) = steps.get_mut(&path)
                && file.reversal.can_be_chosen()
            {
                file.reversal = Reversal::Blocked;
            }
        }
        Ok(steps)
    }

    /// Stores the files as they are now, ignored or not, so that whatever is overwritten can come back.
    async fn blobs(
        &self,
        paths: &BTreeSet<FilePath>,
        found: &Found,
    ) -> Result<BTreeMap<FilePath, Blob>> {
        let present = joined(paths.iter().filter(|path| found.can_capture(path)));
        let mut blobs = BTreeMap::new();
        let index = scratch_path();
        let in_index = |words| self.command(words).env("GIT_INDEX_FILE", &index);
        in_index("git update-index --add -z --stdin")
            .input(&present)
            .run()
            .await?;
        for record in records(&in_index("git ls-files -z --stage").output().await?) {
            let [entry, name] = fields(record, b'\t')?;
            let [mode, id, _] = fields(entry, b' ')?;
            if let Some(blob) = Blob::parse(mode, id)? {
                blobs.insert(path(name)?, blob);
            }
        }
        Ok(blobs)
    }

    async fn obstacles(&self, target: &FilePath, found: &Found) -> Result<Vec<FilePath>> {
        if !found.is_folder(target) {
            let above = target.folders();
            return Ok(above.filter(|folder| found.is_occupied(folder)).collect());
        }
        let inside = self.command("find").arg(dotted(target));
        let inside = inside.args(["!", "-type", "d", "-print0"]).output().await?;
        records(&inside).map(path).collect()
    }

    async fn reverse(
        &self,
        mut state: Option<Blob>,
        edits: &[Edit],
    ) -> Result<(Option<Blob>, Reversal)> {
        let mut reversal = Reversal::Clean;
        for Edit { old, new, .. } in edits.iter().rev() {
            if state == *new || state == *old {
                state = old.clone();
            } else if let (Some(current), Some(new), Some(old)) = (&state, new, old)
                && let Some(merged) = self.merge(current, new, old).await?
            {
                (state, reversal) = (Some(merged), Reversal::Merged);
            } else {
                return Ok((edits[0].old.clone(), Reversal::Overlapping));
            }
        }
        Ok((state, reversal))
    }

    async fn merge(&self, current: &Blob, base: &Blob, other: &Blob) -> Result<Option<Blob>> {
        if [current, base, other].iter().any(|blob| blob.mode == LINK) {
            return Ok(None);
        }
        let mode = if current.mode == base.mode {
            other.mode
        } else {
            current.mode
        };
        let id = if current.id == base.id {
            Some(other.id.clone())
        } else if other.id == base.id {
            Some(current.id.clone())
        } else {
            self.merge_texts([current, base, other]).await?
        };
        Ok(id.map(|id| Blob { mode, id }))
    }

    /// Returns the merged blob, or `None` on a conflict or for a binary file.
    async fn merge_texts(&self, sides: [&Blob; 3]) -> Result<Option<String>> {
        let files = sides.map(|_| scratch_path());
        for (file, blob) in files.iter().zip(sides) {
            let content = self.content(blob).await?;
            self.write(Location::anywhere(file), None, &content).await?;
        }
        let merge = self.command("git merge-file -q").args(&files);
        if !merge.succeeds().await? {
            return Ok(None);
        }
        let store = self
            .command("git hash-object -w --no-filters")
            .arg(&files[0]);
        store.line().await.map(Some)
    }

    /// Writes the file, or with no blob deletes it and the folders that this leaves empty.
    async fn put(&self, path: &FilePath, blob: Option<Blob>) -> Result<()> {
        let file = dotted(path);
        let folder = dotted(&path.parent());
        let Some(blob) = blob else {
            self.run("rm -f", &[file]).await?;
            self.command("rmdir -p").arg(folder).attempt().await?;
            return Ok(());
        };
        if self.look_at(&[path.clone()].into()).await?.is_folder(path) {
            let empty_folders = self.command("find").arg(&file);
            empty_folders
                .args(["-depth", "-type", "d", "-delete"])
                .run()
                .await?;
        }
        let content = self.content(&blob).await?;
        if blob.mode == LINK {
            self.run("mkdir -p", &[folder]).await?;
            return self.run("ln -sfT --", &[os(&content), &file]).await;
        }
        let executable = Some(blob.mode == EXECUTABLE);
        self.write(self.locate(path), executable, &content).await
    }
}

fn action(existed: bool, exists: bool) -> RewindAction {
    match (existed, exists) {
        (true, true) => RewindAction::Restore,
        (true, false) => RewindAction::Recreate,
        (false, _) => RewindAction::Delete,
    }
}

fn uncaptured(path: FilePath, existed: bool, exists: bool) -> Step {
    let file = RewindFile {
        path,
        action: action(existed, exists),
        reversal: Reversal::Uncaptured,
        version: Version(String::new()),
    };
    Step {
        file,
        current: None,
        target: None,
        obstacles: Vec::new(),
    }
}
