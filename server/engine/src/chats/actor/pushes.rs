//! A push with the bot's git token, which the gateway holds back until it is approved.

use berth_model::{Approval, ApprovalId, Event, Outcome, Subject, Verdict};
use tokio::sync::oneshot;

use super::{Actor, approvals::MOST_PENDING};

impl Actor {
    /// Dropping `allowed` refuses it.
    pub(super) fn pushing(&mut self, subject: Subject, allowed: oneshot::Sender<bool>) {
        let (id, state) = (ApprovalId::random(), self.log.state());
        match state.choices.access.decide(&subject, &[]) {
            Verdict::Allow => drop(allowed.send(true)),
            Verdict::AskUser if state.approvals.len() >= MOST_PENDING => {}
            Verdict::AskUser => {
                self.process.pushes.insert(id, allowed);
                self.log.push(Event::Requested(Approval { id, subject }));
            }
            Verdict::Refuse => {
                self.log.push(Event::Requested(Approval { id, subject }));
                self.log.push(Event::Settled {
                    id,
                    outcome: Outcome::Refused,
                });
            }
        }
    }

    pub(super) fn answer_push(&mut self, id: ApprovalId, allowed: bool) {
        if let Some(push) = self.process.pushes.remove(&id) {
            let _ = push.send(allowed);
        }
    }

    /// Withdraws the requests of a git that has given up waiting.
    pub(super) fn forget_abandoned_pushes(&mut self) {
        for (id, _) in self
            .process
            .pushes
            .extract_if(|_, push| push.is_closed())
            .collect::<Vec<_>>()
        {
            self.withdrawn(id);
        }
    }
}
