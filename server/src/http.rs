//! Every route, and what they share.

mod api;
mod assets;
mod failure;
mod files;
mod guard;
mod installable;
mod pages;
mod project_files;
mod scripting;
mod socket;
mod terminal;

use axum::{
    Router,
    extract::{FromRequestParts, State},
    http::{StatusCode, request::Parts},
    middleware::from_fn,
    routing::{get, post},
};
use berth_app::api::request::authenticate;
use berth_engine::{Caller, Engine};
use failure::Failure;
use tokio_util::sync::CancellationToken;
use tower_http::compression::CompressionLayer;

#[derive(Clone)]
pub struct Server {
    pub engine: Engine,
    pub stopping: CancellationToken,
}

pub fn router(server: Server) -> Router {
    berth_app::assets::set_root(assets::ROOT);
    pages::router(&server)
        .route("/api/{name}", post(api::call))
        .route("/chats/{chat}/outputs/{entry}", get(files::tool_output))
        .layer(CompressionLayer::new())
        .route("/healthz", get(health))
        .route("/assets/{hash}/{*name}", get(assets::serve))
        .route("/socket", get(socket::open))
        .route("/bots/{bot}/terminal/socket", get(terminal::open))
        .route("/bots/{bot}/attachments", post(files::upload))
        .route("/bots/{bot}/attachments/{attachment}", get(files::download))
        .merge(installable::router())
        .merge(project_files::router())
        .merge(scripting::router())
        .layer(from_fn(guard::check_origin))
        .layer(from_fn(guard::protect_response))
        .with_state(server)
}

async fn health(State(server): State<Server>) -> (StatusCode, &'static str) {
    if server.engine.healthy().await {
        (StatusCode::OK, "ok\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "unhealthy\n")
    }
}

struct SignedIn(Caller);

impl FromRequestParts<Server> for SignedIn {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, server: &Server) -> Result<Self, Failure> {
        Ok(Self(authenticate(&server.engine, &parts.headers).await?))
    }
}
