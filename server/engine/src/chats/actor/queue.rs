//! Messages on their way in: at once, after the running turn, or into it.

use berth_model::{Event, Field, Message, MessageId, Notice, Problem, StopReason, UserId, limits};

use super::{Actor, Done, Prompting};
use crate::Result;

/// More than any context holds.
const MOST_UNREAD_POSTS: usize = 2000;

impl Actor {
    pub(super) async fn send(&mut self, message: Message) -> Result<()> {
        if !self.log.has_accepted(&self.engine, message.id).await? {
            self.engine
                .require_ready(self.chat.bot, &self.chat.agent, self.owner)
                .await?;
        }
        self.begin(message).await
    }

    pub(super) async fn begin(&mut self, message: Message) -> Result<()> {
        if self.log.has_accepted(&self.engine, message.id).await? {
            return Ok(());
        }
        let state = self.log.state();
        match state.turn {
            Some(_) if state.queue.len() >= limits::QUEUED_MESSAGES => {
                return Err(Problem::QueueFull);
            }
            Some(_) => self.log.push(Event::Queued(message.clone())),
            None => self.begin_turn(message.clone()).await,
        }
        self.log.accept(&message);
        Ok(())
    }

    pub(super) async fn post(&mut self, message: Message) -> Result<()> {
        if !self.log.has_accepted(&self.engine, message.id).await? {
            self.log.accept(&message);
            self.log.push(Event::Posted(message));
            let place = self.log.head();
            let unread = &mut self.log.memory.unread_posts;
            unread.push(place);
            unread.drain(..unread.len().saturating_sub(MOST_UNREAD_POSTS));
        }
        Ok(())
    }

    fn queued_by(&self, user: UserId, id: MessageId) -> Result<Message> {
        let is_theirs = |message: &Message| {
            message
                .author
                .as_ref()
                .is_none_or(|author| author.id == user)
        };
        Some(self.queued(id)?)
            .filter(is_theirs)
            .ok_or(Problem::NotFound)
    }

    fn queued(&self, id: MessageId) -> Result<Message> {
        let queued = self
            .log
            .state()
            .queue
            .iter()
            .find(|queued| queued.message.id == id);
        queued
            .filter(|_| !self.progress.steering.contains(&id))
            .map(|queued| queued.message.clone())
            .ok_or(Problem::NoLongerQueued)
    }

    pub(super) fn edit_queued(&mut self, user: UserId, id: MessageId, text: String) -> Result<()> {
        let message = Message {
            text,
            ..self.queued_by(user, id)?
        };
        if message.is_empty() {
            return Err(Problem::Empty(Field::Message));
        }
        self.log.push(Event::Queued(message));
        Ok(())
    }

    pub(super) fn remove_queued(&mut self, user: UserId, id: MessageId) -> Result<()> {
        self.queued_by(user, id)?;
        self.log.push(Event::Unqueued(id));
        Ok(())
    }

    pub(super) async fn send_now(&mut self, id: MessageId) -> Result<()> {
        let message = self.queued(id)?;
        self.engine
            .require_ready(self.chat.bot, &self.chat.agent, self.owner)
            .await?;
        match (
            &self.log.state().turn,
            &self.process.live,
            self.process.prompt,
        ) {
            (None, ..) => self.begin_turn(message).await,
            (Some(_), Some(live), Prompting::Sent) => {
                let (engine, agent, chat) =
                    (self.engine.clone(), live.agent.clone(), self.chat.clone());
                let (choices, containers) =
                    (self.log.state().choices.clone(), live.containers.clone());
                self.progress.steering.push(id);
                self.add_job(async move {
                    let notices = match engine
                        .word_for(&agent, &containers, &chat, &choices, &message)
                        .await
                    {
                        Ok(prompt) => agent.steer(prompt.parts).await.then_some(prompt.notices),
                        Err(_) => None,
                    };
                    Done::Steered(id, notices)
                });
            }
            // No prompt runs that it could join, so it takes the turn's place.
            (Some(_), ..) => {
                self.halt(StopReason::ByUser.into()).await;
                self.begin_turn(message).await;
            }
        }
        Ok(())
    }

    /// `notices` is `None` if the agent did not take the message.
    pub(super) async fn steered(&mut self, id: MessageId, notices: Option<Vec<Notice>>) {
        self.progress.steering.retain(|steering| *steering != id);
        match (self.queued(id), notices, &self.process.live) {
            (Err(_), ..) => {}
            (Ok(message), Some(notices), _) => {
                self.log.push(Event::Steered(message));
                notices
                    .into_iter()
                    .for_each(|notice| self.log.push(Event::Notice(notice)));
                self.send_next(None).await;
            }
            (Ok(_), None, Some(live)) if self.log.state().turn.is_some() => {
                self.progress.next = Some(id);
                live.agent.cancel();
            }
            (Ok(_), None, _) => self.send_next(Some(id)).await,
        }
    }

    /// Starts a turn with `wanted`, or else with the first message that is not held.
    pub(super) async fn send_next(&mut self, wanted: Option<MessageId>) {
        let state = self.log.state();
        if state.turn.is_some() || !self.progress.steering.is_empty() {
            return;
        }
        let first = state
            .queue
            .iter()
            .find(|queued| !queued.held)
            .map(|queued| queued.message.clone());
        if let Some(message) = wanted.and_then(|id| self.queued(id).ok()).or(first) {
            self.begin_turn(message).await;
        }
    }
}
