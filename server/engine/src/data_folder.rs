//! The folder that holds a server's data, and the lock that keeps a second server out.

use std::{
    fs::{self, File, Permissions, TryLockError},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, bail};

pub struct FolderLock(File);

/// Closes it to other users, since it holds chats and files. Returns its real path.
pub fn create_data_dir(path: &Path) -> anyhow::Result<PathBuf> {
    let created = fs::create_dir_all(path)
        .and_then(|()| fs::set_permissions(path, Permissions::from_mode(0o700)));
    created
        .and_then(|()| path.canonicalize())
        .with_context(|| format!("cannot use {} as the data folder", path.display()))
}

impl FolderLock {
    pub fn take(data_dir: &Path) -> anyhow::Result<Self> {
        let file = File::create(data_dir.join("server.lock"))?;
        match file.try_lock() {
            Ok(()) => Ok(Self(file)),
            Err(TryLockError::WouldBlock) => {
                bail!(
                    "another Berth server is using {}; stop it, or choose another --data-dir",
                    data_dir.display()
                )
            }
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    /// A server that has just lost the database needs a moment to end its agents.
    pub async fn take_when_free(data_dir: &Path) -> anyhow::Result<Self> {
        for _ in 0..100 {
            if let Ok(lock) = Self::take(data_dir) {
                return Ok(lock);
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        Self::take(data_dir)
    }

    /// Closing the file is not enough: a child that is being started shares it for a moment.
    pub fn release(&self) {
        if let Err(error) = self.0.unlock() {
            tracing::warn!(%error, "could not unlock the data folder");
        }
    }
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        self.release();
    }
}
