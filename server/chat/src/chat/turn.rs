//! A turn from its message to its stop reason. It may take several prompts and several processes.

use std::time::Duration;

use berth_model::{Event, Message, Phase, Stop, StopReason, Subject, ToolStatus};

use super::{
    Chat,
    ending::EndReason,
    process::{Cancel, Process, Prompt},
};
use crate::{
    Effect,
    resume::{Content, Stage},
};

/// An agent that has not obeyed a cancel by then is restarted.
const CANCEL_LIMIT: Duration = Duration::from_secs(10);

impl Chat {
    pub(super) fn begin_turn(&mut self, message: Message) {
        // Otherwise a power cut could leave it in the queue, although the agent has it.
        self.step.flush = true;
        self.watchdog = None;
        self.note_activity();
        self.step.checkpoint = Some(self.resume.checkpoint());
        // "Continue" would not repeat a command such as /compact, but take up the work before it.
        self.resume.max_wait_seconds = (message.text == "/compact"
            || message.text.starts_with("/compact "))
        .then_some(0)
        .or(message.max_wait_seconds);
        self.push(Event::TurnStarted(message.clone()));
        self.resume.turn = self.head;
        self.owe(Content::Message(self.head, message));
        match self.work.outdated {
            true => self.end_process(EndReason::Outdated),
            false => self.drive(),
        }
    }

    pub(super) fn show_phase(&mut self, phase: Phase) {
        let turn = self.state.turn.as_ref();
        if turn.is_some_and(|turn| turn.phase != phase) && !self.is_ending_process() {
            self.push(Event::Phase(phase));
        }
    }

    /// Cuts the running prompt short, so that the next one can carry the outbox. Returns whether it did.
    pub(super) fn cancel_prompt(&mut self, reason: fn(Duration) -> Cancel) -> bool {
        let Process::Live(Prompt::Sent(cancel @ (None | Some(Cancel::Denial)))) = &mut self.process
        else {
            return false;
        };
        *cancel = Some(reason(self.now + CANCEL_LIMIT));
        self.run(Effect::Cancel);
        self.withdraw(|subject| !subject.is_connection());
        true
    }

    pub(super) fn prompt_ended(&mut self, stop: Stop) {
        match &mut self.process {
            Process::Live(Prompt::Sent(cancel)) => {
                self.process = Process::Live(Prompt::Ended(stop, *cancel));
                self.finish_prompt();
            }
            Process::Ending(ending) => {
                ending.outcome.get_or_insert(stop);
                self.stop_waiting_for_cancel();
            }
            _ => {}
        }
    }

    /// Goes on from an ended prompt, once it is known which steered messages it took.
    pub(super) fn finish_prompt(&mut self) {
        let is_offering = (self.resume.outbox.iter()).any(|it| it.stage == Stage::Offered);
        let (Process::Live(Prompt::Ended(stop, cancel)), false) = (&self.process, is_offering)
        else {
            return;
        };
        let cancel = *cancel;
        let stop = self.explained(stop.clone());
        self.process = Process::Live(Prompt::Idle);
        self.confirm_deliveries(Some(&stop));
        if stop.reason == StopReason::ByUser {
            self.withdraw(|subject| !subject.is_connection());
            // ACP leaves it to the client to close the calls of a cancelled prompt.
            for call in std::mem::take(&mut self.work.calls) {
                self.resume.approved_calls.retain(|(id, _)| *id != call.id);
                if self.state.running_calls.contains(&call.id) {
                    self.end_call(call, ToolStatus::Cancelled);
                }
            }
        }
        match (stop.reason, cancel) {
            (StopReason::CredentialRejected | StopReason::Crashed, _) => self.fail(stop),
            (StopReason::Completed, _) | (StopReason::ByUser, Some(_)) if self.owes_prompt() => {
                self.drive();
            }
            (StopReason::ByUser, Some(_)) => self.close_turn(StopReason::Denied.into()),
            (StopReason::ByUser, None) => {
                self.close_turn(StopReason::Crashed.because("The agent cancelled the turn."));
            }
            (reason, _) if reason.passes() => self.wait_or_close(stop),
            _ => self.close_turn(stop),
        }
    }

    /// The one way in which a turn ends.
    pub(super) fn close_turn(&mut self, stop: Stop) {
        // After a completed turn, background work may still wait for its answers.
        let awaited: Vec<Subject> = match stop.reason {
            StopReason::Completed => (self.work.requests.iter())
                .map(|request| request.subject.clone())
                .collect(),
            _ => Vec::new(),
        };
        self.withdraw(|subject| !awaited.contains(subject));
        self.settle_outbox(stop.reason);
        self.resume.trouble = None;
        self.resume.grants.clear();
        self.resume.approved_calls.clear();
        self.work.host_answers.clear();
        let authors = std::mem::take(&mut self.resume.authors);
        if self.has_process() {
            self.work.authors.extend(authors);
        }
        self.push(Event::TurnEnded(stop));
        self.run(Effect::FinishTurn);
        self.send_next();
    }
}
