//! The one task that owns a chat. Handlers only push events; the loop commits them and then replies.
//!
//! Whatever waits for the agent is a job, so Stop always gets through. The exception is ending a
//! process, which is bounded.

mod approvals;
mod choices;
mod hosts;
mod process;
mod pushes;
mod queue;
mod rewinds;
mod turn;

use std::{collections::HashMap, future::pending, time::Duration};

use berth_acp::{Report, Responder};
use berth_model::{
    ApprovalId, ChatId, ChatSummary, MessageId, Problem, Stop, StopReason, Subject, UserId,
    Watchdog,
};
use tokio::{
    sync::{OwnedSemaphorePermit, mpsc},
    task::JoinSet,
    time::Instant,
};

use super::{
    inbox::{Command, Input, Signal},
    log::Log,
    prompt::Prompt,
};
use crate::{Engine, Result, agents::LiveAgent, database::Durability};

/// How many reports may share one commit.
const BATCH: usize = 200;
const STORAGE_RETRY: Duration = Duration::from_secs(2);

struct Actor {
    engine: Engine,
    chat: ChatSummary,
    owner: UserId,
    instructions: Option<String>,
    log: Log,
    process: Process,
    progress: Progress,
    /// The agent's open requests. An approval with none here has outlived its process.
    responders: HashMap<ApprovalId, Responder>,
    hosts: hosts::Hosts,
    /// When the agent last did anything.
    active_at: Instant,
    /// Set while the log cannot be written: when to try again.
    storage_retry: Option<Instant>,
}

/// The agent's current process, with all that ends when it does.
#[derive(Default)]
struct Process {
    live: Option<LiveAgent>,
    signals: Option<mpsc::Receiver<Signal>>,
    jobs: JoinSet<Done>,
    wanted: choices::Wanted,
    /// Its setup has changed, so the next turn needs another.
    outdated: bool,
    prompt: Prompting,
    pushes: HashMap<ApprovalId, tokio::sync::oneshot::Sender<bool>>,
    /// What it ran before its first prompt. Anything else is work of the agent's.
    own_commands: Option<Vec<String>>,
    /// It was found to have background work, and has not been heard of since.
    busy: bool,
    /// The last post that the running prompt holds.
    told_through: berth_model::Seq,
    /// Its place among the agents that the server may run.
    slot: Option<OwnedSemaphorePermit>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Prompting {
    #[default]
    No,
    /// The process is starting, or being configured.
    Preparing,
    Sent,
}

/// What is known of the running turn and not worth storing.
#[derive(Default)]
struct Progress {
    watchdog: Option<Watchdog>,
    /// The last thing that happened was a denial, which makes Codex end the turn as cancelled.
    denied: bool,
    /// To be sent as soon as this turn has ended, for an agent that cannot be steered.
    next: Option<MessageId>,
    /// Being handed to the running turn.
    steering: Vec<MessageId>,
}

/// The result of a job.
enum Done {
    Launched(Result<Box<LiveAgent>, Stop>, Option<OwnedSemaphorePermit>),
    Prepared(
        Result<Prompt, Stop>,
        berth_model::Choices,
        Option<Vec<String>>,
    ),
    Configured(Result<(), Stop>),
    Examined(ApprovalId, Subject),
    Steered(MessageId, Option<Vec<berth_model::Notice>>),
}

pub async fn run(engine: Engine, chat: ChatId, mut inputs: mpsc::UnboundedReceiver<Input>) {
    match Actor::load(&engine, chat).await {
        Ok(actor) => actor.run(&mut inputs).await,
        Err(problem) => {
            engine.actors.remove(chat);
            while let Ok(input) = inputs.try_recv() {
                if let Input::Command(_, reply) = input {
                    let _ = reply.send(Err(problem.clone()));
                }
            }
        }
    }
}

impl Actor {
    async fn load(engine: &Engine, id: ChatId) -> Result<Self> {
        if engine.closing.is_cancelled() {
            return Err(Problem::Offline);
        }
        let chat = engine.chat(id).await?;
        let mut actor = Self {
            engine: engine.clone(),
            log: Log::open(engine, id, chat.summary.bot).await?,
            chat: chat.summary,
            owner: chat.owner,
            instructions: chat.instructions,
            process: Process::default(),
            progress: Progress::default(),
            responders: HashMap::new(),
            hosts: hosts::Hosts::default(),
            active_at: Instant::now(),
            storage_retry: None,
        };
        actor.recover().await;
        actor.log.commit(engine, Durability::Flushed).await?;
        Ok(actor)
    }

    async fn run(mut self, inputs: &mut mpsc::UnboundedReceiver<Input>) {
        loop {
            let wake_at = self.storage_retry.or(self.idle_deadline());
            let can_yield =
                self.process.slot.is_some() && !self.process.busy && self.idle_deadline().is_some();
            let Process {
                live,
                signals,
                jobs,
                ..
            } = &mut self.process;
            tokio::select! {
                biased;
                () = self.engine.closing.cancelled() => break,
                input = inputs.recv() => match input {
                    Some(Input::Command(command, reply)) => {
                        let obeyed = self.obey(command).await;
                        let _ = reply.send(self.commit(Durability::Flushed).await.and(obeyed));
                    }
                    Some(Input::Renew(agent, renewal)) if agent.as_ref().is_none_or(|agent| *agent == self.chat.agent) => {
                        self.renew(renewal).await;
                    }
                    Some(Input::Renew(..)) => {}
                    Some(Input::Pause(ending, resume)) => {
                        self.end_process().await;
                        drop(ending);
                        resume.cancelled().await;
                        self.go_on_restarted().await;
                    }
                    Some(Input::Retire) | None => break,
                },
                Some(done) = jobs.join_next() => match done {
                    Ok(done) => self.take_result(done).await,
                    Err(panic) => self.fail(StopReason::Crashed.because(panic.to_string())).await,
                },
                Some(signal) = or_never(signals.as_mut().map(|signals| signals.recv())) => self.take_signal(signal).await,
                report = or_never(live.as_mut().map(|live| live.reports.recv())) => self.take_reports(report).await,
                () = self.engine.slots.wanted(), if can_yield => self.end_if_idle().await,
                () = or_never(wake_at.map(tokio::time::sleep_until)) => self.wake().await,
            }
            let _ = self.commit(Durability::Streamed).await;
            let is_resting = self.process.signals.is_none() && self.storage_retry.is_none();
            if is_resting && self.engine.actors.release(self.chat.id, inputs) {
                return;
            }
        }
        // A running turn stays in the log as it is, and goes on at the next start.
        self.end_process().await;
        let _ = self.log.commit(&self.engine, Durability::Flushed).await;
        self.engine.actors.remove(self.chat.id);
    }

    async fn obey(&mut self, command: Command) -> Result<()> {
        self.close_unstored_turn().await;
        match command {
            Command::Wake => {}
            Command::Send(message) => self.send(message).await?,
            Command::Begin(message) => self.begin(message).await?,
            Command::Post(message) => self.post(message).await?,
            Command::EditQueued(user, id, text) => self.edit_queued(user, id, text)?,
            Command::RemoveQueued(user, id) => self.remove_queued(user, id)?,
            Command::SendNow(id) => self.send_now(id).await?,
            Command::Stop => self.stop().await,
            Command::Answer(user, id, answer) => self.answer(user, id, answer).await?,
            Command::Rewind(scope, chosen) => self.rewind(scope, &chosen).await?,
            Command::SetAccess(access) => self.set_access(access).await,
            Command::SetModel(model) => self.set_model(model).await,
            Command::SetEffort(effort) => self.set_effort(effort).await,
        }
        Ok(())
    }

    /// Takes what arrived during the last commit too, so that it all shares the next one.
    async fn take_reports(&mut self, first: Option<Report>) {
        (self.active_at, self.process.busy) = (Instant::now(), false);
        self.take_report(first.unwrap_or(Report::Failed(StopReason::Crashed.into())))
            .await;
        for _ in 1..BATCH {
            match self
                .process
                .live
                .as_mut()
                .map(|live| live.reports.try_recv())
            {
                Some(Ok(report)) => self.take_report(report).await,
                _ => return,
            }
        }
    }

    async fn take_result(&mut self, done: Done) {
        match done {
            Done::Launched(launched, slot) => {
                self.process.slot = slot;
                self.launched(launched).await;
            }
            Done::Prepared(prompt, choices, own_commands) => {
                self.process.own_commands = self.process.own_commands.take().or(own_commands);
                self.prepared(prompt, choices).await;
            }
            Done::Configured(configured) => self.configured(configured).await,
            Done::Examined(id, subject) => self.decide(id, subject).await,
            Done::Steered(id, notices) => self.steered(id, notices).await,
        }
    }

    fn add_job(&mut self, job: impl Future<Output = Done> + Send + 'static) {
        self.process.jobs.spawn(job);
    }

    /// An agent must not work unrecorded, so a failed commit ends it.
    async fn commit(&mut self, durability: Durability) -> Result<()> {
        let ends_a_turn = self.log.ends_a_turn();
        let committed = self.log.commit(&self.engine, durability).await;
        if ends_a_turn && committed.is_ok() {
            self.engine.pack_later(self.chat.id);
        }
        if committed.is_err() {
            self.kill_process().await;
            // A deleted chat has nothing left to put right.
            self.storage_retry =
                (committed != Err(Problem::NotFound)).then(|| Instant::now() + STORAGE_RETRY);
        }
        committed
    }

    async fn close_unstored_turn(&mut self) {
        if self.storage_retry.take().is_some() {
            self.halt(StopReason::Storage.into()).await;
        }
    }

    async fn wake(&mut self) {
        match self.storage_retry {
            Some(_) => self.close_unstored_turn().await,
            None => self.end_if_idle().await,
        }
    }
}

async fn or_never<T>(future: Option<impl Future<Output = T>>) -> T {
    match future {
        Some(future) => future.await,
        None => pending().await,
    }
}
