//! Outgoing connections. Every name is resolved here, and only the checked addresses are dialled.

use std::error::Error;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Client, Request, Response};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use url::{Host, Url};

use crate::address::{Origin, Reach};
use crate::proxy::{self, Proxy};
use crate::refusal::Refusal;

const CONNECT_TIME: Duration = Duration::from_secs(20);
/// How long one address may keep the next from being tried (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(250);

/// Two pools, so that a connection to a private address is never reused by a public request.
#[derive(Clone)]
pub struct Upstream {
    public: Client,
    anywhere: Client,
    /// For what goes through the server's own proxy, which resolves names itself.
    proxied: Client,
    proxy: Arc<Proxy>,
}

impl Upstream {
    pub fn new(
        roots: Vec<CertificateDer<'static>>,
        provider: Arc<CryptoProvider>,
    ) -> anyhow::Result<Self> {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots);
        let tls = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_root_certificates(store)
            .with_no_client_auth();
        let builder = || {
            Client::builder()
                .tls_backend_preconfigured(tls.clone())
                .no_decompression()
                .redirect(reqwest::redirect::Policy::none())
                .http1_only()
                .tcp_nodelay(true)
                .connect_timeout(CONNECT_TIME)
                .pool_max_idle_per_host(16)
        };
        let direct = |reach: Reach| builder().dns_resolver(reach).no_proxy().build();
        Ok(Self {
            public: direct(Reach::Public)?,
            anywhere: direct(Reach::Anywhere)?,
            proxied: builder().build()?,
            proxy: Arc::new(Proxy::from_environment()),
        })
    }

    pub async fn client(&self, url: &Url, reach: Reach) -> Result<&Client, Refusal> {
        let host = url.host().ok_or(Refusal::Malformed)?.to_owned();
        let origin = Origin::new(url.scheme() == "https", host, url.port());
        if self.proxy.for_origin(&origin).is_some() {
            check_for_proxy(&origin.host, reach).await?;
            return Ok(&self.proxied);
        }
        // A client asks its resolver about names only.
        if !matches!(origin.host, Host::Domain(_)) {
            resolve(&origin.host, 0, reach).await?;
        }
        Ok(match reach {
            Reach::Public => &self.public,
            Reach::Anywhere => &self.anywhere,
        })
    }

    pub async fn send(&self, request: Request, reach: Reach) -> Result<Response, Refusal> {
        let host = request.url().host_str().unwrap_or_default().to_owned();
        let client = self.client(request.url(), reach).await?;
        let response = client.execute(request).await;
        response.map_err(|error| explain(&host, error))
    }

    /// A tunnel counts as HTTPS for the choice of a proxy.
    pub async fn dial(&self, origin: &Origin, reach: Reach) -> Result<TcpStream, Refusal> {
        let Origin { host, port, .. } = origin;
        let connect = async {
            let Some(proxy) = self.proxy.for_origin(origin) else {
                return dial_directly(host, *port, reach).await;
            };
            check_for_proxy(host, reach).await?;
            proxy::tunnel(&proxy, origin).await
        };
        tokio::time::timeout(CONNECT_TIME, connect)
            .await
            .map_err(|_| Refusal::unreachable(host, "the connection timed out"))?
    }
}

/// The proxy may pick any of the host's addresses, so all must be within reach. Where only the proxy
/// can resolve public names, a name is left to it, unless it has no domain.
async fn check_for_proxy(host: &Host, reach: Reach) -> Result<(), Refusal> {
    let is_allowed = match (look_up(host, 0).await, host) {
        (Ok(addresses), _) => addresses.iter().all(|address| reach.allows(address.ip())),
        (Err(_), host) => reach == Reach::Anywhere || host.to_string().contains('.'),
    };
    is_allowed
        .then_some(())
        .ok_or_else(|| Refusal::NotPublic(host.to_string()))
}

/// Finds the root cause; the outer errors only say that a request failed.
fn explain(host: impl ToString, error: reqwest::Error) -> Refusal {
    let error = error.without_url();
    let mut cause: &(dyn Error + 'static) = &error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    match cause.downcast_ref::<Refusal>() {
        Some(refusal) => refusal.clone(),
        None => Refusal::unreachable(host, cause),
    }
}

async fn dial_directly(host: &Host, port: u16, reach: Reach) -> Result<TcpStream, Refusal> {
    let mut waiting = resolve(host, port, reach).await?.into_iter();
    let mut attempts = FuturesUnordered::new();
    loop {
        attempts.extend(waiting.next().map(TcpStream::connect));
        if let Ok(Some(attempt)) = tokio::time::timeout(HEAD_START, attempts.next()).await {
            match attempt.and_then(|stream| stream.set_nodelay(true).map(|()| stream)) {
                Ok(stream) => return Ok(stream),
                Err(error) if attempts.is_empty() && waiting.len() == 0 => {
                    return Err(Refusal::unreachable(host, error));
                }
                Err(error) => tracing::debug!(%host, %error, "one address did not connect"),
            }
        }
    }
}

async fn look_up(host: &Host, port: u16) -> Result<Vec<SocketAddr>, Refusal> {
    Ok(match host {
        Host::Ipv4(address) => vec![(*address, port).into()],
        Host::Ipv6(address) => vec![(*address, port).into()],
        Host::Domain(name) => tokio::net::lookup_host((name.as_str(), port))
            .await
            .map_err(|error| Refusal::unreachable(host, error))?
            .collect(),
    })
}

/// The host's addresses that are within reach; never empty.
async fn resolve(host: &Host, port: u16, reach: Reach) -> Result<Vec<SocketAddr>, Refusal> {
    let mut addresses = look_up(host, port).await?;
    addresses.retain(|address| reach.allows(address.ip()));
    if addresses.is_empty() {
        return Err(Refusal::NotPublic(host.to_string()));
    }
    Ok(addresses)
}

impl Resolve for Reach {
    fn resolve(&self, name: Name) -> Resolving {
        let reach = *self;
        let host = Host::Domain(name.as_str().to_owned());
        Box::pin(async move {
            // The client fills in the URL's port.
            let addresses = resolve(&host, 0, reach).await?;
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}
