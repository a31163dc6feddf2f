//! A sandbox's `/tmp` and stand-in home. They lie on the disk, since a tmpfs is the server's memory.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::bot_folders;

/// Dropping it deletes the folder.
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn create(bots_dir: &Path) -> io::Result<Self> {
        let folder = parent(bots_dir).join(uuid::Uuid::new_v4().to_string());
        bot_folders::create_private(&folder).map(|()| Self(folder))
    }

    pub fn folder(&self, name: &str) -> io::Result<PathBuf> {
        bot_folders::prepare(&self.0, name)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let folder = std::mem::take(&mut self.0);
        // Stop must not wait for a large tree.
        std::thread::spawn(move || {
            if let Err(error) = bot_folders::remove(&folder) {
                tracing::warn!(%error, ?folder, "cannot remove a sandbox's temporary files");
            }
        });
    }
}

/// Those of a killed server.
pub fn remove_leftovers(bots_dir: &Path) {
    for entry in fs::read_dir(parent(bots_dir))
        .into_iter()
        .flatten()
        .flatten()
    {
        drop(Scratch(entry.path()));
    }
}

fn parent(bots_dir: &Path) -> PathBuf {
    bots_dir.with_file_name("scratch")
}
