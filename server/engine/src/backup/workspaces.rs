//! A bot's files are packed and unpacked by `tar` inside its container. So no link that an agent
//! planted resolves on the host, and what is unpacked belongs to the sandbox's user.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use berth_model::BotId;
use berth_workspace::{Backend, Container, Launch, Private, read_head};
use tokio::io::{self, AsyncRead, AsyncWrite, AsyncWriteExt};

/// The entries for those three folders themselves are left out, since on Kubernetes the
/// sandbox's user may not be allowed to change those mount points.
/// Exit code 1 means that a file changed while it was read, which a working agent causes.
const PACK: &str = "cd / && find workspace home/agent var/berth -mindepth 1 -maxdepth 1 -print0 |
    tar --create --file=- --format=posix --ignore-failed-read --warning=no-file-changed \
        --warning=no-file-removed --warning=no-file-ignored --null --files-from=-; [ $? -le 1 ]";
const UNPACK: &str = "exec tar --extract --file=- --directory=/ --same-permissions --no-same-owner \
    --warning=no-timestamp --ignore-zeros";
const STDERR_BYTES: usize = 4096;

/// Returns what `tar` said of files that it could not read.
pub async fn pack(
    backend: &dyn Backend,
    bot: BotId,
    output: &mut (impl AsyncWrite + Unpin),
) -> Result<String> {
    let mut container = start(backend, bot, PACK, true).await?;
    drop(container.stdin);
    let (_, warnings) = tokio::try_join!(
        io::copy(&mut container.stdout, output),
        stderr_head(container.stderr)
    )?;
    let code = container.process.exited().await;
    ensure!(code == Some(0), "tar did not finish: {warnings}");
    Ok(warnings)
}

pub async fn unpack(backend: &dyn Backend, bot: BotId, mut input: impl Read) -> Result<()> {
    let Container {
        mut stdin,
        stderr,
        process,
        ..
    } = start(backend, bot, UNPACK, false).await?;
    let feed = async move {
        let mut chunk = vec![0; 1 << 18];
        while let length @ 1.. = input.read(&mut chunk)? {
            stdin.write_all(&chunk[..length]).await?;
        }
        stdin.shutdown().await
    };
    let (fed, warnings) = tokio::join!(feed, stderr_head(stderr));
    let code = process.exited().await;
    ensure!(code == Some(0), "tar did not finish: {}", warnings?);
    Ok(fed?)
}

async fn start(
    backend: &dyn Backend,
    bot: BotId,
    script: &str,
    read_only: bool,
) -> Result<Container> {
    let launch = Launch {
        command: vec!["sh".into(), "-c".into(), script.into()],
        directory: "/".into(),
        read_only,
        private: Some(Private::All),
        ..Launch::new(bot)
    };
    let container = backend.start(launch).await;
    container.context("cannot start a container")
}

async fn stderr_head(stderr: impl AsyncRead + Unpin) -> io::Result<String> {
    let head = read_head(stderr, STDERR_BYTES).await?;
    Ok(String::from_utf8_lossy(&head).trim().to_owned())
}
