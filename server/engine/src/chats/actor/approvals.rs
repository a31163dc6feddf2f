//! The agent's requests: settled by the access mode and the saved rules, or put to the user.

use berth_acp::Responder;
use berth_model::{
    Access, Action, Answer, Approval, ApprovalId, Event, Field, Outcome, Problem, Subject,
    ToolKind, UserId, Verdict,
};

use super::{Actor, Done};
use crate::{Result, attachments};

/// An agent that asks more than this at once is refused the rest.
pub const MOST_PENDING: usize = 100;

impl Actor {
    pub(super) async fn requested(
        &mut self,
        id: ApprovalId,
        subject: Subject,
        responder: Responder,
    ) {
        if self.responders.len() >= MOST_PENDING {
            return responder.deny();
        }
        self.responders.insert(id, responder);
        let Subject::Action(mut action) = subject else {
            return self.decide(id, subject).await;
        };
        let (engine, chat, snapshot) = (self.engine.clone(), self.chat.clone(), self.snapshot());
        self.add_job(async move {
            let (call, place) = (&action.call, chat.place());
            let is_edit = call.kind.changes_files() && call.command.is_none();
            let examining = async {
                is_edit
                    && engine
                        .are_ordinary_paths(chat.bot, &place, &call.paths)
                        .await
                        == Ok(true)
            };
            action.ordinary_edit = tokio::join!(examining, snapshot).0;
            Done::Examined(id, Subject::Action(action))
        });
    }

    pub(super) async fn decide(&mut self, id: ApprovalId, subject: Subject) {
        if !self.responders.contains_key(&id) {
            return;
        }
        let verdict = match (self.verdict(&subject).await, &subject) {
            (_, Subject::Action(action)) if reads_attachments(action) => Verdict::Allow,
            (Verdict::AskUser, Subject::Action(action)) if self.spend_grant(action) => {
                Verdict::Allow
            }
            (verdict, _) => verdict,
        };
        if verdict == Verdict::Allow {
            return self
                .responders
                .remove(&id)
                .into_iter()
                .for_each(Responder::allow);
        }
        let approval = Approval { id, subject };
        self.log.push(Event::Requested(approval.clone()));
        if verdict == Verdict::Refuse {
            self.settle(approval, Outcome::Refused);
        }
    }

    async fn verdict(&self, subject: &Subject) -> Verdict {
        // Read each time, so that a removed rule stops working at once.
        let rules = self
            .engine
            .rules_of(self.chat.project)
            .await
            .unwrap_or_default();
        self.log.state().choices.access.decide(subject, &rules)
    }

    fn spend_grant(&mut self, action: &Action) -> bool {
        let grants = &mut self.log.memory.grants;
        grants
            .iter()
            .position(|grant| grant.same_as(action))
            .map(|place| grants.remove(place))
            .is_some()
    }

    pub(super) async fn answer(
        &mut self,
        user: UserId,
        id: ApprovalId,
        answer: Answer,
    ) -> Result<()> {
        let approval = self
            .log
            .state()
            .approvals
            .iter()
            .find(|approval| approval.id == id)
            .ok_or(Problem::AlreadyAnswered)?
            .clone();
        if !approval.subject.accepts(&answer) {
            return Err(Problem::Malformed(Field::Answer));
        }
        match (&approval.subject, &answer) {
            (Subject::Action(action), Answer::AllowAlways) => {
                if let Some(rule) = action.rule() {
                    self.engine
                        .add_rule(self.chat.bot, self.chat.project, rule)
                        .await?;
                }
            }
            (Subject::Host { host, port }, Answer::AllowAlways) => {
                self.list_host(host, *port).await?
            }
            _ => {}
        }
        self.engine
            .audit_answer(user, self.chat.bot, &approval.subject, &answer)
            .await;
        let state = self.log.state();
        let ends_planning = matches!(
            (&approval.subject, &answer),
            (Subject::Plan { .. }, Answer::AllowOnce)
        ) && state.choices.access == Access::Plan;
        let access_after_plan = state.access_after_plan;

        self.settle(approval, Outcome::Answered(answer));
        if ends_planning {
            self.choose(|choices| choices.access = access_after_plan);
        }
        self.settle_by_policy().await;
        self.go_on_answered().await;
        Ok(())
    }

    /// Settles what a new mode or rule has decided.
    pub(super) async fn settle_by_policy(&mut self) {
        for approval in self.log.state().approvals.clone() {
            match self.verdict(&approval.subject).await {
                Verdict::Allow => self.settle(approval, Outcome::Allowed),
                Verdict::Refuse => self.settle(approval, Outcome::Refused),
                Verdict::AskUser => {}
            }
        }
    }

    /// Takes up a turn that waited for the user with no process, once all is answered.
    pub(super) async fn go_on_answered(&mut self) {
        let state = self.log.state();
        if state.turn.is_some() && state.approvals.is_empty() {
            self.drive().await;
        }
    }

    fn settle(&mut self, Approval { id, subject }: Approval, outcome: Outcome) {
        self.active_at = tokio::time::Instant::now();
        self.log.push(Event::Settled {
            id,
            outcome: outcome.clone(),
        });
        let comment = match &outcome {
            Outcome::Answered(Answer::Deny { comment }) if !comment.is_empty() => {
                Some(comment.clone())
            }
            _ => None,
        };
        match (self.responders.remove(&id), &subject, &outcome) {
            (_, Subject::Host { host, port }, _) => {
                self.answer_host(host, *port, !outcome.is_denial())
            }
            (_, Subject::Push { .. }, _) => self.answer_push(id, !outcome.is_denial()),
            (None, ..) => self.tell_later(subject, &outcome),
            (Some(responder), _, Outcome::Answered(Answer::Reply(replies))) => {
                responder.reply(replies.clone())
            }
            (Some(responder), ..) if outcome.is_denial() => {
                self.progress.denied = true;
                responder.deny();
            }
            (Some(responder), ..) => responder.allow(),
        }
        // ACP carries no comment with a denial, so the prompt is ended and the comment is the next.
        if let Some(comment) = comment.filter(|_| self.log.state().turn.is_some()) {
            self.log.memory.follow_ups.push(comment);
            // The built-in agent ends it by itself, and a cancel would end its background work too.
            if let Some(live) = self
                .process
                .live
                .as_ref()
                .filter(|_| !self.chat.agent.is_built_in())
            {
                live.agent.cancel();
            }
        }
    }

    /// The process that asked is gone, so the next one learns the outcome from its prompt.
    fn tell_later(&mut self, subject: Subject, outcome: &Outcome) {
        let memory = &mut self.log.memory;
        let told = match (subject, outcome) {
            // The mode refuses it again by itself, and the model gets no instruction.
            (_, Outcome::Refused) => return,
            (Subject::Action(action), _) => {
                let what = action
                    .call
                    .command
                    .clone()
                    .unwrap_or_else(|| action.call.title.clone());
                if outcome.is_denial() {
                    format!("The user denied this, so do not do it: {what}")
                } else {
                    memory.grants.push(*action);
                    // The agent's own session has the call's outcome as unknown.
                    format!(
                        "You were restarted before this could run, whatever its result says. It is approved now, so make exactly the same call again: {what}"
                    )
                }
            }
            (Subject::Questions { questions, .. }, Outcome::Answered(Answer::Reply(replies))) => {
                let lines = replies.iter().filter_map(|(id, values)| {
                    let question = questions.iter().find(|question| question.id == *id)?;
                    Some(format!(
                        "\n- {} {}: {}",
                        question.title,
                        question.description,
                        values.join(", ")
                    ))
                });
                format!(
                    "The user answered your questions:{}",
                    lines.collect::<String>()
                )
            }
            (Subject::Plan { .. }, _) if outcome.is_denial() => {
                "The user did not approve the plan.".into()
            }
            (Subject::Plan { .. }, _) => "The user approved the plan. Carry it out.".into(),
            _ => "The user skipped your questions.".into(),
        };
        memory
            .follow_ups
            .push(format!("{} {told}", super::turn::CONTINUE));
    }

    pub(super) fn withdrawn(&mut self, id: ApprovalId) {
        self.process.pushes.remove(&id);
        self.responders.remove(&id);
        if self
            .log
            .state()
            .approvals
            .iter()
            .any(|approval| approval.id == id)
        {
            self.log.push(Event::Settled {
                id,
                outcome: Outcome::Withdrawn,
            });
        }
    }

    pub(super) fn withdraw(&mut self, which: impl Fn(&Subject) -> bool) {
        let approvals = self
            .log
            .state()
            .approvals
            .iter()
            .filter(|approval| which(&approval.subject));
        for id in approvals.map(|approval| approval.id).collect::<Vec<_>>() {
            self.withdrawn(id);
        }
    }
}

/// Agents ask before reading outside the project, but the user has just handed these over.
fn reads_attachments(Action { call, .. }: &Action) -> bool {
    let is_attachment = |path: &String| {
        std::path::Path::new(path).starts_with(attachments::INSIDE)
            && !path.split('/').any(|part| part == "..")
    };
    matches!(call.kind, ToolKind::Read | ToolKind::Search)
        && call.command.is_none()
        && !call.paths.is_empty()
        && call.paths.iter().all(is_attachment)
}
