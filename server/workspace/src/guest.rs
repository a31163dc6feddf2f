//! The server's side of the guest program, through which everything in a container is done.
//!
//! The agent can take the guest's place. So every answer has a limit on its size and its time, and
//! a guest that breaks the protocol loses its container.

mod child;
mod connection;
mod files;

use std::sync::Arc;
use std::time::Duration;

use berth_guest::{Call, Channel, Failure, ProcessEntry, Request, Written};
use serde::de::DeserializeOwned;
use tokio::io::{self, AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;

use crate::GATEWAY_PORT;
pub use child::{Child, ChildHandle};
pub(crate) use connection::{Connection, Pipes};
pub use files::{FileLock, FileWriter};

/// Built by build.rs.
pub(crate) static PROGRAM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/guest"));

const ANSWER_LIMIT: Duration = Duration::from_secs(60);
const REASON_BYTES: usize = 2000;

type Result<T> = std::result::Result<T, Failure>;

/// Acts in one launch's container. Dropping it ends nothing.
#[derive(Clone)]
pub struct Guest {
    connection: Arc<Connection>,
    /// Cancelled when the launch is over, since a kept container then serves another.
    pub(crate) released: CancellationToken,
}

impl Guest {
    pub(crate) fn new(connection: &Arc<Connection>) -> Self {
        Self {
            released: connection.closed.child_token(),
            connection: connection.clone(),
        }
    }

    /// False once the launch is over or the container is lost. Every request then fails.
    pub fn is_open(&self) -> bool {
        !self.released.is_cancelled()
    }

    /// What runs in the container, apart from the guest itself.
    pub async fn processes(&self) -> Result<Vec<ProcessEntry>> {
        self.ask(&Request::Processes).await
    }

    /// The TCP ports on which something listens, in order and without the gateway's.
    pub async fn ports(&self) -> Result<Vec<u16>> {
        let mut ports: Vec<u16> = self.ask(&Request::Ports).await?;
        ports.retain(|port| ![0, GATEWAY_PORT].contains(port));
        ports.sort_unstable();
        ports.dedup();
        Ok(ports)
    }

    /// Connects to a port on the container's loopback.
    pub async fn connect(&self, port: u16) -> Result<impl AsyncRead + AsyncWrite + Unpin + use<>> {
        if port == GATEWAY_PORT {
            return Err(Failure::Other(format!("port {port} is the gateway's")));
        }
        let mut call = self.call(&Request::Connect { port })?;
        self.reply::<()>(&mut call.control).await?;
        Ok(io::join(call.data.incoming, call.data.outgoing))
    }

    /// Kills every process, the launch's own command too, and returns once they are gone.
    pub async fn kill_all(&self) -> Result<()> {
        self.ask(&Request::KillAll).await
    }

    pub async fn written(&self) -> Result<Written> {
        self.ask(&Request::Written).await
    }

    /// Suspends every process until the container ends.
    pub async fn freeze(&self) -> Result<()> {
        self.ask(&Request::Freeze).await
    }

    pub(crate) async fn ask<T: DeserializeOwned>(&self, request: &Request) -> Result<T> {
        let mut control = self.call(request)?.control;
        self.reply(&mut control).await
    }

    fn call(&self, request: &Request) -> Result<Call> {
        match self.released.is_cancelled() {
            true => Err(self.connection.lost()),
            false => Ok(self.connection.link.call(request)),
        }
    }

    async fn reply<T: DeserializeOwned>(&self, control: &mut Channel) -> Result<T> {
        self.in_time(self.late_reply(control)).await
    }

    /// For what may rightly take any time.
    async fn late_reply<T: DeserializeOwned>(&self, control: &mut Channel) -> Result<T> {
        match control.receive().await {
            Ok(Err(Failure::Other(mut why))) => {
                why.truncate(why.floor_char_boundary(REASON_BYTES));
                Err(Failure::Other(why))
            }
            Ok(reply) => reply,
            // The error could quote the whole reply.
            Err(_) => Err(self.fail("the container sent a malformed reply")),
        }
    }

    async fn in_time<T>(&self, exchange: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = tokio::time::timeout(ANSWER_LIMIT, exchange).await;
        outcome.unwrap_or_else(|_| Err(self.fail("the container does not answer")))
    }

    fn fail(&self, fault: &str) -> Failure {
        self.connection.fail(fault.to_owned());
        self.connection.lost()
    }
}

/// The system takes a NUL for the end of a path, an argument or a variable.
fn refuse_nul<'a>(mut texts: impl Iterator<Item = &'a std::ffi::OsString>) -> Result<()> {
    match texts.any(|text| text.as_encoded_bytes().contains(&0)) {
        true => Err(Failure::Other(
            "A NUL character cannot be used here.".into(),
        )),
        false => Ok(()),
    }
}
