//! The one list of what waits for a decision: the agent's requests, and the gateway's about hosts,
//! pushes and secrets. The mode and the rules decide each in its turn, or put it to a person.

use berth_model::{
    Access, Action, Approval, ApprovalId, Attachment, Decision, Event, Outcome, RefUpdate, Subject,
    ToolKind, ToolStatus, Verdict,
};

use super::Chat;
use crate::Effect;

/// An agent that asks more than this at once is refused the rest.
const MOST_PENDING: usize = 100;
/// More hosts than this in one turn are refused without asking.
const MOST_HOSTS: usize = 50;

pub struct Request {
    pub id: ApprovalId,
    pub subject: Subject,
    stage: Stage,
}

#[derive(PartialEq)]
enum Stage {
    Examining,
    /// It waits only for the requests ahead of it.
    Examined,
    Asked,
}

impl Request {
    /// All connections to a host wait for one approval.
    pub fn awaits(&self, approval: &Approval) -> bool {
        self.id == approval.id || (is_host(&self.subject) && self.subject == approval.subject)
    }
}

impl Chat {
    pub(super) fn requested(&mut self, id: ApprovalId, subject: Subject) {
        let requests = self.work.requests.iter();
        let is_full = requests.filter(|it| !is_host(&it.subject)).count() >= MOST_PENDING;
        let stage = match &subject {
            // It is dropped with the process. An answer now would be noted in the agent's session.
            _ if self.is_ending_process() => return,
            Subject::Host { .. } => Stage::Examined,
            _ if is_full => return self.run(Effect::Respond(id, Decision::Deny)),
            Subject::Push { .. } | Subject::Request(_) => Stage::Examined,
            _ if self.is_cancelled() => return self.run(Effect::Respond(id, Decision::Cancel)),
            Subject::Plan { .. } | Subject::Questions { .. } => {
                self.confirm_prompt();
                Stage::Examined
            }
            Subject::Action(action) => {
                let edited_paths = match &action.script {
                    Some(script) => script.files.clone(),
                    None if is_edit(action) => action.call.paths.clone(),
                    None => Vec::new(),
                };
                self.run(Effect::Examine {
                    id,
                    edited_paths,
                    snapshot: self.snapshot(),
                });
                Stage::Examining
            }
        };
        self.work.requests.push(Request { id, subject, stage });
        self.decide_in_order();
    }

    pub(super) fn examined(&mut self, id: ApprovalId, is_ordinary: bool) {
        if let Some(request) = self.work.requests.iter_mut().find(|it| it.id == id) {
            request.stage = Stage::Examined;
            if let Subject::Action(action) = &mut request.subject {
                action.ordinary_edit = is_ordinary && is_edit(action);
                action
                    .script
                    .take_if(|it| !it.files.is_empty() && !is_ordinary);
                action.in_plan = self.state.choices.access == Access::Plan;
                action.uncovered = action.commands_without(&self.rules).unwrap_or_default();
            }
        }
        self.decide_in_order();
    }

    fn decide_in_order(&mut self) {
        while !self.is_ending_process()
            && let Some(next) = (self.work.requests.iter_mut()).find(|it| it.stage != Stage::Asked)
            && next.stage == Stage::Examined
        {
            next.stage = Stage::Asked;
            let approval = Approval {
                id: next.id,
                subject: next.subject.clone(),
            };
            self.decide(approval);
        }
    }

    fn decide(&mut self, approval: Approval) {
        let Approval { id, subject } = &approval;
        let verdict = self.state.choices.access.decide(subject, &self.rules);
        let unasked = match subject {
            Subject::Action(action) if reads_handed_files(action) => Some(true),
            Subject::Action(action) if verdict != Verdict::Refuse && self.spend_grant(action) => {
                Some(true)
            }
            // A person has approved the command that makes it, and one push asks once.
            Subject::Push { updates, .. }
                if verdict != Verdict::Refuse
                    && updates.iter().all(RefUpdate::only_adds)
                    && (self.resume.approved_calls.iter()).any(|(_, it)| Action::is_push(it)) =>
            {
                Some(true)
            }
            Subject::Host { .. } => {
                let answers = &self.work.host_answers;
                let asked = self.state.approvals.iter().map(|it| &it.subject);
                if asked.clone().any(|asked| asked == subject) {
                    return;
                }
                let is_full = answers.len() + asked.filter(|it| is_host(it)).count() >= MOST_HOSTS;
                let answer = answers.iter().find(|(host, _)| host == subject);
                (answer.map(|(_, allowed)| *allowed)).or(is_full.then_some(false))
            }
            _ => (verdict == Verdict::Allow).then_some(true),
        };
        if let Some(allowed) = unasked {
            self.work.requests.retain(|request| request.id != *id);
            let decision = if allowed {
                Decision::Allow
            } else {
                Decision::Deny
            };
            return self.run(Effect::Respond(*id, decision));
        }
        self.push(Event::Requested(approval.clone()));
        if verdict == Verdict::Refuse {
            self.settle(approval, Outcome::Refused);
        }
    }

    fn spend_grant(&mut self, action: &Action) -> bool {
        let grants = &mut self.resume.grants;
        let is_granted = grants
            .extract_if(.., |it| it.same_as(action))
            .next()
            .is_some();
        if is_granted {
            // Otherwise a power cut would bring the grant back.
            self.step.flush = true;
            self.note_approved(action);
        }
        is_granted
    }

    pub(super) fn note_approved(&mut self, action: &Action) {
        let id = &action.call.id;
        if self.state.turn.is_some() && self.state.running_calls.contains(id) {
            let call = (id.clone(), action.summary().to_owned());
            self.resume.approved_calls.push(call);
        }
    }

    /// The agent or the connection no longer waits. While the process is being ended that is our
    /// own doing, and the request is kept for the next one.
    pub(super) fn withdrawn(&mut self, id: ApprovalId) {
        if self.is_ending_process() {
            return;
        }
        self.work.requests.retain(|request| request.id != id);
        for approval in self.state.approvals.clone() {
            // A tool gives up on a host sooner than a person answers, and then tries again.
            let is_kept = (is_host(&approval.subject) && self.state.turn.is_some())
                || self.work.requests.iter().any(|it| it.awaits(&approval));
            if !is_kept {
                self.close_approval(approval);
            }
        }
        self.decide_in_order();
    }

    /// Refuses the requests about these subjects, and takes back their approvals.
    pub(super) fn withdraw(&mut self, which: impl Fn(&Subject) -> bool) {
        let refused = self.work.requests.extract_if(.., |it| which(&it.subject));
        let refusals = refused.map(|request| Effect::Respond(request.id, Decision::Deny));
        self.step.effects.extend(refusals);
        for approval in self.state.approvals.clone() {
            if which(&approval.subject) {
                self.close_approval(approval);
            }
        }
        self.decide_in_order();
    }

    fn close_approval(&mut self, Approval { id, subject }: Approval) {
        self.push(Event::Settled {
            id,
            outcome: Outcome::Withdrawn,
        });
        // With no process, its call is postponed and nothing else would close it.
        if let (Subject::Action(action), false) = (subject, self.state.agent_live) {
            self.end_call(action.call, ToolStatus::Cancelled);
        }
    }
}

fn is_edit(Action { call, .. }: &Action) -> bool {
    call.kind.changes_files() && call.command.is_none()
}

fn is_host(subject: &Subject) -> bool {
    matches!(subject, Subject::Host { .. })
}

/// Agents ask before reading outside the project, but the user has handed over attachments and skills.
fn reads_handed_files(Action { call, .. }: &Action) -> bool {
    let is_handed = |path: &String| {
        let folders = [Attachment::FOLDER, berth_model::skills::FOLDER];
        folders
            .iter()
            .any(|it| std::path::Path::new(path).starts_with(it))
            && !path.split('/').any(|part| part == "..")
    };
    matches!(call.kind, ToolKind::Read | ToolKind::Search)
        && call.command.is_none()
        && !call.paths.is_empty()
        && call.paths.iter().all(is_handed)
}
