//! An editor gets plain line ends, and the file keeps its own.

#[cfg(test)]
mod tests;

use std::time::Instant;

use similar::{Algorithm, DiffTag};

use crate::sections::DIFF_TIME;

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub fn for_editor(file: &str) -> String {
    let body = file.strip_prefix(BYTE_ORDER_MARK).unwrap_or(file);
    body.replace("\r\n", "\n")
}

/// Unchanged lines keep their own ends, and others get the file's usual one.
pub fn in_the_manner_of(old: &str, new: &str) -> String {
    let body = old.strip_prefix(BYTE_ORDER_MARK).unwrap_or(old);
    let mut result = old[..old.len() - body.len()].to_owned();
    let mostly_crlf = body.matches("\r\n").count() * 2 > body.matches('\n').count();
    let new = new.replace("\r\n", "\n");
    let [original, new] = [body, &new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let old_lines = without_returns(&original);
    let new_lines = without_returns(&new);
    let deadline = Some(Instant::now() + DIFF_TIME);
    for step in
        similar::capture_diff_slices_deadline(Algorithm::Myers, &old_lines, &new_lines, deadline)
    {
        result += &match step.tag() {
            DiffTag::Equal => original[step.old_range()].concat(),
            _ if mostly_crlf => new[step.new_range()].concat().replace('\n', "\r\n"),
            _ => new[step.new_range()].concat(),
        };
    }
    result
}

/// Each line without its end, which may have several carriage returns, and whether it had one.
fn without_returns<'a>(lines: &[&'a str]) -> Vec<(&'a str, bool)> {
    let bare = |line: &&'a str| match line.strip_suffix('\n') {
        Some(line) => (line.trim_end_matches('\r'), true),
        None => (*line, false),
    };
    lines.iter().map(bare).collect()
}
