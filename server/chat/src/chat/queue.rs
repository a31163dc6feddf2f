//! Messages on their way in: at once, after the running turn, or into it.

use berth_model::{
    Event, Message, MessageId, Notice, Phase, Problem, Queued, RestartCause, UserId, limits,
};

use super::{
    Chat,
    ending::EndReason,
    process::{Cancel, Process, Prompt},
};
use crate::{
    Effect, QueueChange,
    resume::{Content, Stage},
};

impl Chat {
    pub(super) fn send(&mut self, message: Message) -> Result<(), Problem> {
        match self.state.turn {
            None => self.begin_turn(message),
            Some(_) if self.state.queue.len() >= limits::QUEUED_MESSAGES => {
                return Err(Problem::QueueFull);
            }
            Some(_) => self.push(Event::Queued(message)),
        }
        Ok(())
    }

    pub(super) fn post(&mut self, message: Message) {
        self.push(Event::Posted(message));
        self.owe(Content::Post(self.head));
    }

    fn queued(&self, id: MessageId) -> Result<Message, Problem> {
        let mut messages = self.state.queue.iter().map(|queued| &queued.message);
        let message = messages.find(|message| message.id == id);
        message.cloned().ok_or(Problem::NoLongerQueued)
    }

    /// In a discussion, only its author changes a message.
    pub(super) fn change_queued(
        &mut self,
        user: UserId,
        id: MessageId,
        change: QueueChange,
    ) -> Result<(), Problem> {
        let message = self.queued(id)?;
        if message.author.as_ref().is_some_and(|it| it.id != user) {
            return Err(Problem::NotFound);
        }
        self.push(match change {
            QueueChange::Editing(editing) => Event::Editing { id, editing },
            QueueChange::Remove => Event::Unqueued(id),
            QueueChange::Text(text) => Event::Queued(Message { text, ..message }.unless_empty()?),
        });
        // The queue may have been waiting for this message's edit.
        self.send_next();
        Ok(())
    }

    pub(super) fn dismiss(&mut self, user: UserId) {
        self.unqueue_all_of(user);
        if self.resume.authors.contains(&user) {
            self.show_phase(Phase::Stopping);
            self.end_process(EndReason::Dismissed(user));
        } else if self.work.authors.contains(&user) {
            // What they started may still run in the background.
            self.end_process(EndReason::Restart(RestartCause::AccessLost));
        } else {
            self.send_next();
        }
    }

    pub(super) fn unqueue_all_of(&mut self, user: UserId) {
        for Queued { message, .. } in self.state.queue.clone() {
            if message.author.is_some_and(|it| it.id == user) {
                self.push(Event::Unqueued(message.id));
            }
        }
    }

    /// Starts a turn with the first message that is not held.
    pub(super) fn send_next(&mut self) {
        let next = self.state.queue.iter().find(|queued| !queued.held);
        if let Some(next) = next.filter(|next| next.editors == 0 && self.state.turn.is_none()) {
            self.begin_turn(next.message.clone());
        }
    }

    /// During a turn the message joins it. That is stored first, since the agent may keep it from then on.
    pub(super) fn send_now(&mut self, id: MessageId) -> Result<(), Problem> {
        let message = self.queued(id)?;
        if self.state.turn.is_none() {
            self.begin_turn(message);
            return Ok(());
        }
        self.note_activity();
        self.push(Event::Steered(message.clone()));
        self.owe(Content::Message(self.head, message.clone()));
        match self.process {
            Process::Live(Prompt::Sent(None | Some(Cancel::Denial))) => {
                self.set_stage(id, Stage::Offered);
                self.run(Effect::Steer(message));
            }
            _ if self.state.is_waiting() => self.stop_waiting(),
            // The turn waits for answers that no process is left to take.
            Process::None => {
                self.withdraw(|_| true);
                self.drive();
            }
            // The next prompt carries it.
            _ => {}
        }
        Ok(())
    }

    pub(super) fn steered(&mut self, id: MessageId, notices: Option<Vec<Notice>>) {
        match notices {
            Some(notices) => {
                self.set_stage(id, Stage::Steered);
                notices.into_iter().for_each(|notice| self.notify(notice));
            }
            None => {
                self.set_stage(id, Stage::Unsent);
                if self.cancel_prompt(Cancel::Message) {
                    self.notify(Notice::CutShort);
                }
            }
        }
        self.finish_prompt();
    }

    fn set_stage(&mut self, id: MessageId, stage: Stage) {
        for delivery in &mut self.resume.outbox {
            if matches!(&delivery.content, Content::Message(_, message) if message.id == id) {
                delivery.stage = stage;
            }
        }
    }
}
