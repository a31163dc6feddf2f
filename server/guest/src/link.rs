//! Many byte streams over one pair of pipes. Both ends run this code.
//!
//! A frame is a kind (one byte), a channel (eight) and a length (four), then the payload. Each
//! direction of a channel has a window, so a stream that nobody reads holds up no other. A far end
//! that breaks a rule loses the link.

mod channel;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Waker;

use serde::Serialize;
use tokio::io::{self, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::Notify;

pub use channel::{Channel, Incoming, Outgoing, copy, read_chunk};

/// Opens the three channels of a call. The payload is the request.
const OPEN: u8 = 0;
const DATA: u8 = 1;
const END: u8 = 2;
const CREDIT: u8 = 3;
/// The receiver wants no more of a channel.
const REFUSAL: u8 = 4;

const CHANNELS_OF_A_CALL: u64 = 3;
/// Set in the ids of the guest's calls.
const GUEST_BIT: u64 = 1 << 63;
const CHUNK: usize = 32 << 10;
const WINDOW: usize = 256 << 10;
/// The most that a pipe can hold.
pub const PIPE_LIMIT: usize = 1 << 20;
/// What [`Link::overdraw`] adds to a window: a pipe's content, and a chunk under way.
const OVERDRAFT: usize = PIPE_LIMIT + CHUNK;
/// Data waits while this much is queued for the far end.
const QUEUE_FULL: usize = WINDOW;
/// Other frames never wait, so a far end that provokes them and reads nothing is cut off here.
const QUEUE_LIMIT: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Server,
    Guest,
}

pub struct Link {
    side: Side,
    state: Mutex<State>,
    queued: Notify,
}

/// The channels of one request.
pub struct Call {
    pub id: u64,
    /// Carries messages.
    pub control: Channel,
    pub data: Channel,
    pub errors: Channel,
}

#[derive(Default)]
struct State {
    calls_made: u64,
    closed: bool,
    queue: Vec<u8>,
    inboxes: HashMap<u64, Inbox>,
    outboxes: HashMap<u64, Outbox>,
}

#[derive(Default)]
struct Inbox {
    bytes: VecDeque<u8>,
    /// How much more the far end may send.
    room: usize,
    /// Read, but not yet granted again.
    consumed: usize,
    ended: bool,
    reader: Option<Waker>,
}

struct Outbox {
    credit: usize,
    writer: Option<Waker>,
}

impl Link {
    pub fn new(side: Side) -> Arc<Self> {
        Arc::new(Self {
            side,
            state: Mutex::default(),
            queued: Notify::new(),
        })
    }

    /// Carries frames until the link breaks, and returns why. `accept` gets the far end's calls,
    /// each with its request.
    pub async fn run(
        self: &Arc<Self>,
        input: impl AsyncRead + Unpin,
        mut output: impl AsyncWrite + Unpin,
        mut accept: impl FnMut(&[u8], Call),
    ) -> io::Error {
        let write = async {
            loop {
                self.queued.notified().await;
                let frames = self.take_queue();
                if output.write_all(&frames).await.is_err() || output.flush().await.is_err() {
                    // The reading side learns why.
                    return std::future::pending().await;
                }
            }
        };
        let read = async {
            let mut input = BufReader::with_capacity(1024, input);
            loop {
                if let Err(error) = self.read_frame(&mut input, &mut accept).await {
                    return error;
                }
            }
        };
        tokio::select! {
            error = read => error,
            never = write => never,
        }
    }

    /// Readers get what has arrived and then the end. Writers fail.
    pub fn close(&self) {
        let mut state = self.state();
        state.closed = true;
        state.queue = Vec::new();
        for inbox in state.inboxes.values_mut() {
            wake(&mut inbox.reader);
        }
        for (_, mut outbox) in state.outboxes.drain() {
            wake(&mut outbox.writer);
        }
    }

    pub fn call(self: &Arc<Self>, request: &impl Serialize) -> Call {
        let request = serde_json::to_vec(request).expect("a request has only text for keys");
        let mut state = self.state();
        let id = self.own_bit() | (state.calls_made * CHANNELS_OF_A_CALL);
        state.calls_made += 1;
        self.push(&mut state, OPEN, id, &request);
        // Only what the server asks for may be overdrawn, since the guest's calls can be many.
        match self.side {
            Side::Server => self.open(&mut state, id, WINDOW + OVERDRAFT),
            Side::Guest => self.open(&mut state, id, WINDOW),
        }
    }

    /// Lets the guest send, once, what a command has left in its pipes. Its exit then need not wait
    /// for the server to read.
    pub fn overdraw(&self, call: u64) {
        let mut state = self.state();
        for channel in call..call + CHANNELS_OF_A_CALL {
            state.grant(channel, OVERDRAFT);
        }
    }

    fn open(self: &Arc<Self>, state: &mut State, id: u64, room: usize) -> Call {
        let [control, data, errors] = [id, id + 1, id + 2].map(|channel| {
            let inbox = Inbox {
                room,
                ..Inbox::default()
            };
            state.inboxes.insert(channel, inbox);
            if !state.closed {
                let outbox = Outbox {
                    credit: WINDOW,
                    writer: None,
                };
                state.outboxes.insert(channel, outbox);
            }
            Channel::new(self, channel)
        });
        Call {
            id,
            control,
            data,
            errors,
        }
    }

    async fn read_frame(
        self: &Arc<Self>,
        input: &mut (impl AsyncRead + Unpin),
        accept: &mut impl FnMut(&[u8], Call),
    ) -> io::Result<()> {
        let kind = input.read_u8().await;
        let kind = kind.map_err(|_| io::Error::other("the container has ended"))?;
        if kind > REFUSAL {
            // This is no frame, but the complaint of whatever failed to start the guest.
            let mut text = vec![kind];
            let _ = input.take(2000).read_to_end(&mut text).await;
            return Err(io::Error::other(String::from_utf8_lossy(&text).trim()));
        }
        let channel = input.read_u64().await?;
        let length = input.read_u32().await? as usize;
        // Only the server's requests are longer than a chunk.
        let is_too_long = self.side == Side::Server && length > CHUNK;
        require(!is_too_long, "too long a frame")?;
        let mut payload = vec![0; length];
        input.read_exact(&mut payload).await?;
        if let Some(call) = self.take_frame(kind, channel, &payload)? {
            accept(&payload, call);
        }
        Ok(())
    }

    fn take_frame(self: &Arc<Self>, kind: u8, id: u64, payload: &[u8]) -> io::Result<Option<Call>> {
        let state = &mut *self.state();
        require(state.queue.len() <= QUEUE_LIMIT, "more than it reads")?;
        match kind {
            OPEN => {
                let end = id.checked_add(CHANNELS_OF_A_CALL).unwrap_or(id);
                let is_free = |channel| {
                    channel & GUEST_BIT != self.own_bit()
                        && !state.inboxes.contains_key(&channel)
                        && !state.outboxes.contains_key(&channel)
                };
                require(id < end && (id..end).all(is_free), "a call with a wrong id")?;
                return Ok(Some(self.open(state, id, WINDOW)));
            }
            DATA | END => {
                // A missing inbox has been refused, which the far end may not know yet.
                if let Some(inbox) = state.inboxes.get_mut(&id) {
                    let fits = !inbox.ended && payload.len() <= inbox.room;
                    require(fits, "more than its window")?;
                    inbox.room -= payload.len();
                    inbox.bytes.extend(payload);
                    inbox.ended = kind == END;
                    wake(&mut inbox.reader);
                }
            }
            CREDIT => {
                let granted = payload.try_into().map_err(io::Error::other)?;
                state.grant(id, u32::from_be_bytes(granted) as usize);
            }
            _ => {
                if let Some(mut outbox) = state.outboxes.remove(&id) {
                    wake(&mut outbox.writer);
                }
            }
        }
        Ok(None)
    }

    fn push(&self, state: &mut State, kind: u8, channel: u64, payload: &[u8]) {
        if !state.closed {
            state.queue.push(kind);
            state.queue.extend(channel.to_be_bytes());
            state.queue.extend((payload.len() as u32).to_be_bytes());
            state.queue.extend(payload);
            self.queued.notify_one();
        }
    }

    fn take_queue(&self) -> Vec<u8> {
        let mut state = self.state();
        if state.queue.len() >= QUEUE_FULL {
            for outbox in state.outboxes.values_mut() {
                wake(&mut outbox.writer);
            }
        }
        std::mem::take(&mut state.queue)
    }

    fn own_bit(&self) -> u64 {
        match self.side {
            Side::Server => 0,
            Side::Guest => GUEST_BIT,
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl State {
    fn grant(&mut self, channel: u64, credit: usize) {
        if let Some(outbox) = self.outboxes.get_mut(&channel) {
            outbox.credit = outbox.credit.saturating_add(credit);
            wake(&mut outbox.writer);
        }
    }
}

fn wake(waiter: &mut Option<Waker>) {
    if let Some(waker) = waiter.take() {
        waker.wake();
    }
}

fn require(holds: bool, sent: &str) -> io::Result<()> {
    match holds {
        true => Ok(()),
        false => Err(io::Error::other(format!("the container sent {sent}"))),
    }
}
