//! `berth exec`.

use std::{
    future::pending,
    io::{self, Read, Write, stderr, stdin, stdout},
    process::ExitCode,
    thread,
};

use anyhow::{Result, bail};
use bytes::Bytes;
use futures::{SinkExt, Stream, StreamExt};
use tokio::sync::mpsc;
use tokio_tungstenite::tungstenite::{self, Message};

use super::{connection::Connection, exit, names};
use crate::exec_wire::{Ending, STDERR, STDOUT};

const CHUNK_BYTES: usize = 32 * 1024;

pub async fn run(server: &Connection, bot: &str, command: Vec<String>) -> Result<ExitCode> {
    let bot = names::bot(server, bot).await?;
    let mut socket = server.socket(&format!("/bots/{}/exec", bot.id)).await?;
    let command = Message::text(serde_json::to_string(&command)?);
    socket.send(command).await?;

    let (mut outgoing, incoming) = socket.split();
    let feeding = async {
        let mut input = input();
        while let Some(chunk) = input.recv().await {
            if outgoing.send(Message::Binary(chunk?)).await.is_err() {
                break;
            }
        }
        pending().await
    };
    tokio::select! {
        outcome = print(incoming) => outcome,
        failure = feeding => failure,
    }
}

async fn print(
    mut incoming: impl Stream<Item = tungstenite::Result<Message>> + Unpin,
) -> Result<ExitCode> {
    while let Some(Ok(message)) = incoming.next().await {
        match message {
            Message::Binary(frame) => match frame.split_first() {
                Some((&STDOUT, bytes)) => stdout().write_all(bytes).and(stdout().flush())?,
                Some((&STDERR, bytes)) => stderr().write_all(bytes)?,
                _ => {}
            },
            Message::Text(ending) => {
                return Ok(ExitCode::from(match serde_json::from_str(&ending)? {
                    Ending::Exited(code) => u8::try_from(code).unwrap_or(u8::MAX),
                    Ending::Killed => exit::KILLED,
                    Ending::Failed(problem) => bail!(problem),
                }));
            }
            _ => {}
        }
    }
    bail!("The connection to the server was lost, which ends the command.")
}

/// The last chunk is empty. A thread reads it, since Tokio's `stdin` would hold up the exit.
fn input() -> mpsc::Receiver<io::Result<Bytes>> {
    let (chunks, input) = mpsc::channel(2);
    thread::spawn(move || {
        let mut buffer = vec![0; CHUNK_BYTES];
        loop {
            let read = stdin().read(&mut buffer);
            let is_last = !matches!(read, Ok(1..));
            let chunk = read.map(|length| Bytes::copy_from_slice(&buffer[..length]));
            if chunks.blocking_send(chunk).is_err() || is_last {
                return;
            }
        }
    });
    input
}
