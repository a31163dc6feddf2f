//! A writable stand-in for a read-only folder, for containers that cannot mount an overlay.
//!
//! Settings lie near the top and are small, so those are copied. All else is a link to the original.

use std::collections::VecDeque;
use std::fs::{self, DirEntry};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

const DEEPEST: usize = 5;
const FOLDER_ENTRIES: usize = 100;
const ALL_ENTRIES: usize = 500;
const FILE_BYTES: u64 = 256 << 10;

pub fn fill(folder: &Path, original: &Path) -> io::Result<()> {
    let mut room = ALL_ENTRIES;
    let top = Vec::from_iter(fs::read_dir(original)?.flatten());
    let mut pending = VecDeque::<(PathBuf, _, _)>::from([(folder.into(), top, 1)]);
    while let Some((folder, entries, depth)) = pending.pop_front() {
        for entry in entries {
            let (from, to) = (entry.path(), folder.join(entry.file_name()));
            let Ok(found) = entry.metadata() else {
                continue;
            };
            if found.is_symlink() {
                symlink(fs::read_link(from)?, to)?;
            } else if found.is_dir()
                && depth < DEEPEST
                && let Some(inner) = few_entries(&from, room.min(FOLDER_ENTRIES))
            {
                room -= inner.len();
                fs::create_dir(&to)?;
                pending.push_back((to, inner, depth + 1));
            } else if !found.is_file() || found.len() > FILE_BYTES || fs::copy(&from, &to).is_err()
            {
                let _ = symlink(from, to);
            }
        }
    }
    Ok(())
}

fn few_entries(folder: &Path, most: usize) -> Option<Vec<DirEntry>> {
    let entries = Vec::from_iter(fs::read_dir(folder).ok()?.flatten().take(most + 1));
    (entries.len() <= most).then_some(entries)
}
