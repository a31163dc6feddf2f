use std::{
    collections::HashMap,
    fs::{self, File, Permissions},
    io::{self, BufWriter, ErrorKind, Read, Seek, Write},
    os::{
        fd::AsRawFd,
        unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt},
    },
    path::{self, Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};
use berth_workspace::{Backend, BackendChoice};
use flate2::{Compression, write::GzEncoder};
use rustix::fs::{AtFlags, CWD};
use tar::{Builder, EntryType, Header};
use tokio::io::AsyncWriteExt;
use tokio_util::sync::CancellationToken;
use walkdir::WalkDir;

use super::{FORMAT, MANIFEST, Manifest, backup_socket, workspaces};
use crate::{
    data_folder::FolderLock,
    database::{BACKEND_FACT, Database},
    vault::{KEY_CHECK, KEY_FILE, Vault},
};

pub struct BackupOptions {
    pub file: PathBuf,
    pub data_dir: PathBuf,
    pub database_url: Option<String>,
    pub with_key: bool,
    pub with_workspaces: bool,
}

pub async fn write(options: &BackupOptions, interrupted: &CancellationToken) -> Result<String> {
    let writing = interrupted
        .run_until_cancelled(write_archive(options))
        .await;
    writing.context("interrupted; no backup was written")?
}

async fn write_archive(options: &BackupOptions) -> Result<String> {
    let file = path::absolute(&options.file)?;
    let data_dir = &options.data_dir;
    let folder = file.parent().context("the backup needs a file's name")?;
    // It has no name until it is whole, so not even a kill leaves private data behind.
    let partial = tempfile::tempfile_in(folder)
        .with_context(|| format!("cannot write in {}", folder.display()))?;
    check_options(options, partial.metadata()?.uid())?;
    partial.set_permissions(Permissions::from_mode(0o600))?;

    let database = Database::connect(data_dir, options.database_url.as_deref()).await?;
    let mut dump = database.dump().await?;
    let facts = dump.pairs("SELECT name, value FROM facts").await?;
    let facts: HashMap<_, _> = facts.into_iter().collect();
    let key_check = facts.get(KEY_CHECK).context("no server has run here yet")?;
    let key_file = data_dir.join(KEY_FILE);
    let key = Vault::read_key(&key_file)?;
    Vault::with_key(&key, Some(key_check), &key_file)?;
    let mut bots = dump.pairs("SELECT id, name FROM bots ORDER BY id").await?;
    bots.retain(|_| options.with_workspaces);
    let manifest = Manifest {
        format: FORMAT,
        berth: env!("CARGO_PKG_VERSION").to_owned(),
        created_at: format!("{:.0}", jiff::Timestamp::now()),
        schema: dump.version,
        key_check: key_check.clone(),
        key: options.with_key.then_some(key),
        tables: dump.tables.clone(),
        workspaces: bots.iter().map(|(bot, _)| bot.clone()).collect(),
    };

    let mut archive = Builder::new(GzEncoder::new(partial, Compression::fast()));
    let json = serde_json::to_vec_pretty(&manifest)?;
    append(&mut archive, MANIFEST, json.len() as u64, json.as_slice())?;
    // A tar header holds its member's size, so each member is written to a temporary file first.
    for table in &manifest.tables {
        let spool = tempfile::tempfile_in(folder)?;
        dump.write(table, BufWriter::new(&spool)).await?;
        append_file(&mut archive, format!("database/{table}.jsonl"), spool)?;
    }
    drop(dump);
    database.close().await;

    append_attachments(&mut archive, data_dir).await?;
    let mut source = Source {
        data_dir,
        backend: facts.get(BACKEND_FACT).map_or("", String::as_str),
        own: None,
    };
    for (bot, name) in &bots {
        let mut spool = tempfile::tempfile_in(folder)?;
        let warnings = source.pack(bot, &mut spool).await;
        let warnings =
            warnings.with_context(|| format!("cannot back up the workspace of {name}"))?;
        if !warnings.is_empty() {
            tracing::warn!("some files of {name} may be missing from the backup: {warnings}");
        }
        append_file(&mut archive, format!("workspaces/{bot}.tar"), spool)?;
    }

    let complete = archive.into_inner()?.finish()?;
    complete.sync_all()?;
    let linked = tempfile::Builder::new().make_in(folder, |path| link(&complete, path));
    let named = linked.and_then(|linked| linked.persist(&file).map_err(|failure| failure.error));
    named.with_context(|| format!("cannot write {}", file.display()))?;
    File::open(folder)?.sync_all()?;
    Ok(manifest.contents())
}

/// Where a file system has no nameless files, the one in hand was deleted and must be copied.
fn link(mut file: &File, path: &Path) -> io::Result<()> {
    let own = format!("/proc/self/fd/{}", file.as_raw_fd());
    if rustix::fs::linkat(CWD, own, CWD, path, AtFlags::SYMLINK_FOLLOW).is_err() {
        let mut copy = File::options()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(path)?;
        file.rewind()?;
        io::copy(&mut file, &mut copy)?;
        copy.sync_all()?;
    }
    Ok(())
}

fn check_options(options: &BackupOptions, user: u32) -> Result<()> {
    let file = options.file.display();
    let data_dir = options.data_dir.display();
    Database::require(&options.data_dir, options.database_url.as_deref())?;
    let found = fs::metadata(&options.data_dir);
    let owner = found
        .with_context(|| format!("cannot read {data_dir}"))?
        .uid();
    // A backup run as root would leave files in the data folder that the server cannot open.
    ensure!(
        owner == user,
        "{data_dir} belongs to the user with id {owner}; run the backup as that user"
    );
    if let Ok(existing) = fs::metadata(&options.file) {
        ensure!(
            existing.is_file() && (existing.len() == 0 || super::restore::is_backup(&options.file)),
            "{file} exists and is no backup, so it was left alone"
        );
    }
    Ok(())
}

/// Asks the running server for a bot's files, or with none running starts a sandbox of its own.
struct Source<'a> {
    data_dir: &'a Path,
    backend: &'a str,
    own: Option<(Arc<dyn Backend>, FolderLock)>,
}

impl Source<'_> {
    async fn pack(&mut self, bot: &str, spool: &mut File) -> Result<String> {
        if let Some(stream) = backup_socket::connect(self.data_dir).await? {
            return backup_socket::fetch(stream, bot, spool).await;
        }
        let (sandbox, _) = match &mut self.own {
            Some(own) => own,
            None if self.backend != "bubblewrap" => bail!(
                "on {} only the running server reaches it; start the server, or pass --without-workspaces",
                self.backend
            ),
            own => {
                let lock = FolderLock::take(self.data_dir).ok();
                let lock = lock.context("the server is starting or stopping; try again")?;
                let sandbox =
                    berth_workspace::connect(&BackendChoice::Bubblewrap, self.data_dir, "");
                own.insert((sandbox.await?, lock))
            }
        };
        let mut output = tokio::fs::File::from_std(spool.try_clone()?);
        let warnings = workspaces::pack(&**sandbox, bot.parse()?, &mut output).await?;
        output.flush().await?;
        Ok(warnings)
    }
}

/// Attachments are the server's own files, so they are read on the host. One that is deleted
/// meanwhile is left out.
async fn append_attachments(archive: &mut Builder<impl Write>, data_dir: &Path) -> Result<()> {
    let mut seen = HashMap::new();
    for entry in WalkDir::new(data_dir.join("attachments")) {
        // Yields so that Ctrl+C is noticed.
        tokio::task::yield_now().await;
        let opened = match entry {
            Ok(entry) if !entry.file_type().is_file() => continue,
            Ok(entry) => File::open(entry.path()).map(|file| (file, entry.into_path())),
            Err(error) => Err(error.into()),
        };
        let (file, path) = match opened {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            opened => opened?,
        };
        let name = path.strip_prefix(data_dir)?.to_owned();
        // An attachment that was sent has a hard link in its chat's folder, and is stored once.
        let metadata = file.metadata()?;
        let identity = (metadata.ino(), metadata.modified()?);
        match seen.entry(identity).or_insert_with(|| name.clone()) {
            first if *first == name => append_file(archive, name, file)?,
            first => archive.append_link(&mut header(EntryType::Link, 0), name, first)?,
        }
    }
    Ok(())
}

fn append_file(
    archive: &mut Builder<impl Write>,
    name: impl AsRef<Path>,
    mut file: File,
) -> io::Result<()> {
    file.rewind()?;
    append(archive, name, file.metadata()?.len(), file)
}

fn append(
    archive: &mut Builder<impl Write>,
    name: impl AsRef<Path>,
    size: u64,
    content: impl Read,
) -> io::Result<()> {
    let mut header = header(EntryType::Regular, size);
    archive.append_data(&mut header, name, content.take(size))
}

fn header(kind: EntryType, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_mode(0o644);
    header.set_mtime((crate::now() / 1000) as u64);
    header
}
