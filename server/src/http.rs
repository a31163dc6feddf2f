//! Every route, and what they share.

mod api;
mod assets;
mod failure;
mod files;
mod forwarded;
mod guard;
mod installable;
mod mcp_callback;
mod metrics;
mod pages;
mod project_files;
mod scripting;
mod sign_on;
mod socket;
mod spans;
mod terminal;

use std::sync::Arc;

use axum::{
    Router,
    extract::{DefaultBodyLimit, FromRequestParts, OriginalUri, Request, State},
    http::{StatusCode, Uri, request::Parts},
    middleware::{Next, from_fn, from_fn_with_state, map_request, map_request_with_state},
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use berth_app::{
    api::request::authenticate,
    paths::{at, base},
};
use berth_engine::{Caller, Engine};
use berth_model::Problem;
use failure::Failure;
use tokio_util::sync::CancellationToken;
use tower_http::compression::CompressionLayer;

use crate::options::Exposure;

#[derive(Clone)]
pub struct Server {
    pub engine: Engine,
    pub stopping: CancellationToken,
    pub exposure: Arc<Exposure>,
    /// It listens on a loopback address.
    pub is_local: bool,
}

pub fn router(server: Server, metrics_token: Option<&str>) -> Router {
    spans::follow_leptos_tasks();
    berth_app::assets::set_root(&at(assets::ROOT));
    let mut routes = pages::router(&server)
        // It has limits of its own.
        .route(
            "/api/{name}",
            post(api::call).layer(DefaultBodyLimit::disable()),
        )
        .route("/chats/{chat}/outputs/{entry}", get(files::tool_output))
        .layer(CompressionLayer::new())
        .route("/healthz", get(health))
        .route("/assets/{hash}/{*name}", get(assets::serve))
        .route("/socket", get(socket::open))
        .route("/bots/{bot}/terminal/socket", get(terminal::open))
        .route("/bots/{bot}/attachments", post(files::upload))
        .route("/bots/{bot}/attachments/{attachment}", get(files::download))
        .merge(installable::router())
        .merge(mcp_callback::router())
        .merge(project_files::router())
        .merge(scripting::router())
        .merge(sign_on::router())
        .layer(from_fn_with_state(server.clone(), guard::check_origin));
    if let Some(token) = metrics_token {
        routes = metrics::measure(routes, token);
    }
    routes = routes.layer(map_request(spans::record_route));
    if !base().is_empty() {
        // Probes need not know the base path.
        routes = Router::new()
            .nest_service(base(), routes.with_state(server.clone()))
            .route("/healthz", get(health))
            .route("/", get(async || Redirect::to(&at("/"))))
            .layer(from_fn(add_slash));
    }
    routes
        .layer(from_fn_with_state(server.clone(), guard::check_host))
        .layer(map_request_with_state(server.clone(), forwarded::identify))
        .layer(from_fn(guard::protect_response))
        .layer(from_fn(spans::open))
        .with_state(server)
}

/// The bare base path lies outside the service worker's scope.
async fn add_slash(OriginalUri(uri): OriginalUri, request: Request, next: Next) -> Response {
    if uri.path() == base() {
        Redirect::to(&at("/")).into_response()
    } else {
        next.run(request).await
    }
}

/// A full disk is freed from the pages, so a probe that would restart or hide the server passes `?disk=ignore`.
async fn health(State(server): State<Server>, uri: Uri) -> (StatusCode, &'static str) {
    match server.engine.health().await {
        Ok(()) => (StatusCode::OK, "ok\n"),
        Err(Problem::DiskFull) if uri.query() == Some("disk=ignore") => {
            (StatusCode::OK, "the disk is full\n")
        }
        Err(Problem::DiskFull) => (StatusCode::SERVICE_UNAVAILABLE, "the disk is full\n"),
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "unhealthy\n"),
    }
}

struct SignedIn(Caller);

impl FromRequestParts<Server> for SignedIn {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, server: &Server) -> Result<Self, Failure> {
        Ok(Self(authenticate(&server.engine, &parts.headers).await?))
    }
}
