//! File modes, of which git keeps only whether a file is executable.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{SystemTime, UNIX_EPOCH};

use berth_model::review::FilePath;
use berth_workspace::{Kind, Position};
use serde::{Deserialize, Serialize};

use crate::{Result, failed, store::Store, trees::FILE};

const CACHE: &str = "modes.json";
const CACHE_BYTES: u64 = 256 << 20;
const RECENT_MILLISECONDS: i64 = 2000;
const MOST_RECENT: usize = 1000;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Modes {
    /// Whether the usual modes are 664 and 775, not 644 and 755.
    group_writes: bool,
    unusual: BTreeMap<FilePath, u32>,
}

/// The modes of the files in a store's index.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Cache {
    modes: Modes,
    /// Git compares whole seconds, so it would miss a `chmod` of these just after the snapshot.
    recent: Vec<FilePath>,
}

impl Modes {
    fn usual(&self, mode: u32) -> u32 {
        let plain = if mode & 0o100 == 0 { 0o644 } else { 0o755 };
        plain | if self.group_writes { 0o020 } else { 0 }
    }

    pub fn by_unusual_mode(self) -> BTreeMap<u32, BTreeSet<FilePath>> {
        let mut files = BTreeMap::<_, BTreeSet<_>>::new();
        for (path, mode) in self.unusual {
            files.entry(mode).or_default().insert(path);
        }
        files
    }

    /// Takes and returns a mode with its file type.
    pub fn of(&self, path: &FilePath, in_tree: u32) -> u32 {
        match in_tree & !0o777 {
            FILE => {
                FILE | self
                    .unusual
                    .get(path)
                    .copied()
                    .unwrap_or(self.usual(in_tree))
            }
            _ => in_tree,
        }
    }

    /// `None` for what is not a file.
    pub fn set(&mut self, path: &FilePath, permissions: Option<u32>) {
        match permissions.filter(|it| *it != self.usual(*it)) {
            Some(unusual) => self.unusual.insert(path.clone(), unusual),
            None => self.unusual.remove(path),
        };
    }
}

impl Store {
    /// Call it before the index takes in `changed`, after which git no longer lists those.
    pub async fn update_modes(
        &self,
        changed: &BTreeSet<FilePath>,
        all: impl Iterator<Item = FilePath>,
    ) -> Result<Modes> {
        let runner = &self.runner;
        let root = [".".into()];
        let (stored, root) = tokio::join!(
            runner
                .guest
                .read_file(self.file(CACHE), Position::Byte(0), CACHE_BYTES),
            runner.stat(&root)
        );
        let group_writes = root?[0].is_some_and(|it| it.mode & 0o020 != 0);
        let stored = stored
            .ok()
            .and_then(|(_, json)| serde_json::from_slice::<Cache>(&json).ok());
        let stored = stored.filter(|it| it.modes.group_writes == group_writes);
        let mut cache = stored.clone().unwrap_or_default();
        cache.modes.group_writes = group_writes;
        let mut paths = BTreeSet::from_iter(changed.iter().cloned().chain(cache.recent.drain(..)));
        if stored.is_none() {
            paths.extend(all);
        }
        let found = runner.look_at(&paths).await?;
        let now = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .map_err(failed)?
            .as_millis() as i64;
        for path in paths {
            let file = found.get(&path).filter(|it| it.kind == Kind::File);
            cache.modes.set(&path, file.map(|it| it.mode));
            if file.is_some_and(|it| now - it.changed_at < RECENT_MILLISECONDS)
                && cache.recent.len() < MOST_RECENT
            {
                cache.recent.push(path);
            }
        }
        if stored.as_ref() != Some(&cache) {
            let json = serde_json::to_vec(&cache).map_err(failed)?;
            runner.write(self.file(CACHE), None, &json).await?;
        }
        Ok(cache.modes)
    }
}
