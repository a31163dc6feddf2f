//! Settles what a person was asked, and gets the answer to the process that asked or to the next one.

use berth_model::{
    Access, Answer, Approval, ApprovalId, Decision, Event, Field, Notice, Outcome, Problem,
    Subject, UserId, Verdict,
};

use super::{
    CONTINUE, Chat,
    ending::EndReason,
    process::{Cancel, Process, Prompt},
};
use crate::{Effect, resume::Content};

impl Chat {
    pub(super) fn answer(
        &mut self,
        user: UserId,
        id: ApprovalId,
        answer: Answer,
    ) -> Result<(), Problem> {
        let approval = self.state.approvals.iter().find(|it| it.id == id);
        let approval = approval.ok_or(Problem::AlreadyAnswered)?.clone();
        let subject = approval.subject.clone();
        if !subject.accepts(&answer) {
            return Err(Problem::Malformed(Field::Answer));
        }
        let leaves_plan = matches!(
            (&subject, &answer),
            (Subject::Plan { .. }, Answer::AllowOnce)
        ) && self.state.choices.access == Access::Plan;
        if leaves_plan && self.has_process() && !self.remounts && self.state.turn.is_some() {
            self.end_process(EndReason::PlanApproved(user, id));
            return Ok(());
        }
        self.run(Effect::RecordAnswer(user, subject.clone(), answer.clone()));
        self.settle(approval, Outcome::Answered(answer.clone()));
        self.rules.extend(subject.rules_saved_by(&answer));
        match answer {
            _ if leaves_plan => self.set_access(self.state.access_after_plan),
            Answer::Deny { comment } if !comment.is_empty() => self.pass_on(comment),
            _ => {}
        }
        self.settle_by_policy();
        self.go_on_answered();
        Ok(())
    }

    /// ACP carries no comment with a denial, so the prompt is ended and the comment is the next.
    fn pass_on(&mut self, comment: String) {
        if self.state.turn.is_none() {
            return self.owe_comment_later(&comment);
        }
        self.owe(Content::Comment(comment));
        if !self.traits.stops_at_denial {
            self.cancel_prompt(Cancel::Comment);
        }
    }

    /// Settles what a new mode or rule has decided.
    pub(super) fn settle_by_policy(&mut self) {
        for approval in self.state.approvals.clone() {
            match (self.state.choices.access).decide(&approval.subject, &self.rules) {
                Verdict::Allow => self.settle(approval, Outcome::Allowed),
                Verdict::Refuse => self.settle(approval, Outcome::Refused),
                Verdict::AskUser => {}
            }
        }
    }

    /// Takes up a turn that waited for a person with no process, once all is answered.
    pub(super) fn go_on_answered(&mut self) {
        let is_due = self.state.turn.is_some() && !self.state.is_waiting();
        if !self.has_process() && is_due && self.state.approvals.is_empty() {
            self.notify(Notice::Resumed);
            self.drive();
        }
    }

    pub(super) fn settle(&mut self, approval: Approval, outcome: Outcome) {
        self.note_activity();
        self.push(Event::Settled {
            id: approval.id,
            outcome: outcome.clone(),
        });
        let allowed = !outcome.is_denial();
        let decision = match &outcome {
            Outcome::Answered(Answer::Reply(replies)) => Decision::Reply(replies.clone()),
            _ if allowed => Decision::Allow,
            _ => Decision::Deny,
        };
        let waiting = self.work.requests.extract_if(.., |it| it.awaits(&approval));
        let responses = waiting.map(|request| Effect::Respond(request.id, decision.clone()));
        self.step.effects.extend(responses);

        match (approval.subject, &mut self.process) {
            (host @ Subject::Host { .. }, _) => self.work.host_answers.push((host, allowed)),
            (Subject::Push { .. } | Subject::Request(_), _) => {}
            (subject, Process::None) => self.tell_later(subject, &outcome),
            (Subject::Action(action), _) if allowed => self.note_approved(&action),
            (_, Process::Live(Prompt::Sent(cancel))) if !allowed => {
                cancel.get_or_insert(Cancel::Denial);
            }
            _ => {}
        }
    }

    /// The process that asked is gone, so the next one learns the outcome from its prompt.
    fn tell_later(&mut self, subject: Subject, outcome: &Outcome) {
        let told = match (subject, outcome) {
            // The mode refuses it again by itself, and the model gets no instruction.
            (_, Outcome::Refused) => return,
            (Subject::Action(action), _) if outcome.is_denial() => {
                format!(
                    "The user denied this, so do not do it: {}",
                    action.summary()
                )
            }
            (Subject::Action(action), _) => {
                // The agent's own session has the call's outcome as unknown.
                let told = format!(
                    "You were restarted before this could run, whatever its result says. It is approved now, so make exactly the same call again: {}",
                    action.summary()
                );
                self.resume.grants.push(*action);
                told
            }
            (
                Subject::Questions { message, questions },
                Outcome::Answered(Answer::Reply(replies)),
            ) => {
                let lines = replies.iter().filter_map(|(id, values)| {
                    let question = questions.iter().find(|question| question.id == *id)?;
                    let reply = values.join(", ");
                    Some(format!(
                        "\n- {} {}: {reply}",
                        question.title, question.description
                    ))
                });
                let lines = String::from_iter(lines);
                format!("The user answered your questions: {message}{lines}")
            }
            (Subject::Plan { .. }, _) if outcome.is_denial() => {
                "The user did not approve the plan.".into()
            }
            (Subject::Plan { .. }, _) => "The user approved the plan. Carry it out.".into(),
            _ => "The user skipped your questions.".into(),
        };
        self.owe(Content::Outcome(format!("{CONTINUE} {told}")));
    }
}
