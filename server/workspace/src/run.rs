use std::time::Duration;

use tokio::io::{self, AsyncRead, AsyncReadExt};

use crate::{Backend, Container, Launch};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// Whether either stream went past the limit.
    pub truncated: bool,
}

/// The error of [`run`] when the command outlasts its time limit.
#[derive(Debug, thiserror::Error)]
#[error("the command did not finish within {0:?}")]
pub struct TimedOut(pub Duration);

/// Runs a command with no input to its end, keeping the first `output_limit` bytes of each stream.
pub async fn run(
    backend: &dyn Backend,
    launch: Launch,
    time_limit: Duration,
    output_limit: usize,
) -> anyhow::Result<Output> {
    let Container {
        stdin,
        stdout,
        stderr,
        process,
    } = backend.start(launch).await?;
    drop(stdin);
    let finished = tokio::time::timeout(time_limit, async {
        tokio::join!(
            read_head(stdout, output_limit),
            read_head(stderr, output_limit),
            process.exited()
        )
    });
    let Ok((stdout, stderr, exit)) = finished.await else {
        process.end().await;
        return Err(TimedOut(time_limit).into());
    };
    let (stdout, stdout_cut) = stdout?;
    let (stderr, stderr_cut) = stderr?;
    Ok(Output {
        code: exit.code,
        stdout,
        stderr,
        truncated: stdout_cut || stderr_cut,
    })
}

async fn read_head(
    mut stream: impl AsyncRead + Unpin,
    limit: usize,
) -> io::Result<(Vec<u8>, bool)> {
    let mut head = Vec::new();
    (&mut stream)
        .take(limit as u64)
        .read_to_end(&mut head)
        .await?;
    let dropped = io::copy(&mut stream, &mut io::sink()).await?;
    Ok((head, dropped > 0))
}
