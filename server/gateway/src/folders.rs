//! Where the endpoints' sockets live. Not in the data folder: a socket's path has about 100 bytes.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

const PREFIX: &str = "berth-gateway-";
/// Written once the folder is locked, so that a folder still being made is not taken for a leftover.
const CLAIMED: &str = "claimed";
const LONGEST_BASE: usize = 50;

/// A private folder, locked for as long as its gateway lives.
pub struct Folders {
    parent: TempDir,
    _lock: File,
}

impl Folders {
    pub fn new() -> io::Result<Self> {
        let base = Some(std::env::temp_dir())
            .filter(|base| base.is_absolute() && base.as_os_str().len() <= LONGEST_BASE)
            .unwrap_or_else(|| PathBuf::from("/tmp"));
        let parent = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(&base)?;
        let lock = File::open(parent.path())?;
        lock.lock()?;
        File::create(parent.path().join(CLAIMED))?;

        if let Err(error) = remove_leftovers(&base, lock.metadata()?.uid()) {
            tracing::warn!(%error, "could not look for the sockets of an earlier run");
        }
        Ok(Self {
            parent,
            _lock: lock,
        })
    }

    /// The private parent keeps the host's other users out of it.
    pub fn make(&self) -> io::Result<TempDir> {
        let folder = tempfile::Builder::new()
            .prefix("endpoint-")
            .tempdir_in(self.parent.path())?;
        fs::set_permissions(folder.path(), Permissions::from_mode(0o755))?;
        Ok(folder)
    }
}

/// The kernel releases a killed server's lock, which is how its folder is recognised.
fn remove_leftovers(base: &Path, owner: u32) -> io::Result<()> {
    for entry in fs::read_dir(base)? {
        let entry = entry?;
        let path = entry.path();
        let name = entry.file_name();
        let is_ours = name.as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && entry
                .metadata()
                .is_ok_and(|found| found.is_dir() && found.uid() == owner)
            && path.join(CLAIMED).exists();
        if is_ours
            && let Ok(folder) = File::open(&path)
            && folder.try_lock().is_ok()
            && let Err(error) = fs::remove_dir_all(&path)
        {
            tracing::warn!(%error, ?path, "could not remove the sockets of an earlier run");
        }
    }
    Ok(())
}
