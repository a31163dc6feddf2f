//! What a set-up prints, with secrets masked and without a terminal's escapes.

use std::sync::Mutex;

use anstream::adapter::StripBytes;
use berth_gateway::Scrubber;

const KEPT_BYTES: usize = 256 * 1024;

pub struct Log(Mutex<Kept>);

struct Kept {
    masking: Scrubber,
    stripping: StripBytes,
    end: Vec<u8>,
    /// How many came before `end`.
    dropped: u64,
}

impl Log {
    pub fn new(masking: Scrubber) -> Self {
        Self(Mutex::new(Kept {
            masking,
            stripping: StripBytes::new(),
            end: Vec::new(),
            dropped: 0,
        }))
    }

    pub fn add(&self, chunk: &[u8]) {
        let Kept {
            masking,
            stripping,
            end,
            dropped,
        } = &mut *self.0.lock().unwrap();
        let stripped = Vec::from_iter(stripping.strip_next(chunk).flatten().copied());
        end.extend(masking.pass(&stripped, false));
        if end.len() > 2 * KEPT_BYTES {
            *dropped += end.drain(..end.len() - KEPT_BYTES).len() as u64;
        }
    }

    /// Adds a line of Berth's own.
    pub fn say(&self, line: &str) {
        let is_in_line = self
            .0
            .lock()
            .unwrap()
            .end
            .last()
            .is_some_and(|it| *it != b'\n');
        let gap = if is_in_line { "\n" } else { "" };
        self.add(format!("{gap}{line}\n").as_bytes());
    }

    /// At most the last `bytes`, up to the last line's end so that no character is cut there, and
    /// how long the whole log is up to that point.
    pub fn end(&self, bytes: usize) -> (String, u64) {
        let kept = self.0.lock().unwrap();
        let line_end = kept.end.iter().rposition(|it| b"\r\n".contains(it));
        let length = line_end.map_or(0, |at| at + 1);
        let text = String::from_utf8_lossy(
            &kept.end[length.saturating_sub(bytes.min(KEPT_BYTES))..length],
        );
        (text.into_owned(), kept.dropped + length as u64)
    }
}
