//! The proxy that the server itself sits behind, by `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`.

use hyper_util::client::legacy::connect::{HttpConnector, proxy::Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use tokio::net::TcpStream;
use tower::ServiceExt;
use url::Host;

use crate::address::Origin;
use crate::refusal::Refusal;

pub struct Proxy(Matcher);

impl Proxy {
    pub fn from_environment() -> Self {
        Self(Matcher::from_env())
    }

    /// Loopback means this server, which no proxy can reach.
    pub fn for_origin(&self, origin: &Origin) -> Option<Intercept> {
        let is_loopback = match &origin.host {
            Host::Ipv4(address) => address.is_loopback(),
            Host::Ipv6(address) => address.is_loopback(),
            Host::Domain(name) => name == "localhost",
        };
        (!is_loopback).then(|| self.0.intercept(&uri(origin)?))?
    }
}

pub async fn tunnel(proxy: &Intercept, origin: &Origin) -> Result<TcpStream, Refusal> {
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    let mut tunnel = Tunnel::new(proxy.uri().clone(), connector);
    if let Some(login) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(login.clone());
    }
    match tunnel.oneshot(uri(origin).ok_or(Refusal::Malformed)?).await {
        Ok(stream) => Ok(stream.into_inner()),
        Err(error) => {
            let cause = format!("the server's proxy failed: {:#}", anyhow::anyhow!(error));
            Err(Refusal::unreachable(&origin.host, cause))
        }
    }
}

fn uri(origin: &Origin) -> Option<http::Uri> {
    origin.url("/")?.as_str().parse().ok()
}
