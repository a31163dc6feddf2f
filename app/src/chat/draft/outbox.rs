//! Sends each message exactly once. Send fixes its id and content; from then on it is repeated
//! unchanged until the server either takes it, or refuses it and it returns to the field.
//!
//! Stop and the menus' choices take the same lane, one request at a time. On their own, Stop could
//! overtake the message that it is meant for, and a message the mode that it is meant to run in.

use berth_model::{
    Access, AgentId, BotId, ChatId, Draft, Field, LastChoices, MessageId, NewChat, Problem,
    ProjectId, limits, validate,
};
use leptos::{prelude::*, task::spawn_local};
use serde::{Deserialize, Serialize};

use super::{DraftStore, DraftTarget};
use crate::{
    api::{self, ApiError},
    live::Backoff,
    storage,
};

#[derive(Clone, Serialize, Deserialize)]
pub struct Outgoing {
    pub draft: Draft,
    /// The chat that this message starts.
    start: Option<NewChat>,
}

#[derive(Clone)]
pub enum Request {
    Send(MessageId),
    Stop,
    SetAccess(ChatId, Access),
    SetModel(ChatId, String),
    SetEffort(ChatId, String),
    SwitchAgent(ChatId, AgentId),
    Clear(ChatId),
    Remember(BotId, ProjectId, LastChoices),
    /// An agent's model, and the level that was chosen for it before a chat began.
    RememberEffort(AgentId, String, String),
}

impl DraftStore {
    /// Sends what the field holds. `start` counts only for the first message of a new chat.
    pub fn submit(self, start: Option<NewChat>) {
        let text = self.text.get_untracked();
        if let Err(problem) = validate::within(&text, limits::MESSAGE_CHARS, Field::Message) {
            return self.problem.set(Some(problem));
        }
        let draft = Draft {
            attachments: untrack(|| self.attachments()),
            quote: self.quote.get_untracked(),
            ..Draft::new(MessageId::random(), text)
        };
        self.post(draft, start);
        self.clear();
    }

    /// Sends a message of its own, and leaves the field alone.
    pub fn say(self, text: String) {
        self.post(Draft::new(MessageId::random(), text), None);
    }

    fn post(self, draft: Draft, start: Option<NewChat>) {
        let message = draft.id;
        self.change_outbox(|outbox| {
            let start = start.filter(|_| outbox.is_empty());
            outbox.push(Outgoing { draft, start });
        });
        self.enqueue(Request::Send(message));
    }

    pub fn stop(self) {
        self.enqueue(Request::Stop);
    }

    /// The level that was chosen last, if that choice is still on its way.
    pub fn effort_on_its_way(self) -> Option<String> {
        let requests = self.requests.read_value();
        requests.iter().rev().find_map(|request| match request {
            Request::SetEffort(_, effort) => Some(effort.clone()),
            _ => None,
        })
    }

    pub fn unconfirmed(self) -> Vec<Draft> {
        let outbox = self.outbox.read();
        outbox.iter().map(|each| each.draft.clone()).collect()
    }

    /// The chat's log has this message.
    pub fn confirm(self, message: MessageId) {
        if self.outgoing(message).is_some() {
            self.change_outbox(|outbox| outbox.retain(|each| each.draft.id != message));
        }
    }

    fn outgoing(self, message: MessageId) -> Option<Outgoing> {
        let outbox = self.outbox.read_untracked();
        outbox.iter().find(|each| each.draft.id == message).cloned()
    }

    pub fn enqueue(self, request: Request) {
        self.problem.set(None);
        self.requests.write_value().push_back(request);
        self.flush();
    }

    pub(super) fn flush(self) {
        if self.sending.get_value() {
            return;
        }
        self.sending.set_value(true);
        spawn_local(async move {
            self.run_requests().await;
            self.sending.set_value(false);
        });
    }

    async fn run_requests(self) {
        let mut backoff = Backoff::default();
        let next = || self.requests.read_value().front().cloned();
        while let Some(request) = next() {
            let problem = self.run(request.clone()).await.err().map(|error| error.0);
            self.offline.set(problem == Some(Problem::Offline));
            match (problem, request) {
                (None, _) => backoff = Backoff::default(),
                (Some(Problem::Offline), _) => {
                    backoff.pause().await;
                    continue;
                }
                // An earlier attempt may have arrived, so the message keeps its id until after sign-in.
                (Some(Problem::SignedOut), _) => return self.problem.set(Some(Problem::SignedOut)),
                (Some(_), Request::Send(message)) if self.outgoing(message).is_none() => {}
                (problem, Request::Stop | Request::Remember(..) | Request::RememberEffort(..)) => {
                    self.problem.set(problem)
                }
                // The messages behind the refused request relied on it, so they return to the field.
                (problem, _) => {
                    self.take_back();
                    self.requests
                        .write_value()
                        .retain(|it| !matches!(it, Request::Remember(..)));
                    self.problem.set(problem);
                }
            }
            self.requests.write_value().pop_front();
        }
    }

    async fn run(self, request: Request) -> Result<(), ApiError> {
        match request {
            Request::Send(message) => self.deliver(message).await,
            Request::Stop => match self.target.get_untracked() {
                DraftTarget::Chat(chat) => api::stop(chat).await,
                DraftTarget::NewChat(_) => Ok(()),
            },
            Request::SetAccess(chat, access) => api::set_access(chat, access).await,
            Request::SetModel(chat, model) => api::set_model(chat, model).await,
            Request::SetEffort(chat, effort) => api::set_effort(chat, effort).await,
            Request::SwitchAgent(chat, agent) => api::switch_agent(chat, agent).await,
            Request::Clear(chat) => api::clear_context(chat).await,
            Request::Remember(bot, project, choices) => {
                api::remember_choices(bot, project, choices).await
            }
            Request::RememberEffort(agent, model, effort) => {
                api::remember_effort(agent, model, effort).await
            }
        }
    }

    async fn deliver(self, message: MessageId) -> Result<(), ApiError> {
        let Some(Outgoing { draft, start }) = self.outgoing(message) else {
            return Ok(());
        };
        match (self.target.get_untracked(), start) {
            (DraftTarget::Chat(chat), _) => api::send(chat, draft).await?,
            (DraftTarget::NewChat(_), start) => {
                let start = start.ok_or(Problem::NotFound)?;
                let chat = start.id;
                api::start_chat(start, draft).await?;
                self.move_to(chat);
            }
        }
        self.confirm(message);
        Ok(())
    }

    fn take_back(self) {
        for Outgoing { draft, .. } in self.outbox.get_untracked().into_iter().rev() {
            self.put_back(&draft.text, draft.attachments, draft.quote);
        }
        self.change_outbox(Vec::clear);
    }

    pub(super) fn change_outbox(self, change: impl FnOnce(&mut Vec<Outgoing>)) {
        self.outbox.update(change);
        storage::write_list(&self.key("outbox"), &self.outbox.read_untracked());
    }

    pub(super) fn load_outbox(self) {
        let outbox: Vec<Outgoing> = storage::read_list(&self.key("outbox"));
        if !outbox.is_empty() {
            let sends = outbox.iter().map(|each| Request::Send(each.draft.id));
            self.requests.write_value().extend(sends);
            self.outbox.set(outbox);
        }
    }
}
