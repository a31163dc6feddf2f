//! Requests and many byte streams over the one exec stream to a container's supervisor.
//!
//! A frame is a kind (one byte), a channel and a length (four each), then the payload. Each
//! direction of a channel has a window, so a stream that nobody reads holds up no other. A far
//! end that ignores the windows stalls its own link and nothing else.

mod channel;

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{anyhow, bail};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::{
    self, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, DuplexStream,
};
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::messages::{Event, Message, Request};
use super::runtime::Pipes;
pub use channel::{Incoming, Outgoing};

const MESSAGE: u8 = 0;
const DATA: u8 = 1;
const END: u8 = 2;
const CREDIT: u8 = 3;
/// The receiver wants no more of a channel.
const REFUSAL: u8 = 4;

const WINDOW: usize = 256 << 10;
const CHUNK: usize = 32 << 10;
const FRAME_LIMIT: u32 = 16 << 20;
/// Twice the connections that the supervisor opens.
const CHANNEL_LIMIT: usize = 256;

type Reply = Result<Value, String>;

pub struct Link {
    /// Cancel it to close the link.
    pub closed: CancellationToken,
    /// Why it closed, if not by our wish.
    pub fault: OnceLock<String>,
    urgent: mpsc::UnboundedSender<Vec<u8>>,
    bulk: mpsc::Sender<Vec<u8>>,
    serial: AtomicU32,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    inboxes: HashMap<u32, Arc<tokio::sync::Mutex<DuplexStream>>>,
    outboxes: HashMap<u32, (Arc<Semaphore>, CancellationToken)>,
    replies: HashMap<u32, oneshot::Sender<Reply>>,
    events: Option<mpsc::Sender<Event>>,
}

impl Link {
    pub fn open(pipes: Pipes, closed: CancellationToken) -> Arc<Self> {
        let ((urgent, urgent_frames), (bulk, bulk_frames)) =
            (mpsc::unbounded_channel(), mpsc::channel(8));
        let link = Arc::new(Self {
            closed,
            fault: OnceLock::new(),
            urgent,
            bulk,
            serial: AtomicU32::new(1),
            state: Mutex::default(),
        });
        tokio::spawn(link.clone().run(pipes, urgent_frames, bulk_frames));
        link
    }

    async fn run(
        self: Arc<Self>,
        Pipes {
            mut input,
            output,
            connection,
        }: Pipes,
        mut urgent: mpsc::UnboundedReceiver<Vec<u8>>,
        mut bulk: mpsc::Receiver<Vec<u8>>,
    ) {
        let write = async {
            loop {
                let frame = tokio::select! {
                    biased;
                    Some(frame) = urgent.recv() => frame,
                    Some(frame) = bulk.recv() => frame,
                };
                if write_frame(&mut input, &frame).await.is_err() {
                    // The reading side learns why.
                    return std::future::pending().await;
                }
            }
        };
        tokio::select! {
            () = self.closed.cancelled() => {}
            () = write => {}
            Err(error) = self.read(BufReader::with_capacity(2 * CHUNK, output)) => self.fail(format!("{error:#}")),
        }
        drop((input, connection));
        *self.state.lock().unwrap() = State::default();
    }

    pub fn fail(&self, fault: String) {
        if !self.closed.is_cancelled() {
            let _ = self.fault.set(fault);
            self.closed.cancel();
        }
    }

    async fn read(self: &Arc<Self>, mut output: impl AsyncRead + Unpin) -> anyhow::Result<()> {
        loop {
            let kind = output
                .read_u8()
                .await
                .map_err(|_| anyhow!("the container has ended"))?;
            if kind > REFUSAL {
                // Not a frame, but the last words of a supervisor that could not run.
                let mut text = vec![kind];
                let _ = output.take(2000).read_to_end(&mut text).await;
                bail!("{}", String::from_utf8_lossy(&text).trim());
            }
            let (channel, length) = (output.read_u32().await?, output.read_u32().await?);
            anyhow::ensure!(length <= FRAME_LIMIT, "the container sent too long a frame");
            let mut payload = vec![0; length as usize];
            output.read_exact(&mut payload).await?;
            self.take(kind, channel, payload).await?;
        }
    }

    async fn take(
        self: &Arc<Self>,
        kind: u8,
        channel: u32,
        payload: Vec<u8>,
    ) -> anyhow::Result<()> {
        match kind {
            MESSAGE => self.take_message(serde_json::from_slice(&payload)?).await,
            DATA => {
                let inbox = self.state.lock().unwrap().inboxes.get(&channel).cloned();
                if let Some(inbox) = inbox {
                    // An error means that the reader has gone, which it tells the far end itself.
                    let _ = inbox.lock().await.write_all(&payload).await;
                }
            }
            END => drop(self.state.lock().unwrap().inboxes.remove(&channel)),
            _ => {
                let outbox = self.state.lock().unwrap().outboxes.get(&channel).cloned();
                match outbox {
                    Some((credit, _)) if kind == CREDIT => {
                        let granted = u32::from_be_bytes(payload.as_slice().try_into()?) as usize;
                        credit.add_permits(
                            granted.min(WINDOW.saturating_sub(credit.available_permits())),
                        );
                    }
                    Some((_, refused)) => refused.cancel(),
                    None => {}
                }
            }
        }
        Ok(())
    }

    async fn take_message(self: &Arc<Self>, message: Message) {
        let event = match message {
            Message::Reply { request, result } => {
                let asker = self.state.lock().unwrap().replies.remove(&request);
                return drop(asker.map(|asker| asker.send(result)));
            }
            Message::Exit { code, kills } => Event::Exit { code, kills },
            Message::Connection { channel } => {
                Event::Connection(self.incoming(channel), self.outgoing(channel))
            }
        };
        let (events, channels) = {
            let state = self.state.lock().unwrap();
            (state.events.clone(), state.inboxes.len())
        };
        if let Some(events) = events.filter(|_| channels <= CHANNEL_LIMIT) {
            let _ = events.send(event).await;
        }
    }

    /// Takes over from the previous listener.
    pub fn listen(&self) -> mpsc::Receiver<Event> {
        let (sender, events) = mpsc::channel(16);
        self.state.lock().unwrap().events = Some(sender);
        events
    }

    /// Reserves two numbers in a row.
    pub fn next_number(&self) -> u32 {
        self.serial.fetch_add(2, Ordering::Relaxed)
    }

    /// Sends a request whose reply nobody waits for.
    pub fn tell(&self, request: &Request) {
        self.send_request(0, request);
    }

    pub async fn ask<T: DeserializeOwned>(&self, request: &Request) -> anyhow::Result<T> {
        let (number, (asker, reply)) = (self.next_number(), oneshot::channel());
        self.state.lock().unwrap().replies.insert(number, asker);
        self.send_request(number, request);
        let reply = tokio::select! {
            biased;
            Ok(reply) = reply => reply,
            () = self.closed.cancelled() => {
                Err(self.fault.get().map_or("the container was ended", String::as_str).into())
            }
        };
        Ok(serde_json::from_value(reply.map_err(anyhow::Error::msg)?)?)
    }

    fn send_request(&self, number: u32, request: &Request) {
        let request = serde_json::to_vec(request).expect("a request has only text for keys");
        self.signal(MESSAGE, number, &request);
    }

    fn signal(&self, kind: u8, channel: u32, payload: &[u8]) {
        let _ = self.urgent.send(frame(kind, channel, payload));
    }
}

fn frame(kind: u8, channel: u32, payload: &[u8]) -> Vec<u8> {
    let length = payload.len() as u32;
    [
        &[kind][..],
        &channel.to_be_bytes(),
        &length.to_be_bytes(),
        payload,
    ]
    .concat()
}

pub async fn write_frame(input: &mut (impl AsyncWrite + Unpin), frame: &[u8]) -> io::Result<()> {
    input.write_all(frame).await?;
    input.flush().await
}
