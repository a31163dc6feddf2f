//! What is at a path right now.

use std::collections::{BTreeMap, BTreeSet};

use berth_model::review::{FileKind, FilePath, SNAPSHOT_FILE_BYTES};

use crate::{
    Result,
    output::{dotted, fields, joined, number, path, records, text},
    shell::Shell,
};

pub struct Stat {
    pub kind: FileKind,
    readable: bool,
    bytes: u64,
    modified: String,
}

impl Stat {
    pub fn can_be_captured(&self) -> bool {
        matches!(self.kind, FileKind::File | FileKind::Link)
            && self.readable
            && self.bytes <= SNAPSHOT_FILE_BYTES
    }

    /// Tells a change in a file whose content is not kept.
    pub fn stamp(&self) -> String {
        format!("{} {}", self.bytes, self.modified)
    }
}

/// Takes find's `%y`.
pub fn kind(letter: &[u8]) -> FileKind {
    match letter {
        b"d" => FileKind::Folder,
        b"f" => FileKind::File,
        b"l" => FileKind::Link,
        _ => FileKind::Special,
    }
}

impl Shell {
    /// Covers the folders above `paths` too. What lies beyond a symbolic link counts as absent.
    pub async fn stat(&mut self, paths: &BTreeSet<FilePath>) -> Result<BTreeMap<FilePath, Stat>> {
        let mut found = BTreeMap::<FilePath, Stat>::new();
        if paths.is_empty() {
            return Ok(found);
        }
        let all: BTreeSet<_> = paths
            .iter()
            .flat_map(|path| path.folders().chain([path.clone()]))
            .collect();
        let all: Vec<_> = all.iter().map(dotted).collect();
        let output = self
            .feed(&["stat_paths"], &joined(all.iter().map(Vec::as_slice)))
            .await?;
        for record in records(&output) {
            let [letter, readable, bytes, modified, name] = fields(record, b' ')?;
            let name = path(name)?;
            let parent = name.parent();
            if parent.is_root()
                || found
                    .get(&parent)
                    .is_some_and(|stat| stat.kind == FileKind::Folder)
            {
                let stat = Stat {
                    kind: kind(letter),
                    readable: readable == b"r",
                    bytes: number(bytes)?,
                    modified: text(modified),
                };
                found.insert(name, stat);
            }
        }
        Ok(found)
    }

    /// Brings the index's entries for `paths` up to date, dropping those that cannot be captured.
    pub async fn stage(
        &mut self,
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
                let update = [
                    "git",
                    "-c",
                    threshold,
                    "update-index",
                    "--remove",
                    "--replace",
                    option,
                    "-z",
                    "--stdin",
                ];
                self.feed(&update, &joined(paths.into_iter().map(FilePath::as_bytes)))
                    .await?;
            }
        }
        Ok(())
    }
}
