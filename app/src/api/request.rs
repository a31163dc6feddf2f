//! Who is behind the request that is being served.

use std::net::{IpAddr, SocketAddr};

use axum::{
    extract::ConnectInfo,
    http::{HeaderMap, HeaderValue, header, request::Parts},
};
use axum_extra::extract::CookieJar;
use berth_engine::{Caller, Engine, LOGIN_LIFETIME};
use berth_model::Problem;
use leptos::prelude::*;
use leptos_axum::ResponseOptions;

const LOGIN_COOKIE: &str = "berth_login";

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
    let cookies = CookieJar::from_headers(headers);
    Some(cookies.get(LOGIN_COOKIE)?.value().to_owned())
}

pub(super) fn engine() -> Result<Engine, Problem> {
    context()
}

pub(super) fn peer() -> Result<IpAddr, Problem> {
    let parts = context::<Parts>()?;
    let address = parts.extensions.get::<ConnectInfo<SocketAddr>>();
    Ok(address.ok_or_else(outside_request)?.ip())
}

/// `None` removes the cookie.
pub(super) fn set_login_cookie(token: Option<&str>) -> Result<(), Problem> {
    // Behind a proxy that ends TLS, only the browser knows the page's scheme.
    let parts = context::<Parts>()?;
    let origin = parts.headers.get(header::ORIGIN);
    let https = origin.is_some_and(|origin| origin.as_bytes().starts_with(b"https://"));
    let cookie = format!(
        "{LOGIN_COOKIE}={}; Path=/; Max-Age={}; HttpOnly; SameSite=Lax{}",
        token.unwrap_or_default(),
        token.map_or(0, |_| LOGIN_LIFETIME.as_secs()),
        if https { "; Secure" } else { "" },
    );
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
