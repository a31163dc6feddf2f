//! Git LFS's requests and answers (its `docs/api/batch.md`), as far as a git token is concerned.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;
use url::Url;

use super::git_tokens::PLACEHOLDER;

pub const BATCH: &str = "/info/lfs/objects/batch";
/// Where Gitea and Forgejo, and where GitLab, serve objects. GitHub's are on other hosts.
const OBJECTS: [&str; 2] = [".git/info/lfs/objects/", ".git/gitlab-lfs/objects/"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(dead_code, reason = "they are listed so that no other field passes")]
pub struct Batch {
    pub operation: String,
    pub objects: Vec<Object>,
    transfers: Option<IgnoredAny>,
    r#ref: Option<IgnoredAny>,
    hash_algo: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub struct Object {
    pub oid: String,
}

pub fn batch(body: &[u8]) -> Option<Batch> {
    // Serde would also take the fields as a list.
    let is_object = body.trim_ascii_start().starts_with(b"{");
    serde_json::from_slice(body).ok().filter(|_| is_object)
}

/// The repository's path without `.git`, and the object's id. An upload's path ends in the size.
pub fn object(path: &str) -> Option<(&str, &str)> {
    let (repository, rest) = OBJECTS.iter().find_map(|it| path.split_once(it))?;
    let (id, size) = rest.split_once('/').unwrap_or((rest, ""));
    let is_id = id.len() == 64 && id.bytes().all(|it| it.is_ascii_hexdigit());
    (is_id && size.bytes().all(|it| it.is_ascii_digit())).then_some((repository, id))
}

/// They only ask whether an object has arrived, or who holds locks.
pub fn is_question(path: &str) -> bool {
    path.ends_with(".git/info/lfs/verify") || path.ends_with(".git/info/lfs/locks/verify")
}

/// A forge hands out a token for its own object addresses. The git token serves there too, so the
/// workspace gets that one's placeholder instead.
pub fn without_tokens(url: &Url, answer: &[u8]) -> Option<Vec<u8>> {
    let mut answer: Value = serde_json::from_slice(answer).ok()?;
    let objects = answer.get_mut("objects").and_then(Value::as_array_mut);
    let actions = objects
        .into_iter()
        .flatten()
        .filter_map(|it| it.get_mut("actions")?.as_object_mut());
    for action in actions.flat_map(|actions| actions.values_mut()) {
        let address = action["href"]
            .as_str()
            .and_then(|href| Url::parse(href).ok());
        let is_own = address.is_some_and(|it| it.host() == url.host());
        let headers = action.get_mut("header").and_then(Value::as_object_mut);
        for (name, value) in headers.into_iter().flatten() {
            if is_own && name.eq_ignore_ascii_case("authorization") {
                *value = format!("Basic {PLACEHOLDER}").into();
            }
        }
    }
    serde_json::to_vec(&answer).ok()
}

#[cfg(test)]
mod tests;
