//! The sandbox's way to the gateway.
//!
//! The server itself listens on the sandbox's loopback, so no forwarder runs inside and the
//! gateway's socket is never mounted. A socket stays in the network namespace it was made in.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketFlags, SocketType,
};
use rustix::process::{Pid, WaitOptions};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

const ADDRESS: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::LOCALHOST, 3128);
/// Further connections wait, so that one sandbox cannot use up the server's descriptors.
const CONNECTION_LIMIT: usize = 128;
/// `NS_GET_USERNS` of ioctl_nsfs(2).
const GET_OWNING_NAMESPACE: u32 = 0xb701;

/// Relays until it is dropped.
pub struct Relay {
    _task: JoinSet<()>,
}

impl Relay {
    pub async fn open(sandbox_pid: i32, gateway: &Path) -> anyhow::Result<Self> {
        let socket = tokio::task::spawn_blocking(move || socket_inside(sandbox_pid)).await??;
        net::bind(&socket, &ADDRESS)?;
        net::listen(&socket, 1024)?;
        let listener = TcpListener::from_std(socket.into())?;
        let mut task = JoinSet::new();
        task.spawn(accept(listener, gateway.to_owned()));
        Ok(Self { _task: task })
    }
}

async fn accept(listener: TcpListener, gateway: PathBuf) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < CONNECTION_LIMIT => match accepted {
                Ok((client, _)) => {
                    connections.spawn(relay(client, gateway.clone()));
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection from a sandbox");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            },
        }
    }
}

async fn relay(mut client: TcpStream, gateway: PathBuf) {
    let connected = async {
        client.set_nodelay(true)?;
        crate::gateway::connect(&gateway).await
    };
    match connected.await {
        Ok(mut upstream) => {
            if let Err(error) = tokio::io::copy_bidirectional(&mut client, &mut upstream).await {
                tracing::debug!(%error, "a connection to the gateway broke off");
            }
        }
        Err(error) => tracing::warn!(%error, ?gateway, "cannot reach the gateway"),
    }
}

/// Only a process with a single thread may join a user namespace, so a child makes the socket.
fn socket_inside(sandbox_pid: i32) -> io::Result<OwnedFd> {
    let network = File::open(format!("/proc/{sandbox_pid}/ns/net"))?;
    // SAFETY: the request takes no argument, and returns a descriptor that nothing else owns.
    let owner = unsafe {
        match libc::ioctl(network.as_raw_fd(), GET_OWNING_NAMESPACE as _) {
            -1 => return Err(io::Error::last_os_error()),
            descriptor => OwnedFd::from_raw_fd(descriptor),
        }
    };
    let (ours, theirs) = UnixDatagram::pair()?;
    // SAFETY: the child makes system calls only, without allocating or locking, and then exits.
    let child = unsafe {
        match libc::fork() {
            -1 => return Err(io::Error::last_os_error()),
            0 => libc::_exit(
                send_socket(&owner, &network, &theirs)
                    .map_or_else(|error| error.raw_os_error(), |()| 0),
            ),
            child => Pid::from_raw(child),
        }
    };
    let waited =
        rustix::io::retry_on_intr(|| rustix::process::waitpid(child, WaitOptions::empty()))?;
    if let Some(code @ 1..) = waited.and_then(|(_, status)| status.exit_status()) {
        return Err(io::Error::from_raw_os_error(code));
    }
    receive_socket(&ours)
}

fn send_socket(owner: &OwnedFd, network: &File, channel: &UnixDatagram) -> rustix::io::Result<()> {
    move_into_link_name_space(owner.as_fd(), Some(LinkNameSpaceType::User))?;
    move_into_link_name_space(network.as_fd(), Some(LinkNameSpaceType::Network))?;
    let socket = net::socket_with(
        AddressFamily::INET,
        SocketType::STREAM,
        SocketFlags::NONBLOCK,
        None,
    )?;
    let sent = [socket.as_fd()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&sent));
    net::sendmsg(
        channel,
        &[IoSlice::new(&[0])],
        &mut control,
        SendFlags::empty(),
    )
    .map(drop)
}

fn receive_socket(channel: &UnixDatagram) -> io::Result<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let flags = RecvFlags::CMSG_CLOEXEC | RecvFlags::DONTWAIT;
    net::recvmsg(
        channel,
        &mut [IoSliceMut::new(&mut [0])],
        &mut control,
        flags,
    )?;
    let socket = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    socket.ok_or_else(|| io::Error::other("no socket came back from the sandbox"))
}
