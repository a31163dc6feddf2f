//! A file or folder of the server's, on its way into a bot's volume.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use tar::{Builder, EntryType, Header};

use super::runtime::digest;

/// In an upload's folder: what is mounted.
pub const CONTENT: &str = "content";
/// Arguments with which find(1) prints each entry's [`Entry::stamp`]. tar sets a file's time only
/// when it is whole, so an interrupted copy is noticed.
pub const STAMPS: &str =
    r"-type d -printf 'd %p\0' -o -type l -printf 'l %s %p\0' -o -printf 'f %s %Ts %p\0'";

pub struct Upload {
    /// Within the volume.
    pub folder: String,
    /// The server's path, for a mount.
    pub origin: Option<PathBuf>,
    /// Changes when the content does.
    pub version: String,
    entries: Vec<Entry>,
}

struct Entry {
    path: PathBuf,
    kind: Kind,
    size: u64,
    modified: u64,
}

enum Kind {
    Folder,
    Link(PathBuf),
    File { source: PathBuf, executable: bool },
    Program(Vec<u8>),
}

impl Upload {
    pub fn of_file(content: &[u8]) -> Self {
        let entry = Entry {
            path: CONTENT.into(),
            kind: Kind::Program(content.to_vec()),
            size: content.len() as u64,
            modified: 1,
        };
        Self {
            folder: format!("files/{}", digest(content)),
            origin: None,
            version: String::new(),
            entries: vec![entry],
        }
    }

    /// Blocks while it lists the folder.
    pub fn of_mount(host: &Path) -> anyhow::Result<Self> {
        let context = || format!("cannot mount {}", host.display());
        let origin = host.canonicalize().with_context(context)?;
        let entries = list(&origin).with_context(context)?;
        let stamps: Vec<_> = entries.iter().map(Entry::stamp).collect();
        Ok(Self {
            folder: format!("mounts/{}", digest(origin.as_os_str().as_bytes())),
            version: digest(stamps.join(&0)),
            origin: Some(origin),
            entries,
        })
    }

    /// Writes a tar archive of the entries that the listing, made with [`STAMPS`], lacks.
    pub fn pack(&self, listing: &[u8], output: impl Write) -> io::Result<()> {
        let present: HashSet<_> = listing.split(|&byte| byte == 0).collect();
        let mut archive = Builder::new(output);
        for entry in &self.entries {
            if !present.contains(entry.stamp().as_slice()) {
                entry.pack(&mut archive)?;
            }
        }
        archive.into_inner()?.flush()
    }
}

/// Parents come before their children. Links are not followed, and special files are left out.
fn list(origin: &Path) -> io::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    let mut pending = vec![(origin.to_owned(), PathBuf::from(CONTENT))];
    while let Some((source, path)) = pending.pop() {
        let metadata = source.symlink_metadata()?;
        let kind = if metadata.is_dir() {
            for child in fs::read_dir(&source)? {
                let name = child?.file_name();
                pending.push((source.join(&name), path.join(&name)));
            }
            Kind::Folder
        } else if metadata.is_symlink() {
            Kind::Link(source.read_link()?)
        } else if metadata.is_file() {
            Kind::File {
                source,
                executable: metadata.mode() & 0o100 != 0,
            }
        } else {
            continue;
        };
        let modified = metadata.mtime().max(1).unsigned_abs();
        entries.push(Entry {
            path,
            kind,
            size: metadata.len(),
            modified,
        });
    }
    Ok(entries)
}

pub fn origin_is_gone(origin: &[u8]) -> bool {
    matches!(Path::new(OsStr::from_bytes(origin)).try_exists(), Ok(false))
}

impl Entry {
    fn stamp(&self) -> Vec<u8> {
        let facts = match self.kind {
            Kind::Folder => "d ".into(),
            Kind::Link(_) => format!("l {} ", self.size),
            Kind::File { .. } | Kind::Program(_) => format!("f {} {} ", self.size, self.modified),
        };
        [facts.as_bytes(), self.path.as_os_str().as_bytes()].concat()
    }

    fn pack(&self, archive: &mut Builder<impl Write>) -> io::Result<()> {
        let mut header = Header::new_gnu();
        header.set_mtime(self.modified);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mode(0o755);
        header.set_size(0);
        match &self.kind {
            Kind::Folder => {
                header.set_entry_type(EntryType::Directory);
                archive.append_data(&mut header, &self.path, io::empty())
            }
            Kind::Link(target) => {
                header.set_entry_type(EntryType::Symlink);
                archive.append_link(&mut header, &self.path, target)
            }
            Kind::File { source, executable } => {
                header.set_mode(if *executable { 0o555 } else { 0o444 });
                header.set_size(self.size);
                archive.append_data(&mut header, &self.path, File::open(source)?.take(self.size))
            }
            Kind::Program(content) => {
                header.set_mode(0o555);
                header.set_size(self.size);
                archive.append_data(&mut header, &self.path, content.as_slice())
            }
        }
    }
}
