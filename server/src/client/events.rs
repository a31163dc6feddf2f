//! A chat's events, each once and in order, across lost connections.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use berth_app::Route;
use berth_model::{ChatId, ClientFrame, Logged, Problem, Seq, ServerFrame};
use futures::{SinkExt, StreamExt};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep, timeout},
};
use tokio_tungstenite::tungstenite::Message;
use tokio_util::task::AbortOnDropHandle;

use super::connection::{Connection, RETRY_PAUSE, Socket, Unreachable};

const SILENCE_LIMIT: Duration = Duration::from_secs(3 * ServerFrame::HEARTBEAT_SECONDS);
const OUTAGE_LIMIT: Duration = Duration::from_secs(10 * 60);

pub enum Update {
    Events(Vec<Logged>),
    Disconnected,
    Reconnected,
    /// The server cannot read its database, and keeps trying.
    Stalled(Problem),
    Resumed,
}

pub struct Events {
    updates: mpsc::Receiver<Result<Update>>,
    _reading: AbortOnDropHandle<()>,
}

impl Events {
    pub fn after(server: &Connection, chat: ChatId, after: Seq) -> Self {
        let (sender, updates) = mpsc::channel(4);
        let mut reader = Reader {
            server: server.clone(),
            chat,
            after,
            lost_at: None,
            updates: sender,
        };
        let reading = tokio::spawn(async move {
            if let Err(error) = reader.run().await {
                let _ = reader.updates.send(Err(error)).await;
            }
        });
        Self {
            updates,
            _reading: AbortOnDropHandle::new(reading),
        }
    }

    pub async fn next(&mut self) -> Result<Update> {
        let update = self.updates.recv().await;
        update.context("The chat's events have ended.")?
    }
}

struct Reader {
    server: Connection,
    chat: ChatId,
    after: Seq,
    lost_at: Option<Instant>,
    updates: mpsc::Sender<Result<Update>>,
}

impl Reader {
    async fn run(&mut self) -> Result<()> {
        loop {
            match timeout(SILENCE_LIMIT, self.server.socket("/socket")).await {
                Ok(Ok(socket)) => self.read(socket).await?,
                Ok(Err(error)) if !may_pass(&error) => return Err(error),
                _ => {}
            }
            match self.lost_at {
                None => {
                    self.lost_at = Some(Instant::now());
                    self.tell(Update::Disconnected).await;
                }
                Some(since) if since.elapsed() > OUTAGE_LIMIT => bail!(
                    "The server has not come back. The turn may go on at {}",
                    self.server.link(Route::Chat(self.chat))
                ),
                Some(_) => {}
            }
            sleep(RETRY_PAUSE).await;
        }
    }

    /// Returns when the connection is lost. An error is one that another connection would not mend.
    async fn read(&mut self, mut socket: Socket) -> Result<()> {
        let chat = self.chat;
        let after = self.after;
        // Nobody may be looking at this terminal, so notifications still go out.
        say(&mut socket, ClientFrame::Visible(false)).await?;
        say(&mut socket, ClientFrame::Watch { chat, after }).await?;
        while let Ok(Some(Ok(message))) = timeout(SILENCE_LIMIT, socket.next()).await {
            let Message::Text(text) = message else {
                continue;
            };
            if self.lost_at.take().is_some() {
                self.tell(Update::Reconnected).await;
            }
            match serde_json::from_str(&text).context("The server is of another version")? {
                ServerFrame::Events { events, .. } => {
                    self.after = events.last().map_or(self.after, |last| last.seq);
                    self.tell(Update::Events(events)).await;
                }
                ServerFrame::Heartbeat => say(&mut socket, ClientFrame::Heartbeat).await?,
                ServerFrame::Failed { problem, .. } => bail!(problem),
                ServerFrame::SignedOut => bail!(Problem::SignedOut),
                ServerFrame::Stalled(problem) => self.tell(Update::Stalled(problem)).await,
                ServerFrame::Resumed => self.tell(Update::Resumed).await,
                ServerFrame::Alert(_) | ServerFrame::Changed(_) | ServerFrame::Pong => {}
            }
        }
        Ok(())
    }

    async fn tell(&self, update: Update) {
        let _ = self.updates.send(Ok(update)).await;
    }
}

/// A server that cannot read its database cannot check the token either.
fn may_pass(error: &anyhow::Error) -> bool {
    error.is::<Unreachable>() || matches!(error.downcast_ref(), Some(Problem::Internal { .. }))
}

/// A lost connection shows at the next read.
async fn say(socket: &mut Socket, frame: ClientFrame) -> Result<()> {
    let _ = socket
        .send(Message::text(serde_json::to_string(&frame)?))
        .await;
    Ok(())
}
