//! The routes that begin and finish a sign-in through the OpenID Connect provider.

use axum::{
    Extension, Router,
    extract::{Query, State},
    http::{HeaderMap, header},
    response::{AppendHeaders, IntoResponse, Redirect, Response},
    routing::get,
};
use berth_app::{
    api::request::{Visitor, authenticate, cookie, set_cookie, set_login},
    paths::{at, base},
};
use berth_engine::{SIGN_ON_SECONDS, SignOnRefusal, SignOnReturn};
use berth_model::Problem;
use serde::Deserialize;

use super::{Failure, Server, guard};

const TICKET_COOKIE: &str = "berth_sign_on";
/// The return address travels in a cookie, which holds 4 KB.
const LONGEST_NEXT: usize = 1024;

pub fn router() -> Router<Server> {
    Router::new()
        .route("/oidc/start", get(start))
        .route("/oidc/callback", get(callback))
}

#[derive(Deserialize)]
struct Start {
    next: Option<String>,
    link: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Callback {
    state: String,
    code: String,
    error: Option<String>,
}

async fn start(
    State(server): State<Server>,
    Extension(visitor): Extension<Visitor>,
    Query(Start { next, link }): Query<Start>,
    headers: HeaderMap,
) -> Result<Response, Failure> {
    server.engine.sign_on_name().ok_or(Problem::NotFound)?;
    let mut links = None;
    if link.is_some() {
        // Another site must not be able to tie an identity to whoever visits it.
        let caller = authenticate(&server.engine, &headers).await.ok();
        links = caller.filter(|_| guard::is_own_link(&server.exposure, &visitor, &headers));
        if links.is_none() {
            let reason = anyhow::anyhow!("linking begins on Berth's own page, signed in");
            return Ok(refuse(reason.into()).into_response());
        }
    }
    let fallback = if links.is_some() {
        "/settings/account"
    } else {
        "/"
    };
    let next = own_path(next.as_deref().unwrap_or_default()).unwrap_or(fallback);
    let begun = server.engine.begin_sign_on(next.to_owned(), links.as_ref());
    Ok(match begun.await {
        Ok(begun) => {
            let ticket = ticket_cookie(&begun.ticket, SIGN_ON_SECONDS as u64, &visitor);
            ([(header::SET_COOKIE, ticket)], Redirect::to(&begun.address)).into_response()
        }
        Err(refusal) => refuse(refusal).into_response(),
    })
}

async fn callback(
    State(server): State<Server>,
    Extension(visitor): Extension<Visitor>,
    Query(Callback { state, code, error }): Query<Callback>,
    headers: HeaderMap,
) -> Result<Response, Failure> {
    server.engine.sign_on_name().ok_or(Problem::NotFound)?;
    if let Some(error) = error {
        tracing::warn!("the sign-on provider answered {:.80}", format!("{error:?}"));
    }
    let back = SignOnReturn {
        ticket: cookie(&headers, TICKET_COOKIE).unwrap_or_default(),
        state,
        code,
        peer: visitor.address,
    };
    let mut cookies = vec![ticket_cookie("", 0, &visitor)];
    let caller = authenticate(&server.engine, &headers).await.ok();
    let onward = match server.engine.finish_sign_on(back, caller.as_ref()).await {
        Ok(signed_on) => {
            let login = |token: String| set_login(Some(&token), visitor.uses_https);
            cookies.extend(signed_on.login.map(login));
            Redirect::to(&at(signed_on.next))
        }
        Err(refusal) => refuse(refusal),
    };
    let cookies = cookies.into_iter().map(|each| (header::SET_COOKIE, each));
    Ok((AppendHeaders(cookies), onward).into_response())
}

fn ticket_cookie(ticket: &str, seconds: u64, visitor: &Visitor) -> String {
    let path = format!("{}/oidc", base());
    set_cookie(TICKET_COOKIE, ticket, &path, seconds, visitor.uses_https)
}

/// Browsers read `//host` and `/\host` as another site.
fn own_path(path: &str) -> Option<&str> {
    let is_own = path.starts_with('/')
        && !path.starts_with("//")
        && path.len() <= LONGEST_NEXT
        && path
            .bytes()
            .all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    is_own.then_some(path)
}

fn refuse(refusal: SignOnRefusal) -> Redirect {
    tracing::warn!("refused a single sign-on: {refusal}");
    let reason = match refusal {
        SignOnRefusal::Failed(_) => "failed",
        SignOnRefusal::Unknown(_) => "unknown",
        SignOnRefusal::Disabled(_) => "disabled",
    };
    Redirect::to(&at(format!("/login?sign_on={reason}")))
}
