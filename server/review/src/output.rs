//! Reading what commands print, and writing lists in the same form.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use berth_model::review::{FilePath, ReviewProblem};

use crate::{Result, failed};

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub fn number<T: std::str::FromStr>(digits: &[u8]) -> Result<T> {
    text(digits).trim().parse().map_err(|_| unexpected(digits))
}

pub fn unexpected(output: &[u8]) -> ReviewProblem {
    failed(format!("unexpected output: {}", output.escape_ascii()))
}

/// The parts of a list in which each ends with NUL.
pub fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output
        .split(|&byte| byte == 0)
        .filter(|record| !record.is_empty())
}

pub fn joined<'a>(paths: impl IntoIterator<Item = &'a FilePath>) -> Vec<u8> {
    let record = |path: &FilePath| [path.as_bytes(), b"\0"].concat();
    paths.into_iter().flat_map(record).collect()
}

/// The last field takes the rest.
pub fn fields<const N: usize>(record: &[u8], separator: u8) -> Result<[&[u8]; N]> {
    let fields: Vec<_> = record.splitn(N, |&byte| byte == separator).collect();
    fields.try_into().map_err(|_| unexpected(record))
}

/// Git ends a folder's name with a slash, and find starts every name with `./`.
pub fn path(printed: &[u8]) -> Result<FilePath> {
    let printed = printed.strip_prefix(b"./").unwrap_or(printed);
    FilePath::new(printed.strip_suffix(b"/").unwrap_or(printed))
}

pub fn paths<'a>(printed: impl Iterator<Item = &'a [u8]>) -> Result<BTreeSet<FilePath>> {
    // With everything ignored, git may name the folder itself.
    printed.filter(|name| *name != b"./").map(path).collect()
}

/// What `git cat-file --batch` prints: each object's content, in the order of the request.
pub fn objects(mut output: &[u8]) -> Result<Vec<&[u8]>> {
    let mut objects = Vec::new();
    while !output.is_empty() {
        let [header, rest] = fields(output, b'\n')?;
        let [_, _, size] = fields(header, b' ')?;
        let (content, rest) = rest
            .split_at_checked(number(size)?)
            .ok_or_else(|| unexpected(header))?;
        objects.push(content);
        output = rest.get(1..).unwrap_or_default();
    }
    Ok(objects)
}

/// A form that no tool takes for an option.
pub fn dotted(path: &FilePath) -> OsString {
    OsString::from_vec([b"./", path.as_bytes()].concat())
}
