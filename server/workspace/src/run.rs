//! Runs a command with no input to its end.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use tokio::io::{self, AsyncRead, AsyncReadExt};

use crate::{Backend, Container, Launch, Observer};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// Keeps the first `output_limit` bytes of each stream.
pub async fn run(
    backend: &dyn Backend,
    launch: Launch,
    time_limit: Duration,
    output_limit: usize,
) -> anyhow::Result<Output> {
    let container = backend.start(launch).await?;
    let observer = Observer::clone(&container.process);
    let finished = tokio::time::timeout(time_limit, container.output(output_limit)).await;
    observer.end().await;
    finished.unwrap_or_else(|_| bail!("the command did not finish within {time_limit:?}"))
}

impl Container {
    async fn output(self, limit: usize) -> anyhow::Result<Output> {
        drop(self.stdin);
        let (stdout, stderr) =
            tokio::try_join!(read_head(self.stdout, limit), read_head(self.stderr, limit))?;
        Ok(Output {
            code: self.process.exited().await,
            stdout,
            stderr,
        })
    }

    /// The output of one of Berth's own commands, which must succeed.
    pub(crate) async fn finish(self) -> anyhow::Result<Vec<u8>> {
        let mut output = self.output(usize::MAX).await?;
        let code = output.code.context("the container was ended")?;
        output.stderr.truncate(2000);
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(code == 0, "{}", complaint.trim());
        Ok(output.stdout)
    }
}

/// Reads a stream to its end, and keeps its first `limit` bytes.
pub async fn read_head(stream: impl AsyncRead + Unpin, limit: usize) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    let mut stream = stream.take(limit as u64);
    stream.read_to_end(&mut head).await?;
    io::copy(stream.get_mut(), &mut io::sink()).await?;
    Ok(head)
}
