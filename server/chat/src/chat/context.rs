//! Changes what the agent knows of the conversation: going back, clearing it, another agent, a fork.

use berth_model::{AgentTraits, Choices, Event, Message, Notice, Problem, Seq};

use super::{Chat, ending::EndReason};
use crate::{
    Checkpoint,
    resume::{Content, Delivery, Stage},
};

impl Chat {
    /// Each of these follows a [`Quiesce`](crate::Command::Quiesce).
    pub(super) fn require_rest(&self, or_waiting: bool) -> Result<(), Problem> {
        (self.is_free(or_waiting) && !self.has_process())
            .then_some(())
            .ok_or(Problem::StillRunning)
    }

    pub(super) fn quiesce(&mut self, or_waiting: bool) -> Result<(), Problem> {
        if !self.is_free(or_waiting) {
            return Err(Problem::StillRunning);
        }
        self.end_process(EndReason::Quiesced);
        Ok(())
    }

    fn is_free(&self, or_waiting: bool) -> bool {
        self.state.turn.is_none() || (or_waiting && self.state.is_waiting())
    }

    pub(super) fn go_back(&mut self, turn: Seq, before: Checkpoint, message: Message) {
        let abandoned = turn..self.head + 1;
        self.notify(Notice::WentBack { abandoned });
        self.restore(before);
        self.begin_turn(message);
    }

    pub(super) fn clear(&mut self) {
        self.notify(Notice::Cleared);
        self.restore(Checkpoint {
            known_from: self.head,
            ..Checkpoint::default()
        });
    }

    pub(super) fn switch_agent(&mut self, name: String, traits: AgentTraits, choices: Choices) {
        self.traits = traits;
        self.notify(Notice::Switched { name });
        self.choose(|old| *old = choices);
        self.start_from_transcript();
        self.resume.trouble = None;
        self.stop_waiting();
    }

    /// The log so far is a copy of another chat's.
    pub(super) fn forked(&mut self, name: String, at: Checkpoint, aside: String) {
        let copied_until = self.head;
        // They close the calls that were open there, and set the choices for a reader of the log.
        self.push(Event::AgentEnded);
        self.push(Event::Chosen(self.state.choices.clone()));
        self.notify(Notice::Forked { name, copied_until });
        self.restore(at);
        self.owe(Content::Aside(aside));
    }

    fn restore(&mut self, checkpoint: Checkpoint) {
        let resume = &mut self.resume;
        resume.known_from = checkpoint.known_from;
        let unsent = |content| Delivery {
            content,
            stage: Stage::Unsent,
        };
        resume.outbox = checkpoint.owed.into_iter().map(unsent).collect();
        resume.must_fork = checkpoint.fork.is_some();
        (resume.session, resume.cursor) = checkpoint.fork.unzip();
    }

    /// The next prompt goes to a new session.
    pub(super) fn start_from_transcript(&mut self) {
        let resume = &mut self.resume;
        (resume.session, resume.cursor, resume.must_fork) = (None, None, false);
        self.owe(Content::Transcript(self.resume.known_from.max(1)));
    }
}
