//! A bot's folders on the host. What lies inside them is the agent's, so no link there is followed.

use std::ffi::CString;
use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Dir, Mode, OFlags, fstat, openat, renameat, unlinkat};
use rustix::io::Errno;

use super::root;

const FOLDER: OFlags = OFlags::DIRECTORY
    .union(OFlags::NOFOLLOW)
    .union(OFlags::CLOEXEC);

/// Makes a folder below `parent`, and those between, usable by the sandbox.
pub fn prepare(parent: &Path, below: &str) -> io::Result<PathBuf> {
    let mut folder = parent.to_owned();
    for name in below.split('/') {
        folder.push(name);
        if folder.is_symlink() && folder.parent() != Some(parent) {
            return Err(ErrorKind::NotADirectory.into());
        }
        create_private(&folder)?;
        let metadata = fs::metadata(&folder)?;
        if metadata.mode() & 0o700 != 0o700 {
            // The agent has locked itself out.
            fs::set_permissions(&folder, Permissions::from_mode(0o700))?;
        }
        if root::is_root() && metadata.uid() != root::SANDBOX_ID {
            root::hand_over_tree(&folder)?;
        }
    }
    Ok(folder)
}

pub fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Deletes a tree of any depth and any modes. Each subfolder is first moved to the top, which
/// keeps paths short and the number of open files constant.
pub fn remove(bot_dir: &Path) -> io::Result<()> {
    let _ = fs::set_permissions(bot_dir, Permissions::from_mode(0o700));
    let top = match openat(CWD, bot_dir, FOLDER, Mode::empty()) {
        Err(Errno::NOENT) => return Ok(()),
        top => top?,
    };
    let mut pending = empty_into(&top, &top)?;
    while let Some(name) = pending.pop() {
        pending.extend(empty_into(
            &openat(&top, &name, FOLDER, Mode::empty())?,
            &top,
        )?);
        unlinkat(&top, &name, AtFlags::REMOVEDIR)?;
    }
    fs::remove_dir(bot_dir)
}

/// Deletes the folder's files and moves its subfolders into `top`, returning their names there.
fn empty_into(folder: &OwnedFd, top: &OwnedFd) -> io::Result<Vec<String>> {
    let names: Vec<CString> = Dir::read_from(folder)?
        .map(|entry| entry.map(|entry| entry.file_name().to_owned()))
        .collect::<Result<_, _>>()?;
    let mut moved = Vec::new();
    for name in names
        .iter()
        .filter(|name| !matches!(name.to_bytes(), b"." | b".."))
    {
        match unlinkat(folder, name, AtFlags::empty()) {
            Err(Errno::ISDIR) => {
                let subfolder = openat(folder, name, FOLDER | OFlags::PATH, Mode::empty())?;
                rustix::fs::chmod(
                    format!("/proc/self/fd/{}", subfolder.as_raw_fd()),
                    Mode::RWXU,
                )?;
                let new_name = format!("removing-{}", fstat(&subfolder)?.st_ino);
                renameat(folder, name, top, &new_name)?;
                moved.push(new_name);
            }
            unlinked => unlinked?,
        }
    }
    Ok(moved)
}
