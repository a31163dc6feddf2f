//! The store on disk. Servers that share it take file locks, which a killed server releases.
//!
//! - `NAME@VERSION/files/` holds `node_modules`. Its parent is created and removed by one rename.
//! - `NAME@VERSION/program` names the program. Each user holds a shared lock on it, and its
//!   modification time is the last use.
//! - `.work/NAME@VERSION/` belongs to whoever has locked `.locks/NAME@VERSION`.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub const FILES: &str = "files";
pub const PROGRAM: &str = "program";

/// A complete install, which is not pruned while this value or a clone of it lives.
#[derive(Clone, Debug)]
pub struct Installed {
    pub package: String,
    pub version: String,
    /// Holds `node_modules`. World-readable, and meant to be mounted read-only.
    pub dir: PathBuf,
    /// The package's program, relative to `dir`: a script with a `#!` line, or a native program.
    pub bin: String,
    _hold: Arc<Hold>,
}

#[derive(Debug)]
struct Hold(File);

impl Hold {
    fn record_use(&self) {
        if let Err(error) = self.0.set_modified(SystemTime::now()) {
            tracing::debug!(%error, "cannot record the use of a package");
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.record_use();
        // A child between fork and exec shares the lock, so closing alone might not release it.
        let _ = self.0.unlock();
    }
}

/// The sole right to install or delete one version.
pub struct Claim {
    pub work: PathBuf,
    pub destination: PathBuf,
    lock: File,
}

impl Claim {
    pub fn clear_work(&self) -> io::Result<()> {
        match fs::remove_dir_all(&self.work) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = self.lock.unlock();
    }
}

#[derive(Clone)]
pub struct Folder(PathBuf);

pub fn entry_name(package: &str, version: &str) -> String {
    format!("{}@{version}", package.replace('/', "+"))
}

impl Folder {
    pub fn new(dir: PathBuf) -> Self {
        Self(std::path::absolute(&dir).unwrap_or(dir))
    }

    pub fn open(&self, package: &str, version: &str) -> Option<Installed> {
        let entry = self.0.join(entry_name(package, version));
        let marker = File::open(entry.join(PROGRAM)).ok()?;
        // Pruning holds the lock only while it renames the folder, so the locked file may no
        // longer be the one at this path.
        marker.lock_shared().ok()?;
        let hold = Hold(marker);
        if fs::metadata(entry.join(PROGRAM)).ok()?.ino() != hold.0.metadata().ok()?.ino() {
            return None;
        }
        hold.record_use();
        Some(Installed {
            package: package.to_owned(),
            version: version.to_owned(),
            dir: entry.join(FILES),
            bin: io::read_to_string(&hold.0).ok()?,
            _hold: Arc::new(hold),
        })
    }

    /// `None` while someone else has the claim.
    pub fn try_claim(&self, name: &str) -> io::Result<Option<Claim>> {
        let locks = self.0.join(".locks");
        fs::create_dir_all(&locks)?;
        let lock = File::create(locks.join(name))?;
        Ok(try_lock(&lock)?.then(|| Claim {
            work: self.0.join(".work").join(name),
            destination: self.0.join(name),
            lock,
        }))
    }

    pub fn clear_leftovers(&self) -> io::Result<()> {
        for name in names_in(&self.0.join(".work"))? {
            if let Some(claim) = self.try_claim(&name)? {
                claim.clear_work()?;
            }
        }
        Ok(())
    }

    pub fn prune(&self, unused_for: Duration, keep: &[(String, String)]) -> io::Result<()> {
        self.clear_leftovers()?;
        let kept: Vec<_> = keep
            .iter()
            .map(|(package, version)| entry_name(package, version))
            .collect();
        for name in names_in(&self.0)?
            .iter()
            .filter(|name| !kept.contains(name))
        {
            let Ok(marker) = File::open(self.0.join(name).join(PROGRAM)) else {
                continue;
            };
            let Some(claim) = self.try_claim(name)? else {
                continue;
            };
            fs::create_dir_all(self.0.join(".work"))?;
            claim.clear_work()?;
            if try_lock(&marker)?
                && marker.metadata()?.nlink() > 0
                && marker.metadata()?.modified()?.elapsed().unwrap_or_default() >= unused_for
            {
                fs::rename(&claim.destination, &claim.work)?;
            }
            marker.unlock()?;
            claim.clear_work()?;
        }
        Ok(())
    }
}

fn try_lock(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        entries => entries?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect(),
    }
}
