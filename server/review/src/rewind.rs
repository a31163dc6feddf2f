//! Takes a chat's edits back, newest first, and keeps everyone else's.

use std::collections::{BTreeMap, BTreeSet};

use berth_model::{
    ChatId,
    review::{
        FilePath, Reversal, ReviewProblem, RewindAction, RewindFile, RewindNotes, SnapshotId, Span,
        TurnSnapshots, Version,
    },
};
use berth_workspace::Location;

use crate::{
    Folder, Result,
    changes::Edit,
    disk::Found,
    hex_digest,
    output::{dotted, fields, joined, path, records},
    runner::{Rights, Runner, scratch_path},
    store::Pairs,
    trees::{Blob, FILE, LINK, same_content},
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
    pub async fn preview_rewind(&self, turns: &[Span]) -> Result<Vec<RewindFile>> {
        let store = self.open_store(Rights::Read).await?;
        let steps = store.runner.plan(turns).await?;
        Ok(steps.into_values().map(|step| step.file).collect())
    }

    /// `first` is the snapshot at which the rewound turns begin.
    pub async fn rewind_notes(&self, first: &SnapshotId) -> Result<RewindNotes> {
        let runner = self.open_store(Rights::Read).await?.runner;
        let root = FilePath::default();
        let (mut note, now) = tokio::try_join!(runner.note(first), runner.heads(&root))?;
        let then = note.heads.remove(&root);
        Ok(RewindNotes {
            repository_gone: then.is_some() && now.is_none(),
            moved: (then
                .and_then(|it| it.commit)
                .zip(now.and_then(|it| it.commit)))
            .filter(|(then, now)| then != now),
            uncovered: note.ignored.into_iter().collect(),
        })
    }

    /// Records what rewinding the `chosen` files of a preview does, unless one has changed since.
    /// It writes none: [`Folder::restore`] does that.
    ///
    /// The result describes the rewind as a turn: [`Folder::changes`] lists it, and previewing and
    /// rewinding it alone is the undo.
    pub async fn prepare_rewind(
        &self,
        chat: ChatId,
        turns: &[Span],
        chosen: &[RewindFile],
    ) -> Result<TurnSnapshots> {
        let store = self.open_store(Rights::Read).await?;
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

        let pairs = Pairs::from_iter(
            steps
                .into_iter()
                .map(|(path, step)| (path, [step.current, step.target])),
        );
        store.keep_pairs(chat, &pairs, Default::default()).await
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
    async fn plan(&self, turns: &[Span]) -> Result<BTreeMap<FilePath, Step>> {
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
            if let Some(doubt) = edits.iter().find_map(|edit| turns[edit.turn].doubt) {
                let overlapping = reversal == Reversal::Overlapping;
                reversal = Reversal::Unattributed { overlapping, doubt };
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
    pub async fn blobs(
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
            let name = path(name)?;
            if let (Some(mut blob), Some(stat)) = (Blob::parse(mode, id)?, found.get(&name)) {
                if blob.mode != LINK {
                    blob.mode = FILE | stat.mode;
                }
                blobs.insert(name, blob);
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

    pub async fn reverse(
        &self,
        mut state: Option<Blob>,
        edits: &[Edit],
    ) -> Result<(Option<Blob>, Reversal)> {
        let mut reversal = Reversal::Clean;
        for Edit { old, new, .. } in edits.iter().rev() {
            if state == *new || state == *old || (old.is_none() && same_content(&state, new)) {
                state = old.clone();
            } else if new.is_none() && same_content(&state, old) {
                // Someone has brought the file back, with a mode of their own.
            } else if let (Some(current), Some(new), Some(old)) = (&state, new, old)
                && let Some(merged) = self.merge(current, new, old).await?
            {
                if current.id != new.id {
                    reversal = Reversal::Merged;
                }
                state = Some(merged);
            } else {
                return Ok((edits[0].old.clone(), Reversal::Overlapping));
            }
        }
        Ok((state, reversal))
    }

    pub async fn merge(&self, current: &Blob, base: &Blob, other: &Blob) -> Result<Option<Blob>> {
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
