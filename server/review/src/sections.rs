//! Two texts compared by line and by word.

#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use berth_model::review::{Line, Section};

const CONTEXT_LINES: usize = 3;
/// Past it the diff is coarser, but still right.
pub const DIFF_TIME: Duration = Duration::from_secs(1);

pub fn sections(old: &str, new: &str) -> Vec<Section> {
    let deadline = Instant::now() + DIFF_TIME;
    // Unlike `similar`, git does not end a line at a lone `\r`.
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = similar::TextDiff::configure()
        .deadline(deadline)
        .diff_slices(&old, &new);
    let section = |group: Vec<similar::DiffOp>| {
        let changes = group
            .iter()
            .flat_map(|step| diff.iter_inline_changes_deadline(step, Some(deadline)));
        Section {
            lines: changes.map(|change| line(&change)).collect(),
        }
    };
    diff.grouped_ops(CONTEXT_LINES)
        .into_iter()
        .map(section)
        .collect()
}

fn line(change: &similar::InlineChange<'_, str>) -> Line {
    let mut text = String::new();
    let mut words = Vec::new();
    for &(changed, piece) in change.values() {
        let length = piece.trim_end_matches('\n').len();
        if changed && length > 0 {
            words.push(text.len()..text.len() + length);
        }
        text.push_str(piece);
    }
    let missing_newline = !text.ends_with('\n');
    text.truncate(text.trim_end_matches('\n').len());
    let numbered = |index: Option<usize>| index.map(|index| index as u32 + 1);
    Line {
        old: numbered(change.old_index()),
        new: numbered(change.new_index()),
        text,
        words,
        missing_newline,
    }
}
