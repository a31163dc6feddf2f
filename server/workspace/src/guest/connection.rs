//! The link to one container's guest, and the connections that it brings to the gateway.

use std::any::Any;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::{Arc, OnceLock};

use berth_guest::{Call, Channel, Failure, Link, Side};
use tokio::io::{self, AsyncRead, AsyncWrite};
use tokio::net::UnixStream;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

/// Twice the connections that an honest guest opens at a time.
const CONNECTION_LIMIT: usize = 256;

/// The guest's stdin and stdout.
pub struct Pipes {
    pub input: Pin<Box<dyn AsyncWrite + Send>>,
    pub output: Pin<Box<dyn AsyncRead + Send>>,
    /// Dropping it closes the pipes.
    pub owner: Box<dyn Any + Send>,
}

pub struct Connection {
    pub(super) link: Arc<Link>,
    /// Cancel it to close the connection, upon which the guest exits.
    pub closed: CancellationToken,
    /// Why it closed, if not by the server's wish.
    pub fault: OnceLock<String>,
    /// The folder of the gateway's socket. Without it, the guest's calls are dropped.
    pub gateway: OnceLock<PathBuf>,
}

impl Connection {
    pub fn open(pipes: Pipes, closed: CancellationToken) -> Arc<Self> {
        let connection = Arc::new(Self {
            link: Link::new(Side::Server),
            closed,
            fault: OnceLock::new(),
            gateway: OnceLock::new(),
        });
        tokio::spawn(connection.clone().run(pipes));
        connection
    }

    async fn run(self: Arc<Self>, pipes: Pipes) {
        let mut relays = JoinSet::new();
        let accept = |_: &[u8], call: Call| {
            while relays.try_join_next().is_some() {}
            if let Some(folder) = self
                .gateway
                .get()
                .filter(|_| relays.len() < CONNECTION_LIMIT)
            {
                relays.spawn(relay(call.data, folder.clone()));
            }
        };
        let carry = self.link.run(pipes.output, pipes.input, accept);
        if let Some(error) = self.closed.run_until_cancelled(carry).await {
            self.fail(error.to_string());
        }
        self.link.close();
        drop(pipes.owner);
    }

    pub fn fail(&self, fault: String) {
        if !self.closed.is_cancelled() {
            let _ = self.fault.set(fault);
            self.closed.cancel();
        }
    }

    pub(super) fn lost(&self) -> Failure {
        let fault = self.fault.get().map(String::as_str);
        Failure::Lost(fault.unwrap_or("the container was ended").to_owned())
    }
}

async fn relay(channel: Channel, folder: PathBuf) {
    match connect_to_gateway(&folder).await {
        Ok(socket) => channel.relay(socket).await,
        Err(error) => tracing::warn!(%error, ?folder, "cannot reach the gateway"),
    }
}

async fn connect_to_gateway(folder: &Path) -> io::Result<UnixStream> {
    // A socket's path may be only 107 bytes long, and this one leaves out the folder's.
    let folder = File::open(folder)?;
    UnixStream::connect(format!("/proc/self/fd/{}/proxy.sock", folder.as_raw_fd())).await
}
