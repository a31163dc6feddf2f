//! Writes a file so that it appears whole or not at all.

use std::fs::{self, File, Permissions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use berth_guest::{Channel, Existing, Failure, Incoming, Kind, WriteOptions, read_chunk};
use rustix::fs::{CWD, OFlags, RenameFlags};
use rustix::io::Errno;

use crate::files::{Entry, create_parents, lock, resolve};
use crate::{Result, reply};

/// The name of a new file, which is deleted unless the file has been renamed.
struct Draft(PathBuf);

/// Sends every reply but a failure.
pub async fn write(
    path: &Path,
    within: &Path,
    options: WriteOptions,
    control: &mut Channel,
    mut content: Incoming,
) -> Result<()> {
    let is_edit = options.existing == Existing::Edit;
    let path = if is_edit {
        &resolve(path, within)?
    } else {
        path
    };
    if options.create_folders {
        create_parents(path, within)?;
    }
    let entry = Entry::new(path, within)?;
    let replace = options.existing != Existing::Refuse;
    require_room(&entry, replace)?;
    let edited = (is_edit && entry.stat().is_some()).then(|| entry.open(OFlags::WRONLY));
    let edited = edited.transpose()?;

    // The content gathers in a file with no name, which goes when the container does. A rename
    // would part a file from its hard links or its owner, so such a file is written in place.
    let is_own = |file: &File| {
        let user = rustix::process::getuid().as_raw();
        file.metadata()
            .is_ok_and(|found| found.nlink() == 1 && found.uid() == user)
    };
    let (mut staged, in_place) = match (Draft::create(&entry.folder.path()), edited) {
        (Ok((_, staged)), edited) => (staged, edited.filter(|file| !is_own(file))),
        (Err(_), Some(file)) => (Draft::create("/tmp".as_ref())?.1, Some(file)),
        (Err(error), None) => return Err(error.into()),
    };
    reply(control, Ok(())).await;
    while let chunk = read_chunk(&mut content).await?
        && !chunk.is_empty()
    {
        staged.write_all(&chunk)?;
    }

    let _lock = match control.receive::<Option<String>>().await? {
        Some(expected) => Some(lock_unchanged(&entry, &expected).await?),
        None => None,
    };
    if let Some(mut file) = in_place {
        file.set_len(0)?;
        copy(staged, &mut file).await?;
    } else {
        let (draft, mut file) = Draft::create(&entry.folder.path())?;
        let mode = match entry.path().symlink_metadata() {
            Ok(old) if old.is_file() => old.mode() & 0o7777,
            _ => file.metadata()?.mode() & 0o7777,
        };
        let mode = options.mode.unwrap_or(mode);
        if mode != file.metadata()?.mode() & 0o7777 {
            file.set_permissions(Permissions::from_mode(mode))?;
        }
        copy(staged, &mut file).await?;
        rename(&draft.0, &entry, replace)?;
    }
    reply(control, Ok(())).await;
    Ok(())
}

pub fn rename(from: &Path, to: &Entry, replace: bool) -> Result<()> {
    require_room(to, replace)?;
    if !replace {
        match rustix::fs::renameat_with(CWD, from, CWD, to.path(), RenameFlags::NOREPLACE) {
            // NFS lacks the flag, so there the check above has to do.
            Err(Errno::INVAL) => {}
            renamed => return Ok(renamed?),
        }
    }
    Ok(fs::rename(from, to.path())?)
}

fn require_room(entry: &Entry, replace: bool) -> Result<()> {
    match entry.stat() {
        Some(_) if !replace => Err(Failure::AlreadyExists),
        Some(stat) if stat.kind == Kind::Folder => Err(Failure::IsAFolder),
        _ => Ok(()),
    }
}

/// Returns the locked folder, so that of two writers who expect the same content only one wins.
async fn lock_unchanged(entry: &Entry, expected: &str) -> Result<File> {
    let folder = File::open(entry.folder.path())?;
    lock(&folder).await?;
    let mut found = Vec::new();
    let file = entry.open(OFlags::RDONLY)?;
    file.take(expected.len() as u64 + 1)
        .read_to_end(&mut found)?;
    (found == expected.as_bytes())
        .then_some(folder)
        .ok_or(Failure::Changed)
}

/// Copies in parts, between which the guest goes on answering.
async fn copy(mut from: File, to: &mut File) -> io::Result<()> {
    from.rewind()?;
    while io::copy(&mut (&from).take(1 << 20), to)? > 0 {
        tokio::task::yield_now().await;
    }
    Ok(())
}

impl Draft {
    fn create(folder: &Path) -> io::Result<(Self, File)> {
        let path = folder.join(format!(".berth-{:016x}", RandomState::new().hash_one(())));
        File::create_new(&path).map(|file| (Self(path), file))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}
