//! Restores a backup. The archive, the key and the target are checked before anything is written,
//! and a failure after that is rolled back.

use std::{
    collections::BTreeSet,
    fs::{self, File, Permissions},
    io::{self, BufReader, Read},
    os::unix::fs::PermissionsExt,
    path::{Component, Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};
use berth_model::BotId;
use berth_workspace::{Backend, BackendChoice};
use flate2::read::GzDecoder;
use tar::{Archive, Entry, EntryType};
use tokio_util::sync::CancellationToken;

use super::{FORMAT, MANIFEST, Manifest, workspaces};
use crate::{
    data_folder::{FolderLock, create_data_dir},
    database::{BACKEND_FACT, Database, INSTALLATION_FACT, Load, SAVE_FACT, is_known_version},
    settings::new_installation_id,
    vault::{KEY_FILE, Vault},
};

/// What a folder may hold and still count as empty.
const NOT_DATA: [&str; 2] = ["packages", "lost+found"];
/// Everything that a restore makes in the data folder.
const WRITTEN: [&str; 9] = [
    "scratch",
    "attachments",
    "bots",
    "berth.db",
    "berth.db-wal",
    "berth.db-shm",
    "server.lock",
    KEY_FILE,
    UNFINISHED,
];
/// Marks a folder that a restore has begun to fill, and which the next one may therefore empty.
const UNFINISHED: &str = "restore.unfinished";
const LONGEST_MANIFEST: u64 = 16 << 20;

pub struct RestoreOptions {
    pub file: PathBuf,
    pub data_dir: PathBuf,
    pub database_url: Option<String>,
    pub key_file: Option<PathBuf>,
    pub backend: BackendChoice,
}

type Reader = GzDecoder<File>;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Member {
    Table(String),
    Attachment,
    Workspace(String),
}

pub async fn restore(options: &RestoreOptions, interrupted: &CancellationToken) -> Result<String> {
    let checked = interrupted.run_until_cancelled(check(options)).await;
    let (manifest, key) = checked.context("interrupted; nothing was restored")??;

    let existed = options.data_dir.exists();
    let data_dir = create_data_dir(&options.data_dir)?;
    let _lock = FolderLock::take(&data_dir)?;
    remove_written(&data_dir, &["server.lock", UNFINISHED]);
    File::create(data_dir.join(UNFINISHED))?;
    let mut database = None;
    let mut backend = None;
    let filling = async {
        let connecting = Database::connect(&data_dir, options.database_url.as_deref());
        let database = database.insert(connecting.await?);
        let mut load = database.load(manifest.schema).await?;
        // A new id means new volumes, which leaves those of the original installation alone.
        let installation = new_installation_id();
        if !manifest.workspaces.is_empty() {
            let connected =
                berth_workspace::connect(&options.backend, &data_dir, &installation).await;
            backend =
                Some(connected.map_err(|fault| anyhow::anyhow!("{fault} {}", fault.remedy()))?);
        }
        unpack(&options.file, &data_dir, &mut load, backend.as_ref()).await?;
        load.run(sql!(SAVE_FACT, INSTALLATION_FACT, installation))
            .await?;
        load.run(sql!(SAVE_FACT, BACKEND_FACT, options.backend.name()))
            .await?;
        Vault::write_key(&data_dir, &key)?;
        anyhow::Ok(load)
    };
    let outcome = match interrupted.run_until_cancelled(Box::pin(filling)).await {
        Some(Ok(load)) => load.commit().await,
        Some(Err(error)) => Err(error),
        None => Err(anyhow::anyhow!("interrupted")),
    };
    if let Some(database) = database {
        database.close().await;
    }
    if let Err(error) = outcome {
        roll_back(&data_dir, backend, &manifest).await;
        if !existed {
            fs::remove_dir(&data_dir).ok();
        }
        return Err(error.context("nothing was restored"));
    }
    fs::remove_file(data_dir.join(UNFINISHED))?;
    Ok(manifest.contents())
}

pub fn require_whole(data_dir: &Path) -> Result<()> {
    let is_whole = !data_dir.join(UNFINISHED).exists();
    ensure!(
        is_whole,
        "a restore into {} did not finish; run it again",
        data_dir.display()
    );
    Ok(())
}

/// Returns the manifest and the secret key.
async fn check(options: &RestoreOptions) -> Result<(Manifest, String)> {
    let file = options.file.display();
    let data_dir = options.data_dir.display();
    let entries = fs::read_dir(&options.data_dir).into_iter().flatten();
    let mut names = entries.flatten().map(|entry| entry.file_name());
    let leftovers = if require_whole(&options.data_dir).is_ok() {
        &[][..]
    } else {
        &WRITTEN
    };
    if let Some(name) =
        names.find(|name| !NOT_DATA.iter().chain(leftovers).any(|other| name == other))
    {
        bail!(
            "{data_dir} is not empty, as it holds {}; restore into a new --data-dir",
            name.display()
        );
    }

    let damaged = || format!("{file} is damaged, or is no Berth backup");
    let json = read_manifest(open(&options.file)?).with_context(damaged)?;
    let number = |field: &str| json[field].as_i64().with_context(damaged);
    ensure!(
        number("format")? <= FORMAT as i64 && is_known_version(number("schema")?),
        "{file} was written by a newer Berth, {}; restore it with that version or a later one",
        json["berth"]
    );
    let manifest: Manifest = serde_json::from_value(json).with_context(damaged)?;

    let (key, source) = match (&options.key_file, &manifest.key) {
        (Some(path), _) => (Vault::read_key(path)?, path),
        (None, Some(key)) => (key.clone(), &options.file),
        (None, None) => bail!(
            "{file} does not hold the secret key; pass the installation's {KEY_FILE} with --key-file"
        ),
    };
    Vault::with_key(&key, Some(&manifest.key_check), source)?;
    let whole = verify(open(&options.file)?, &manifest).await;
    whole.with_context(damaged)?;
    Ok((manifest, key))
}

pub fn is_backup(file: &Path) -> bool {
    open(file).and_then(read_manifest).is_ok()
}

fn open(file: &Path) -> Result<Archive<Reader>> {
    let opened = File::open(file).with_context(|| format!("cannot read {}", file.display()))?;
    Ok(Archive::new(GzDecoder::new(opened)))
}

fn read_manifest(mut archive: Archive<Reader>) -> Result<serde_json::Value> {
    let entry = archive.entries()?.next().context("it is empty")??;
    ensure!(*entry.path()? == *MANIFEST, "it has no manifest");
    Ok(serde_json::from_reader(BufReader::new(
        entry.take(LONGEST_MANIFEST),
    ))?)
}

async fn verify(mut archive: Archive<Reader>, manifest: &Manifest) -> Result<()> {
    let tables = manifest.tables.iter().cloned().map(Member::Table);
    let workspaces = manifest.workspaces.iter().cloned().map(Member::Workspace);
    let mut expected: BTreeSet<_> = tables.chain(workspaces).collect();
    for entry in archive.entries()?.skip(1) {
        // Yields so that Ctrl+C is noticed.
        tokio::task::yield_now().await;
        let member = member(&entry?)?;
        ensure!(
            member == Member::Attachment || expected.remove(&member),
            "it holds more than its manifest lists"
        );
    }
    ensure!(expected.is_empty(), "parts of it are missing");
    // Reading to the end makes the decoder verify gzip's checksum.
    io::copy(&mut archive.into_inner(), &mut io::sink())?;
    Ok(())
}

fn member(entry: &Entry<Reader>) -> Result<Member> {
    let is_attachment = |path: &Path| {
        let is_plain = |part| matches!(part, Component::Normal(_));
        path.parent()
            .is_some_and(|folder| folder.starts_with("attachments"))
            && path.components().all(is_plain)
    };
    let path = entry.path()?;
    let kind = entry.header().entry_type();
    let named = |before, after| path.to_str()?.strip_prefix(before)?.strip_suffix(after);
    let stays_inside = entry.link_name()?.is_none_or(|first| is_attachment(&first));
    let table = named("database/", ".jsonl");
    let workspace = named("workspaces/", ".tar");
    Ok(match (kind, table, workspace) {
        (EntryType::Regular, Some(table), _) => Member::Table(table.to_owned()),
        (EntryType::Regular, _, Some(bot)) => Member::Workspace(bot.parse::<BotId>()?.to_string()),
        (EntryType::Regular | EntryType::Link, ..) if is_attachment(&path) && stays_inside => {
            Member::Attachment
        }
        _ => bail!("{path:?} does not belong in it"),
    })
}

async fn unpack(
    file: &Path,
    data_dir: &Path,
    load: &mut Load,
    backend: Option<&Arc<dyn Backend>>,
) -> Result<()> {
    for entry in open(file)?.entries()?.skip(1) {
        tokio::task::yield_now().await;
        let mut entry = entry?;
        match member(&entry)? {
            Member::Table(table) => {
                let read = load.read(&table, BufReader::new(entry)).await;
                read.with_context(|| format!("cannot fill the table {table}"))?;
            }
            Member::Attachment => {
                entry.unpack_in(data_dir)?;
                // The sandbox may run as another user, who must enter these folders whatever our umask is.
                let path = entry.path()?;
                for folder in path.ancestors().skip(1).filter(|up| up.parent().is_some()) {
                    fs::set_permissions(data_dir.join(folder), Permissions::from_mode(0o755))?;
                }
            }
            Member::Workspace(bot) => {
                let backend = backend.context("the archive has changed")?;
                let bot = bot.parse()?;
                let unpacked = workspaces::unpack(&**backend, bot, entry).await;
                // A back end may keep a container for reuse, which would outlive this command.
                backend.end_all(bot).await;
                unpacked.with_context(|| format!("cannot fill the workspace of bot {bot}"))?;
            }
        }
    }
    Ok(())
}

async fn roll_back(data_dir: &Path, backend: Option<Arc<dyn Backend>>, manifest: &Manifest) {
    for bot in &manifest.workspaces {
        if let Some(backend) = &backend
            && let Ok(bot) = bot.parse()
            && let Err(error) = backend.remove(bot).await
        {
            tracing::warn!("could not remove the workspace of bot {bot}: {error:#}");
        }
    }
    remove_written(data_dir, &[]);
}

fn remove_written(data_dir: &Path, except: &[&str]) {
    for path in WRITTEN
        .iter()
        .filter(|name| !except.contains(name))
        .map(|name| data_dir.join(name))
    {
        let removal = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        if let Some(error) = removal.err().filter(|_| path.exists()) {
            tracing::warn!(%error, "could not remove {}", path.display());
        }
    }
}
