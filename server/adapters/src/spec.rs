/// Splits `@scope/name@1.2.3` into a name and an exact version; `@latest` means no version.
/// Ranges, URLs, paths, git specs and options give `None`.
pub fn parse_spec(text: &str) -> Option<(String, Option<String>)> {
    let text = text.trim();
    let (name, version) = match text.rsplit_once('@') {
        None | Some(("", _)) => (text, None),
        Some((name, "latest")) => (name, None),
        Some((name, version)) => (name, Some(version.strip_prefix('v').unwrap_or(version))),
    };
    (is_name(name) && version.is_none_or(is_version))
        .then(|| (name.to_owned(), version.map(str::to_owned)))
}

pub(crate) fn is_name(name: &str) -> bool {
    let parts_are_plain = match name.strip_prefix('@') {
        Some(scoped) => scoped
            .split_once('/')
            .is_some_and(|(scope, name)| is_plain(scope) && is_plain(name)),
        None => is_plain(name) && !is_archive(name),
    };
    parts_are_plain && name.len() <= 214
}

pub(crate) fn is_version(version: &str) -> bool {
    semver::Version::parse(version).is_ok() && !is_archive(version)
}

fn is_plain(part: &str) -> bool {
    part.starts_with(|first: char| first.is_ascii_alphanumeric())
        && part
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "-._".contains(letter))
}

/// npm takes a word with such an ending for a local file.
fn is_archive(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    [".tgz", ".tar", ".tar.gz"]
        .iter()
        .any(|ending| word.ends_with(ending))
}
