//! Takes in what the agent does. Up to the turn's limits all of it is stored, also while its process is being ended.

use berth_model::{Event, Phase, ToolStatus};

use super::{
    Chat,
    ending::EndReason,
    process::{Cancel, Process, Prompt},
};
use crate::{Report, resume::Stage};

impl Chat {
    pub(super) fn take_report(&mut self, report: Report) {
        if !self.has_process() {
            return;
        }
        self.note_activity();
        match report {
            Report::Event(Event::Phase(Phase::Retrying { detail })) => self.show_retry(detail),
            Report::Event(event) => self.take_event(event),
            Report::OptionsChanged => self.configure(),
            Report::Request(id, subject) => self.requested(id, subject),
            Report::Withdrawn(id) => self.withdrawn(id),
            Report::PromptEnded(stop) => self.prompt_ended(stop),
            Report::SessionLost => {
                self.end_process(EndReason::SessionLost);
                self.stop_waiting_for_cancel();
            }
            Report::Cursor(cursor) => self.note_cursor(cursor),
            Report::ModelRefused(stop) => {
                self.note_model_request();
                if stop.reason.passes() {
                    self.show_retry(stop.detail.clone());
                }
                self.work.limit_resets_at = stop.resets_at.or(self.work.limit_resets_at);
                self.work.refusal = Some((stop, self.now));
            }
            Report::ModelStreams(true) => {
                self.work.model_streams += 1;
                (self.work.refusal, self.work.model_has_answered) = (None, true);
            }
            Report::ModelStreams(false) => {
                self.work.model_streams = self.work.model_streams.saturating_sub(1);
            }
            Report::ModelFailed(stop) => {
                self.note_model_request();
                if !self.state.is_waiting() || !stop.reason.passes() {
                    self.fail(stop);
                }
            }
            Report::Exited(stop) => {
                match self.state.is_waiting() {
                    true => self.end_process(EndReason::Idle),
                    false => self.fail(stop),
                }
                self.stop_waiting_for_cancel();
            }
        }
    }

    /// Background work may go on trying while the turn waits.
    fn show_retry(&mut self, detail: String) {
        if !self.state.is_waiting() {
            self.show_phase(Phase::Retrying { detail });
        }
    }

    /// It names a place in the live session, which is of use only if that holds the whole prompt.
    fn note_cursor(&mut self, cursor: String) {
        let is_whole = (self.resume.outbox.iter()).all(|it| it.stage != Stage::Prompted);
        let is_ours = self.resume.session.as_ref() == Some(&self.work.session);
        if is_whole && is_ours && !self.resume.must_fork {
            self.resume.cursor = Some(cursor);
        }
    }

    fn note_model_request(&mut self) {
        if self.traits.keeps_failed_prompts {
            self.confirm_prompt();
        }
    }

    fn take_event(&mut self, mut event: Event) {
        let is_cancelled = self.is_cancelled();
        match &mut event {
            Event::Text(_) | Event::Thought(_) => self.heard_model(),
            Event::ToolStarted(call) => {
                // A subagent's call may belong to an earlier prompt.
                if call.parent.is_none() {
                    self.heard_model();
                    // Words alone are no progress: an answer may break off every time.
                    (self.resume.trouble, self.work.refusal) = (None, None);
                    self.work.model_has_answered = false;
                }
                self.work.calls.push(call.clone());
            }
            Event::ToolUpdated(call) if call.status == ToolStatus::Running => {
                if let Some(open) = self.work.calls.iter_mut().find(|it| it.id == call.id) {
                    open.clone_from(call);
                }
            }
            Event::ToolUpdated(call) => {
                // Agents report a call that a cancel cuts off as failed.
                let has_failed_by_itself = matches!(call.exit_code, Some(1..128));
                if is_cancelled && call.status != ToolStatus::Done && !has_failed_by_itself {
                    // The end of the process will say what became of it.
                    if self.is_ending_process() {
                        return;
                    }
                    call.status = ToolStatus::Cancelled;
                }
                self.work.calls.retain(|open| open.id != call.id);
                self.resume.approved_calls.retain(|(id, _)| *id != call.id);
            }
            _ => {}
        }
        let now = self.now;
        let alarm = (self.watchdog.as_mut()).and_then(|watchdog| watchdog.observe(&event, now));
        // A flood would go on for as long as its process takes to end.
        if alarm.is_some() && self.is_ending_process() && !matches!(event, Event::ToolUpdated(_)) {
            return;
        }
        self.push(event);
        if let Some(reason) = alarm {
            self.fail(reason);
        }
    }

    /// Whether Berth has told the agent to stop what it is doing.
    pub(super) fn is_cancelled(&self) -> bool {
        match &self.process {
            Process::Live(Prompt::Sent(Some(cancel))) => cancel.deadline().is_some(),
            process => matches!(process, Process::Ending(_)),
        }
    }

    fn heard_model(&mut self) {
        self.confirm_prompt();
        // The agent has gone on after a denial, so that explains no later cancel.
        if let Process::Live(Prompt::Sent(cancel)) = &mut self.process {
            cancel.take_if(|cancel| *cancel == Cancel::Denial);
        }
    }
}
