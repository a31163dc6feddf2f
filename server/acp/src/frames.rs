//! An agent's output streams: frames on stdout, and the last words that explain a failure.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use agent_client_protocol::RawJsonRpcMessage;
use berth_model::{Stop, StopReason};
use futures::StreamExt;
use serde::de::IgnoredAny;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};

const FRAME_BYTES: usize = 32 * 1024 * 1024;
/// To begin with. It grows with the frames.
const READ_BYTES: usize = 2048;
/// How many lines in a row may be something other than a frame.
const STRAY_LINES: usize = 20;
const BLANK_LINES: usize = 10_000;
const STRAY_LINE_BYTES: usize = 400;
const LAST_WORDS_BYTES: usize = 4096;

pub struct Frames<'words, Stdout> {
    lines: FramedRead<Stdout, AnyDelimiterCodec>,
    last_words: &'words LastWords,
}

impl<'words, Stdout: AsyncRead + Unpin> Frames<'words, Stdout> {
    pub fn new(stdout: Stdout, last_words: &'words LastWords) -> Self {
        let codec = AnyDelimiterCodec::new_with_max_length(b"\n".to_vec(), Vec::new(), FRAME_BYTES);
        Self {
            lines: FramedRead::with_capacity(stdout, codec, READ_BYTES),
            last_words,
        }
    }

    /// An error says why no frame will follow.
    pub async fn next(&mut self) -> Result<RawJsonRpcMessage, Stop> {
        let (mut stray, mut blank) = (0, 0);
        while stray <= STRAY_LINES && blank <= BLANK_LINES {
            let bytes = match self.lines.next().await {
                Some(Ok(bytes)) => bytes,
                Some(Err(AnyDelimiterCodecError::MaxChunkLengthExceeded)) => {
                    return Err(StopReason::Garbled.because("It sent a message above 32 MiB."));
                }
                Some(Err(error)) => return Err(StopReason::Crashed.because(error.to_string())),
                None => return Err(StopReason::Crashed.into()),
            };
            let line = String::from_utf8_lossy(&bytes);
            let line = line.trim();
            if line.is_empty() {
                blank += 1;
                continue;
            }
            let parsed = serde_json::from_str(line)
                .or_else(|_| serde_json::from_str(&without_lone_surrogates(line)));
            if let Ok(message) = parsed {
                return Ok(message);
            }
            self.last_words
                .add(&line.as_bytes()[..line.floor_char_boundary(STRAY_LINE_BYTES)]);
            self.last_words.add(b"\n");
            // A damaged frame may be the answer that a turn waits for. One cut short by an exit is a crash.
            let damaged = line.starts_with(r#"{"jsonrpc""#)
                && serde_json::from_str::<IgnoredAny>(line)
                    .err()
                    .is_none_or(|error| !error.is_eof());
            if damaged {
                break;
            }
            stray += 1;
        }
        Err(StopReason::Garbled.into())
    }
}

/// JavaScript cuts strings inside an emoji, and writes the half as an escape that is not Unicode.
fn without_lone_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut repaired = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(start) = rest.find('\\') {
        repaired.push_str(&rest[..start]);
        rest = &rest[start..];
        let (text, length) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => (&rest[..12], 12),
            (Some(0xD800..0xE000), _) => ("\u{FFFD}", 6),
            _ if rest.starts_with("\\\\") => ("\\\\", 2),
            _ => ("\\", 1),
        };
        repaired.push_str(text);
        rest = &rest[length..];
    }
    repaired + rest
}

/// The end of an agent's stderr, with the stray lines of its stdout.
#[derive(Default)]
pub struct LastWords(Mutex<VecDeque<u8>>);

impl LastWords {
    pub async fn listen(&self, mut stderr: impl AsyncRead + Unpin) {
        let mut buffer = vec![0; LAST_WORDS_BYTES];
        while let Ok(length @ 1..) = stderr.read(&mut buffer).await {
            self.add(&buffer[..length]);
        }
    }

    /// Adds them to the stop's detail.
    pub fn explain(&self, stop: Stop) -> Stop {
        let mut bytes = self.bytes();
        let words = String::from_utf8_lossy(bytes.make_contiguous());
        let words = anstream::adapter::strip_str(&words);
        stop.reason
            .because(format!("{}\n{words}", stop.detail).trim())
    }

    fn add(&self, more: &[u8]) {
        let mut bytes = self.bytes();
        bytes.extend(more);
        let excess = bytes.len().saturating_sub(LAST_WORDS_BYTES);
        bytes.drain(..excess);
    }

    fn bytes(&self) -> MutexGuard<'_, VecDeque<u8>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
