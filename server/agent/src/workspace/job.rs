//! A command in the container. Its output goes to a file there, so a flood costs the server nothing.

use anstream::adapter::strip_str;
use berth_model::terminal;
use berth_workspace::{ChildHandle, Failure, Guest, Location, Position};

use super::Fault;

/// Of a longer output, this much of each end is read. Redraws may shrink it to a few lines.
const READ_BYTES: usize = 2 << 20;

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

    /// The output from `offset` on as a terminal would leave it, with its middle left out if that
    /// is longer than `limit`.
    pub async fn excerpt(&self, offset: u64, limit: usize) -> Result<Excerpt, Fault> {
        let (size, start) = self.read_with_size(offset, READ_BYTES).await?;
        // The file may have grown since its size was taken.
        let read_to = offset + start.len() as u64;
        let end = if start.len() < READ_BYTES {
            read_to
        } else {
            size.max(read_to)
        };
        let tail_from = read_to.max(end.saturating_sub(READ_BYTES as u64));
        let mut raw = start;
        if tail_from < end {
            raw.extend(self.read(tail_from, (end - tail_from) as usize).await?);
        }
        let mut text = String::new();
        terminal::append(
            &mut text,
            &strip_str(&String::from_utf8_lossy(&raw)).to_string(),
        );
        let is_cut = text.len() > limit || tail_from > read_to;
        if is_cut {
            // Errors and totals come last.
            let head = text.floor_char_boundary(limit / 3);
            let tail = text
                .ceil_char_boundary(text.len().saturating_sub(limit - limit / 3))
                .max(head);
            let left_out = (tail - head) as u64 + tail_from - read_to;
            let note = format!(
                "\n[… {left_out} bytes left out. Use read or search on {} for them. …]\n",
                self.path
            );
            text.replace_range(head..tail, &note);
        }
        Ok(Excerpt { text, is_cut, end })
    }

    pub async fn discard_output(&self) {
        let _ = self.guest.remove(Location::anywhere(&self.path)).await;
    }
}
