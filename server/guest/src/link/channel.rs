//! The two directions of a channel, as streams of bytes or of messages.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{self, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};

use super::{CHUNK, CREDIT, DATA, END, Link, QUEUE_FULL, REFUSAL, WINDOW, require};

const MESSAGE_LIMIT: u32 = 16 << 20;

pub struct Channel {
    pub incoming: Incoming,
    pub outgoing: Outgoing,
}

/// Dropping it makes the far end's writes fail.
pub struct Incoming {
    link: Arc<Link>,
    channel: u64,
}

/// Dropping it ends the stream.
pub struct Outgoing {
    link: Arc<Link>,
    channel: u64,
}

impl Channel {
    pub(super) fn new(link: &Arc<Link>, channel: u64) -> Self {
        Self {
            incoming: Incoming {
                link: link.clone(),
                channel,
            },
            outgoing: Outgoing {
                link: link.clone(),
                channel,
            },
        }
    }

    pub async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let message = serde_json::to_vec(message)?;
        self.outgoing.write_u32(message.len() as u32).await?;
        self.outgoing.write_all(&message).await
    }

    pub async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let length = self.incoming.read_u32().await?;
        require(length <= MESSAGE_LIMIT, "too long a message")?;
        let mut message = Vec::new();
        let mut body = (&mut self.incoming).take(length.into());
        body.read_to_end(&mut message).await?;
        Ok(serde_json::from_slice(&message)?)
    }

    /// Carries a connection until both directions have ended. Each goes on if the other breaks, so
    /// that the answer to a refused upload still arrives.
    pub async fn relay(self, socket: impl AsyncRead + AsyncWrite) {
        let (mut from_socket, mut to_socket) = io::split(socket);
        let Self {
            mut incoming,
            mut outgoing,
        } = self;
        let send = async move { drop(copy(&mut from_socket, &mut outgoing).await) };
        let receive = async move {
            let _ = copy(&mut incoming, &mut to_socket).await;
            let _ = to_socket.shutdown().await;
        };
        tokio::join!(send, receive);
    }
}

/// The next bytes, or none at the end. A buffer exists only during each attempt, so that a quiet
/// stream costs a container no memory.
pub async fn read_chunk(from: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    std::future::poll_fn(|context| {
        let mut chunk = Vec::with_capacity(CHUNK);
        let read = std::pin::pin!(from.read_buf(&mut chunk)).poll(context);
        read.map_ok(|_| chunk)
    })
    .await
}

pub async fn copy(
    from: &mut (impl AsyncRead + Unpin),
    to: &mut (impl AsyncWrite + Unpin),
) -> io::Result<()> {
    loop {
        let chunk = read_chunk(from).await?;
        if chunk.is_empty() {
            return Ok(());
        }
        to.write_all(&chunk).await?;
    }
}

impl AsyncRead for Incoming {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let state = &mut *self.link.state();
        let Some(inbox) = state.inboxes.get_mut(&self.channel) else {
            return Poll::Ready(Ok(()));
        };
        if inbox.bytes.is_empty() && !inbox.ended && !state.closed {
            inbox.reader = Some(context.waker().clone());
            return Poll::Pending;
        }
        let (oldest, _) = inbox.bytes.as_slices();
        let length = oldest.len().min(buffer.remaining());
        buffer.put_slice(&oldest[..length]);
        inbox.bytes.drain(..length);
        if inbox.bytes.is_empty() {
            inbox.bytes.shrink_to_fit();
        }
        // Credit goes back in large parts, so that a streamed word costs one frame and not two.
        inbox.consumed += length;
        if inbox.consumed >= WINDOW / 4 {
            let credit = std::mem::take(&mut inbox.consumed);
            inbox.room += credit;
            let credit = (credit as u32).to_be_bytes();
            self.link.push(state, CREDIT, self.channel, &credit);
        }
        Poll::Ready(Ok(()))
    }
}

impl Drop for Incoming {
    fn drop(&mut self) {
        let state = &mut *self.link.state();
        let inbox = state.inboxes.remove(&self.channel);
        if inbox.is_some_and(|inbox| !inbox.ended) {
            self.link.push(state, REFUSAL, self.channel, &[]);
        }
    }
}

impl Outgoing {
    fn end(&self) {
        let state = &mut *self.link.state();
        if state.outboxes.remove(&self.channel).is_some() {
            self.link.push(state, END, self.channel, &[]);
        }
    }
}

impl AsyncWrite for Outgoing {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let state = &mut *self.link.state();
        let Some(outbox) = state.outboxes.get_mut(&self.channel) else {
            return Poll::Ready(Err(io::ErrorKind::BrokenPipe.into()));
        };
        if outbox.credit == 0 || state.queue.len() >= QUEUE_FULL {
            outbox.writer = Some(context.waker().clone());
            return Poll::Pending;
        }
        let length = bytes.len().min(outbox.credit).min(CHUNK);
        outbox.credit -= length;
        self.link.push(state, DATA, self.channel, &bytes[..length]);
        Poll::Ready(Ok(length))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.end();
        Poll::Ready(Ok(()))
    }
}

impl Drop for Outgoing {
    fn drop(&mut self) {
        self.end();
    }
}
