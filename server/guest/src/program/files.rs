//! Files and folders. A folder is opened before it is checked where that lies, so a link that is
//! swapped afterwards changes nothing.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, TryLockError};
use std::io::{BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use berth_guest::{
    Channel, Failure, FileAction, Kind, Listing, Location, Outgoing, Position, Stat,
};
use rustix::fs::{Access, AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;
use tokio::io::AsyncWriteExt;
use tokio::task::yield_now;

use crate::{Result, reply, writing};

/// As many as Linux follows.
const LINK_LIMIT: usize = 40;
const LINE_SEARCH_LIMIT: Duration = Duration::from_secs(20);

/// An open folder that was found to lie within its bounds.
pub struct Folder(OwnedFd);

/// A name in a folder. It may be a link, or not exist.
pub struct Entry {
    pub folder: Folder,
    name: OsString,
}

/// Sends every reply but a failure.
pub async fn serve(
    file: Location,
    action: FileAction,
    control: &mut Channel,
    data: Channel,
) -> Result<()> {
    let path = Path::new(&file.path);
    let within = Path::new(&file.within);
    match action {
        FileAction::Resolve => reply(control, resolve(path, within).map(OsString::from)).await,
        FileAction::Read { start, limit } => {
            let file =
                Entry::new(&resolve(path, within)?, within).and_then(|it| it.open(OFlags::RDONLY));
            let file = file.map_err(|failure| match failure {
                Failure::NotAFolder => Failure::NotFound,
                failure => failure,
            })?;
            reply(control, Ok(file.metadata()?.len())).await;
            reply(control, read(file, start, limit, data.outgoing).await).await;
        }
        FileAction::Write(options) => {
            writing::write(path, within, options, control, data.incoming).await?
        }
        FileAction::List { limit } => reply(control, Folder::open(path, within)?.list(limit)).await,
        FileAction::Stat { paths } => {
            let folder = Folder::open(path, within)?;
            let found: Vec<_> = paths.iter().map(|path| folder.stat(path)).collect();
            reply(control, Ok(found)).await;
        }
        FileAction::Rename { to, replace } => {
            let from = Entry::new(path, within)?;
            from.stat().ok_or(Failure::NotFound)?;
            create_parents(to.as_ref(), within)?;
            let to = Entry::new(to.as_ref(), within)?;
            reply(control, writing::rename(&from.path(), &to, replace)).await;
        }
        FileAction::CreateFolder => {
            create_parents(path, within)?;
            fs::create_dir(Entry::new(path, within)?.path())?;
            reply(control, Ok(())).await;
        }
        FileAction::Remove => {
            let entry = Entry::new(path, within)?;
            reply(control, remove(&entry.path()).await).await;
        }
        FileAction::Lock => {
            create_parents(path, within)?;
            let entry = Entry::new(path, within)?;
            let file = File::options()
                .append(true)
                .create(true)
                .open(entry.path())?;
            tokio::select! {
                locked = lock(&file) => reply(control, locked).await,
                _ = control.receive::<()>() => return Ok(()),
            }
            let _ = control.receive::<()>().await;
        }
    }
    Ok(())
}

/// Follows every link. Unlike `canonicalize`, it goes on past what does not exist.
pub fn resolve(path: &Path, within: &Path) -> Result<PathBuf> {
    let mut pending: Vec<_> = path.iter().rev().map(OsStr::to_owned).collect();
    let mut resolved = PathBuf::new();
    let mut links = 0;
    while let Some(part) = pending.pop() {
        if part == ".." {
            resolved.pop();
        } else if part != "." {
            resolved.push(part);
        }
        if let Ok(target) = resolved.read_link() {
            links += 1;
            if links > LINK_LIMIT {
                return Err(Errno::LOOP.into());
            }
            resolved.pop();
            pending.extend(target.iter().rev().map(OsStr::to_owned));
        }
    }
    let is_within = resolved.starts_with(within);
    is_within.then_some(resolved).ok_or(Failure::Outside)
}

pub fn create_parents(path: &Path, within: &Path) -> Result<()> {
    let parent = resolve(path.parent().unwrap_or(path), within)?;
    Ok(fs::create_dir_all(parent)?)
}

impl Folder {
    fn open(path: &Path, within: &Path) -> Result<Self> {
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let folder = Self(rustix::fs::open(
            resolve(path, within)?,
            flags,
            Mode::empty(),
        )?);
        let is_within = folder.path().read_link()?.starts_with(within);
        is_within.then_some(folder).ok_or(Failure::Outside)
    }

    /// Leads to the folder wherever it has been moved.
    pub fn path(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.0.as_raw_fd()).into()
    }

    fn stat(&self, path: &OsStr) -> Option<Stat> {
        let found = rustix::fs::statat(&self.0, path, AtFlags::SYMLINK_NOFOLLOW).ok()?;
        let kind = match FileType::from_raw_mode(found.st_mode) {
            FileType::RegularFile => Kind::File,
            FileType::Directory => Kind::Folder,
            FileType::Symlink => Kind::Link,
            _ => Kind::Special,
        };
        let may_read = || rustix::fs::accessat(&self.0, path, Access::READ_OK, AtFlags::empty());
        Some(Stat {
            kind,
            readable: kind == Kind::Link || may_read().is_ok(),
            bytes: found.st_size as u64,
            modified: (found.st_mtime, found.st_mtime_nsec as u32),
            changed_at: found.st_ctime * 1000 + found.st_ctime_nsec as i64 / 1_000_000,
            mode: found.st_mode & 0o777,
        })
    }

    fn list(&self, limit: usize) -> Result<Listing> {
        rustix::fs::access(self.path(), Access::EXEC_OK)?;
        let mut names = Vec::new();
        for entry in fs::read_dir(self.path())?.flatten() {
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let name = entry.file_name();
            names.push((!is_folder, name.to_string_lossy().to_lowercase(), name));
        }
        names.sort_unstable();
        let omitted = names.len().saturating_sub(limit);
        let entry = |(_, _, name): (_, _, OsString)| self.stat(&name).map(|stat| (name, stat));
        let entries = names.into_iter().take(limit).filter_map(entry).collect();
        Ok(Listing { entries, omitted })
    }
}

impl Entry {
    pub fn new(path: &Path, within: &Path) -> Result<Self> {
        let (parent, name) = path
            .parent()
            .zip(path.file_name())
            .filter(|_| path != within)
            .ok_or(Failure::IsAFolder)?;
        Ok(Self {
            folder: Folder::open(parent, within)?,
            name: name.to_owned(),
        })
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join(&self.name)
    }

    pub fn stat(&self) -> Option<Stat> {
        self.folder.stat(&self.name)
    }

    /// Opens nothing but a regular file, and does not block if that has just become a FIFO.
    pub fn open(&self, access: OFlags) -> Result<File> {
        match self.stat().map(|stat| stat.kind) {
            Some(Kind::Folder) => return Err(Failure::IsAFolder),
            Some(Kind::Link | Kind::Special) => return Err(Failure::NotAFile),
            Some(Kind::File) | None => {}
        }
        let flags = access | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Ok(rustix::fs::openat(&self.folder.0, &self.name, flags, Mode::empty())?.into())
    }
}

async fn read(file: File, start: Position, limit: u64, mut channel: Outgoing) -> Result<()> {
    let mut file = BufReader::with_capacity(32 << 10, file);
    match start {
        Position::Byte(offset) => drop(file.seek(SeekFrom::Start(offset))?),
        Position::Line { line, column } => {
            skip_lines(&mut file, line.saturating_sub(1)).await?;
            file.seek_relative(column.saturating_sub(1).cast_signed())?;
        }
    }
    let mut file = file.take(limit);
    while let chunk @ [_, ..] = file.fill_buf()? {
        let length = channel.write(chunk).await?;
        file.consume(length);
    }
    Ok(())
}

async fn skip_lines(file: &mut BufReader<File>, mut count: u64) -> Result<()> {
    let began = Instant::now();
    while count > 0 && !file.fill_buf()?.is_empty() {
        let is_last_skipped = |byte: &u8| {
            count -= u64::from(*byte == b'\n');
            count == 0
        };
        let end = file.buffer().iter().position(is_last_skipped);
        file.consume(end.map_or(file.buffer().len(), |end| end + 1));
        if began.elapsed() > LINE_SEARCH_LIMIT {
            return Err(Failure::Other(
                "The file is too large to find that line.".into(),
            ));
        }
        yield_now().await;
    }
    Ok(())
}

pub async fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::IsADirectory => {}
        removed => return Ok(removed?),
    }
    // A large tree takes minutes, in which the guest must go on answering.
    let (done, outcome) = tokio::sync::oneshot::channel();
    let path = path.to_owned();
    std::thread::Builder::new().spawn(move || done.send(fs::remove_dir_all(path)))?;
    Ok(outcome.await.map_err(std::io::Error::other)??)
}

/// Tries again and again, since a wait in the kernel would stop the guest's one thread.
pub async fn lock(file: &File) -> Result<()> {
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(5)).await,
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Ok(()) => return Ok(()),
        }
    }
}
