//! Connections out to the gateway, and in to the container's ports.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use berth_guest::{Call, Failure, Link};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::task::spawn_local;

use crate::{Result, reply};

/// Further connections to the gateway wait.
static CONNECTIONS: Semaphore = Semaphore::const_new(128);
/// The state of a listening socket in `/proc/net/tcp`.
const LISTEN: &str = "0A";

pub async fn open_gateway(port: u16, link: Arc<Link>) -> Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    spawn_local(async move {
        loop {
            let permit = CONNECTIONS.acquire().await;
            let Ok((client, _)) = listener.accept().await else {
                // Usually a shortage of descriptors, which passes.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let _ = client.set_nodelay(true);
            let channel = link.call(&()).data;
            spawn_local(async move {
                channel.relay(client).await;
                drop(permit);
            });
        }
    });
    Ok(())
}

pub async fn connect(port: u16, mut call: Call) {
    let addresses: [SocketAddr; 2] = [
        (Ipv6Addr::LOCALHOST, port).into(),
        (Ipv4Addr::LOCALHOST, port).into(),
    ];
    match TcpStream::connect(&addresses[..]).await {
        Ok(socket) => {
            let _ = socket.set_nodelay(true);
            reply(&mut call.control, Ok(())).await;
            call.data.relay(socket).await;
        }
        Err(error) => {
            let failure = Failure::Other(format!("cannot connect to port {port}: {error}"));
            reply::<()>(&mut call.control, Err(failure)).await;
        }
    }
}

pub fn listening_ports() -> BTreeSet<u16> {
    let port = |line: &str| {
        let mut fields = line.split_whitespace();
        let (_, port) = fields.nth(1)?.split_once(':')?;
        let port = u16::from_str_radix(port, 16).ok()?;
        (fields.nth(1)? == LISTEN).then_some(port)
    };
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(std::fs::read_to_string);
    let lines = tables.iter().flatten().flat_map(|table| table.lines());
    lines.filter_map(port).collect()
}
