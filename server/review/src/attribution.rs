//! Divides what changed between two snapshots into the agent's, others' and the doubtful.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use berth_model::{
    ChatId, Timestamp,
    review::{Change, Doubt, FilePath, SnapshotId, Span, TurnSnapshots},
};

use crate::{
    Folder, Result,
    changes::{Edit, History},
    disk::Found,
    note::Note,
    runner::Rights,
    store::{Pairs, Store},
};

/// The kernel stamps files by a clock that lags by up to one tick.
const CLOCK_TICK: Timestamp = 10;

/// A stretch of a turn that ends now.
pub struct OpenSpan {
    pub chat: ChatId,
    pub before: SnapshotId,
    pub circumstances: Circumstances,
    /// What the turn has changed so far.
    pub earlier: Vec<TurnSnapshots>,
}

/// Who else could write, and when the agent could.
#[derive(Clone, Debug, Default)]
pub struct Circumstances {
    pub began_at: Timestamp,
    /// Files and folders that Berth wrote for a person.
    pub persons_paths: BTreeSet<FilePath>,
    /// Holds for every change.
    pub doubt: Option<Doubt>,
    /// From when someone typed in a terminal.
    pub typed_at: Option<Timestamp>,
    /// When the agent ran something. `None` is all along.
    pub active: Option<Vec<RangeInclusive<Timestamp>>>,
    /// The agent was known to be at rest otherwise, so those changes are left out and not just doubted.
    pub rested: bool,
}

#[derive(Debug, PartialEq)]
pub struct ClosedSpan {
    /// Empty if the agent changed nothing.
    pub spans: Vec<Span>,
    /// Of the whole turn, if there are `spans`.
    pub changes: Vec<Change>,
}

impl Folder<'_> {
    /// Records the folder for `chats`, and ends `open` with that snapshot.
    pub async fn snapshot(
        &self,
        chats: &[ChatId],
        open: Vec<OpenSpan>,
    ) -> Result<(SnapshotId, Vec<Result<ClosedSpan>>)> {
        let store = self.open_store(Rights::Read).await?;
        let after = store.snapshot(chats).await?;
        let mut closed = Vec::new();
        for span in open {
            closed.push(store.close(span, after.clone()).await);
        }
        Ok((after, closed))
    }
}

impl Circumstances {
    /// `None` for someone else's change.
    fn judge(
        &self,
        path: &FilePath,
        found: &Found,
        root: Option<Timestamp>,
    ) -> Option<Option<Doubt>> {
        if path
            .folders()
            .chain([path.clone()])
            .any(|it| self.persons_paths.contains(&it))
        {
            return None;
        }
        // A file that was deleted, or moved with its folder, has left its time on a folder above it.
        let upwards = path.folders().chain([path.clone()]).rev();
        let times = upwards
            .filter_map(|it| Some(found.get(&it)?.changed_at))
            .chain(root);
        let Some(at) = times
            .into_iter()
            .find(|at| at + CLOCK_TICK >= self.began_at)
        else {
            return Some(self.doubt);
        };
        let is_idle = self
            .active
            .as_ref()
            .is_some_and(|all| !all.iter().any(|it| it.contains(&at)));
        let is_typed = self.typed_at.is_some_and(|typed| at + CLOCK_TICK >= typed);
        let doubt = self.doubt.or(is_typed.then_some(Doubt::Person));
        (!(is_idle && self.rested)).then_some(doubt.or(is_idle.then_some(Doubt::AgentIdle)))
    }
}

impl Store {
    async fn close(&self, span: OpenSpan, after: SnapshotId) -> Result<ClosedSpan> {
        let OpenSpan {
            chat,
            before,
            circumstances,
            mut earlier,
        } = span;
        let spans = self
            .attribute(chat, TurnSnapshots { before, after }, &circumstances)
            .await?;
        if spans.is_empty() {
            earlier.clear();
        }
        earlier.extend(spans.iter().map(|it| it.snapshots.clone()));
        let files = match earlier.is_empty() {
            true => Vec::new(),
            false => self.runner.compare_turns(&earlier).await?,
        };
        let changes = files.into_iter().map(|file| file.change).collect();
        Ok(ClosedSpan { spans, changes })
    }

    async fn attribute(
        &self,
        chat: ChatId,
        whole: TurnSnapshots,
        circumstances: &Circumstances,
    ) -> Result<Vec<Span>> {
        if whole.before == whole.after {
            return Ok(Vec::new());
        }
        let runner = &self.runner;
        let (History { edits, uncaptured }, earlier, later) = tokio::try_join!(
            runner.history(std::slice::from_ref(&whole)),
            runner.note(&whole.before),
            runner.note(&whole.after)
        )?;
        let paths = BTreeSet::from_iter(edits.keys().chain(uncaptured.keys()).cloned());
        let root = [".".into()];
        let (found, root) = tokio::try_join!(runner.look_at(&paths), runner.stat(&root))?;
        let root = root[0].map(|it| it.changed_at);
        let pair = |(path, mut edits): (FilePath, Vec<_>)| {
            edits.pop().map(|it: Edit| (path, [it.old, it.new]))
        };
        let all = Pairs::from_iter(edits.into_iter().filter_map(pair));
        let mut own = all.clone();
        let unclear = runner
            .leave_out_git(&mut own, &earlier.heads, &later.heads)
            .await;
        let judge = |path: &FilePath| {
            let doubt = circumstances.judge(path, &found, root)?;
            Some(doubt.or(unclear.contains(path).then_some(Doubt::Git)))
        };
        let mut verdicts = BTreeSet::from_iter(own.keys().chain(uncaptured.keys()).map(judge));
        // A span with no files still lets a preview name what it cannot put back.
        if earlier.heads != later.heads || !earlier.ignored.is_subset(&later.ignored) {
            verdicts.insert(Some(None));
        }
        if let ([Some(doubt)], true) = (&Vec::from_iter(verdicts.iter().copied())[..], own == all) {
            return Ok(vec![Span {
                snapshots: whole,
                doubt: *doubt,
            }]);
        }
        let mut spans = Vec::new();
        for doubt in verdicts.into_iter().flatten() {
            let pairs = Pairs::from_iter(own.extract_if(.., |path, _| judge(path) == Some(doubt)));
            let large = uncaptured
                .iter()
                .filter(|(path, _)| judge(path) == Some(doubt));
            let note = |whole: &Note, stamp: &str, is_there: fn(&(bool, bool)) -> bool| Note {
                uncaptured: BTreeMap::from_iter(
                    large
                        .clone()
                        .filter(|it| is_there(it.1))
                        .map(|it| (it.0.clone(), stamp.into())),
                ),
                heads: whole.heads.clone(),
                ignored: whole.ignored.clone(),
                modes: None,
            };
            let notes = [
                note(&earlier, "before", |it| it.0),
                note(&later, "after", |it| it.1),
            ];
            spans.push(Span {
                snapshots: self.keep_pairs(chat, &pairs, notes).await?,
                doubt,
            });
        }
        Ok(spans)
    }
}
