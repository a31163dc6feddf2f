//! One MCP server: in a container of its own, or over HTTP from the server's process.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use berth_workspace::{Container, Process};
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::{
    RoleClient, ServiceError, ServiceExt,
    model::Tool,
    service::{ClientInitializeError, RunningService},
    transport::{
        StreamableHttpClientTransport,
        async_rw::AsyncRwTransport,
        streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError},
    },
};
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    time::timeout,
};
use tokio_util::task::AbortOnDropHandle;

use crate::{Host, McpServer, session::locked, text};

/// `npx` may have to download the server first.
const START_TIMEOUT: Duration = Duration::from_secs(60);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);
const MESSAGE_BYTES: usize = 16 << 20;
const STDERR_BYTES: usize = 2_000;
const ERROR_BYTES: usize = 3_000;

pub struct Connection {
    pub service: RunningService<RoleClient, ()>,
    pub tools: Vec<Tool>,
    process: Option<Process>,
    _stderr: Option<AbortOnDropHandle<()>>,
}

impl Connection {
    pub async fn open(host: &dyn Host, server: &McpServer) -> Result<Self, String> {
        let stderr_tail = Arc::new(Mutex::new(Vec::new()));
        let why = match timeout(START_TIMEOUT, Self::start(host, server, &stderr_tail)).await {
            Ok(Ok(connection)) => return Ok(connection),
            Ok(Err(error)) => explain(&error),
            Err(_) => "It did not answer in a minute.".into(),
        };
        let why = format!("{why}\n{}", String::from_utf8_lossy(&locked(&stderr_tail)));
        Err(text::without_middle(why.trim(), ERROR_BYTES))
    }

    async fn start(
        host: &dyn Host,
        server: &McpServer,
        stderr_tail: &Arc<Mutex<Vec<u8>>>,
    ) -> anyhow::Result<Self> {
        let (service, process, stderr) = match server {
            McpServer::Stdio { command, env, .. } => {
                let Container {
                    stdin,
                    stdout,
                    stderr,
                    process,
                } = host.start(command.clone(), env.clone()).await?;
                let stderr =
                    AbortOnDropHandle::new(tokio::spawn(keep_end(stderr, stderr_tail.clone())));
                let transport = AsyncRwTransport::new_client(stdout, stdin);
                match ().serve(transport.with_max_line_length(MESSAGE_BYTES)).await {
                    Ok(service) => (service, Some(process), Some(stderr)),
                    Err(error) => {
                        let (exit, _) = tokio::join!(
                            timeout(CLOSE_TIMEOUT, process.exited()),
                            timeout(CLOSE_TIMEOUT, stderr)
                        );
                        match exit.ok().flatten() {
                            Some(code) => anyhow::bail!("It exited with code {code}."),
                            None => return Err(error.into()),
                        }
                    }
                }
            }
            McpServer::Http {
                url,
                headers,
                client,
                ..
            } => {
                let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                    .custom_headers(header_map(headers)?);
                let transport = StreamableHttpClientTransport::with_client(client.clone(), config);
                (().serve(transport).await?, None, None)
            }
        };
        Ok(Self {
            tools: service.list_all_tools().await?,
            service,
            process,
            _stderr: stderr,
        })
    }

    pub async fn close(self) {
        if let Some(process) = &self.process {
            process.end().await;
        }
        let _ = timeout(CLOSE_TIMEOUT, self.service.cancel()).await;
    }
}

fn header_map(headers: &[(String, String)]) -> anyhow::Result<HashMap<HeaderName, HeaderValue>> {
    let header = |(name, value): &(String, String)| {
        let mut value = HeaderValue::from_str(value.trim())?;
        value.set_sensitive(true);
        Ok((name.trim().parse()?, value))
    };
    headers.iter().map(header).collect()
}

/// Also keeps a talkative server from blocking on a full pipe.
async fn keep_end(mut stderr: impl AsyncRead + Unpin, stderr_tail: Arc<Mutex<Vec<u8>>>) {
    let mut buffer = vec![0; 8192];
    while let Ok(count @ 1..) = stderr.read(&mut buffer).await {
        let mut stderr_tail = locked(&stderr_tail);
        stderr_tail.extend_from_slice(&buffer[..count]);
        let excess = stderr_tail.len().saturating_sub(STDERR_BYTES);
        stderr_tail.drain(..excess);
    }
}

/// The SDK words a transport's failure with type names, and leaves out why a connection failed.
pub fn explain(error: &anyhow::Error) -> String {
    let transport = match (error.downcast_ref(), error.downcast_ref()) {
        (Some(ClientInitializeError::TransportError { error, .. }), _)
        | (_, Some(ServiceError::TransportSend(error))) => &*error.error,
        _ => return text::with_causes(&**error),
    };
    match transport.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(error)) => text::with_causes(error),
        _ => text::with_causes(transport),
    }
}
