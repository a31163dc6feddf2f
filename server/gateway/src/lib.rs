//! A workspace's only way out.
//!
//! Each container gets a [`ProxyEndpoint`], a Unix socket that speaks HTTP proxy. A request on a [`Route`]
//! has its placeholder swapped for the real credential; anything else passes only if the endpoint's
//! [`Policy`] admits the host. The crate knows nothing of bots, chats or storage.

mod address;
mod authority;
mod connection;
mod endpoint;
mod folders;
mod headers;
mod key_store;
mod named_secrets;
mod policy;
mod proxy;
mod query_keys;
mod refusal;
mod route;
mod routed;
mod scrub;
mod upstream;

use std::sync::Arc;

use anyhow::Context;

pub use crate::address::{is_public, parse_host};
pub use crate::endpoint::{CONNECTION_LIMIT, ProxyEndpoint};
pub use crate::named_secrets::NamedSecret;
pub use crate::policy::{Admission, Policy};
pub use crate::query_keys::{QUERY_MASK, masked_parameter};
pub use crate::refusal::Refusal;
pub use crate::route::{Answer, Credential, Preview, Rewriter, Route, Tap};
pub use crate::routed::BODY_LIMIT;
pub use crate::scrub::{SHORTEST_SECRET, Scrubber};

use crate::address::Reach;
use crate::authority::Authority;
use crate::connection::Rules;
use crate::folders::Folders;
use crate::route::Routes;
use crate::upstream::Upstream;

#[derive(Clone)]
pub struct Gateway {
    authority: Arc<Authority>,
    folders: Arc<Folders>,
    upstream: Upstream,
}

impl Gateway {
    /// Makes a private CA, which lives in memory until the process ends.
    pub fn new() -> anyhow::Result<Self> {
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but needs no large C build"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        // Fails only when a provider is installed already.
        let _ = provider.as_ref().clone().install_default();

        let roots = rustls_native_certs::load_native_certs();
        for error in &roots.errors {
            tracing::warn!(%error, "could not load some of the host's root certificates");
        }
        if roots.certs.is_empty() {
            tracing::warn!("the host has no root certificates; install ca-certificates for HTTPS");
        }
        let authority = Authority::new(&roots.certs, provider.clone());
        Ok(Self {
            authority: Arc::new(authority.context("making the gateway's CA")?),
            folders: Arc::new(Folders::new().context("making the gateway's socket folder")?),
            upstream: Upstream::new(roots.certs, provider)?,
        })
    }

    /// What a workspace should trust, as PEM: the private CA and the host's public roots.
    pub fn trust_bundle(&self) -> Arc<[u8]> {
        self.authority.trust_bundle()
    }

    /// The same as a Java key store, since a JVM reads no PEM.
    pub fn java_trust_store(&self) -> Arc<[u8]> {
        self.authority.java_trust_store()
    }

    /// Starts serving a new endpoint on the current Tokio runtime.
    pub fn open(
        &self,
        routes: Vec<Route>,
        policy: Arc<dyn Policy>,
    ) -> anyhow::Result<ProxyEndpoint> {
        let rules = Rules {
            routes: Routes::new(routes, &self.authority)?,
            policy,
            upstream: self.upstream.clone(),
            refusals: Default::default(),
            body_budget: tokio::sync::Semaphore::new(routed::BODY_BUDGET),
        };
        ProxyEndpoint::open(self.folders.clone(), rules)
    }

    /// A client for Berth's own requests to `url`, under a route's address rules. `None` if the
    /// address itself breaks them; a name is checked each time that it is resolved.
    pub async fn client(&self, url: &url::Url, private: bool) -> Option<reqwest::Client> {
        let client = self.upstream.client(url, Reach::of_route(private)).await;
        client.ok().cloned()
    }
}
