//! Keeps a secret that an upstream echoes from reaching the workspace.

#[cfg(test)]
mod tests;

use bytes::Bytes;
use futures::{Stream, stream};
use http::{HeaderMap, HeaderValue};
use memchr::memmem;
use url::form_urlencoded::byte_serialize;

/// Local model servers take a word such as `x` or `ollama` for a key. Replacing it would corrupt
/// the model's answers, and it protects nothing.
pub const SHORTEST_SECRET: usize = 8;

/// Replaces secrets in a stream. It holds back only an ending that could begin one, so a
/// server-sent event, which ends in a blank line, is never delayed.
#[derive(Clone, Default)]
pub struct Scrubber {
    spellings: Vec<Spelling>,
}

#[derive(Clone)]
struct Spelling {
    text: Vec<u8>,
    replacement: Vec<u8>,
    held: Vec<u8>,
}

impl Scrubber {
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>, replacement: &str) -> Self {
        let mut scrubber = Self::default();
        for secret in secrets {
            scrubber.add(secret, replacement);
        }
        scrubber
    }

    pub fn add(&mut self, secret: &str, replacement: &str) {
        if secret.len() < SHORTEST_SECRET {
            return;
        }
        let in_url = byte_serialize(secret.as_bytes()).collect();
        let in_json = secret.replace('\\', "\\\\").replace('"', "\\\"");
        let with_escaped_slashes = in_json.replace('/', "\\/");
        for text in [secret.to_owned(), in_url, with_escaped_slashes, in_json] {
            if self.spellings.iter().all(|it| it.text != text.as_bytes()) {
                self.spellings.push(Spelling {
                    text: text.into_bytes(),
                    replacement: replacement.into(),
                    held: Vec::new(),
                });
            }
        }
        // Longest first, in case one secret holds another.
        (self.spellings).sort_by_key(|it| std::cmp::Reverse(it.text.len()));
    }

    pub fn is_empty(&self) -> bool {
        self.spellings.is_empty()
    }

    pub fn headers(&mut self, headers: &HeaderMap) -> HeaderMap {
        let mut clean = HeaderMap::with_capacity(headers.len());
        for (name, value) in headers {
            let in_name = |spelling: &Spelling| {
                let mut parts = name.as_str().as_bytes().windows(spelling.text.len());
                parts.any(|part| part.eq_ignore_ascii_case(&spelling.text))
            };
            if !self.spellings.iter().any(in_name)
                && let Ok(value) = HeaderValue::from_bytes(&self.pass(value.as_bytes(), true))
            {
                clean.append(name, value);
            }
        }
        clean
    }

    pub fn body(self, response: reqwest::Response) -> impl Stream<Item = reqwest::Result<Bytes>> {
        stream::try_unfold(Some((self, response)), |state| async move {
            let Some((mut scrubber, mut response)) = state else {
                return Ok(None);
            };
            let chunk = response
                .chunk()
                .await
                .map_err(reqwest::Error::without_url)?;
            let last = chunk.is_none();
            let clean = scrubber.pass(&chunk.unwrap_or_default(), last);
            let next = (!last).then_some((scrubber, response));
            Ok(Some((clean.into(), next)))
        })
    }

    /// Unless the chunk is the `last`, an ending that could begin a secret comes with the next one.
    pub fn pass(&mut self, chunk: &[u8], last: bool) -> Vec<u8> {
        self.spellings
            .iter_mut()
            .fold(chunk.to_vec(), |chunk, spelling| {
                spelling.pass(&chunk, last)
            })
    }
}

impl Spelling {
    fn pass(&mut self, chunk: &[u8], last: bool) -> Vec<u8> {
        let mut input = std::mem::take(&mut self.held);
        input.extend_from_slice(chunk);

        let mut output = Vec::with_capacity(input.len());
        let mut done = 0;
        for start in memmem::find_iter(&input, &self.text) {
            output.extend_from_slice(&input[done..start]);
            output.extend_from_slice(&self.replacement);
            done = start + self.text.len();
        }
        let earliest = input.len().saturating_sub(self.text.len()).max(done);
        let held_from = (earliest..input.len())
            .find(|&start| !last && self.text.starts_with(&input[start..]))
            .unwrap_or(input.len());
        output.extend_from_slice(&input[done..held_from]);
        self.held = input[held_from..].to_vec();
        output
    }
}
