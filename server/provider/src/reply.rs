//! Reads the usage out of a model's answer as its bytes pass by.

use memchr::memmem;
use serde_json::Value;

use crate::Used;

/// One event, or an answer that is not streamed. Anything longer is passed over.
const KEPT_BYTES: usize = 16 << 20;
const BYTES_PER_INPUT_TOKEN: u64 = 4;

#[derive(Default)]
pub struct Reply {
    /// The last line so far or, of a JSON document, all.
    unread: Vec<u8>,
    is_document: Option<bool>,
    events: u64,
    used: Used,
}

impl Reply {
    pub fn push(&mut self, chunk: &[u8]) {
        if self.is_document.is_none() {
            self.is_document = (chunk.trim_ascii_start().first()).map(|it| b"{[".contains(it));
        }
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            if self.unread.len() < KEPT_BYTES {
                self.unread.extend_from_slice(piece);
            }
            if piece.ends_with(b"\n") && self.is_document != Some(true) {
                self.read();
            }
        }
    }

    /// An answer that names no usage, as when its reader left early, is not free. It is estimated
    /// from the size of the request, with a token for each event.
    pub fn finish(mut self, request_bytes: usize) -> Used {
        self.read();
        let tokens = &mut self.used.tokens;
        if tokens.total() == 0 {
            tokens.input = request_bytes as u64 / BYTES_PER_INPUT_TOKEN;
            tokens.output = self.events;
        }
        self.used
    }

    fn read(&mut self) {
        let data = self.unread.strip_prefix(b"data:");
        self.events += u64::from(data.is_some());
        let json = data.unwrap_or(&self.unread);
        // Nearly all events are words, which need no parsing.
        if self.events <= 1 || memmem::find(json, b"\"usage").is_some() {
            match serde_json::from_slice(json) {
                Ok(Value::Array(events)) => events.iter().for_each(|it| self.used.take(it)),
                Ok(event) => self.used.take(&event),
                Err(_) => {}
            }
        }
        self.unread.clear();
    }
}
