//! Accepts connections. `axum::serve` would wait without limit for a request's headers.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use axum::{
    Router,
    extract::{ConnectInfo, Request},
    http::{StatusCode, header},
    response::IntoResponse,
    serve::Listener,
};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tower::ServiceExt;

/// Also ends a kept connection on which no further request comes.
const HEADER_TIME_LIMIT: Duration = Duration::from_secs(30);

/// Answers 503 until `router` is set. Returns once every request has been answered.
pub async fn accept(
    mut listener: TcpListener,
    router: Arc<OnceLock<Router>>,
    stopping: CancellationToken,
) {
    let connections = TaskTracker::new();
    while let Some((stream, peer)) = stopping
        .run_until_cancelled(Listener::accept(&mut listener))
        .await
    {
        // Streamed words are small frames, which would otherwise wait for each other.
        stream.set_nodelay(true).ok();
        let router = router.clone();
        let stopping = stopping.clone();
        let service = service_fn(move |mut request: Request<Incoming>| {
            request.extensions_mut().insert(ConnectInfo(peer));
            let router = router.get().cloned();
            async move {
                match router {
                    Some(router) => router.oneshot(request).await,
                    None => Ok(standing_by().into_response()),
                }
            }
        });
        connections.spawn(async move {
            let connection = http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(HEADER_TIME_LIMIT)
                .serve_connection(TokioIo::new(stream), service)
                .with_upgrades();
            let mut connection = std::pin::pin!(connection);
            if stopping
                .run_until_cancelled(&mut connection)
                .await
                .is_none()
            {
                connection.as_mut().graceful_shutdown();
                connection.await.ok();
            }
        });
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

fn standing_by() -> impl IntoResponse {
    (
        StatusCode::SERVICE_UNAVAILABLE,
        [(header::RETRY_AFTER, "1")],
        "This Berth server is starting, or is waiting as a standby.\n",
    )
}
