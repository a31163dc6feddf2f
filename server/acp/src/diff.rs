//! Diffs from the old and new texts that agents send.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use agent_client_protocol::v1::schema::Diff;
use base64::prelude::{BASE64_STANDARD, Engine};
use berth_model::{DiffLine, FileDiff, Hunk, LineKind};
use sha2::{Digest, Sha256};
use similar::{ChangeTag, TextDiff};

use crate::output::shortened;
use crate::tool_call::project_path;

/// After this a diff is still right, but no longer the shortest.
const TIME_LIMIT: Duration = Duration::from_millis(200);
const CONTEXT_LINES: usize = 3;
const LINES_PER_FILE: usize = 2000;
const LINE_BYTES: usize = 10_000;

/// One diff for each file, although agents send one for each hunk.
pub fn file_diffs(changes: &[Diff], project: &str) -> Vec<FileDiff> {
    let deadline = Instant::now() + TIME_LIMIT;
    let mut files: Vec<(FileDiff, usize, Sha256)> = Vec::new();
    let mut indexes = HashMap::new();
    for change in changes {
        let index = *indexes.entry(&change.path).or_insert_with(|| {
            let file = FileDiff {
                path: project_path(&change.path, project),
                ..FileDiff::default()
            };
            files.push((file, LINES_PER_FILE, Sha256::new()));
            files.len() - 1
        });
        let (file, room, digest) = &mut files[index];
        add_hunks(file, room, change, deadline);
        for text in [
            change.old_text.as_deref().unwrap_or_default(),
            &change.new_text,
        ] {
            digest.update(text.len().to_be_bytes());
            digest.update(text);
        }
    }
    let with_digest = |(file, _, digest): (FileDiff, _, Sha256)| FileDiff {
        digest: (file.omitted > 0).then(|| BASE64_STANDARD.encode(digest.finalize())),
        ..file
    };
    files.into_iter().map(with_digest).collect()
}

fn add_hunks(file: &mut FileDiff, room: &mut usize, change: &Diff, deadline: Instant) {
    let old = change.old_text.as_deref().unwrap_or_default();
    let diff = TextDiff::configure()
        .deadline(deadline)
        .diff_lines(old, change.new_text.as_str());
    for group in diff.grouped_ops(CONTEXT_LINES) {
        let mut lines = Vec::new();
        for line in group
            .iter()
            .flat_map(|operation| diff.iter_changes(operation))
        {
            let kind = match line.tag() {
                ChangeTag::Equal => LineKind::Same,
                ChangeTag::Insert => LineKind::Added,
                ChangeTag::Delete => LineKind::Removed,
            };
            let text = line.value().trim_end_matches(['\n', '\r']);
            file.added += u32::from(kind == LineKind::Added);
            file.removed += u32::from(kind == LineKind::Removed);
            file.omitted += u32::from(*room == 0 || text.len() > LINE_BYTES);
            if *room > 0 {
                *room -= 1;
                lines.push(DiffLine(kind, shortened(text, LINE_BYTES)));
            }
        }
        if !lines.is_empty() {
            file.hunks.push(Hunk { lines });
        }
    }
}
