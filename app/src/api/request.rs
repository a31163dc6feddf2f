//! Who is behind the request that is being served.

use std::net::IpAddr;

use axum::http::{HeaderMap, HeaderValue, header, request::Parts};
use axum_extra::extract::CookieJar;
use berth_engine::{Caller, Engine, LOGIN_LIFETIME};
use berth_model::Problem;
use leptos::prelude::*;
use leptos_axum::ResponseOptions;

use crate::paths::base;

const LOGIN_COOKIE: &str = "berth_login";

/// The far end of a request, as the connection or a trusted proxy tells it.
#[derive(Clone)]
pub struct Visitor {
    pub address: IpAddr,
    /// The host and port that the browser addressed.
    pub host: String,
    pub uses_https: bool,
}

pub async fn caller() -> Result<Caller, Problem> {
    authenticate(&engine()?, &context::<Parts>()?.headers).await
}

pub async fn authenticate(engine: &Engine, headers: &HeaderMap) -> Result<Caller, Problem> {
    let token = bearer_token(headers).or_else(|| login_cookie(headers));
    engine.caller(&token.ok_or(Problem::SignedOut)?).await
}

pub fn bearer_token(headers: &HeaderMap) -> Option<String> {
    let value = headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, token) = value.split_once(' ')?;
    scheme
        .eq_ignore_ascii_case("bearer")
        .then(|| token.trim().to_owned())
}

pub fn login_cookie(headers: &HeaderMap) -> Option<String> {
    cookie(headers, LOGIN_COOKIE)
}

pub fn cookie(headers: &HeaderMap, name: &str) -> Option<String> {
    let cookies = CookieJar::from_headers(headers);
    Some(cookies.get(name)?.value().to_owned())
}

/// The value of a `Set-Cookie` header.
pub fn set_cookie(name: &str, value: &str, path: &str, seconds: u64, https: bool) -> String {
    let secure = if https { "; Secure" } else { "" };
    format!("{name}={value}; Path={path}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}")
}

/// As [`set_cookie`]. `None` removes the login.
pub fn set_login(token: Option<&str>, https: bool) -> String {
    let seconds = token.map_or(0, |_| LOGIN_LIFETIME.as_secs());
    let path = format!("{}/", base());
    let value = token.unwrap_or_default();
    set_cookie(LOGIN_COOKIE, value, &path, seconds, https)
}

pub(super) fn engine() -> Result<Engine, Problem> {
    context()
}

pub(super) fn visitor() -> Result<Visitor, Problem> {
    let visitor = context::<Parts>()?.extensions.remove();
    visitor.ok_or_else(outside_request)
}

/// `None` removes the cookie.
pub(super) fn set_login_cookie(token: Option<&str>) -> Result<(), Problem> {
    // Behind a proxy that ends TLS and does not say so, only the browser knows the page's scheme.
    let parts = context::<Parts>()?;
    let origin = parts.headers.get(header::ORIGIN);
    let https = origin.is_some_and(|origin| origin.as_bytes().starts_with(b"https://"));
    let cookie = set_login(token, https || visitor()?.uses_https);
    let cookie = HeaderValue::try_from(cookie).map_err(|_| Problem::SignedOut)?;
    context::<ResponseOptions>()?.append_header(header::SET_COOKIE, cookie);
    Ok(())
}

/// Leptos also runs components with no request, to list their routes.
fn context<T: Clone + 'static>() -> Result<T, Problem> {
    use_context().ok_or_else(outside_request)
}

fn outside_request() -> Problem {
    Problem::Internal {
        reference: "no-request".to_owned(),
    }
}
