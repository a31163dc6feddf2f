//! A tool call's output as plain text that is appended to, and whose start may come late.

use anstream::adapter::{StripBytes, strip_str};
use berth_model::terminal::without_redrawn_frames;
use serde_json::Value;

const OUTPUT_BYTES: usize = 16 * 1024 * 1024;
const START_BYTES: usize = 1024 * 1024;
const CLOSING_LINE: &str = "\n[Berth keeps 16 MiB of a call's output. The rest is left out.]\n";

#[derive(Default)]
pub struct Output {
    /// A chunk can end inside an escape sequence, which `StripStr` would forget.
    escapes: StripBytes,
    length: usize,
    /// The agent sends pieces, so a whole would repeat them.
    streamed: bool,
    /// The last whole that was shown, for an agent that sends everything each time.
    whole: String,
    fresh: String,
    /// What belongs before all that has streamed. Only the first report of it counts.
    start: Option<String>,
}

impl Output {
    pub fn append(&mut self, piece: &str) {
        self.streamed = true;
        self.push(piece);
    }

    pub fn prepend(&mut self, start: &str) {
        self.start
            .get_or_insert_with(|| shortened(&strip_str(start).to_string(), START_BYTES));
    }

    /// Takes all of the output so far.
    pub fn catch_up(&mut self, whole: &str, is_final: bool) {
        if self.streamed {
            return;
        }
        let whole = unfenced(whole);
        match whole.strip_prefix(&self.whole) {
            Some(more) => self.push(more),
            None if !is_final || self.whole.trim_end() == whole.trim_end() => return,
            // The agent has dropped the beginning, so nothing tells where the new part starts.
            None => self.push(&format!("\n{whole}")),
        }
        self.streamed = is_final;
        self.whole = if is_final {
            String::new()
        } else {
            whole.to_owned()
        };
    }

    /// What has come since the last call.
    pub fn take(&mut self) -> Option<String> {
        Some(without_redrawn_frames(&std::mem::take(&mut self.fresh)))
            .filter(|text| !text.is_empty())
    }

    pub fn take_start(&mut self) -> Option<String> {
        Some(std::mem::take(self.start.as_mut()?)).filter(|text| !text.is_empty())
    }

    fn push(&mut self, raw: &str) {
        for bytes in self.escapes.strip_next(raw.as_bytes()) {
            let text = String::from_utf8_lossy(bytes);
            let Some(room) = OUTPUT_BYTES.checked_sub(self.length) else {
                return;
            };
            self.fresh.push_str(&text[..text.floor_char_boundary(room)]);
            self.length += text.len();
            if self.length > OUTPUT_BYTES {
                self.fresh.push_str(CLOSING_LINE);
            }
        }
    }
}

/// The text in a call's `rawOutput`, whose shape is the agent's own.
pub fn text_of(raw: &Value) -> Option<String> {
    match raw {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        Value::Array(blocks) => {
            let texts = blocks.iter().filter_map(|block| block["text"].as_str());
            Some(Vec::from_iter(texts).join("\n"))
        }
        Value::Object(fields) if fields.keys().all(|key| key == "exit_code") => None,
        _ => ["output", "error", "message", "result", "content"]
            .iter()
            .find_map(|key| text_of(&raw[key]))
            .or_else(|| Some(raw.to_string())),
    }
}

pub fn shortened(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(bytes)])
}

/// The inside of a text that is one fenced code block.
fn unfenced(text: &str) -> &str {
    let fence = &text[..text.len() - text.trim_start_matches('`').len()];
    let inside = text
        .split_once('\n')
        .and_then(|(_, rest)| rest.trim_end().strip_suffix(fence));
    match inside {
        Some(inside) if fence.len() >= 3 && !inside.lines().any(|line| line.starts_with(fence)) => {
            inside.strip_suffix('\n').unwrap_or(inside)
        }
        _ => text,
    }
}
