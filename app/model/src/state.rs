use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{
    Access, Approval, ChatStatus, Choices, Event, Message, MessageId, Notice, Phase, Seq, Step,
    StepStatus, StopReason, Subject, ToolStatus, Usage,
};

/// Everything about a chat but its feed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChatState {
    pub choices: Choices,
    /// The mode that approving a plan returns to.
    pub access_after_plan: Access,
    pub turn: Option<Turn>,
    pub last_stop: Option<StopReason>,
    pub queue: Vec<Queued>,
    pub approvals: Vec<Approval>,
    pub steps: Vec<Step>,
    pub usage: Option<Usage>,
    pub agent_live: bool,
    /// The agent has gone on working since its turn ended.
    pub background: bool,
    /// Ids of the tool calls that have not ended. Some outlive their turn.
    pub running_calls: Vec<String>,
    /// The stretches of the log that the conversation has gone back on, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub abandoned: Vec<Range<Seq>>,
    /// In a fork, the last event that is a copy of its source's.
    pub copied_until: Seq,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    pub phase: Phase,
    /// A server stop has cut it once already.
    pub interrupted: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Queued {
    pub message: Message,
    /// The turn before it did not complete, so it waits for Send now.
    pub held: bool,
    /// How many have its editor open. While any has, it waits, and so do those behind it.
    #[serde(default)]
    pub editors: u16,
}

impl Queued {
    fn new(message: &Message, held: bool) -> Self {
        Self {
            message: message.clone(),
            held,
            editors: 0,
        }
    }
}

impl ChatState {
    /// Returns whether anything may have changed. For most streamed chunks nothing does.
    pub fn apply(&mut self, event: &Event) -> bool {
        match event {
            Event::Chosen(choices) => {
                self.choices = choices.clone();
                self.access_after_plan = match choices.access {
                    Access::Plan => self.access_after_plan,
                    Access::ReadOnly => Access::Ask,
                    Access::Ask | Access::AutoEdits | Access::NoApprovals => choices.access,
                };
            }
            Event::Queued(message) => match self.queued(message.id) {
                Some(queued) => *queued = Queued::new(message, queued.held),
                None => self.queue.push(Queued::new(message, false)),
            },
            Event::Editing { id, editing } => {
                if let Some(queued) = self.queued(*id) {
                    let change = if *editing { 1 } else { -1 };
                    queued.editors = queued.editors.saturating_add_signed(change);
                }
            }
            Event::Posted(_) => return false,
            Event::Unqueued(id) => self.unqueue(*id),
            Event::Steered(message) => self.unqueue(message.id),
            Event::TurnStarted(message) => {
                self.unqueue(message.id);
                self.turn = Some(Turn::default());
                self.background = false;
                if self
                    .steps
                    .iter()
                    .all(|step| step.status == StepStatus::Done)
                {
                    self.steps.clear();
                }
            }
            Event::Returned(message) => self.queue.insert(0, Queued::new(message, true)),
            Event::Phase(phase) => {
                if let Some(turn) = &mut self.turn {
                    turn.phase = phase.clone();
                }
            }
            Event::AgentStarted => self.agent_live = true,
            Event::AgentEnded => {
                (self.agent_live, self.background) = (false, false);
                self.running_calls.clear();
            }
            Event::ToolStarted(call) if call.status == ToolStatus::Running => {
                self.running_calls.push(call.id.clone());
                self.hear_agent();
            }
            Event::ToolUpdated(call) if call.status != ToolStatus::Running => {
                self.running_calls.retain(|id| *id != call.id);
                self.hear_agent();
            }
            Event::Text(_)
            | Event::Thought(_)
            | Event::ToolStarted(_)
            | Event::ToolUpdated(_)
            | Event::ToolOutput { .. }
            | Event::ToolOutputStart { .. } => {
                return self.hear_agent();
            }
            Event::Steps(steps) => self.steps = steps.clone(),
            Event::Usage(usage) => self.usage = Some(usage.clone()),
            Event::Requested(approval) => self.approvals.push(approval.clone()),
            Event::Settled { id, outcome } => {
                for approval in self.approvals.extract_if(.., |approval| approval.id == *id) {
                    if let (Subject::Action(action), true) = (approval.subject, outcome.is_denial())
                    {
                        self.running_calls.retain(|id| *id != action.call.id);
                    }
                }
            }
            Event::Notice(notice) => match (notice, &mut self.turn) {
                (Notice::Interrupted, Some(turn)) => turn.interrupted = true,
                (Notice::WentBack { abandoned }, _) => {
                    self.abandoned.retain(|it| it.start < abandoned.start);
                    self.abandoned.push(abandoned.clone());
                    (self.steps, self.usage) = Default::default();
                }
                (Notice::Forked { copied_until, .. }, _) => self.copied_until = *copied_until,
                (Notice::Cleared | Notice::Switched { .. }, _) => {
                    (self.steps, self.usage) = Default::default();
                }
                _ => return false,
            },
            Event::TurnEnded(stop) => {
                self.turn = None;
                self.last_stop = Some(stop.reason);
                if stop.reason != StopReason::Completed {
                    self.queue.iter_mut().for_each(|queued| queued.held = true);
                }
            }
        }
        true
    }

    fn queued(&mut self, id: MessageId) -> Option<&mut Queued> {
        self.queue.iter_mut().find(|queued| queued.message.id == id)
    }

    fn unqueue(&mut self, id: MessageId) {
        self.queue.retain(|queued| queued.message.id != id);
    }

    fn hear_agent(&mut self) -> bool {
        match &mut self.turn {
            Some(turn) if matches!(turn.phase, Phase::Retrying { .. }) => {
                turn.phase = Phase::Answering
            }
            None if !self.background => self.background = true,
            _ => return false,
        }
        true
    }

    pub fn status(&self) -> ChatStatus {
        let queue_waits = self.queue.iter().any(|queued| !queued.held);
        match (&self.turn, self.last_stop) {
            _ if !self.approvals.is_empty() => ChatStatus::NeedsYou,
            _ if self.is_waiting() => ChatStatus::Waiting,
            (Some(_), _) => ChatStatus::Working,
            (None, Some(StopReason::Completed)) if !queue_waits => ChatStatus::Done,
            (None, Some(reason)) if reason.is_warning() => ChatStatus::Failed,
            (None, _) => ChatStatus::Idle,
        }
    }

    /// Whether the turn waits for an outage or a limit to pass.
    pub fn is_waiting(&self) -> bool {
        (self.turn.as_ref()).is_some_and(|turn| matches!(turn.phase, Phase::Waiting { .. }))
    }

    pub fn is_abandoned(&self, event: Seq) -> bool {
        self.abandoned.iter().any(|it| it.contains(&event))
    }

    /// Whether the turn that began at this event can be edited, retried or forked from.
    pub fn can_return_to(&self, turn: Seq) -> bool {
        turn > self.copied_until && !self.is_abandoned(turn)
    }

    pub fn is_working(&self) -> bool {
        self.turn.is_some() || self.background || !self.running_calls.is_empty()
    }

    /// Whether changing to `access` now restarts the agent. Read-only is a mount, and an agent
    /// that defers changes would otherwise finish its turn unasked.
    pub fn restarts_for(&self, access: Access, defers_modes: bool) -> bool {
        let now = self.choices.access;
        let remounts = now == Access::ReadOnly || access == Access::ReadOnly;
        let tightens_late = defers_modes && now == Access::NoApprovals && self.is_working();
        self.agent_live && now != access && (remounts || tightens_late)
    }
}
