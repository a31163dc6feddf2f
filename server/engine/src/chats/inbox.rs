//! How anything reaches a chat's actor. An actor exists only while its chat has something going on.

use std::{collections::HashMap, sync::Mutex};

use berth_model::{
    Access, AgentId, Answer, ApprovalId, ChatId, Message, MessageId, Phase, Problem, RefUpdate,
    Subject, UserId,
    review::{RewindFile, RewindScope},
};
use tokio::sync::{mpsc, oneshot};

use tokio_util::sync::CancellationToken;

use super::actor;
use crate::{Engine, Result, agents::ModelFailure};

pub enum Input {
    Command(Command, oneshot::Sender<Result<()>>),
    /// What the agent's process was started with has changed. `None` means any agent.
    Renew(Option<AgentId>, Renewal),
    /// Ends the process, drops the sender, and goes on once the token is cancelled.
    Pause(mpsc::Sender<()>, CancellationToken),
    /// The chat is deleted, or has to be loaded again.
    Retire,
}

pub enum Command {
    /// Only brings the actor to life.
    Wake,
    Send(Message),
    /// Like `Send`, but also to an agent that is not ready.
    Begin(Message),
    Post(Message),
    EditQueued(UserId, MessageId, String),
    RemoveQueued(UserId, MessageId),
    SendNow(MessageId),
    Stop,
    Answer(UserId, ApprovalId, Answer),
    Rewind(RewindScope, Vec<RewindFile>),
    SetAccess(Access),
    SetModel(String),
    SetEffort(String),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Renewal {
    /// Something was taken away from the agent.
    Now,
    NextTurn,
}

/// News about one process of the agent from outside its connection.
pub enum Signal {
    Phase(Phase),

    ModelFailed(ModelFailure),
    Pushing(Subject, oneshot::Sender<bool>),
    Connecting {
        host: String,
        port: u16,
        allowed: oneshot::Sender<bool>,
    },
}

/// It leads nowhere once that process has ended.
#[derive(Clone)]
pub struct Inbox(pub mpsc::Sender<Signal>);

impl Inbox {
    pub async fn ask_about_push(&self, repository: String, updates: Vec<RefUpdate>) -> bool {
        let (allowed, answer) = oneshot::channel();
        let _ = self
            .0
            .send(Signal::Pushing(
                Subject::Push {
                    repository,
                    updates,
                },
                allowed,
            ))
            .await;
        answer.await.unwrap_or(false)
    }

    pub async fn ask_about_host(&self, host: &str, port: u16) -> bool {
        let (allowed, answer) = oneshot::channel();
        let _ = self
            .0
            .send(Signal::Connecting {
                host: host.to_owned(),
                port,
                allowed,
            })
            .await;
        answer.await.unwrap_or(false)
    }
}

#[derive(Default)]
pub struct Actors(Mutex<HashMap<ChatId, mpsc::UnboundedSender<Input>>>);

impl Actors {
    pub fn renew(&self, chats: &[ChatId], agent: Option<&AgentId>, renewal: Renewal) {
        let actors = self.0.lock().unwrap();
        for actor in chats.iter().filter_map(|chat| actors.get(chat)) {
            let _ = actor.send(Input::Renew(agent.cloned(), renewal));
        }
    }

    /// Returns once the actor and its agent are gone.
    pub async fn retire(&self, chat: ChatId) {
        let actor = self.0.lock().unwrap().get(&chat).cloned();
        if let Some(actor) = actor {
            let _ = actor.send(Input::Retire);
            actor.closed().await;
        }
    }

    /// Lets an actor go, unless something has just been sent to it.
    pub(super) fn release(&self, chat: ChatId, inputs: &mpsc::UnboundedReceiver<Input>) -> bool {
        let mut actors = self.0.lock().unwrap();
        inputs.is_empty() && actors.remove(&chat).is_some()
    }

    pub(super) fn remove(&self, chat: ChatId) {
        self.0.lock().unwrap().remove(&chat);
    }
}

impl Engine {
    /// Ends the chats' agents, runs `between`, and lets running turns go on.
    pub(crate) async fn restart_chats<T>(
        &self,
        chats: &[ChatId],
        between: impl Future<Output = T>,
    ) -> T {
        let ((ending, mut ended), resume) = (mpsc::channel(1), CancellationToken::new());
        let _resume = resume.clone().drop_guard();
        for chat in chats {
            if let Some(actor) = self.actors.0.lock().unwrap().get(chat) {
                let _ = actor.send(Input::Pause(ending.clone(), resume.clone()));
            }
        }
        drop(ending);
        ended.recv().await;
        between.await
    }

    pub(super) async fn command(&self, chat: ChatId, command: Command) -> Result<()> {
        let (reply, outcome) = oneshot::channel();
        {
            let mut actors = self.actors.0.lock().unwrap();
            if actors
                .get(&chat)
                .is_none_or(mpsc::UnboundedSender::is_closed)
            {
                let (actor, inputs) = mpsc::unbounded_channel();
                self.tasks.spawn(actor::run(self.clone(), chat, inputs));
                actors.insert(chat, actor);
            }
            let _ = actors[&chat].send(Input::Command(command, reply));
        }
        // An actor that is shutting down takes no more commands. The page tries again.
        outcome.await.unwrap_or(Err(Problem::Offline))
    }
}
