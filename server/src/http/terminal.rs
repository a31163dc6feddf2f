//! The terminal's socket. Keys and output travel as binary frames, all else as JSON text.

use std::{future::ready, time::Duration};

use axum::{
    extract::{
        Path, State, WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    response::Response,
};
use berth_app::terminal_wire::{Ending, FRAME_BYTES, Size};
use berth_engine::{Caller, TerminalInput};
use berth_model::BotId;
use futures::StreamExt;
use tokio::time::sleep;
use tracing::{Instrument, Span};

use super::{Server, SignedIn, socket};

/// Proxies close a connection that stays silent.
const PING_EVERY: Duration = Duration::from_secs(20);

pub async fn open(
    State(server): State<Server>,
    SignedIn(caller): SignedIn,
    Path(bot): Path<BotId>,
    upgrade: WebSocketUpgrade,
) -> Response {
    let span = Span::current();
    socket::limited(upgrade, FRAME_BYTES)
        .on_upgrade(move |socket| carry(server, caller, bot, socket).instrument(span))
}

async fn carry(server: Server, caller: Caller, bot: BotId, socket: WebSocket) {
    let (mut page, incoming, gone) = socket::split(socket);
    let input = incoming.filter_map(|message| ready(input(message)));
    let ending = match caller.terminal(bot, input).await {
        Err(problem) => Ending::Failed(problem),
        Ok(mut output) => loop {
            let message = tokio::select! {
                biased;
                // With no ending, the page connects again.
                () = server.stopping.cancelled() => return,
                () = gone.cancelled() => return,
                bytes = output.next() => match bytes {
                    Some(bytes) => Message::Binary(bytes),
                    None => break Ending::Exited,
                },
                () = sleep(PING_EVERY) => Message::Ping(Default::default()),
            };
            if !page.send(message).await {
                return;
            }
        },
    };
    if let Ok(text) = serde_json::to_string(&ending) {
        page.send(Message::text(text)).await;
    }
    page.send(Message::Close(None)).await;
}

fn input(message: Message) -> Option<TerminalInput> {
    match message {
        Message::Binary(keys) => Some(TerminalInput::Keys(keys)),
        Message::Text(text) => {
            let Size { rows, columns } = serde_json::from_str(&text).ok()?;
            Some(TerminalInput::Resize { rows, columns })
        }
        _ => None,
    }
}
