//! Calls the server functions, adding a body limit and a fitting status for each problem.

use axum::{
    body::{Body, HttpBody, to_bytes},
    extract::{Path, Request, State},
    http::{Method, header},
    response::{IntoResponse, Response},
};
use berth_app::api::request::authenticate;
use berth_model::{Field, Problem, limits};
use leptos::{prelude::provide_context, server_fn::axum::server_fn_paths};
use tracing::Span;

use super::{Failure, Server};

pub async fn call(
    State(server): State<Server>,
    Path(name): Path<String>,
    request: Request,
) -> Result<Response, Failure> {
    let (mut parts, body) = request.into_parts();
    if !server_fn_paths().any(|known| known == (parts.uri.path(), Method::POST)) {
        return Err(Problem::NotFound.into());
    }
    let limit = match &*name {
        // Base64 takes a third more. Nobody who is not signed in may make the server hold that much.
        "upload_skills" if authenticate(&server.engine, &parts.headers).await.is_ok() => {
            2 * limits::SKILLS_BYTES
        }
        // These name every file that was shown.
        "rewind" | "commit" | "remove_worktree" | "remove_project" | "delete_bot"
            if authenticate(&server.engine, &parts.headers).await.is_ok() =>
        {
            limits::FILE_LIST_BYTES
        }
        _ => limits::REQUEST_BYTES,
    };
    Span::current().record("call", name);
    let field = Field::Request;
    let too_long = || Problem::TooLong { field, limit };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_long().into());
    }
    let body = to_bytes(body, limit).await.map_err(|_| too_long())?;
    let body = if body.is_empty() {
        Body::from("{}")
    } else {
        Body::from(body)
    };
    // Leptos answers a request that accepts HTML with a redirect.
    parts.headers.remove(header::ACCEPT);

    let context = move || provide_context(server.engine.clone());
    let request = Request::from_parts(parts, body);
    let response = leptos_axum::handle_server_fns_with_context(context, request).await;
    let response = response.into_response();
    if !response.status().is_server_error() {
        return Ok(response);
    }
    let body = to_bytes(response.into_body(), usize::MAX)
        .await
        .map_err(internal)?;
    Err(Failure(serde_json::from_slice(&body).map_err(internal)?))
}

pub fn internal(error: impl std::error::Error) -> Problem {
    let reference = "server-function".to_owned();
    tracing::error!(reference, %error, "a call failed");
    Problem::Internal { reference }
}
