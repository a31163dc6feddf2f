//! The stored form of a conversation. One task writes it, so that cancelling a turn never leaves
//! a write half done or out of order.

use std::sync::Arc;

use anyhow::ensure;
use berth_model::{Stop, StopReason};
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot};

use crate::{Host, message::Message};

const VERSION: u32 = 1;

pub struct Journal {
    writes: mpsc::UnboundedSender<(Write, oneshot::Sender<anyhow::Result<()>>)>,
}

enum Write {
    Append(String),
    Replace(Vec<String>),
}

#[derive(Serialize, Deserialize)]
struct Record<M> {
    v: u32,
    #[serde(flatten)]
    message: M,
}

impl Journal {
    /// Also returns the task that writes.
    pub fn new(host: Arc<dyn Host>) -> (Self, impl Future<Output = ()>) {
        let (writes, mut queue) = mpsc::unbounded_channel();
        let journal = Self { writes };
        let writer = async move {
            while let Some((write, done)) = queue.recv().await {
                let _ = done.send(match write {
                    Write::Append(record) => host.record(record).await,
                    Write::Replace(records) => host.replace_history(records).await,
                });
            }
        };
        (journal, writer)
    }

    pub async fn load(host: &dyn Host) -> anyhow::Result<Vec<Message>> {
        let decode = |record: String| {
            let record: Record<Message> = serde_json::from_str(&record)?;
            ensure!(record.v <= VERSION, "a newer Berth wrote this history");
            Ok(record.message)
        };
        host.history().await?.into_iter().map(decode).collect()
    }

    /// Queued at once: the future only waits for the outcome.
    pub fn append(&self, message: &Message) -> impl Future<Output = Result<(), Stop>> + use<> {
        self.write(Write::Append(encode(message)))
    }

    pub async fn replace(&self, messages: Vec<&Message>) -> Result<(), Stop> {
        let records = messages.into_iter().map(encode).collect();
        self.write(Write::Replace(records)).await
    }

    fn write(&self, write: Write) -> impl Future<Output = Result<(), Stop>> + use<> {
        let (done, outcome) = oneshot::channel();
        let _ = self.writes.send((write, done));
        async move {
            let outcome = outcome.await.map_err(|_| StopReason::Storage)?;
            outcome.map_err(|error| {
                // The host logs its own faults, and a chat that was deleted meanwhile is none.
                tracing::debug!("could not store the built-in agent's history: {error:#}");
                StopReason::Storage.into()
            })
        }
    }
}

fn encode(message: &Message) -> String {
    serde_json::json!(Record {
        v: VERSION,
        message
    })
    .to_string()
}
