//! The agent's process and its prompt, from the launch to the moment that a prompt is sent.

use std::time::Duration;

use berth_model::{
    Event, Notice, Phase, Seq, Stop, StopReason, Subject, Timestamp, ToolCall, UserId, Watchdog,
};

use super::{
    Chat,
    ending::{EndReason, Ending},
    idle::WorkCheck,
    requests::Request,
};
use crate::{Effect, resume::Stage};

pub enum Process {
    None,
    Launching,
    Live(Prompt),
    Ending(Ending),
    /// None, and none will start.
    Retired,
}

pub enum Prompt {
    Idle,
    Preparing(Preparation),
    Sent(Option<Cancel>),
    /// The agent has ended it, but has yet to say whether it took a steered message.
    Ended(Stop, Option<Cancel>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Preparation {
    /// The first since the launch.
    First,
    Later,
    /// The choices or the outbox have changed since it began.
    Stale,
}

/// Why a prompt may end as cancelled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cancel {
    /// A request was denied, which makes Codex and the built-in agent cancel by themselves.
    Denial,
    /// Berth cancelled it, to pass on the comment of a denial. The agent has until then to obey.
    Comment(Duration),
    /// Berth cancelled it, for a message that could not be steered into it.
    Message(Duration),
}

/// All that ends with the process.
#[derive(Default)]
pub struct Work {
    pub session: String,
    /// Its setup has changed, so the next turn needs another process.
    pub outdated: bool,
    /// The agent's and the gateway's, in the order of their arrival.
    pub requests: Vec<Request>,
    /// One answer about a host holds for the rest of the turn, since a tool such as npm connects often.
    pub host_answers: Vec<(Subject, bool)>,
    /// The calls that the running prompt has begun and not ended.
    pub calls: Vec<ToolCall>,
    /// In a discussion, those whose messages it has been given.
    pub authors: Vec<UserId>,
    pub active_at: Duration,
    pub check: WorkCheck,
    /// How the last model request failed and when, unless one has succeeded since.
    pub refusal: Option<(Stop, Duration)>,
    /// The latest that a refusal named. A request to another model may succeed meanwhile.
    pub limit_resets_at: Option<Timestamp>,
    /// How many of the model's answers are on their way.
    pub model_streams: u32,
    /// One has begun since the prompt, and since its last call.
    pub model_has_answered: bool,
}

impl Cancel {
    /// `None` if Berth has sent no cancel.
    pub fn deadline(self) -> Option<Duration> {
        match self {
            Self::Denial => None,
            Self::Comment(deadline) | Self::Message(deadline) => Some(deadline),
        }
    }
}

impl Chat {
    pub fn has_process(&self) -> bool {
        !matches!(self.process, Process::None | Process::Retired)
    }

    pub fn is_retired(&self) -> bool {
        matches!(self.process, Process::Retired)
    }

    pub fn is_ending_process(&self) -> bool {
        matches!(self.process, Process::Ending(_))
    }

    /// What the chat is waiting for, in words for the server's log. They hold nothing that anyone said.
    pub fn activity(&self) -> &'static str {
        match &self.process {
            Process::Ending(ending) => ending.reason.activity(),
            _ if !self.state.approvals.is_empty() => "waiting for a person's answer",
            _ if self.state.is_waiting() => "waiting for an outage or a limit to pass",
            Process::None | Process::Retired => "at rest",
            _ if (self.state.turn.as_ref()).is_some_and(|turn| turn.phase == Phase::SettingUp) => {
                "waiting for the project's set-up"
            }
            Process::Launching => match self.state.turn.as_ref().map(|turn| &turn.phase) {
                Some(Phase::WaitingForSlot) => "waiting for another agent to make way",
                Some(Phase::Installing { .. }) => "installing the agent",
                _ => "starting the agent",
            },
            Process::Live(_) if !self.work.requests.is_empty() => "examining a request",
            Process::Live(Prompt::Idle) => "idle",
            Process::Live(Prompt::Preparing(_)) => "preparing a prompt",
            Process::Live(Prompt::Sent(None | Some(Cancel::Denial))) => match &self.state.turn {
                Some(turn) if matches!(turn.phase, Phase::Retrying { .. }) => "retrying the model",
                _ if self.work.calls.is_empty() => "waiting for the agent",
                _ => "waiting for a tool call",
            },
            Process::Live(Prompt::Sent(_)) => "waiting for the agent to cancel",
            Process::Live(Prompt::Ended(..)) => "waiting for the answer to a steered message",
        }
    }

    /// Takes the next step towards the running turn's next prompt, unless something else has to come first.
    pub(super) fn drive(&mut self) {
        match self.process {
            _ if self.state.turn.is_none() || self.state.is_waiting() => {}
            // A request that has outlived its process is answered before another starts.
            Process::None if self.state.approvals.is_empty() => {
                self.process = Process::Launching;
                self.show_phase(Phase::Starting);
                self.push(Event::AgentStarted);
                self.run(Effect::Launch {
                    access: self.state.choices.access,
                    resume: self.resume.session.clone(),
                    fork_at: self.resume.cursor.clone().filter(|_| self.resume.must_fork),
                    after_wait: false,
                    snapshot: self.snapshot(),
                });
            }
            Process::Live(Prompt::Idle) => self.prepare(Preparation::Later),
            _ => {}
        }
    }

    /// Read-only and Plan change nothing, so they need no snapshot.
    pub(super) fn snapshot(&self) -> Option<Seq> {
        self.turn()
            .filter(|_| self.state.choices.access.may_write())
    }

    pub(super) fn launching(&mut self, phase: Phase) {
        if let Process::Launching | Process::Live(Prompt::Preparing(_)) = self.process {
            self.show_phase(phase);
        }
    }

    pub(super) fn launched(&mut self, session: String, resumed: bool) {
        if matches!(self.process, Process::Launching) {
            if !resumed {
                self.forget_session();
            }
            self.work.session = session;
            self.work.active_at = self.now;
            self.prepare(Preparation::First);
        }
    }

    /// The next prompt carries the transcript instead.
    pub(super) fn forget_session(&mut self) {
        if self.resume.session.is_some() {
            self.start_from_transcript();
            self.notify(Notice::SessionLost);
        }
    }

    fn prepare(&mut self, preparation: Preparation) {
        self.process = Process::Live(Prompt::Preparing(preparation));
        self.run(Effect::Prepare {
            parts: self.next_prompt(),
            choices: self.state.choices.clone(),
            snapshot: self.snapshot(),
        });
    }

    pub(super) fn outdate_preparation(&mut self) {
        if let Process::Live(Prompt::Preparing(preparation)) = &mut self.process {
            *preparation = Preparation::Stale;
        }
    }

    pub(super) fn prepared(&mut self, notices: Vec<Notice>, watchdog: Watchdog) {
        match self.process {
            Process::Live(Prompt::Preparing(Preparation::Stale)) => {
                self.prepare(Preparation::Later)
            }
            Process::Live(Prompt::Preparing(_)) => {
                self.watchdog.get_or_insert(watchdog);
                notices.into_iter().for_each(|notice| self.notify(notice));
                self.show_phase(Phase::Answering);
                let only = self.lone_command();
                for (place, delivery) in self.resume.outbox.iter_mut().enumerate() {
                    if only.is_none_or(|only| only == place) {
                        delivery.stage = Stage::Prompted;
                    }
                }
                if !self.resume.must_fork {
                    self.resume.cursor = None;
                }
                (self.work.refusal, self.work.model_has_answered) = (None, false);
                self.work.calls.clear();
                self.process = Process::Live(Prompt::Sent(None));
                self.run(Effect::Prompt);
            }
            _ => {}
        }
    }

    pub(super) fn effect_failed(&mut self, stop: Stop) {
        let lacks_choice = stop.reason.lacks_choice();
        match self.process {
            Process::Live(Prompt::Preparing(preparation))
                if lacks_choice || stop.reason == StopReason::AttachmentUndeliverable =>
            {
                self.process = Process::Live(Prompt::Idle);
                match preparation {
                    Preparation::Stale => self.drive(),
                    // The model may have been connected since the agent listed its models.
                    Preparation::Later if lacks_choice && self.traits.uses_connected_models => {
                        self.end_process(EndReason::Outdated);
                    }
                    Preparation::First | Preparation::Later => self.close_turn(stop),
                }
            }
            _ => self.fail(stop),
        }
    }
}
