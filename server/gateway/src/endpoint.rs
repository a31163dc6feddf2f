use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures::stream::{self, BoxStream, StreamExt};
use tempfile::TempDir;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use crate::connection::{self, Rules};
use crate::folders::Folders;
use crate::refusal::Refusal;

/// The socket's name in [`ProxyEndpoint::folder`].
const SOCKET_NAME: &str = "proxy.sock";
/// The loopback port that a container relays to its endpoint.
pub const PROXY_PORT: u16 = 3128;
/// Open connections per endpoint; further ones are answered with 503.
pub const CONNECTION_LIMIT: usize = 256;

const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// One container's socket. Dropping it closes every connection and removes the folder.
pub struct ProxyEndpoint {
    _serving: AbortOnDropHandle<()>,
    folder: TempDir,
    refusals: watch::Receiver<Vec<Refusal>>,
    _parent: Arc<Folders>,
}

impl ProxyEndpoint {
    pub(crate) fn open(parent: Arc<Folders>, rules: Rules) -> anyhow::Result<Self> {
        let runtime = tokio::runtime::Handle::try_current()?;
        let folder = parent.make().context("making an endpoint's folder")?;
        let socket = folder.path().join(SOCKET_NAME);
        let listener = UnixListener::bind(&socket)
            .with_context(|| format!("listening on {}", socket.display()))?;
        fs::set_permissions(&socket, Permissions::from_mode(0o666))?;
        Ok(Self {
            refusals: rules.refusals.subscribe(),
            _serving: AbortOnDropHandle::new(runtime.spawn(accept(listener, Arc::new(rules)))),
            folder,
            _parent: parent,
        })
    }

    /// Holds the socket and nothing else.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// For the routes, from the server's own process.
    pub fn client(&self) -> reqwest::Result<reqwest::Client> {
        reqwest::Client::builder()
            .unix_socket(self.folder().join(SOCKET_NAME))
            .tls_certs_only([])
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .build()
    }

    /// Each of the first refusals of a host or a request, once. It ends with the endpoint.
    pub fn refusals(&self) -> BoxStream<'static, Refusal> {
        let next = |(mut all, told): (watch::Receiver<Vec<Refusal>>, usize)| async move {
            let refusal = all.wait_for(|all| all.len() > told).await.ok()?[told].clone();
            Some((refusal, (all, told + 1)))
        };
        stream::unfold((self.refusals.clone(), 0), next).boxed()
    }

    /// A program's own words on its failure, followed by the refusals so far that they lack.
    pub fn explain(&self, detail: &str) -> String {
        let refusals = self.refusals.borrow();
        let sentences = refusals.iter().map(ToString::to_string);
        let lacking = sentences.filter(|sentence| !detail.contains(sentence));
        lacking.fold(detail.to_owned(), |all, sentence| all + "\n" + &sentence)
    }
}

async fn accept(listener: UnixListener, rules: Arc<Rules>) {
    let mut connections = JoinSet::new();
    loop {
        let accepted = listener.accept().await;
        while connections.try_join_next().is_some() {}
        match accepted {
            Ok((stream, _)) if connections.len() >= CONNECTION_LIMIT => turn_away(stream),
            Ok((stream, _)) => {
                connections.spawn(connection::serve(stream, rules.clone()));
            }
            Err(error) => {
                // Usually a shortage of file descriptors, which passes.
                tracing::warn!(%error, "an endpoint could not accept a connection");
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

fn turn_away(stream: UnixStream) {
    let sentence = format!("Berth allows a workspace {CONNECTION_LIMIT} connections at a time.\n");
    let response = format!(
        "HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{sentence}",
        sentence.len()
    );
    // A new socket's buffer has room for this, so the write fails only if the client has left.
    let _ = stream
        .into_std()
        .and_then(|mut stream| stream.write_all(response.as_bytes()));
}
