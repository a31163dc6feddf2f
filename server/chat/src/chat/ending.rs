//! The one way in which a process ends. Stop, a failure, a new mount, idleness and a server's
//! restart differ only in their reason, which says what follows.

use std::time::Duration;

use berth_model::{
    Access, Answer, ApprovalId, Event, Notice, Phase, RestartCause, Stop, StopReason, Subject,
    ToolCall, ToolStatus, UserId,
};

use super::{
    CONTINUE, Chat,
    process::{Process, Prompt, Work},
};
use crate::{
    Effect, Outage,
    resume::{Content, Stage},
};

/// How long a prompt gets to end by itself, which saves it in the agent's session.
const CANCEL_GRACE: Duration = Duration::from_millis(400);

pub struct Ending {
    pub reason: EndReason,
    /// Until when the agent may answer the cancel. `None` once the process is being ended.
    pub cancel_deadline: Option<Duration>,
    /// Whether a prompt was running.
    interrupts: bool,
    /// How that prompt ended meanwhile.
    pub outcome: Option<Stop>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum EndReason {
    Stopped,
    /// As for Stop, and this person's messages do not return to the queue.
    Dismissed(UserId),
    Failed(Stop),
    /// The same for a failure that passes, so that the turn waits.
    Unavailable(Stop),
    /// The plan is carried out by a process that can write, so the answer waits for this one's end.
    PlanApproved(UserId, ApprovalId),
    /// This mode needs another process, and is logged only when the old one is gone.
    Access(Access),
    Restart(RestartCause),
    /// A turn begins, and the process has an older setup.
    Outdated,
    SessionLost,
    Idle,
    Quiesced,
    Retired,
    /// The process went down with the last server.
    Lost,
}

impl EndReason {
    fn ends_turn(&self) -> bool {
        matches!(self, Self::Stopped | Self::Dismissed(_) | Self::Failed(_))
    }

    /// Whether the agent's requests stay, to be answered for the next process. An outdated process's belong to an earlier turn.
    fn keeps_requests(&self) -> bool {
        !self.ends_turn() && !matches!(self, Self::Outdated | Self::Unavailable(_))
    }

    pub fn activity(&self) -> &'static str {
        match self {
            Self::Stopped | Self::Dismissed(_) => "ending the agent for Stop",
            Self::Failed(_) | Self::Unavailable(_) | Self::SessionLost | Self::Lost => {
                "ending the agent after a failure"
            }
            Self::Access(_) | Self::PlanApproved(..) => "ending the agent for a new access mode",
            Self::Restart(_) | Self::Outdated => "ending the agent to restart it",
            Self::Idle | Self::Quiesced => "ending the idle agent",
            Self::Retired => "ending the agent to close the chat",
        }
    }
}

impl Chat {
    pub(super) fn stop(&mut self) {
        // Stored ahead of the effects, so that a turn stays stopped even if the server dies now.
        self.show_phase(Phase::Stopping);
        self.end_process(EndReason::Stopped);
    }

    pub(super) fn fail(&mut self, stop: impl Into<Stop>) {
        let stop = stop.into();
        if stop.reason == StopReason::CredentialRejected && !self.is_ending_process() {
            self.run(Effect::MarkCredentialRejected);
        }
        match stop.reason.passes() && self.state.turn.is_some() {
            true => self.end_process(EndReason::Unavailable(stop)),
            false => self.end_process(EndReason::Failed(stop)),
        }
    }

    /// If the process is ending already, the first reason stands.
    pub(super) fn end_process(&mut self, reason: EndReason) {
        let mut ending = Ending {
            reason,
            cancel_deadline: None,
            interrupts: false,
            outcome: None,
        };
        match &self.process {
            Process::Ending(_) | Process::Retired => return,
            Process::None => return self.go_on_after(ending, false),
            Process::Live(Prompt::Sent(_)) => ending.interrupts = true,
            Process::Live(Prompt::Ended(stop, _)) => ending.outcome = Some(stop.clone()),
            Process::Live(Prompt::Idle | Prompt::Preparing(_)) | Process::Launching => {}
        }
        let keeps_requests = self.state.turn.is_some()
            && ending.reason.keeps_requests()
            && (self.work.requests.iter()).any(|request| !request.subject.is_connection());
        if ending.interrupts && !keeps_requests {
            ending.cancel_deadline = Some(self.now + CANCEL_GRACE);
            self.run(Effect::Cancel);
        } else {
            self.run(Effect::EndProcess {
                kill: keeps_requests,
            });
        }
        self.process = Process::Ending(ending);
    }

    pub(super) fn stop_waiting_for_cancel(&mut self) {
        if let Process::Ending(ending) = &mut self.process
            && ending.cancel_deadline.take().is_some()
        {
            self.run(Effect::EndProcess { kill: false });
        }
    }

    pub(super) fn process_ended(&mut self, had_work: bool, out_of_memory: bool) {
        if let Process::Ending(mut ending) = std::mem::replace(&mut self.process, Process::None) {
            if let EndReason::Failed(stop) = &mut ending.reason
                && stop.reason == StopReason::Crashed
                && out_of_memory
            {
                stop.reason = StopReason::OutOfMemory;
            }
            self.go_on_after(ending, had_work);
        }
    }

    pub(super) fn end_lost_process(&mut self, outage: Outage) {
        let waits_for_person = !self.state.agent_live && !self.state.approvals.is_empty();
        let reason = match (&self.state.turn, outage) {
            (Some(turn), _) if turn.phase == Phase::Stopping => EndReason::Stopped,
            (Some(_), _) if waits_for_person => return,
            // Nothing was under way, so this is no interruption.
            (Some(_), _) if self.state.is_waiting() => EndReason::Idle,
            (Some(_), Outage::Storage) => EndReason::Failed(StopReason::Storage.into()),
            (Some(_), Outage::Restart) => {
                // A power cut may have taken the record that these were sent.
                self.restage(|_| true, Stage::Unconfirmed);
                EndReason::Lost
            }
            (None, _) => EndReason::Lost,
        };
        self.end_process(reason);
    }

    fn go_on_after(&mut self, ending: Ending, had_work: bool) {
        let Ending {
            reason,
            interrupts,
            outcome,
            ..
        } = ending;
        self.step.flush = true;
        self.confirm_deliveries(outcome.as_ref());
        let is_done = !reason.ends_turn()
            && outcome.is_some_and(|stop| stop.reason == StopReason::Completed)
            && !self.owes_prompt();
        let was_live = self.state.agent_live;
        let had_work = had_work || self.state.background || !self.state.running_calls.is_empty();
        let had_turn = self.state.turn.is_some();
        let goes_on = had_turn && !reason.ends_turn() && !is_done;
        let is_cut = interrupts && goes_on;

        self.work = Work::default();
        let keeps_requests = goes_on && reason.keeps_requests();
        self.withdraw(|subject| !keeps_requests || subject.is_connection());
        self.close_calls(&reason);
        if was_live {
            self.push(Event::AgentEnded);
        }
        let stops_background = match reason {
            EndReason::Stopped => !had_turn && was_live,
            EndReason::Access(_) | EndReason::Restart(_) => had_work && !is_cut,
            EndReason::Outdated | EndReason::Quiesced | EndReason::Unavailable(_) => had_work,
            _ => false,
        };
        if stops_background {
            self.notify(Notice::BackgroundStopped);
            if self.state.is_waiting() {
                self.owe(Content::Aside(
                    "Your background commands were ended meanwhile.".into(),
                ));
            }
        }

        match reason {
            EndReason::Stopped if had_turn => self.close_turn(StopReason::ByUser.into()),
            EndReason::Dismissed(user) => {
                self.close_turn(StopReason::ByUser.into());
                self.unqueue_all_of(user);
            }
            EndReason::PlanApproved(user, id) => drop(self.answer(user, id, Answer::AllowOnce)),
            EndReason::Unavailable(stop) if goes_on => self.wait_or_close(stop),
            EndReason::Failed(stop) if had_turn => self.close_turn(stop),
            EndReason::Failed(stop) => self.notify(Notice::AgentFailed(stop)),
            EndReason::Access(access) => {
                if is_cut {
                    self.notify(Notice::Restarted);
                }
                self.apply_access(access);
            }
            EndReason::Restart(cause) if is_cut => self.notify(Notice::RestartedFor(cause)),
            EndReason::SessionLost => self.forget_session(),
            EndReason::Retired => self.process = Process::Retired,
            EndReason::Lost if goes_on && self.state.approvals.is_empty() => {
                match self
                    .state
                    .turn
                    .as_ref()
                    .is_some_and(|turn| turn.interrupted)
                {
                    true => self.close_turn(StopReason::Interrupted.into()),
                    false => self.notify(Notice::Interrupted),
                }
            }
            _ => {}
        }
        if is_done && had_turn {
            self.close_turn(StopReason::Completed.into());
        }
        self.drive();
    }

    /// Says what became of the calls that a person was asked about. `AgentEnded` cancels the rest.
    fn close_calls(&mut self, reason: &EndReason) {
        for approval in self.state.approvals.clone() {
            if let Subject::Action(action) = approval.subject
                && self.state.running_calls.contains(&action.call.id)
            {
                self.end_call(action.call, ToolStatus::Postponed);
            }
        }
        for (_, action) in std::mem::take(&mut self.resume.approved_calls) {
            if !matches!(reason, EndReason::Stopped | EndReason::Dismissed(_)) {
                self.owe(Content::Outcome(format!(
                    "{CONTINUE} This call was cut off after its approval, and may have taken effect. Check before you repeat it: {action}"
                )));
                self.notify(Notice::MayHaveRun { action });
            }
        }
    }

    pub(super) fn end_call(&mut self, call: ToolCall, status: ToolStatus) {
        self.push(Event::ToolUpdated(ToolCall { status, ..call }));
    }
}
