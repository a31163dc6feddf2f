//! Protects a signed-in browser from other sites: origin checks and security headers.

use std::net::SocketAddr;

use axum::{
    Extension,
    extract::{ConnectInfo, Request, State},
    http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use berth_app::api::request::{Visitor, bearer_token, login_cookie};
use berth_model::{Field, Problem};
use url::Url;

use super::{Failure, Server};
use crate::options::Exposure;

/// For a response that does not set its own. Only pages may run anything.
const DEFAULT_HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; frame-ancestors 'none'; sandbox",
    ),
    ("cache-control", "no-store"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
];

/// Any site can make its own name lead to 127.0.0.1, and would then be Berth's origin in a browser there.
pub async fn check_host(
    State(server): State<Server>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    Extension(visitor): Extension<Visitor>,
    request: Request,
    next: Next,
) -> Response {
    let addressed = Url::parse(&format!("http://{}", visitor.host)).ok();
    let is_own = match (
        addressed.as_ref().and_then(Url::domain),
        &server.exposure.public_url,
    ) {
        (None, _) => true,
        (Some(name), _) if name.trim_end_matches('.').rsplit('.').next() == Some("localhost") => {
            true
        }
        (name, Some(public)) => name == public.domain(),
        (_, None) => server.exposure.trusts(peer.ip()),
    };
    if is_own || !server.is_local {
        return next.run(request).await;
    }
    tracing::warn!(
        host = visitor.host,
        "refused a request for a name that is not this server's; set --public-url if it is"
    );
    let why = "This server does not know that name as its own. Its administrator can set it with --public-url.\n";
    (StatusCode::FORBIDDEN, why).into_response()
}

pub async fn check_origin(
    State(server): State<Server>,
    Extension(visitor): Extension<Visitor>,
    request: Request,
    next: Next,
) -> Response {
    let headers = request.headers();
    let only_reads = request.method().is_safe() && !headers.contains_key(header::UPGRADE);
    if only_reads || is_own(&server.exposure, &visitor, headers) {
        return next.run(request).await;
    }
    tracing::warn!(
        origin = ?headers.get(header::ORIGIN),
        host = visitor.host,
        "refused a request whose Origin is not its Host; have the proxy pass Host on unchanged, or set --public-url",
    );
    let failure = Failure(Problem::Malformed(Field::Request));
    (StatusCode::FORBIDDEN, failure).into_response()
}

fn is_own(exposure: &Exposure, visitor: &Visitor, headers: &HeaderMap) -> bool {
    match headers.get(header::ORIGIN) {
        Some(origin) => is_own_page(exposure, visitor, origin),
        // A browser never adds a bearer token by itself, so this request is not a forged one.
        None => bearer_token(headers).is_some() && login_cookie(headers).is_none(),
    }
}

/// Whether a page of ours, or the person at the address bar, began this navigation.
pub fn is_own_link(exposure: &Exposure, visitor: &Visitor, headers: &HeaderMap) -> bool {
    match (headers.get("sec-fetch-site"), headers.get(header::REFERER)) {
        (Some(site), _) => site == "same-origin" || site == "none",
        // Browsers send `Sec-Fetch-Site` in secure contexts only.
        (None, page) => page.is_some_and(|page| is_own_page(exposure, visitor, page)),
    }
}

fn is_own_page(exposure: &Exposure, visitor: &Visitor, page: &HeaderValue) -> bool {
    let Some(page) = page.to_str().ok().and_then(|page| Url::parse(page).ok()) else {
        return false;
    };
    // Behind a proxy that ends TLS and does not say so, only the browser knows the scheme.
    let scheme = if visitor.uses_https {
        "https"
    } else {
        page.scheme()
    };
    let addressed = Url::parse(&format!("{scheme}://{}", visitor.host)).ok();
    let mut own = addressed.iter().chain(&exposure.public_url);
    own.any(|own| own.origin() == page.origin())
}

pub async fn protect_response(request: Request, next: Next) -> Response {
    let mut response = next.run(request).await;
    for (name, value) in DEFAULT_HEADERS {
        let entry = response.headers_mut().entry(HeaderName::from_static(name));
        entry.or_insert(HeaderValue::from_static(value));
    }
    response
}
