//! A file that only holds space, so that people can still sign in, stop and delete on a full disk.
//! It is given up a little at a time, or whatever fills the disk would take it all.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use super::Database;

const BYTES: u64 = 8 << 20;
const SLICE_BYTES: u64 = 256 << 10;

pub struct Reserve(PathBuf);

impl Reserve {
    pub fn new(data_dir: &Path) -> Self {
        Self(data_dir.join("reserve"))
    }

    /// Returns whether any was left.
    pub fn release_some(&self) -> bool {
        let release = || {
            let file = File::options().write(true).open(&self.0)?;
            let bytes = file.metadata()?.len();
            file.set_len(bytes.saturating_sub(SLICE_BYTES))?;
            io::Result::Ok(bytes > 0)
        };
        release().unwrap_or(false)
    }
}

impl Database {
    /// Does nothing unless the disk has room for it twice over.
    pub fn fill_reserve(&self, free_bytes: u64) {
        if let Some(Reserve(path)) = self.reserve.as_deref().filter(|_| free_bytes > 2 * BYTES)
            && path.metadata().map_or(0, |it| it.len()) < BYTES
            && let Ok(file) = File::options().create(true).append(true).open(path)
        {
            let _ = rustix::fs::fallocate(file, rustix::fs::FallocateFlags::empty(), 0, BYTES);
        }
    }
}
