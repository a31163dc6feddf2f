//! Who a request is from and where it was addressed, seen through the trusted proxies.

use std::net::{IpAddr, SocketAddr};

use axum::{
    extract::{ConnectInfo, Request, State},
    http::{HeaderMap, header},
};
use berth_app::api::request::Visitor;
use url::Url;

use super::Server;
use crate::options::Exposure;

pub async fn identify(
    State(server): State<Server>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    mut request: Request,
) -> Request {
    let visitor = visitor(&server.exposure, peer.ip(), request.headers());
    request.extensions_mut().insert(visitor);
    request
}

fn visitor(exposure: &Exposure, peer: IpAddr, headers: &HeaderMap) -> Visitor {
    let forwarded = |name: &'static str| {
        let lines = headers.get_all(name).into_iter();
        let lines = lines.filter(move |_| exposure.trusts(peer));
        let items = lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b','));
        items.map(|item| str::from_utf8(item).unwrap_or_default().trim())
    };

    // Each proxy appends its peer's address. Entries to the left of the first untrusted address
    // may be forged.
    let mut address = peer;
    for hop in forwarded("x-forwarded-for").rev() {
        let with_port = || Some(hop.parse::<SocketAddr>().ok()?.ip());
        match hop.parse().ok().or_else(with_port) {
            Some(hop) if exposure.trusts(address) => address = hop,
            _ => break,
        }
    }

    let host = forwarded("x-forwarded-host")
        .next()
        .or_else(|| headers.get(header::HOST)?.to_str().ok())
        .unwrap_or_default();
    let scheme = forwarded("x-forwarded-proto").next().unwrap_or_default();
    let is_public_https = |public: &Url| {
        Url::parse(&format!("https://{host}")).is_ok_and(|own| own.origin() == public.origin())
    };
    Visitor {
        address: address.to_canonical(),
        host: host.to_owned(),
        uses_https: scheme.eq_ignore_ascii_case("https")
            || exposure.public_url.as_ref().is_some_and(is_public_https),
    }
}
