use std::{
    io::{IsTerminal, stderr},
    net::{Ipv4Addr, SocketAddr},
    time::Duration,
};

use anyhow::{Context, Result};
use axum::serve::ListenerExt;
use berth_engine::Engine;
use berth_model::Problem;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    time::timeout,
};
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;

use crate::{
    http::{self, Server},
    options::{LogFormat, Serve},
};

/// How long requests may take to finish once the server is stopping.
const GRACE: Duration = Duration::from_secs(3);

pub async fn run(options: Serve) -> Result<()> {
    start_logging(options.log_format);
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;

    // Before the engine, which would resume turns only to have them cut again.
    let listener = TcpListener::bind(options.listen).await.with_context(|| {
        format!(
            "cannot listen on {}; choose another address with --listen",
            options.listen
        )
    })?;
    let engine = Engine::start(options.settings()?).await?;
    if let Some(Problem::SandboxUnavailable { reason, remedy }) = engine.sandbox_fault() {
        tracing::error!(
            "No agent can run, because this host cannot start a sandbox: {reason} {remedy}"
        );
    }

    let stopping = CancellationToken::new();
    let router = http::router(Server {
        engine: engine.clone(),
        stopping: stopping.clone(),
    });
    announce(&engine, listener.local_addr()?).await?;

    // Streamed words are small frames, which would otherwise wait for each other.
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    let serving = axum::serve(
        listener,
        router.into_make_service_with_connect_info::<SocketAddr>(),
    )
    .with_graceful_shutdown(stopping.clone().cancelled_owned());
    let serving = tokio::spawn(serving.into_future());

    tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
    () = engine.deposed() => tracing::error!("lost the connection to the database, so a standby may have taken over"),
        }
    tracing::info!("stopping");
    stopping.cancel();
    let ((), served) = tokio::join!(engine.shut_down(), timeout(GRACE, serving));
    match served {
        Ok(served) => served??,
        Err(_) => tracing::warn!("dropped requests that had not finished"),
    }
    Ok(())
}

fn start_logging(format: LogFormat) {
    let filter =
        EnvFilter::try_from_env("BERTH_LOG").unwrap_or_else(|_| EnvFilter::new("warn,berth=info"));
    let log = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(stderr);
    match format {
        LogFormat::Text => log.with_ansi(stderr().is_terminal()).init(),
        LogFormat::Json => log.json().init(),
    }
}

/// The link goes to standard output, so that its token stays out of the log.
async fn announce(engine: &Engine, mut address: SocketAddr) -> Result<()> {
    tracing::info!(%address, version = env!("CARGO_PKG_VERSION"), "listening");
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    match engine.setup_token().await? {
        Some(token) => println!("Set up Berth at http://{address}/setup?token={token}"),
        None => println!("Berth is at http://{address}/"),
    }
    Ok(())
}
