//! Carries frames between a page and the engine.

use std::{future::ready, time::Duration};

use axum::{
    extract::{
        WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    response::Response,
};
use berth_engine::Caller;
use futures::{SinkExt, Stream, StreamExt, stream::SplitSink};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::SignedIn;

/// A page sends nothing longer than a chat's id and a number.
const FRAME_BYTES: usize = 4096;
const SEND_LIMIT: Duration = Duration::from_secs(60);

pub async fn open(SignedIn(caller): SignedIn, upgrade: WebSocketUpgrade) -> Response {
    limited(upgrade, FRAME_BYTES).on_upgrade(|socket| carry(caller, socket))
}

async fn carry(caller: Caller, socket: WebSocket) {
    let (mut page, incoming, gone) = split(socket);
    let incoming = incoming.filter_map(|message| {
        ready(match message {
            Message::Text(text) => serde_json::from_str(&text).ok(),
            _ => None,
        })
    });
    let mut frames = caller.watch(incoming);
    while let Some(Some(frame)) = gone.run_until_cancelled(frames.next()).await {
        let Ok(text) = serde_json::to_string(&frame) else {
            break;
        };
        if !page.send(Message::text(text)).await {
            return;
        }
    }
    page.send(Message::Close(None)).await;
}

pub fn limited(upgrade: WebSocketUpgrade, bytes: usize) -> WebSocketUpgrade {
    upgrade
        .max_message_size(bytes)
        .max_frame_size(bytes)
        .read_buffer_size(FRAME_BYTES)
}

pub struct Page(SplitSink<WebSocket, Message>);

impl Page {
    /// False if the page has gone, or has stopped reading.
    pub async fn send(&mut self, message: Message) -> bool {
        matches!(timeout(SEND_LIMIT, self.0.send(message)).await, Ok(Ok(())))
    }

    /// For a reader that may pause as long as it likes, such as a pager.
    pub async fn send_patiently(&mut self, message: Message) -> bool {
        self.0.send(message).await.is_ok()
    }
}

/// The token is cancelled once the incoming half has been read to its end.
pub fn split(socket: WebSocket) -> (Page, impl Stream<Item = Message> + Send, CancellationToken) {
    let (outgoing, incoming) = socket.split();
    let gone = CancellationToken::new();
    let incoming =
        futures::stream::unfold((incoming, gone.clone()), |(mut incoming, gone)| async {
            match incoming.next().await {
                Some(Ok(Message::Close(_)) | Err(_)) | None => {
                    gone.cancel();
                    None
                }
                Some(Ok(message)) => Some((message, (incoming, gone))),
            }
        });
    (Page(outgoing), incoming.fuse(), gone)
}
