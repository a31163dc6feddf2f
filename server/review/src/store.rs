//! Snapshots. Each is a commit in the folder's store, whose message notes what was left out.

use std::collections::{BTreeMap, BTreeSet};

use berth_model::{
    ChatId,
    review::{Change, FileKind, FilePath, ReviewProblem, SnapshotId, TurnSnapshots},
};
use serde::{Deserialize, Serialize};

use crate::{
    Folder, Result, failed, hex_digest,
    output::{joined, path, records, unexpected},
    shell::{Reach, Shell},
};

const ATTEMPTS: usize = 3;

/// What existed but is not in a snapshot, so that its absence is never taken for a deletion.
#[derive(Default, Serialize, Deserialize)]
pub struct LeftOut {
    ignored: BTreeSet<FilePath>,
    /// Files that are too large or unreadable, with their stamps.
    pub uncaptured: BTreeMap<FilePath, String>,
}

impl LeftOut {
    pub fn ignores(&self, path: &FilePath) -> bool {
        self.ignored.contains(path) || path.folders().any(|folder| self.ignored.contains(&folder))
    }

    pub fn hides(&self, path: &FilePath) -> bool {
        self.uncaptured.contains_key(path) || self.ignores(path)
    }
}

impl Folder<'_> {
    /// Records the folder, and keeps the record until [`Folder::forget`]. The first snapshot of a
    /// folder reads every file; later ones read only what changed.
    pub async fn snapshot(&self, chat: ChatId) -> Result<SnapshotId> {
        self.open_store(Reach::Read).await?.snapshot(chat).await
    }

    /// The snapshot after a turn and the turn's changes, in one container.
    pub async fn finish_turn(
        &self,
        chat: ChatId,
        before: SnapshotId,
    ) -> Result<(TurnSnapshots, Vec<Change>)> {
        let mut shell = self.open_store(Reach::Read).await?;
        let turn = TurnSnapshots {
            before,
            after: shell.snapshot(chat).await?,
        };
        let compared = shell.compare_turns(std::slice::from_ref(&turn)).await?;
        Ok((turn, compared.into_iter().map(|file| file.change).collect()))
    }

    /// Drops the chat's snapshots and frees their space. The folder need not exist any more.
    pub async fn forget(&self, chat: ChatId) -> Result<()> {
        let mut shell = self.start(Reach::Read).await?;
        shell.run(&["enter_store", &self.store_name()]).await?;
        shell.run(&["forget", &chat.to_string()]).await.map(drop)
    }

    pub(crate) async fn open_store(&self, reach: Reach) -> Result<Shell> {
        let mut shell = self.open(reach).await?;
        shell.run(&["enter_store", &self.store_name()]).await?;
        Ok(shell)
    }

    fn store_name(&self) -> String {
        hex_digest(self.directory().trim_end_matches('/').as_bytes())
    }
}

impl Shell {
    /// Git gives up on a file that shrinks or moves under it, as when another chat is at work.
    async fn snapshot(&mut self, chat: ChatId) -> Result<SnapshotId> {
        for _ in 1..ATTEMPTS {
            match self.capture(chat).await {
                Err(ReviewProblem::Failed { .. }) => {}
                outcome => return outcome,
            }
        }
        self.capture(chat).await
    }

    async fn capture(&mut self, chat: ChatId) -> Result<SnapshotId> {
        let mut survey = self.run(&["survey"]).await?;
        let mut entered = BTreeSet::new();
        loop {
            let listed: Vec<_> = records(&survey).collect();
            let lists: Vec<_> = listed.split(|record| record == b"/").collect();
            let [stale, ignored, one_sided, _] = lists[..] else {
                return Err(unexpected(&survey));
            };
            let unlisted = one_sided.iter().filter_map(|name| name.strip_prefix(b"/"));
            let unlisted = paths(unlisted)?;
            let listed = stale
                .iter()
                .chain(one_sided)
                .filter(|name| !name.starts_with(b"/"));
            let mut changed = &paths(listed.copied())? - &unlisted;
            let found = self.stat(&changed).await?;
            let kind = |path: &FilePath| found.get(path).map(|stat| stat.kind);

            // Git lists a submodule or nested repository as a folder, without its files.
            let folders = changed
                .iter()
                .filter(|path| kind(path) == Some(FileKind::Folder));
            let nested: Vec<_> = folders
                .filter(|&path| entered.insert(path.clone()))
                .collect();
            if !nested.is_empty() {
                let nested = joined(nested.into_iter().map(FilePath::as_bytes));
                survey = self.feed(&["survey_nested"], &nested).await?;
                continue;
            }

            let mut ignored = paths(ignored.iter().copied())?;
            // Git also names a folder that is not ignored itself, if all that it holds is.
            let holders: BTreeSet<_> = ignored.iter().flat_map(FilePath::folders).collect();
            ignored.retain(|path| !holders.contains(path));
            let uncaptured = found.iter().filter(|(path, stat)| {
                stat.kind == FileKind::File && !stat.can_be_captured() && changed.contains(path)
            });
            let uncaptured = uncaptured
                .map(|(path, stat)| (path.clone(), stat.stamp()))
                .collect();
            changed.extend(unlisted);
            self.stage(&changed, &found).await?;
            return self
                .keep(
                    chat,
                    "",
                    &LeftOut {
                        ignored,
                        uncaptured,
                    },
                )
                .await;
        }
    }

    /// An empty `tree` stands for the store's index.
    pub async fn keep(
        &mut self,
        chat: ChatId,
        tree: &str,
        left_out: &LeftOut,
    ) -> Result<SnapshotId> {
        let note = serde_json::to_vec(left_out).map_err(failed)?;
        self.line(&["keep", &chat.to_string(), tree], &note)
            .await
            .map(SnapshotId)
    }

    /// Also checks that the id names a snapshot, and so is safe to hand to git.
    pub async fn left_out(&mut self, SnapshotId(id): &SnapshotId) -> Result<LeftOut> {
        if id.len() != 40 || !id.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(ReviewProblem::SnapshotGone);
        }
        let commit = self
            .attempt(&["git", "cat-file", "commit", id], b"")
            .await?
            .output;
        let note = commit.trim_ascii_end().rsplit(|&byte| byte == b'\n').next();
        serde_json::from_slice(note.unwrap_or_default()).map_err(|_| ReviewProblem::SnapshotGone)
    }
}

fn paths<'a>(printed: impl Iterator<Item = &'a [u8]>) -> Result<BTreeSet<FilePath>> {
    // With everything ignored, git may name the folder itself.
    printed.filter(|name| *name != b"./").map(path).collect()
}
