//! A socket in the data folder, through which a running server hands `berth backup` a bot's files.
//! The server alone drives the back end, so a backup cannot disturb its containers.
//!
//! The command sends a bot's id and a line end. The answer is the tar stream, the outcome as JSON,
//! and the length of that JSON in eight bytes.

use std::{
    fs::{self, File},
    io::{self, Seek},
    os::{fd::AsRawFd, unix::fs::FileExt},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, anyhow};
use berth_model::BotId;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{UnixListener, UnixStream},
};

use super::workspaces;
use crate::{tasks::Tasks, workspaces::Workspaces};

const SOCKET: &str = "backup.sock";
const LONGEST_OUTCOME: u64 = 1 << 16;

/// The socket needs no login: only the data folder's owner can reach it, and that user can read the
/// database and its key anyway.
pub fn listen_for_backups(
    data_dir: &Path,
    tasks: &Tasks,
    workspaces: &Arc<Workspaces>,
) -> Result<()> {
    let (_folder, path) = address(data_dir)?;
    fs::remove_file(&path).ok();
    let listener = UnixListener::bind(path)?;
    let serving = tasks.clone();
    let workspaces = workspaces.clone();
    tasks.spawn(async move {
        loop {
            match listener.accept().await {
                Ok((stream, _)) => serving.spawn(answer(workspaces.clone(), stream)),
                Err(_) => tokio::time::sleep(std::time::Duration::from_secs(1)).await,
            }
        }
    });
    Ok(())
}

async fn answer(owner: Arc<Workspaces>, mut stream: UnixStream) {
    let packing = async {
        let mut line = String::new();
        let mut request = BufReader::new((&mut stream).take(64));
        request.read_line(&mut line).await?;
        let bot: BotId = line.trim().parse()?;
        workspaces::pack(owner.backend().await?, bot, &mut stream).await
    };
    let outcome = packing.await.map_err(|error| format!("{error:#}"));
    let mut trailer = serde_json::to_vec(&outcome).unwrap_or_default();
    trailer.extend((trailer.len() as u64).to_be_bytes());
    stream.write_all(&trailer).await.ok();
}

/// `None` if no server runs on this folder.
pub async fn connect(data_dir: &Path) -> Result<Option<UnixStream>> {
    let (_folder, path) = address(data_dir)?;
    Ok(UnixStream::connect(path).await.ok())
}

/// Has the server run [`workspaces::pack`], and writes the tar stream into the empty `file`.
pub async fn fetch(mut stream: UnixStream, bot: &str, file: &mut File) -> Result<String> {
    stream.write_all(format!("{bot}\n").as_bytes()).await?;
    let mut output = tokio::fs::File::from_std(file.try_clone()?);
    tokio::io::copy(&mut stream, &mut output).await?;
    output.flush().await?;

    let end = file.stream_position()?;
    let read_trailer = || {
        let end = end.checked_sub(8)?;
        let mut length = [0; 8];
        file.read_exact_at(&mut length, end).ok()?;
        let length = Some(u64::from_be_bytes(length)).filter(|length| *length < LONGEST_OUTCOME)?;
        let start = end.checked_sub(length)?;
        let mut json = vec![0; length as usize];
        file.read_exact_at(&mut json, start).ok()?;
        let outcome: Result<String, String> = serde_json::from_slice(&json).ok()?;
        Some((start, outcome))
    };
    let (start, outcome) = read_trailer().context("the server stopped meanwhile")?;
    file.set_len(start)?;
    outcome.map_err(|reason| anyhow!(reason))
}

/// A socket's path may hold only about 100 bytes, so on Linux the path names the folder by its
/// descriptor. The path works for as long as the returned file is open.
fn address(data_dir: &Path) -> io::Result<(File, PathBuf)> {
    let folder = File::open(data_dir)?;
    let path = if cfg!(target_os = "linux") {
        format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd()).into()
    } else {
        data_dir.join(SOCKET)
    };
    Ok((folder, path))
}
