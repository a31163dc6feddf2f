//! What a driver holds of the agent's process. Whatever waits for the agent is a job, so Stop always gets through.

use std::{collections::HashMap, future::pending, sync::Arc, time::Duration};

use berth_acp::{Part, Responder};
use berth_chat::{Input, Report};
use berth_model::{ApprovalId, Decision, Stop, StopReason, Subject};
use futures::future::OptionFuture;
use tokio::{
    sync::{OwnedSemaphorePermit, mpsc, oneshot},
    task::JoinSet,
    time::timeout,
};
use tracing::Instrument;

use super::{launching::Signals, masking::Masking};
use crate::agents::LiveAgent;

/// Looking at a container must not hold up its end.
const LAST_LOOK: Duration = Duration::from_millis(500);

/// The agent's process, with all that ends when it does.
#[derive(Default)]
pub struct Running {
    jobs: JoinSet<News>,
    pub agent: Option<Arc<LiveAgent>>,
    pub reports: Option<mpsc::Receiver<berth_acp::Report>>,
    /// News from outside the agent's connection: its launch, and the gateway.
    pub signals: Option<mpsc::UnboundedReceiver<News>>,
    pub signal_sender: Option<Signals>,
    pub masking: Masking,
    /// Its place among the agents that the server may run.
    pub slot: Option<OwnedSemaphorePermit>,
    pub prepared: Vec<Part>,
    /// After the agent, so that it is gone before these are dropped and thereby refused.
    pub askers: HashMap<ApprovalId, Asker>,
}

pub enum Asker {
    Agent(Responder),
    Gateway(oneshot::Sender<bool>),
}

pub enum News {
    Input(Option<Input>),
    Launched(
        Box<LiveAgent>,
        mpsc::Receiver<berth_acp::Report>,
        Option<OwnedSemaphorePermit>,
        Masking,
    ),
    Prepared(Vec<Part>, Input),
    /// The gateway asks about a host, a push or a secret.
    Asked(ApprovalId, Subject, oneshot::Sender<bool>),
    FromGateway(Report),
    FromAgent(berth_acp::Report),
}

impl From<Stop> for News {
    fn from(stop: Stop) -> Self {
        Self::Input(Some(Input::Failed(stop)))
    }
}

impl Running {
    pub async fn news(&mut self) -> News {
        tokio::select! {
            biased;
            // First, so that what a job has signalled comes before its end.
            Some(Some(news)) = OptionFuture::from(self.signals.as_mut().map(|it| it.recv())) => news,
            Some(joined) = self.jobs.join_next() => {
                joined.unwrap_or_else(|panic| StopReason::Crashed.because(panic.to_string()).into())
            }
            Some(Some(report)) = OptionFuture::from(self.reports.as_mut().map(|it| it.recv())) => News::FromAgent(report),
            else => pending().await,
        }
    }

    pub async fn kill(&mut self) {
        self.jobs.shutdown().await;
        self.reports = None;
        if let Some(agent) = &self.agent {
            agent.end(true).await;
        }
        *self = Self::default();
    }

    pub fn spawn(&mut self, job: impl Future<Output = News> + Send + 'static) {
        self.jobs.spawn(job.in_current_span());
    }

    pub fn spawn_for_input(&mut self, job: impl Future<Output = Input> + Send + 'static) {
        self.spawn(async { News::Input(Some(job.await)) });
    }

    pub fn respond(&mut self, id: ApprovalId, decision: Decision) {
        match self.askers.remove(&id) {
            Some(Asker::Gateway(answer)) => _ = answer.send(decision == Decision::Allow),
            Some(Asker::Agent(responder)) => responder.decide(decision),
            None => {}
        }
    }

    pub async fn end(&mut self, kill: bool) {
        self.jobs.shutdown().await;
        self.signals = None;
        let agent = self.agent.clone();
        self.spawn_for_input(async move {
            let mut found = (false, false);
            if let Some(agent) = agent {
                let look =
                    async { tokio::join!(agent.has_work(), agent.containers.ran_out_of_memory()) };
                found = timeout(LAST_LOOK, look).await.unwrap_or(found);
                agent.end(kill).await;
            }
            let (had_work, out_of_memory) = found;
            Input::ProcessEnded {
                had_work,
                out_of_memory,
            }
        });
    }
}
