mod connections;

use std::{
    io::{IsTerminal, stderr},
    net::{Ipv4Addr, SocketAddr},
    pin::pin,
    sync::{Arc, OnceLock},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use berth_engine::Engine;
use berth_model::Problem;
use futures::FutureExt;
use rustix::process::{Resource, getrlimit, setrlimit};
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
    time::timeout,
};
use tokio_util::sync::CancellationToken;
use tracing_subscriber::EnvFilter;

use crate::{
    http::{self, Server},
    options::{Exposure, LogFormat, Serve},
};

/// How long requests may take to finish once the server is stopping.
const GRACE: Duration = Duration::from_secs(3);
/// The limit on open files is finite, since workspaces inherit it and some programs loop over every descriptor.
const OPEN_FILES: u64 = 65_536;

pub async fn run(options: Serve) -> Result<()> {
    start_logging(options.log_format);
    raise_file_limit();
    let mut signalled = pin!(signalled()?);
    let exposure = Arc::new(options.exposure.clone());
    berth_app::paths::set_base(&exposure.base()?);
    let sign_on = exposure.sign_on()?;
    let metrics_token = exposure.metrics_token()?;

    // The port is bound first: if it is taken, the engine must not resume turns only to cut them again.
    let listen = options.listen;
    let listener = TcpListener::bind(listen).await.with_context(|| {
        format!("cannot listen on {listen}; choose another address with --listen")
    })?;
    let address = listener.local_addr()?;
    let settings = options.settings()?;
    let router = Arc::new(OnceLock::new());
    let stopping = CancellationToken::new();
    let serving = connections::accept(listener, router.clone(), stopping.clone()).shared();
    // With PostgreSQL this may be a standby, which answers 503 while it waits. Otherwise early
    // requests wait in the backlog until the engine has started.
    if settings.database_url.is_some() {
        tokio::spawn(serving.clone());
    }
    let engine = tokio::select! {
        engine = Engine::start(settings) => engine?,
        () = &mut signalled => return Ok(()),
    };
    tokio::spawn(report_sandbox_fault(engine.clone()));
    if let Some(sign_on) = sign_on {
        engine.offer_sign_on(sign_on)?;
    }

    let server = Server {
        engine: engine.clone(),
        stopping: stopping.clone(),
        exposure: exposure.clone(),
        is_local: address.ip().is_loopback(),
    };
    router.get_or_init(|| http::router(server, metrics_token));
    print_address(&engine, &exposure, address).await?;
    let serving = tokio::spawn(serving);

    let lost_leadership = tokio::select! {
        () = signalled => false,
        () = engine.leadership_lost() => true,
    };
    tracing::info!("stopping");
    stopping.cancel();
    // A database that has fallen silent would hold up the last writes for many minutes.
    let shutdown_limit = if lost_leadership {
        GRACE
    } else {
        Duration::MAX
    };
    let ending = async {
        let ((), served) = tokio::join!(engine.end_work(), timeout(GRACE, serving));
        engine.shut_down().await;
        served
    };
    match timeout(shutdown_limit, ending).await.flatten() {
        Ok(served) => served?,
        Err(_) => tracing::warn!("dropped requests that had not finished"),
    }
    ensure!(
        !lost_leadership,
        "lost the connection to the database, so a standby may have taken over"
    );
    Ok(())
}

async fn report_sandbox_fault(engine: Engine) {
    if let Some(Problem::SandboxUnavailable { reason, remedy }) = engine.sandbox_fault().await {
        tracing::error!(
            "No agent can run, because this host cannot start a sandbox: {reason}. {remedy}"
        );
    }
}

/// Completes on SIGINT or SIGTERM. The handlers are installed by the call, not by the first poll.
pub fn signalled() -> Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

pub fn start_logging(format: LogFormat) {
    // The MCP library logs as errors what the person is told anyway, and quotes servers' answers.
    let filter = EnvFilter::try_from_env("BERTH_LOG")
        .unwrap_or_else(|_| EnvFilter::new("warn,berth=info,agent_client_protocol=error,rmcp=off"));
    let log = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(stderr);
    match format {
        LogFormat::Text => log.with_ansi(stderr().is_terminal()).init(),
        LogFormat::Json => log.json().init(),
    }
}

/// The usual 1,024 descriptors are soon used up by pages, agents and their connections.
fn raise_file_limit() {
    let mut limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(OPEN_FILES);
    limit.current = limit.current.map(|current| current.max(wanted));
    if let Err(error) = setrlimit(Resource::Nofile, limit) {
        tracing::warn!(%error, "could not raise the limit on open files");
    }
}

/// The link goes to standard output, so that its token stays out of the log.
async fn print_address(
    engine: &Engine,
    exposure: &Exposure,
    mut address: SocketAddr,
) -> Result<()> {
    tracing::info!(%address, version = env!("CARGO_PKG_VERSION"), "listening");
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let direct = format!("http://{address}{}", exposure.base()?);
    let root = exposure.address()?.unwrap_or(direct);
    match engine.setup_token().await? {
        Some(token) => println!("Set up Berth at {root}/setup?token={token}"),
        None => println!("Berth is at {root}/"),
    }
    Ok(())
}
