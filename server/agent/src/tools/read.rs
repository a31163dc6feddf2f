use std::fmt::Write;

use base64::{Engine, prelude::BASE64_STANDARD};
use berth_model::{image_type, limits::NATIVE_IMAGE_BYTES};
use berth_workspace::Position;
use serde::Deserialize;

use super::{Caller, Done, Outcome, replace::BOM};

const DEFAULT_LINES: u64 = 2_000;

#[derive(Deserialize)]
pub struct Read {
    #[serde(alias = "file_path")]
    pub path: String,
    #[serde(default)]
    offset: u32,
    limit: Option<u64>,
    #[serde(default)]
    column: u32,
}

impl Read {
    pub async fn run(self, caller: Caller<'_>) -> Outcome {
        let workspace = &caller.session.workspace;
        let path = workspace.absolute(&self.path);
        let room = caller.model.result_bytes();
        let line = self.offset.max(1).into();
        let column = self.column.max(1).into();
        let bytes = workspace
            .read(&path, Position::Line { line, column }, room + 1)
            .await?;
        let from_start = (line, column) == (1, 1);
        if let Some(kind) = image_type(&bytes).filter(|_| from_start) {
            return read_image(caller, &path, kind).await;
        }
        if from_start && bytes.iter().take(1024).any(|byte| *byte == 0) {
            return Err("It is a binary file, or text in UTF-16.".into());
        }
        Ok(Done::text(match (bytes.is_empty(), from_start) {
            (true, true) => "The file is empty.".into(),
            (true, false) => format!("The file ends before line {line}."),
            (false, _) => {
                let limit = self.limit.filter(|limit| *limit > 0);
                let text = numbered(&bytes, line, column, limit.unwrap_or(DEFAULT_LINES), room);
                match column == 1
                    && str::from_utf8(&bytes).is_err_and(|it| it.error_len().is_some())
                {
                    true => format!(
                        "[The file is not UTF-8, so some characters are shown as \u{fffd}.]\n{text}"
                    ),
                    false => text,
                }
            }
        }))
    }
}

/// `bytes` is longer than `room` if the file goes on.
fn numbered(bytes: &[u8], first: u64, column: u64, most_lines: u64, room: usize) -> String {
    let mut text = String::new();
    let mut taken = 0;
    for (line, number) in bytes.split_inclusive(|byte| *byte == b'\n').zip(first..) {
        if number == first && line.len() > room {
            // Not in the middle of a character.
            let starts_character = |at: &usize| line[*at] & 0xC0 != 0x80;
            let cut = (room - 3..=room).rfind(starts_character).unwrap_or(room);
            return format!(
                "{number}\t{}\n[The line goes on: read with offset={number}, column={}.]",
                String::from_utf8_lossy(&line[..cut]),
                column + cut as u64
            );
        }
        taken += line.len();
        if number - first == most_lines || taken > room || text.len() > room {
            return format!("{text}[The file goes on: read with offset={number}.]");
        }
        let line = line.strip_prefix(BOM).unwrap_or(line);
        let line = String::from_utf8_lossy(line);
        let _ = writeln!(text, "{number}\t{}", line.trim_end_matches(['\r', '\n']));
    }
    text
}

async fn read_image(caller: Caller<'_>, path: &str, kind: &str) -> Outcome {
    if !caller.model.takes_images {
        return Err("It is an image, and this model takes none.".into());
    }
    let limit = NATIVE_IMAGE_BYTES as usize;
    let bytes = caller.session.workspace.read_start(path, limit).await?;
    if bytes.len() > limit {
        return Err(format!("The image is larger than {limit} bytes.").into());
    }
    let mut done = Done::text(format!("An image of {} bytes.", bytes.len()));
    let url = format!("data:{kind};base64,{}", BASE64_STANDARD.encode(bytes));
    done.answer.images.push(url);
    Ok(done)
}
