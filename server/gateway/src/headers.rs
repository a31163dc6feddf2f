//! What happens to headers on the way through.

use http::header::{ACCEPT_ENCODING, CONNECTION, CONTENT_ENCODING};
use http::{HeaderMap, HeaderValue};
use secrecy::{ExposeSecret, SecretString};

use crate::refusal::Refusal;

const CREDENTIAL: [&str; 4] = ["authorization", "x-api-key", "api-key", "x-goog-api-key"];

/// These belong to one connection. `host` is written anew from the URL that was checked.
const PER_HOP: [&str; 11] = [
    "connection",
    "expect",
    "host",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// With these, some servers take a request to be for another host, path or method.
const OVERRIDES: [&str; 7] = [
    "forwarded",
    "x-forwarded-host",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
    "x-original-url",
    "x-rewrite-url",
];

pub fn remove_per_hop(headers: &mut HeaderMap) {
    let listed: Vec<HeaderValue> = headers.get_all(CONNECTION).iter().cloned().collect();
    let listed = listed.iter().filter_map(|value| value.to_str().ok());
    for name in listed.flat_map(|names| names.split(',')).chain(PER_HOP) {
        headers.remove(name.trim());
    }
}

pub fn prepare_for_route(headers: &mut HeaderMap) {
    remove_per_hop(headers);
    for name in OVERRIDES {
        headers.remove(name);
    }
    // An echoed secret could not be found in a slice of an answer, or in a compressed one.
    headers.remove(http::header::RANGE);
    headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
}

/// What the credential headers hold, without any scheme.
pub fn credentials(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    CREDENTIAL
        .into_iter()
        .flat_map(|name| headers.get_all(name))
        .filter_map(|value| Some(split_scheme(value)?.1))
}

pub fn with_secret(
    headers: &HeaderMap,
    placeholder: &str,
    secret: &SecretString,
) -> Result<HeaderMap, Refusal> {
    let mut headers = headers.clone();
    for (name, value) in &mut headers {
        if CREDENTIAL.contains(&name.as_str())
            && let Some((scheme, credential)) = split_scheme(value)
            && credential == placeholder
        {
            *value = HeaderValue::try_from(format!("{scheme}{}", secret.expose_secret()))
                .map_err(|_| Refusal::UnsendableCredential)?;
            value.set_sensitive(true);
        }
    }
    Ok(headers)
}

/// `Bearer abc` gives `Bearer ` and `abc`.
fn split_scheme(value: &HeaderValue) -> Option<(&str, &str)> {
    let value = value.to_str().ok()?;
    let credential = value
        .split_once(' ')
        .map_or(value, |(_, rest)| rest.trim_start());
    Some(value.split_at(value.len() - credential.len()))
}

pub fn is_compressed(headers: &HeaderMap) -> bool {
    headers
        .get_all(CONTENT_ENCODING)
        .iter()
        .any(|value| !value.is_empty() && !value.as_bytes().eq_ignore_ascii_case(b"identity"))
}
