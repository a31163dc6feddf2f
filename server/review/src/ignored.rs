//! Which ignored files are a person's work, such as `.env`, and not dependencies or build output.

use std::collections::BTreeSet;

use berth_model::review::{FilePath, IGNORED_FILE_BYTES};
use berth_workspace::{Kind, Stat};

use crate::{Result, runner::Runner};

const MADE_FOLDERS: &str = ".angular .berth .build .bundle .cache .dart_tool .eggs .git .gradle .hypothesis \
    .mypy_cache .next .nox .nuxt .nyc_output .output .parcel-cache .pnpm-store .pytest_cache .ruff_cache \
    .stack-work .svelte-kit .terraform .tox .turbo .venv .vite .yarn .zig-cache Pods __pycache__ _build bin \
    bower_components build coverage deps dist dist-newstyle htmlcov log logs node_modules obj out \
    playwright-report target test-results tmp vendor venv zig-out";
const MADE_ENDINGS: &str = ".DS_Store .a .beam .class .coverage .d .dll .egg-info .eslintcache .exe .log .map .o .obj \
    .pid .pyc .pyo .so .swp .tsbuildinfo -journal -shm -wal";
const MOST_CANDIDATES: usize = 500;
const MOST_FOLDERS: usize = 20;
/// A folder with more is taken for generated.
const FOLDER_ENTRIES: usize = 100;

fn is_made(name: &str, is_folder: bool) -> bool {
    MADE_ENDINGS.split(' ').any(|ending| name.ends_with(ending))
        || (is_folder && MADE_FOLDERS.split(' ').any(|folder| name == folder))
}

fn is_small(stat: &Stat) -> bool {
    matches!(stat.kind, Kind::File | Kind::Link) && stat.bytes <= IGNORED_FILE_BYTES
}

impl Runner {
    /// Takes such files, and folders that hold only such, out of `ignored`, and returns the files.
    /// One that `was_taken` before stays so as it grows, or it would be lost just when it is overwritten.
    pub async fn take_handmade(
        &self,
        ignored: &mut BTreeSet<FilePath>,
        was_taken: impl Fn(&FilePath) -> bool,
    ) -> Result<Vec<FilePath>> {
        // Git also names a folder that is not ignored itself, if all that it holds is.
        let holders = BTreeSet::from_iter(ignored.iter().flat_map(FilePath::folders));
        let made = holders
            .iter()
            .filter(|it| ignored.contains(it) && is_made(&it.name(), true));
        let made = BTreeSet::from_iter(made);
        ignored.retain(|path| !holders.contains(path));
        let is_candidate = |it: &&FilePath| {
            !is_made(&it.name(), false) && !it.folders().any(|it| made.contains(&it))
        };
        let mut candidates = Vec::from_iter(ignored.iter().filter(is_candidate).cloned());
        candidates.sort_by_key(|path| path.folders().count());
        candidates.truncate(MOST_CANDIDATES);
        let found = self.look_at(&candidates.iter().cloned().collect()).await?;
        let mut taken = Vec::new();
        let mut folders = 0;
        for path in candidates {
            let files = match found.get(&path) {
                Some(stat)
                    if stat.kind == Kind::Folder
                        && !is_made(&path.name(), true)
                        && folders < MOST_FOLDERS =>
                {
                    folders += 1;
                    self.few_small_files(&path).await
                }
                Some(stat) if is_small(stat) || (stat.kind == Kind::File && was_taken(&path)) => {
                    Some(vec![path.clone()])
                }
                _ => None,
            };
            if let Some(files) = files {
                ignored.remove(&path);
                taken.extend(files);
            }
        }
        Ok(taken)
    }

    /// As [`Self::take_handmade`], at any size.
    pub async fn not_made(&self, mut ignored: BTreeSet<FilePath>) -> Result<Vec<FilePath>> {
        let mut own = self.take_handmade(&mut ignored, |_| false).await?;
        let is_own = |path: &FilePath| {
            let mut names = path.folders().chain([path.clone()]);
            !names.any(|it| is_made(&it.name(), true))
        };
        own.extend(ignored.into_iter().filter(is_own));
        Ok(own)
    }

    async fn few_small_files(&self, folder: &FilePath) -> Option<Vec<FilePath>> {
        let mut room = FOLDER_ENTRIES;
        let mut files = Vec::new();
        let mut pending = vec![folder.clone()];
        while let Some(folder) = pending.pop() {
            let listing = self.guest.list(self.locate(&folder), room).await.ok();
            for (name, stat) in listing.filter(|it| it.omitted == 0)?.entries {
                room -= 1;
                let path = folder.join(name.as_encoded_bytes()).ok()?;
                match stat.kind {
                    Kind::Folder if !is_made(&path.name(), true) => pending.push(path),
                    _ if is_small(&stat) => files.push(path),
                    _ => return None,
                }
            }
        }
        Some(files)
    }
}
