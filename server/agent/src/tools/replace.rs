//! Replacing text in a file's bytes. A model sees and writes only LF, so matching ignores the CR
//! of a CRLF, new lines end like their neighbours, and all other bytes stay as they are.

use std::{collections::HashMap, fmt::Write};

use memchr::{memchr_iter, memmem};

use crate::text;

pub const BOM: &[u8] = b"\xEF\xBB\xBF";
const LISTED_PLACES: usize = 10;
const HINT_LINES: usize = 40;
const HINT_BYTES: usize = 1_800;
/// Keeps a `replace_all` from building gigabytes before the size of the file is checked.
const GROWTH_BYTES: usize = 16 << 20;

pub struct Edited {
    pub bytes: Vec<u8>,
    /// Such as `line 7`.
    pub places: String,
}

/// `content`, with the byte order mark of the file that it replaces, and its CRLF if all lines had it.
pub fn whole(old: &[u8], content: &str) -> Vec<u8> {
    let crlf = memmem::find_iter(old, b"\r\n").count();
    let mut bytes = Vec::new();
    if old.starts_with(BOM) && !content.as_bytes().starts_with(BOM) {
        bytes.extend(BOM);
    }
    if crlf > 0 && crlf == memchr_iter(b'\n', old).count() {
        bytes.extend(content.replace("\r\n", "\n").replace('\n', "\r\n").bytes());
    } else {
        bytes.extend(content.bytes());
    }
    bytes
}

pub fn part(file: &[u8], old: &str, new: &str, all: bool) -> Result<Edited, String> {
    let old = old.replace("\r\n", "\n");
    let new = new.replace("\r\n", "\n");
    if old.is_empty() {
        return Err("old_text is empty. Use write for a whole file.".into());
    }
    if old == new {
        return Err("old_text and new_text are the same.".into());
    }
    let plain = Plain::of(file);
    let starts: Vec<usize> = memmem::find_iter(&plain.bytes, &old).collect();
    let Some(first) = starts.first() else {
        return Err(miss(&String::from_utf8_lossy(&plain.bytes), &old, &new));
    };
    // The search above skips a second match that overlaps the first.
    if !all && memmem::find(&plain.bytes[first + 1..], old.as_bytes()).is_some() {
        return Err(format!(
            "old_text matches more than once, from {}. Add the text around the one that you \
             mean, or set replace_all.",
            plain.places(&starts)
        ));
    }
    if starts.len().saturating_mul(new.len()) > GROWTH_BYTES {
        return Err("The result would be too large.".into());
    }
    // What both texts share is left untouched, with whatever line ends it has.
    let old = old.as_bytes();
    let new = new.as_bytes();
    let before = shared(old.iter(), new.iter());
    let after = shared(old[before..].iter().rev(), new[before..].iter().rev());
    let mut bytes = Vec::with_capacity(file.len());
    let mut copied = 0;
    for start in &starts {
        bytes.extend(&file[copied..plain.in_file(start + before)]);
        let crlf = plain.has_crlf_at(start + before);
        for byte in &new[before..new.len() - after] {
            if crlf && *byte == b'\n' {
                bytes.push(b'\r');
            }
            bytes.push(*byte);
        }
        copied = plain.in_file(start + old.len() - after);
    }
    bytes.extend(&file[copied..]);
    Ok(Edited {
        bytes,
        places: plain.places(&starts),
    })
}

fn shared<'a>(one: impl Iterator<Item = &'a u8>, other: impl Iterator<Item = &'a u8>) -> usize {
    one.zip(other)
        .take_while(|(one, other)| one == other)
        .count()
}

/// A file with LF for every CRLF.
struct Plain {
    bytes: Vec<u8>,
    /// The offset in `bytes` of each LF, and of those that had a CR.
    line_ends: Vec<usize>,
    crlf: Vec<usize>,
}

impl Plain {
    fn of(file: &[u8]) -> Self {
        let mut bytes = Vec::with_capacity(file.len());
        let mut crlf = Vec::new();
        let mut copied = 0;
        for at in memmem::find_iter(file, b"\r\n") {
            bytes.extend(&file[copied..at]);
            crlf.push(bytes.len());
            copied = at + 1;
        }
        bytes.extend(&file[copied..]);
        Self {
            line_ends: memchr_iter(b'\n', &bytes).collect(),
            bytes,
            crlf,
        }
    }

    fn in_file(&self, offset: usize) -> usize {
        offset + self.crlf.partition_point(|at| *at < offset)
    }

    fn line(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|at| *at < offset)
    }

    fn has_crlf_at(&self, offset: usize) -> bool {
        let end = self
            .line_ends
            .get(self.line(offset))
            .or(self.line_ends.last());
        end.is_some_and(|end| self.crlf.binary_search(end).is_ok())
    }

    fn places(&self, offsets: &[usize]) -> String {
        let listed = offsets.iter().take(LISTED_PLACES);
        let lines: Vec<_> = listed.map(|at| (self.line(*at) + 1).to_string()).collect();
        match offsets.len() {
            1 => format!("line {}", lines[0]),
            ..=LISTED_PLACES => format!("lines {}", lines.join(", ")),
            count => format!("{count} places: lines {}, …", lines.join(", ")),
        }
    }
}

/// Shows what the model probably meant, so that its next attempt needs no read.
fn miss(file: &str, old: &str, new: &str) -> String {
    let mut words = String::from("old_text is not in the file.");
    if old.contains(char::REPLACEMENT_CHARACTER) {
        words += " Bytes that are not UTF-8 cannot be matched, so edit around them.";
    }
    if !new.trim().is_empty() && !old.contains(new) && file.contains(new) {
        words += " new_text is, so this edit may be done already.";
    }
    let lines: Vec<_> = file.lines().collect();
    let wanted: Vec<_> = old.lines().collect();
    let wanted = &wanted[..wanted.len().min(HINT_LINES)];
    if let Some(start) = same_but_for_spaces(&lines, wanted).or_else(|| alike(&lines, wanted)) {
        let mut hint = String::new();
        for (place, line) in lines.iter().enumerate().skip(start).take(wanted.len()) {
            let _ = write!(hint, "\n{}\t{line}", place + 1);
        }
        words += " The closest text, with its exact spacing:";
        words += text::head(&hint, HINT_BYTES);
    }
    words
}

/// The start at which most lines agree.
fn same_but_for_spaces(lines: &[&str], wanted: &[&str]) -> Option<usize> {
    let wanted = wanted.iter().map(|line| line.trim()).zip(0..);
    let wanted: HashMap<_, usize> = wanted.filter(|(line, _)| line.len() > 2).collect();
    let mut votes = vec![0; lines.len()];
    for (place, line) in lines.iter().enumerate() {
        if let Some(offset) = wanted.get(line.trim()) {
            votes[place.saturating_sub(*offset)] += line.trim().len();
        }
    }
    let best = votes
        .into_iter()
        .enumerate()
        .rev()
        .max_by_key(|(_, votes)| *votes);
    best.filter(|(_, votes)| *votes > 0).map(|(start, _)| start)
}

/// The start at which a line shares most words with the first wanted one.
fn alike(lines: &[&str], wanted: &[&str]) -> Option<usize> {
    let is_gap = |letter: char| !letter.is_alphanumeric();
    let words = wanted.first()?.split(is_gap).filter(|word| word.len() > 1);
    let words: Vec<_> = words.take(20).collect();
    let score = |line: &str| words.iter().filter(|word| line.contains(**word)).count();
    let scores = lines.iter().map(|line| score(line)).enumerate();
    let (start, best) = scores.rev().max_by_key(|(_, score)| *score)?;
    (best > 0 && best * 2 >= words.len()).then_some(start)
}

#[cfg(test)]
mod tests;
