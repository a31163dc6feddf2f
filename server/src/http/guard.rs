//! What stands between other sites and a signed-in browser.

use std::time::Instant;

use axum::{
    extract::Request,
    http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use berth_app::api::request::{bearer_token, login_cookie};
use berth_model::{Field, Problem};
use url::Url;

use super::Failure;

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

pub async fn check_origin(request: Request, next: Next) -> Response {
    let headers = request.headers();
    let only_reads = request.method().is_safe() && !headers.contains_key(header::UPGRADE);
    if only_reads || is_own(headers) {
        return next.run(request).await;
    }
    tracing::warn!(
        origin = ?headers.get(header::ORIGIN),
        host = ?headers.get(header::HOST),
        "refused a request whose Origin is not its Host; a proxy must pass Host on unchanged",
    );
    (
        StatusCode::FORBIDDEN,
        Failure(Problem::Malformed(Field::Request)),
    )
        .into_response()
}

fn is_own(headers: &HeaderMap) -> bool {
    let Some(origin) = headers.get(header::ORIGIN) else {
        // No browser adds a token by itself.
        return bearer_token(headers).is_some() && login_cookie(headers).is_none();
    };
    let matches_host = || {
        let origin = Url::parse(origin.to_str().ok()?).ok()?;
        let host = headers.get(header::HOST)?.to_str().ok()?;
        let own = Url::parse(&format!("{}://{host}", origin.scheme())).ok()?;
        Some(origin.origin() == own.origin())
    };
    matches_host() == Some(true)
}

pub async fn protect_response(request: Request, next: Next) -> Response {
    // The path alone: a query may hold the setup token or a file's name.
    let (method, path) = (request.method().clone(), request.uri().path().to_owned());
    let started = Instant::now();
    let mut response = next.run(request).await;
    tracing::debug!(%method, path, status = response.status().as_u16(), took = ?started.elapsed(), "request");
    for (name, value) in DEFAULT_HEADERS {
        let entry = response.headers_mut().entry(HeaderName::from_static(name));
        entry.or_insert(HeaderValue::from_static(value));
    }
    response
}
