//! Which requests carry a credential, and where they go.

use std::sync::Arc;

use anyhow::{Context, ensure};
use async_trait::async_trait;
use percent_encoding::percent_decode;
use secrecy::SecretString;
use tokio_rustls::TlsAcceptor;
use url::Url;

use crate::address::{Origin, parse_host};
use crate::authority::Authority;
use crate::named_secrets::NamedSecret;
use crate::refusal::Refusal;

/// A path that still changes after being decoded this often is refused.
const DECODING_ROUNDS: usize = 4;

#[derive(Clone)]
pub struct Route {
    /// `http://127.0.0.1:3128/NAME/REST` goes to `upstream` + `REST`.
    pub name: String,
    /// A base URL, which may have a path.
    pub upstream: Url,
    /// A host whose TLS ends at the gateway. Requests under `upstream`'s path take this route;
    /// the others go to the host itself, without the credential, if the policy admits it.
    pub intercept: Option<String>,
    /// An administrator saved `upstream`, so it may be a loopback or private address.
    pub private: bool,
    pub placeholder: String,
    pub credential: Arc<dyn Credential>,
}

/// Calls of `secret` and `renew` run to their end even if the client leaves or the endpoint closes,
/// since a refresh that is cut short loses a single-use token.
#[async_trait]
pub trait Credential: Send + Sync {
    /// Asked on every request. `None` answers it with 401.
    async fn secret(&self) -> Option<SecretString>;
    /// Asked after a 401. With `Some`, the request is sent once more.
    async fn renew(&self, rejected: &SecretString) -> Option<SecretString>;
    /// The outcome of a request that held the placeholder, as soon as its final status is known.
    /// One without the placeholder says nothing about the credential, and is not reported.
    fn answered(&self, _answer: Answer<'_>) -> Option<Tap> {
        None
    }

    /// Other paths of an intercepted host go without the credential, as the policy admits.
    fn covers(&self, _path: &str) -> bool {
        true
    }

    /// With any, the route takes only requests that hold one of their placeholders, and swaps those.
    fn named_secrets(&self) -> &[NamedSecret] {
        &[]
    }

    /// How to change the whole answer to a request for `url`, if it holds a credential of its own.
    fn rewriter(&self, _url: &Url) -> Option<Rewriter> {
        None
    }

    /// Whether bodies pass as they come, at any size. They cannot be sent a second time then.
    fn streams(&self) -> bool {
        false
    }

    /// Asked before anything is sent. It may wait for a person; an error is the sentence of a 403.
    async fn permit(&self, _request: Preview<'_>) -> Result<(), &'static str> {
        Ok(())
    }

    /// What to answer in place of that 403, where the client's protocol has its own way to refuse.
    fn refusal(&self, _request: Preview<'_>, _why: &str) -> Option<http::Response<Vec<u8>>> {
        None
    }
}

/// `None` withholds an answer that it cannot read.
pub type Rewriter = fn(&Url, &[u8]) -> Option<Vec<u8>>;

pub struct Preview<'a> {
    pub method: &'a http::Method,
    pub url: &'a Url,
    pub headers: &'a http::HeaderMap,
    /// At least the first 64 KiB.
    pub body_start: &'a [u8],
    pub is_whole: bool,
}

pub struct Answer<'a> {
    pub method: &'a http::Method,
    pub url: &'a Url,
    pub request_bytes: usize,
    pub result: Result<(u16, &'a http::HeaderMap), &'a Refusal>,
}

/// Sees each piece of an answer's body, and is dropped when that ends or is no longer read.
pub type Tap = Box<dyn FnMut(&[u8]) + Send + Sync>;

impl Route {
    fn base_path(&self) -> &str {
        self.upstream.path().trim_end_matches('/')
    }

    /// `rest` is empty or starts with a slash.
    pub(crate) fn url(&self, rest: &str, query: Option<&str>) -> Result<Url, Refusal> {
        if could_climb(rest) {
            return Err(Refusal::ClimbingPath);
        }
        let mut url = self.upstream.clone();
        url.set_path(&format!("{}{rest}", self.base_path()));
        match (self.upstream.query(), query) {
            (Some(fixed), Some(query)) => url.set_query(Some(&format!("{fixed}&{query}"))),
            (fixed, query) => url.set_query(fixed.or(query)),
        }
        Ok(url)
    }
}

/// Servers differ in how often they decode and what they trim, so every reading is checked.
fn could_climb(path: &str) -> bool {
    let mut path = path.as_bytes().to_vec();
    for _ in 0..DECODING_ROUNDS {
        // A URL parser drops these, which can join the parts of an escape.
        let decoded = percent_decode(&path).filter(|byte| !b"\t\r\n".contains(byte));
        let decoded: Vec<u8> = decoded.collect();
        if decoded == path {
            return path.contains(&b'\\') || path.split(|byte| *byte == b'/').any(is_dot_segment);
        }
        path = decoded;
    }
    true
}

fn is_dot_segment(segment: &[u8]) -> bool {
    let name = segment
        .split(|byte| b";?#\0".contains(byte))
        .next()
        .unwrap_or_default();
    name.contains(&b'.') && name.iter().all(|byte| *byte == b'.' || *byte <= b' ')
}

/// An endpoint's routes.
pub struct Routes(Vec<Entry>);

struct Entry {
    route: Route,
    intercepted: Vec<Origin>,
    acceptor: Option<TlsAcceptor>,
}

impl Routes {
    pub fn new(routes: Vec<Route>, authority: &Authority) -> anyhow::Result<Self> {
        let mut entries: Vec<Entry> = Vec::new();
        for route in routes {
            let name = route.name.clone();
            ensure!(
                entries.iter().all(|entry| entry.route.name != name),
                "two routes are named {name:?}"
            );
            entries.push(Entry::new(route, authority).with_context(|| format!("route {name:?}"))?);
        }
        Ok(Self(entries))
    }

    /// The route that a path on the gateway's own address names, and the rest of the path.
    pub fn named<'a>(&self, path: &'a str) -> Option<(&Route, &'a str)> {
        let path = path.strip_prefix('/')?;
        self.0
            .iter()
            .find_map(|entry| Some((&entry.route, below(&entry.route.name, path)?)))
    }

    /// The most specific route that takes this request to an origin, and the rest of the path.
    pub fn intercepting<'a>(
        &self,
        origin: &Origin,
        uri: &'a http::Uri,
        headers: &http::HeaderMap,
    ) -> Option<(&Route, &'a str)> {
        let path = uri.path();
        let takes = |route: &Route| match route.credential.named_secrets() {
            [] => route.credential.covers(path),
            secrets => secrets.iter().any(|it| it.is_in(headers, uri.query())),
        };
        self.at(origin)
            .filter_map(|entry| Some((&entry.route, below(entry.route.base_path(), path)?)))
            .filter(|(route, _)| takes(route))
            .min_by_key(|(route, rest)| (route.credential.named_secrets().is_empty(), rest.len()))
    }

    /// `Some` if the origin is intercepted.
    pub fn acceptor(&self, origin: &Origin) -> Option<&TlsAcceptor> {
        self.at(origin).find_map(|entry| entry.acceptor.as_ref())
    }

    fn at(&self, origin: &Origin) -> impl Iterator<Item = &Entry> + use<'_> {
        let origin = origin.clone();
        self.0
            .iter()
            .filter(move |entry| entry.intercepted.contains(&origin))
    }
}

impl Entry {
    fn new(route: Route, authority: &Authority) -> anyhow::Result<Self> {
        let Route { name, upstream, .. } = &route;
        ensure!(
            !name.is_empty() && !name.contains('/'),
            "the name must be one path segment"
        );
        ensure!(!route.placeholder.is_empty(), "the placeholder is empty");
        ensure!(
            matches!(upstream.scheme(), "http" | "https"),
            "the base URL must start with http:// or https://"
        );
        ensure!(
            upstream.username().is_empty() && upstream.password().is_none(),
            "the base URL must not hold a user name or password"
        );

        let mut intercepted = Vec::new();
        let mut acceptor = None;
        if let Some(host) = &route.intercept {
            let host = parse_host(host).with_context(|| format!("{host:?} is not a host"))?;
            acceptor = Some(authority.acceptor_for(&host)?);
            intercepted.extend([true, false].map(|tls| Origin::new(tls, host.clone(), None)));
            if upstream.host_str().and_then(parse_host).as_ref() == Some(&host) {
                let tls = upstream.scheme() == "https";
                intercepted.push(Origin::new(tls, host, upstream.port()));
            }
        }
        Ok(Self {
            route,
            intercepted,
            acceptor,
        })
    }
}

fn below<'a>(base: &str, path: &'a str) -> Option<&'a str> {
    path.strip_prefix(base)
        .filter(|rest| rest.is_empty() || rest.starts_with('/'))
}
