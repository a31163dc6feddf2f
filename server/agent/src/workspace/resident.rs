//! The server's side of `resident.sh`. Nothing that the container sends is trusted to be small.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use anyhow::{Context, ensure};
use berth_workspace::{Container, Process};
use futures::StreamExt;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    sync::{mpsc, oneshot, watch},
    time::timeout,
};
use tokio_util::codec::{FramedRead, LinesCodec};
use uuid::Uuid;

use super::Fault;
use crate::{
    Host,
    session::{Tasks, locked},
};

const SCRIPT: &str = include_str!("resident.sh");
const MISSING: u16 = 100;
const STATUS_DIGITS: usize = 3;
const PATIENCE: Duration = Duration::from_secs(60);
const REPLY_BYTES: usize = 16 << 20;
const EVENT_BYTES: usize = 4096;

/// Nobody sits at a terminal.
const ENV: [(&str, &str); 5] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("NO_COLOR", "1"),
];

/// Takes the exit code of each job that runs.
type Running = Arc<Mutex<HashMap<String, watch::Sender<Option<i32>>>>>;

pub struct Resident {
    requests: mpsc::UnboundedSender<Request>,
    running: Running,
    process: Arc<Process>,
}

struct Request {
    mark: String,
    bytes: Vec<u8>,
    reply: oneshot::Sender<Result<Vec<u8>, Fault>>,
}

impl Resident {
    pub async fn start(host: &dyn Host, life: &Tasks) -> Result<Self, Fault> {
        // The script comes by the environment, so that no `pkill -f` matches a word in it.
        let boot = r#"script=$BERTH_TOOLS; unset BERTH_TOOLS; eval "$script""#;
        let command = ["bash", "-c", boot].map(String::from).into();
        let env = ENV.into_iter().chain([("BERTH_TOOLS", SCRIPT)]);
        let env = env.map(|(name, value)| (name.into(), value.into()));
        let started = host.start(command, env.collect()).await;
        let Container {
            stdin,
            stdout,
            stderr,
            process,
        } = started.map_err(|error| Fault::Down(format!("{error:#}")))?;
        let (requests, mut queue) = mpsc::unbounded_channel();
        let resident = Self {
            requests,
            running: Running::default(),
            process: Arc::new(process),
        };
        let (running, process) = (resident.running.clone(), resident.process.clone());
        // In a task, since a caller that is cancelled must not leave half a request behind.
        life.spawn(async move {
            tokio::select! {
                () = exchange_all(&mut queue, stdin, stdout) => {}
                () = watch_jobs(stderr, &running) => {}
            }
            drop(queue);
            locked(&running).clear();
            process.end().await;
        });
        Ok(resident)
    }

    pub fn is_alive(&self) -> bool {
        !self.requests.is_closed()
    }

    pub async fn call(&self, words: &[&[u8]], payload: &[u8]) -> Result<Vec<u8>, Fault> {
        if words.iter().any(|word| word.contains(&0)) {
            return Err(Fault::Refused(
                "A NUL character cannot be used here.".into(),
            ));
        }
        let mark = Uuid::new_v4().simple().to_string();
        let mut bytes = format!("{mark}\0{}\0", words.len()).into_bytes();
        for word in words {
            bytes.extend_from_slice(word);
            bytes.push(0);
        }
        bytes.extend_from_slice(payload);
        let (reply, replied) = oneshot::channel();
        let _ = self.requests.send(Request { mark, bytes, reply });
        replied.await.unwrap_or_else(|_| Err(Fault::ended()))
    }

    pub fn expect_exit(&self, job: &str) -> watch::Receiver<Option<i32>> {
        let (exit, exited) = watch::channel(None);
        locked(&self.running).insert(job.into(), exit);
        exited
    }

    pub fn forget(&self, job: &str) {
        locked(&self.running).remove(job);
    }

    pub fn exits(&self) -> Vec<watch::Receiver<Option<i32>>> {
        let running = locked(&self.running);
        running.values().map(watch::Sender::subscribe).collect()
    }

    pub async fn end(&self) {
        self.process.end().await;
    }
}

async fn exchange_all(
    queue: &mut mpsc::UnboundedReceiver<Request>,
    mut stdin: impl AsyncWrite + Unpin,
    mut stdout: impl AsyncRead + Unpin,
) {
    while let Some(request) = queue.recv().await {
        let exchanged = timeout(PATIENCE, exchange(&request, &mut stdin, &mut stdout)).await;
        let Ok(Ok((status, output))) = exchanged else {
            return;
        };
        let _ = request.reply.send(match status {
            0 => Ok(output),
            MISSING => Err(Fault::Missing),
            _ => Err(Fault::Refused(
                String::from_utf8_lossy(&output).trim().into(),
            )),
        });
    }
}

async fn exchange(
    request: &Request,
    stdin: &mut (impl AsyncWrite + Unpin),
    stdout: &mut (impl AsyncRead + Unpin),
) -> anyhow::Result<(u16, Vec<u8>)> {
    stdin.write_all(&request.bytes).await?;
    stdin.flush().await?;
    let mut reply = Vec::with_capacity(8192);
    loop {
        ensure!(stdout.read_buf(&mut reply).await? > 0 && reply.len() < REPLY_BYTES);
        let Some((before, status)) = reply.split_last_chunk::<STATUS_DIGITS>() else {
            continue;
        };
        if let Some(output) = before.strip_suffix(request.mark.as_bytes()) {
            let status = str::from_utf8(status)?.parse().context("no status")?;
            reply.truncate(output.len());
            return Ok((status, reply));
        }
    }
}

async fn watch_jobs(stderr: impl AsyncRead + Unpin, running: &Running) {
    let mut lines = FramedRead::new(stderr, LinesCodec::new_with_max_length(EVENT_BYTES));
    while let Some(Ok(line)) = lines.next().await {
        match line
            .strip_prefix("ended ")
            .and_then(|rest| rest.split_once(' '))
        {
            Some((job, code)) => {
                if let Some(exit) = locked(running).remove(job) {
                    exit.send_replace(code.parse().ok());
                }
            }
            None => tracing::warn!("the built-in agent's container said: {line:?}"),
        }
    }
}
