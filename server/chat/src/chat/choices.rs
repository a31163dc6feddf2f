//! Changes of access mode, model and reasoning level. An access mode is logged once it is in force.

use berth_model::{Access, Choices, Event, StopReason};

use super::{
    Chat,
    ending::EndReason,
    process::{Process, Prompt},
};
use crate::Effect;

impl Chat {
    pub(super) fn set_access(&mut self, access: Access) {
        let changes_mount =
            self.has_process() && self.state.choices.access.may_write() != access.may_write();
        if self.state.restarts_for(access, self.traits.defers_modes)
            || (changes_mount && !self.remounts)
        {
            return self.end_process(EndReason::Access(access));
        }
        if changes_mount && access.may_write() {
            self.step.effects.insert(0, Effect::Unlock);
        }
        self.apply_access(access);
        self.go_on_answered();
    }

    pub(super) fn apply_access(&mut self, access: Access) {
        self.choose(|choices| choices.access = access);
        self.settle_by_policy();
    }

    pub(super) fn set_model(&mut self, model: String) {
        self.choose(|choices| choices.model = Some(model));
        self.send_returned(StopReason::ModelUnavailable);
        // Limits and outages are often those of one model.
        self.resume.trouble = None;
        self.stop_waiting();
    }

    pub(super) fn set_effort(&mut self, effort: String) {
        self.choose(|choices| choices.effort = Some(effort));
        self.send_returned(StopReason::EffortUnavailable);
    }

    /// Sends the message that was kept until the user had chosen again.
    fn send_returned(&mut self, reason: StopReason) {
        let has_waited = self.state.turn.is_none() && self.state.last_stop == Some(reason);
        if let Some(first) = (self.state.queue.first()).filter(|it| has_waited && it.editors == 0) {
            self.begin_turn(first.message.clone());
        }
    }

    pub(super) fn choose(&mut self, change: impl FnOnce(&mut Choices)) {
        let mut choices = self.state.choices.clone();
        change(&mut choices);
        if choices != self.state.choices {
            self.push(Event::Chosen(choices));
            self.outdate_preparation();
            self.configure();
        }
    }

    /// Brings a live session in line with the chat, also after the agent changed it by itself.
    pub(super) fn configure(&mut self) {
        // Preparing a prompt does so too.
        if matches!(&self.process, Process::Live(prompt) if !matches!(prompt, Prompt::Preparing(_)))
        {
            self.run(Effect::Configure(self.state.choices.clone()));
        }
    }
}
