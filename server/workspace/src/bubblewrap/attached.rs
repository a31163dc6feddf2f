//! Folders of the host that appear among a bot's projects.

use std::fs::{self, File, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, ensure};
use rustix::fs::{Access, CWD, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;

use super::root;
use crate::{AttachFault, Mount};

pub fn check(folder: &Path, bots_dir: &Path) -> Result<(), AttachFault> {
    let folder = folder.canonicalize().map_err(|error| match error.kind() {
        ErrorKind::PermissionDenied => AttachFault::Unwritable,
        ErrorKind::NotADirectory => AttachFault::NotAFolder,
        _ => AttachFault::Missing,
    })?;
    let metadata = fs::metadata(&folder).map_err(|_| AttachFault::Missing)?;
    check_allowed(&folder, &metadata, bots_dir)?;
    let permitted = rustix::fs::access(
        &folder,
        Access::READ_OK | Access::WRITE_OK | Access::EXEC_OK,
    );
    permitted.map_err(|_| AttachFault::Unwritable)?;
    if root::is_root() {
        if metadata.mode() & 0o700 != 0o700 {
            return Err(AttachFault::Unwritable);
        }
        let mapped = open(&folder, bots_dir).and_then(|opened| root::clone_as_owner(&opened));
        if let Err(error) = mapped {
            tracing::warn!(?folder, "cannot attach: {error:#}");
            return Err(AttachFault::Unwritable);
        }
    }
    Ok(())
}

fn check_allowed(folder: &Path, metadata: &Metadata, bots_dir: &Path) -> Result<(), AttachFault> {
    if !metadata.is_dir() {
        Err(AttachFault::NotAFolder)
    } else if metadata.uid() == 0 {
        Err(AttachFault::OwnedByRoot)
    } else if bots_dir.starts_with(folder) || folder.starts_with(bots_dir) {
        Err(AttachFault::HoldsServerData)
    } else {
        Ok(())
    }
}

/// Follows no link, since an agent with a folder above this one attached could have planted it.
pub fn open(folder: &Path, bots_dir: &Path) -> anyhow::Result<File> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    let opened =
        match rustix::fs::openat2(CWD, folder, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
            Err(Errno::LOOP) => anyhow::bail!("its path leads through a symbolic link"),
            Err(Errno::NOENT) => return Err(AttachFault::Missing.into()),
            opened => File::from(opened?),
        };
    check_allowed(&folder.canonicalize()?, &opened.metadata()?, bots_dir)?;
    Ok(opened)
}

/// Makes the mount point a real folder, whatever link the agent left there.
pub fn prepare_mount_point(projects: &Path, folder: &Mount) -> anyhow::Result<()> {
    let name = folder.project_name().context("it has no project name")?;
    let mount_point = projects.join(name);
    if mount_point.is_symlink() {
        fs::remove_file(&mount_point)?;
    }
    match fs::create_dir(&mount_point) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            ensure!(
                mount_point.symlink_metadata()?.is_dir(),
                "a file is in the way at {}",
                folder.inside
            );
            Ok(())
        }
        created => Ok(created.and_then(|()| root::hand_over(&mount_point))?),
    }
}

/// Another container of the bot may swap paths while this one is set up, so the outcome is checked
/// before its command runs.
pub fn verify_mounted(sandbox_pid: i32, inside: &str, folder: &File) -> anyhow::Result<()> {
    let found = fs::symlink_metadata(format!("/proc/{sandbox_pid}/root{inside}"))?;
    let expected = folder.metadata()?;
    ensure!(
        (found.dev(), found.ino()) == (expected.dev(), expected.ino()),
        "{inside} was replaced while the container started"
    );
    Ok(())
}
