//! A command in the container. Its output goes to a file there, so a flood costs the server nothing.

use berth_workspace::{ChildHandle, Failure, Guest, Location, Position};

use super::Fault;

/// Dropping it kills the command, if that still runs.
pub struct Job {
    pub(super) guest: Guest,
    pub(super) handle: ChildHandle,
    /// The file that holds its output.
    pub path: String,
}

pub struct Excerpt {
    pub text: String,
    pub is_cut: bool,
    /// The offset after it.
    pub end: u64,
}

impl Job {
    pub fn is_running(&self) -> bool {
        self.handle.is_running()
    }

    pub async fn exited(&self) -> Result<i32, Fault> {
        Ok(self.handle.exited().await?)
    }

    pub async fn kill(&self) {
        // A guest that cannot kill loses its container, which `exited` then reports.
        let _ = self.handle.kill().await;
    }

    pub async fn read(&self, offset: u64, count: usize) -> Result<Vec<u8>, Fault> {
        Ok(self.read_with_size(offset, count).await?.1)
    }

    async fn read_with_size(&self, offset: u64, count: usize) -> Result<(u64, Vec<u8>), Fault> {
        let read = self.guest.read_file(
            Location::anywhere(&self.path),
            Position::Byte(offset),
            count as u64,
        );
        match read.await {
            // The command has cleared `/tmp`.
            Err(Failure::NotFound) => Ok((0, Vec::new())),
            read => Ok(read?),
        }
    }

    /// The output from `offset` on, with its middle left out if it is longer than `limit`.
    pub async fn excerpt(&self, offset: u64, limit: usize) -> Result<Excerpt, Fault> {
        let (end, start) = self.read_with_size(offset, limit + 1).await?;
        if start.len() <= limit {
            return Ok(Excerpt {
                text: String::from_utf8_lossy(&start).into_owned(),
                is_cut: false,
                end: offset + start.len() as u64,
            });
        }
        // The file may have grown since its size was taken.
        let end = end.max(offset + start.len() as u64);
        // Errors and totals come last.
        let head = limit / 3;
        let tail = limit - head;
        let last = self.read(end - tail as u64, tail).await?;
        let text = format!(
            "{}\n[… {} bytes left out. Use read or search on {} for them. …]\n{}",
            String::from_utf8_lossy(&start[..head]),
            end - offset - limit as u64,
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
        let _ = self.guest.remove(Location::anywhere(&self.path)).await;
    }
}
