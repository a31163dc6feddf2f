//! What is at a path right now.

use std::collections::{BTreeMap, BTreeSet};

use berth_model::review::{FilePath, SNAPSHOT_FILE_BYTES};
use berth_workspace::{Kind, Stat};

use crate::{
    Result,
    output::{dotted, joined},
    runner::Runner,
};

#[derive(Default)]
pub struct Found(BTreeMap<FilePath, Stat>);

impl Found {
    pub fn get(&self, path: &FilePath) -> Option<&Stat> {
        self.0.get(path)
    }

    pub fn is_folder(&self, path: &FilePath) -> bool {
        self.0.get(path).is_some_and(|it| it.kind == Kind::Folder)
    }

    /// Whether something other than a folder is there.
    pub fn is_occupied(&self, path: &FilePath) -> bool {
        self.0.contains_key(path) && !self.is_folder(path)
    }

    pub fn can_capture(&self, path: &FilePath) -> bool {
        self.0.get(path).is_some_and(|stat| {
            matches!(stat.kind, Kind::File | Kind::Link)
                && stat.readable
                && stat.bytes <= SNAPSHOT_FILE_BYTES
        })
    }

    /// Only a file that cannot be captured has a stamp, which tells a change in it.
    pub fn stamp(&self, path: &FilePath) -> Option<String> {
        let stat = self.0.get(path)?;
        let (seconds, nanoseconds) = stat.modified;
        // Stored snapshots have ten digits there.
        (stat.kind == Kind::File && !self.can_capture(path))
            .then(|| format!("{} {seconds}.{nanoseconds:09}0", stat.bytes))
    }
}

impl Runner {
    /// Covers the folders above `paths` too. What lies beyond a symbolic link counts as absent.
    pub async fn look_at(&self, paths: &BTreeSet<FilePath>) -> Result<Found> {
        let mut found = Found::default();
        let all: BTreeSet<_> = paths
            .iter()
            .flat_map(|path| path.folders().chain([path.clone()]))
            .collect();
        let names: Vec<_> = all.iter().map(dotted).collect();
        let stats = self.stat(&names).await?;
        for (name, stat) in all.into_iter().zip(stats) {
            let Some(stat) = stat else { continue };
            let parent = name.parent();
            if parent.is_root() || found.is_folder(&parent) {
                found.0.insert(name, stat);
            }
        }
        Ok(found)
    }

    /// Brings the index's entries for `paths` up to date, dropping those that cannot be captured.
    pub async fn stage(&self, paths: &BTreeSet<FilePath>, found: &Found) -> Result<()> {
        let (present, absent): (Vec<_>, Vec<_>) =
            paths.iter().partition(|path| found.can_capture(path));
        // Many files go into one pack instead of a file each.
        let update = if present.len() > 500 {
            "git -c core.bigFileThreshold=1 update-index --remove --replace"
        } else {
            "git -c core.bigFileThreshold=512m update-index --remove --replace"
        };
        for (paths, option) in [(absent, "--force-remove"), (present, "--add")] {
            if !paths.is_empty() {
                let update = self.command(update).args([option, "-z", "--stdin"]);
                update.input(&joined(paths)).run().await?;
            }
        }
        Ok(())
    }
}
