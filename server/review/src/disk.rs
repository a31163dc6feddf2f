//! What is at a path right now.

use std::collections::{BTreeMap, BTreeSet};

use berth_model::review::{FileKind, FilePath, SNAPSHOT_FILE_BYTES};
use berth_workspace::Kind;

use crate::{
    Result,
    output::{dotted, joined},
    runner::{Runner, in_workspace, problem},
};

pub struct Stat {
    pub kind: FileKind,
    readable: bool,
    bytes: u64,
    modified: (i64, u32),
}

impl Stat {
    pub fn can_be_captured(&self) -> bool {
        matches!(self.kind, FileKind::File | FileKind::Link)
            && self.readable
            && self.bytes <= SNAPSHOT_FILE_BYTES
    }

    /// Tells a change in a file whose content is not kept.
    pub fn stamp(&self) -> String {
        let (seconds, nanoseconds) = self.modified;
        // Stored snapshots have ten digits there.
        format!("{} {seconds}.{nanoseconds:09}0", self.bytes)
    }
}

pub fn kind(stat: &berth_workspace::Stat) -> FileKind {
    match stat.kind {
        Kind::Folder => FileKind::Folder,
        Kind::File => FileKind::File,
        Kind::Link => FileKind::Link,
        Kind::Special => FileKind::Special,
    }
}

impl Runner {
    /// Covers the folders above `paths` too. What lies beyond a symbolic link counts as absent.
    pub async fn stat(&self, paths: &BTreeSet<FilePath>) -> Result<BTreeMap<FilePath, Stat>> {
        let mut found = BTreeMap::<FilePath, Stat>::new();
        let all: BTreeSet<_> = paths
            .iter()
            .flat_map(|path| path.folders().chain([path.clone()]))
            .collect();
        let names: Vec<_> = all.iter().map(dotted).collect();
        let stats = self
            .guest()
            .stat(in_workspace(&self.directory), &names)
            .await;
        for (name, stat) in all.into_iter().zip(stats.map_err(problem)?) {
            let Some(stat) = stat else { continue };
            let parent = name.parent();
            if parent.is_root()
                || found
                    .get(&parent)
                    .is_some_and(|stat| stat.kind == FileKind::Folder)
            {
                let stat = Stat {
                    kind: kind(&stat),
                    readable: stat.readable,
                    bytes: stat.bytes,
                    modified: stat.modified,
                };
                found.insert(name, stat);
            }
        }
        Ok(found)
    }

    /// Brings the index's entries for `paths` up to date, dropping those that cannot be captured.
    pub async fn stage(
        &self,
        paths: &BTreeSet<FilePath>,
        found: &BTreeMap<FilePath, Stat>,
    ) -> Result<()> {
        let (present, absent): (Vec<_>, Vec<_>) = paths
            .iter()
            .partition(|path| found.get(path).is_some_and(Stat::can_be_captured));
        // Many files go into one pack instead of a file each.
        let threshold = if present.len() > 500 {
            "core.bigFileThreshold=1"
        } else {
            "core.bigFileThreshold=512m"
        };
        for (paths, option) in [(absent, "--force-remove"), (present, "--add")] {
            if !paths.is_empty() {
                let update = self.command("git -c").arg(threshold);
                let update = update.args([
                    "update-index",
                    "--remove",
                    "--replace",
                    option,
                    "-z",
                    "--stdin",
                ]);
                let paths = joined(paths.into_iter().map(FilePath::as_bytes));
                update.input(&paths).run().await?;
            }
        }
        Ok(())
    }
}
