//! Ends an agent that has nothing to do but wait for a person, unless its background work runs.

use std::time::Duration;

use super::{Chat, ending::EndReason, process::Process};
use crate::Effect;

/// What is known of the process's background work since the agent was last heard of.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum WorkCheck {
    #[default]
    Unchecked,
    Checking,
    HasWork,
}

impl Chat {
    /// Whether the agent may be ended now, so that another chat's can start.
    pub fn can_make_way(&self) -> bool {
        self.idle_deadline().is_some()
            && self.work.check == WorkCheck::Unchecked
            && !self.has_unasked_calls()
    }

    /// After a turn an open call does not hold the agent for ever, since an agent may forget to close one.
    pub(super) fn idle_deadline(&self) -> Option<Duration> {
        let is_idle = match self.process {
            Process::Live(_) if self.state.turn.is_none() || self.state.is_waiting() => true,
            Process::Live(_) => self.awaited_answers() > 0 && !self.has_unasked_calls(),
            _ => false,
        };
        (is_idle && self.work.check != WorkCheck::Checking)
            .then(|| self.work.active_at + self.idle_limit)
    }

    fn awaited_answers(&self) -> usize {
        let approvals = self.state.approvals.iter();
        approvals.filter(|it| !it.subject.is_connection()).count()
    }

    /// Whether a tool call runs, and does not just wait for its approval.
    pub fn has_unasked_calls(&self) -> bool {
        self.state.running_calls.len() > self.awaited_answers()
    }

    pub(super) fn note_activity(&mut self) {
        self.work.active_at = self.now;
        self.work.check = WorkCheck::Unchecked;
    }

    pub(super) fn check_work(&mut self) {
        self.work.check = WorkCheck::Checking;
        self.run(Effect::CheckWork);
    }

    pub(super) fn work_checked(&mut self, has_work: bool) {
        if self.work.check != WorkCheck::Checking {
            return;
        }
        self.note_activity();
        if has_work {
            self.work.check = WorkCheck::HasWork;
        } else if self.idle_deadline().is_some() {
            self.end_process(EndReason::Idle);
        }
    }
}
