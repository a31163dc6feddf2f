//! How anything reaches a chat's driver.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use berth_chat::Command;
use berth_model::{
    BotId, ChatId, ChatSummary, Choices, Message, Problem, Seq,
    review::{RewindFile, RewindScope},
};
use futures::future::join_all;
use tokio::sync::{mpsc, oneshot};
use tracing::{Instrument, Span};

use super::{Chats, driver};
use crate::{Result, agents::Setup, review::Rewinding};

pub enum Request {
    /// Only brings the driver to life.
    Wake,
    Obey(Command),
    Rewind(RewindScope, Vec<RewindFile>),
    /// Rewinds these files from that turn on, and sends the message in the turn's place.
    GoBack(Seq, Vec<RewindFile>, Box<Message>),
    SwitchAgent(Box<Setup>, Choices),
    /// One that the last server began.
    FinishRewind(Rewinding),
}

pub struct Envelope {
    pub request: Request,
    pub reply: oneshot::Sender<Result<()>>,
    /// The sender's, so that the log ties what follows to its HTTP request.
    pub span: Span,
}

pub type Inbox = mpsc::UnboundedReceiver<Envelope>;

#[derive(Default)]
pub struct Drivers(Mutex<HashMap<ChatId, (BotId, mpsc::UnboundedSender<Envelope>)>>);

impl Envelope {
    fn new(request: Request) -> (Self, oneshot::Receiver<Result<()>>) {
        let (reply, outcome) = oneshot::channel();
        let envelope = Self {
            request,
            reply,
            span: Span::current(),
        };
        (envelope, outcome)
    }
}

impl Drivers {
    /// Returns once these drivers and their agents are gone.
    pub async fn retire(&self, which: impl Fn(ChatId, BotId) -> bool) {
        let senders: Vec<_> = (self.0.lock().unwrap().iter())
            .filter(|(chat, (bot, _))| which(**chat, *bot))
            .map(|(_, (_, sender))| sender.clone())
            .collect();
        for sender in &senders {
            let _ = sender.send(Envelope::new(Request::Obey(Command::Retire)).0);
        }
        join_all(senders.iter().map(|sender| sender.closed())).await;
    }

    /// Lets a driver go, unless something has just been sent to it.
    pub fn release(&self, chat: ChatId, inbox: &Inbox) -> bool {
        let mut drivers = self.0.lock().unwrap();
        inbox.is_empty() && drivers.remove(&chat).is_some()
    }

    pub fn remove(&self, chat: ChatId) {
        self.0.lock().unwrap().remove(&chat);
    }
}

impl Chats {
    /// Returns once the command's events are stored, and a process that it ends is gone.
    pub(super) async fn command(
        self: &Arc<Self>,
        chat: &ChatSummary,
        command: Command,
    ) -> Result<()> {
        self.ask(chat, Request::Obey(command)).await
    }

    pub(super) async fn ask(self: &Arc<Self>, chat: &ChatSummary, request: Request) -> Result<()> {
        // A driver that is shutting down takes no more requests. The page tries again.
        self.post(chat, request)
            .await
            .unwrap_or(Err(Problem::Offline))
    }

    pub(super) fn post(
        self: &Arc<Self>,
        chat: &ChatSummary,
        request: Request,
    ) -> oneshot::Receiver<Result<()>> {
        let (envelope, outcome) = Envelope::new(request);
        {
            let mut drivers = self.drivers.0.lock().unwrap();
            if (drivers.get(&chat.id)).is_none_or(|(_, sender)| sender.is_closed()) {
                let (sender, inbox) = mpsc::unbounded_channel();
                let span = driver::span(None, chat, None);
                let driving = driver::run(self.clone(), chat.id, inbox);
                self.tasks.spawn_to_end(driving.instrument(span));
                drivers.insert(chat.id, (chat.bot, sender));
            }
            let _ = drivers[&chat.id].1.send(envelope);
        }
        outcome
    }
}
