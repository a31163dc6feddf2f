//! Secrets that a workspace holds as variables. Their clients put them into any header that
//! names a credential, into a Basic login, or into such a parameter of the query.
//!
//! Nowhere else is a placeholder swapped: a service may store or echo other fields in forms that
//! no scrubbing would find.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, HeaderName, HeaderValue};
use secrecy::{ExposeSecret, SecretString};
use url::form_urlencoded::byte_serialize;

use crate::refusal::Refusal;
use crate::scrub::Scrubber;

const CREDENTIAL_WORDS: [&str; 5] = ["auth", "key", "password", "secret", "token"];

pub struct NamedSecret {
    pub name: String,
    /// Of characters that a URL leaves as they are.
    pub placeholder: String,
    pub value: SecretString,
}

impl NamedSecret {
    pub fn is_in(&self, headers: &HeaderMap, query: Option<&str>) -> bool {
        let mut headers = headers.iter();
        headers.any(|(name, value)| self.swapped_header(name, value).is_some())
            || query.is_some_and(|query| self.swapped_query(query) != query)
    }

    pub(crate) fn put_into(&self, request: &mut reqwest::Request) -> Result<(), Refusal> {
        for (name, value) in request.headers_mut() {
            if let Some(swapped) = self.swapped_header(name, value) {
                *value = swapped.try_into().or(Err(Refusal::UnsendableCredential))?;
                value.set_sensitive(true);
            }
        }
        let query = request.url().query().map(|query| self.swapped_query(query));
        request.url_mut().set_query(query.as_deref());
        Ok(())
    }

    /// `headers` are the client's. A Basic login is the secret in a spelling of its own.
    pub(crate) fn teach(&self, scrubber: &mut Scrubber, headers: &HeaderMap) {
        scrubber.add(self.value.expose_secret(), &self.placeholder);
        for (name, value) in headers {
            let swapped = self.swapped_header(name, value).unwrap_or_default();
            if let Some(login) = basic_login(&swapped) {
                scrubber.add(login, &self.placeholder);
            }
        }
    }

    fn swapped_header(&self, name: &HeaderName, value: &HeaderValue) -> Option<String> {
        let swapped = |text: &str| {
            let holds = text.contains(&self.placeholder);
            holds.then(|| text.replacen(&self.placeholder, self.value.expose_secret(), 1))
        };
        let value = (value.to_str().ok()).filter(|_| names_credential(name.as_str()))?;
        swapped(value).or_else(|| {
            let login = BASE64_STANDARD.decode(basic_login(value)?).ok()?;
            let login = swapped(str::from_utf8(&login).ok()?)?;
            Some(format!("Basic {}", BASE64_STANDARD.encode(login)))
        })
    }

    fn swapped_query(&self, query: &str) -> String {
        let pairs = query.split('&').map(|pair| match pair.split_once('=') {
            Some((name, value)) if value == self.placeholder && names_credential(name) => {
                let secret = byte_serialize(self.value.expose_secret().as_bytes());
                format!("{name}={}", String::from_iter(secret))
            }
            _ => pair.to_owned(),
        });
        Vec::from_iter(pairs).join("&")
    }
}

pub(crate) fn names_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    CREDENTIAL_WORDS.iter().any(|word| name.contains(word))
}

fn basic_login(value: &str) -> Option<&str> {
    let (scheme, login) = value.split_once(' ')?;
    scheme.eq_ignore_ascii_case("basic").then(|| login.trim())
}
