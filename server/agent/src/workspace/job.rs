//! A command in the container. Its output goes to a file there, so a flood costs the server nothing.

use std::{sync::Arc, time::Duration};

use futures::future::join_all;
use tokio::{sync::watch, time::timeout};

use super::{Fault, call, resident::Resident};

const KILL_PATIENCE: Duration = Duration::from_secs(10);
const KILL_AGAIN: Duration = Duration::from_millis(200);

pub struct Job {
    pub(super) resident: Arc<Resident>,
    pub(super) id: String,
    /// The file that holds its output.
    pub path: String,
    pub(super) exit: watch::Receiver<Option<i32>>,
}

pub struct Excerpt {
    pub text: String,
    pub is_cut: bool,
    /// The offset after it.
    pub end: u64,
}

impl Job {
    pub fn is_running(&self) -> bool {
        self.exit.has_changed().is_ok() && self.exit.borrow().is_none()
    }

    pub async fn exited(&self) -> Result<i32, Fault> {
        exited(self.exit.clone()).await.ok_or_else(Fault::ended)
    }

    pub async fn kill(&self) {
        kill(&self.resident, &self.id, vec![self.exit.clone()]).await;
    }

    pub async fn read(&self, offset: u64, count: usize) -> Result<Vec<u8>, Fault> {
        let (offset, count) = (offset.to_string(), count.to_string());
        match call(&self.resident, &["read", &self.path, &offset, &count]).await {
            // The command has cleared `/tmp`.
            Err(Fault::Missing) => Ok(Vec::new()),
            read => read,
        }
    }

    /// The output from `offset` on, with its middle left out if it is longer than `limit`.
    pub async fn excerpt(&self, offset: u64, limit: usize) -> Result<Excerpt, Fault> {
        let start = self.read(offset, limit + 1).await?;
        if start.len() <= limit {
            return Ok(Excerpt {
                text: String::from_utf8_lossy(&start).into_owned(),
                is_cut: false,
                end: offset + start.len() as u64,
            });
        }
        let size = call(&self.resident, &["size", &self.path]).await?;
        let end: u64 = String::from_utf8_lossy(&size).parse().unwrap_or_default();
        // Errors and totals come last.
        let (head, tail) = (limit / 3, limit - limit / 3);
        let last = self.read(end.saturating_sub(tail as u64), tail).await?;
        let text = format!(
            "{}\n[… {} bytes left out. Use read or search on {} for them. …]\n{}",
            String::from_utf8_lossy(&start[..head]),
            end.saturating_sub(offset + limit as u64),
            self.path,
            String::from_utf8_lossy(&last),
        );
        Ok(Excerpt {
            text,
            is_cut: true,
            end,
        })
    }

    pub async fn discard_output(&self) {
        let _ = call(&self.resident, &["remove", &self.path]).await;
    }
}

async fn exited(mut exit: watch::Receiver<Option<i32>>) -> Option<i32> {
    *exit.wait_for(Option::is_some).await.ok()?
}

/// Tries until the jobs have ended, since one that has only just begun cannot be found yet. If that
/// fails, the container goes.
pub(super) async fn kill(
    resident: &Resident,
    pattern: &str,
    exits: Vec<watch::Receiver<Option<i32>>>,
) {
    let attempts = async {
        while call(resident, &["kill", pattern]).await.is_ok() {
            let ended = join_all(exits.iter().cloned().map(exited));
            if timeout(KILL_AGAIN, ended).await.is_ok() {
                break;
            }
        }
    };
    if timeout(KILL_PATIENCE, attempts).await.is_err() {
        resident.end().await;
    }
}
