//! A tracing span for each request, so that a logged error says which request it belongs to.

use std::{
    sync::atomic::{AtomicU64, Ordering},
    time::Instant,
};

use any_spawner::{CustomExecutor, Executor, PinnedFuture, PinnedLocalFuture};
use axum::{
    extract::{MatchedPath, Request},
    middleware::Next,
    response::Response,
};
use berth_app::paths::below_base;
use tracing::{Instrument, Span, field::Empty};

/// The span holds no part of the address, since a query may hold a token or a file's name.
pub async fn open(request: Request, next: Next) -> Response {
    static LAST_ID: AtomicU64 = AtomicU64::new(0);
    let id = LAST_ID.fetch_add(1, Ordering::Relaxed) + 1;
    // A span at the error level is kept whatever `BERTH_LOG` says.
    let span = tracing::error_span!(
        "request",
        id,
        method = %request.method(),
        route = Empty,
        call = Empty,
    );
    let path = request.uri().path().to_owned();
    let started = Instant::now();
    let response = next.run(request).instrument(span.clone()).await;
    let status = response.status().as_u16();
    tracing::debug!(parent: &span, path, status, took = ?started.elapsed(), "answered");
    response
}

/// Only a layer inside the base path's nesting knows the route.
pub async fn record_route(request: Request) -> Request {
    Span::current().record("route", route_of(&request));
    request
}

/// The route's pattern, such as `/chats/{chat}`.
pub fn route_of(request: &Request) -> &str {
    let route = request.extensions().get::<MatchedPath>();
    route.map_or("other", |route| below_base(route.as_str()))
}

/// Leptos loads a page's data in tasks of its own, which would otherwise leave the request's span.
pub fn follow_leptos_tasks() {
    let installed = Executor::init_custom_executor(InCurrentSpan);
    installed.expect("this runs before Leptos installs its own executor");
}

struct InCurrentSpan;

impl CustomExecutor for InCurrentSpan {
    fn spawn(&self, task: PinnedFuture<()>) {
        tokio::spawn(task.in_current_span());
    }

    fn spawn_local(&self, task: PinnedLocalFuture<()>) {
        tokio::task::spawn_local(task.in_current_span());
    }

    fn poll_local(&self) {}
}
