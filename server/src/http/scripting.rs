//! What the command line and scripts need beyond the server functions.

use std::{pin::pin, time::Duration};

use axum::{
    Router,
    body::Body,
    extract::{
        Path, Query, State, WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    http::header,
    response::{IntoResponse, Response},
    routing::get,
};
use berth_engine::{Caller, ExecOutput};
use berth_model::{BotId, ChatId, ExportFormat, Field, Problem, limits};
use bytes::Bytes;
use futures::{FutureExt, SinkExt, Stream, StreamExt, channel::mpsc};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use tokio::time::{sleep, timeout};
use tracing::{Instrument, Span};

use super::{Failure, Server, SignedIn, socket};
use crate::exec_wire::{Ending, STDERR, STDOUT};

/// Keeps proxies from closing the connection, and finds a client that left with input unread.
const PING_EVERY: Duration = Duration::from_secs(10);
const CLIENT_TIMEOUT: Duration = Duration::from_secs(60);
/// This many characters fit a file name even at four bytes each.
const FILE_NAME_CHARS: usize = 60;

pub fn router() -> Router<Server> {
    Router::new()
        .route("/chats/{chat}/export", get(export))
        .route("/bots/{bot}/exec", get(exec))
}

#[derive(Deserialize)]
struct Export {
    format: Option<ExportFormat>,
}

async fn export(
    SignedIn(caller): SignedIn,
    Path(chat): Path<ChatId>,
    Query(Export { format }): Query<Export>,
) -> Result<impl IntoResponse, Failure> {
    let format = format.unwrap_or(ExportFormat::Markdown);
    let (summary, parts) = caller.export(chat, format).await?;
    let (media_type, extension) = match format {
        ExportFormat::Markdown => ("text/markdown; charset=utf-8", "md"),
        ExportFormat::Json => ("application/json", "json"),
    };
    let name = file_name(&summary.title);
    let name = utf8_percent_encode(&name, NON_ALPHANUMERIC);
    let disposition = format!("attachment; filename*=UTF-8''{name}.{extension}");
    let headers = [
        (header::CONTENT_TYPE, media_type.to_owned()),
        (header::CONTENT_DISPOSITION, disposition),
    ];
    Ok((headers, Body::from_stream(parts)))
}

fn file_name(title: &str) -> String {
    let title: String = title.chars().take(FILE_NAME_CHARS).collect();
    let words = title.split(|character: char| !character.is_alphanumeric());
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    if words.is_empty() {
        "chat".to_owned()
    } else {
        words.join("-")
    }
}

async fn exec(
    State(server): State<Server>,
    SignedIn(caller): SignedIn,
    Path(bot): Path<BotId>,
    upgrade: WebSocketUpgrade,
) -> Response {
    let span = Span::current();
    socket::limited(upgrade, limits::REQUEST_BYTES).on_upgrade(move |socket| async move {
        let carrying = carry(caller, bot, socket).instrument(span);
        server.stopping.run_until_cancelled(carrying).await;
    })
}

async fn carry(caller: Caller, bot: BotId, socket: WebSocket) {
    let (mut client, incoming, _) = socket::split(socket);
    let mut incoming = pin!(incoming);
    let Ok(Some(Message::Text(command))) = timeout(CLIENT_TIMEOUT, incoming.next()).await else {
        return;
    };
    let (stdin, input) = mpsc::channel(4);
    let mut listening = pin!(listen(incoming, stdin).fuse());
    let running = async {
        let ending = relay(&caller, bot, &command, input, &mut client).await;
        let ending = ending.unwrap_or_else(Ending::Failed);
        if let Ok(text) = serde_json::to_string(&ending) {
            client.send(Message::text(text)).await;
        }
    };
    tokio::select! {
        () = &mut listening => return,
        () = running => {}
    }
    // Closing with input unread would reset the connection, and lose the last of the output.
    let _ = timeout(CLIENT_TIMEOUT, listening).await;
}

/// Returns when the client has gone.
async fn listen(mut incoming: impl Stream<Item = Message> + Unpin, mut stdin: mpsc::Sender<Bytes>) {
    while let Some(message) = incoming.next().await {
        match message {
            Message::Binary(bytes) if bytes.is_empty() => stdin.close_channel(),
            Message::Binary(bytes) => _ = stdin.send(bytes).await,
            _ => {}
        }
    }
}

async fn relay(
    caller: &Caller,
    bot: BotId,
    command: &str,
    input: mpsc::Receiver<Bytes>,
    client: &mut socket::Page,
) -> Result<Ending, Problem> {
    let command = serde_json::from_str(command).map_err(|_| Problem::Malformed(Field::Command))?;
    let mut output = caller.exec(bot, command, input).await?;
    let tagged = |tag: u8, bytes: Bytes| Message::binary([&[tag], &bytes[..]].concat());
    loop {
        let message = tokio::select! {
            output = output.next() => match output {
                Some(ExecOutput::Stdout(bytes)) => tagged(STDOUT, bytes),
                Some(ExecOutput::Stderr(bytes)) => tagged(STDERR, bytes),
                Some(ExecOutput::Exit(Some(code))) => return Ok(Ending::Exited(code)),
                Some(ExecOutput::Exit(None)) | None => return Ok(Ending::Killed),
            },
            () = sleep(PING_EVERY) => Message::Ping(Bytes::new()),
        };
        if !client.send_patiently(message).await {
            return Ok(Ending::Killed);
        }
    }
}
