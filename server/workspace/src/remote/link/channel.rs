//! The two directions of a channel.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use tokio::io::{self, AsyncRead, AsyncReadExt, DuplexStream, ReadBuf};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::{CHUNK, CREDIT, DATA, END, Link, REFUSAL, WINDOW, frame};

/// Also holds what a command left in its pipe when it exited.
const BACKLOG: usize = 4 * WINDOW;

/// What arrives on a channel.
pub struct Incoming {
    link: Arc<Link>,
    channel: u32,
    backlog: DuplexStream,
    ended: bool,
}

impl Link {
    pub fn incoming(self: &Arc<Self>, channel: u32) -> Incoming {
        let (inbox, backlog) = io::duplex(BACKLOG);
        self.state
            .lock()
            .unwrap()
            .inboxes
            .insert(channel, Arc::new(inbox.into()));
        Incoming {
            link: self.clone(),
            channel,
            backlog,
            ended: false,
        }
    }

    pub fn outgoing(self: &Arc<Self>, channel: u32) -> Outgoing {
        let (credit, refused) = (Arc::new(Semaphore::new(WINDOW)), self.closed.child_token());
        let outbox = (credit.clone(), refused.clone());
        self.state.lock().unwrap().outboxes.insert(channel, outbox);
        Outgoing {
            link: self.clone(),
            channel,
            credit,
            refused,
            ended: false,
        }
    }
}

/// The sending side of a channel.
pub struct Outgoing {
    link: Arc<Link>,
    channel: u32,
    credit: Arc<Semaphore>,
    refused: CancellationToken,
    ended: bool,
}

impl Outgoing {
    /// Sends the source to its end, or until the far end wants no more.
    pub async fn send(mut self, mut source: impl AsyncRead + Unpin) {
        let copy = async {
            let mut chunk = vec![0; CHUNK];
            while let Ok(length @ 1..) = source.read(&mut chunk).await {
                self.credit.acquire_many(length as u32).await.ok()?.forget();
                self.link
                    .bulk
                    .send(frame(DATA, self.channel, &chunk[..length]))
                    .await
                    .ok()?;
            }
            self.link
                .bulk
                .send(frame(END, self.channel, &[]))
                .await
                .ok()
        };
        self.ended = self
            .refused
            .run_until_cancelled(copy)
            .await
            .flatten()
            .is_some();
    }
}

impl Drop for Outgoing {
    fn drop(&mut self) {
        self.link
            .state
            .lock()
            .unwrap()
            .outboxes
            .remove(&self.channel);
        if !self.ended {
            self.link.signal(END, self.channel, &[]);
        }
    }
}

impl AsyncRead for Incoming {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        ready!(Pin::new(&mut self.backlog).poll_read(context, buffer))?;
        match (room - buffer.remaining()) as u32 {
            0 => self.ended |= room > 0,
            taken => self.link.signal(CREDIT, self.channel, &taken.to_be_bytes()),
        }
        Poll::Ready(Ok(()))
    }
}

impl Drop for Incoming {
    fn drop(&mut self) {
        self.link
            .state
            .lock()
            .unwrap()
            .inboxes
            .remove(&self.channel);
        if !self.ended {
            self.link.signal(REFUSAL, self.channel, &[]);
        }
    }
}
