//! The machine's state, and the way from each input to its handler.

mod approvals;
mod choices;
mod context;
mod ending;
mod idle;
mod outbox;
mod process;
mod queue;
mod reports;
mod requests;
mod turn;
mod waiting;

use std::time::Duration;

use berth_model::{
    AgentTraits, ChatState, Event, Notice, Problem, RestartCause, Rule, Seq, StopReason, Watchdog,
};
use ending::EndReason;
pub use outbox::CONTINUE;
use process::{Process, Prompt, Work};

use crate::{Command, Effect, Input, Outage, ResumeState, Step};

/// Times are durations since the Unix epoch, since a wait outlasts the server.
pub struct Chat {
    traits: AgentTraits,
    /// How long an agent with nothing to do is kept.
    idle_limit: Duration,
    state: ChatState,
    resume: ResumeState,
    /// The last event.
    head: Seq,
    process: Process,
    work: Work,
    /// Watches the latest turn, and what the agent does after it.
    watchdog: Option<Watchdog>,
    rules: Vec<Rule>,
    remounts: bool,
    now: Duration,
    /// What the input in hand has led to so far.
    step: Step,
}

/// A chat as its last commit left it.
#[derive(Clone, Debug, Default)]
pub struct Stored {
    pub state: ChatState,
    pub resume: ResumeState,
    pub head: Seq,
}

impl Chat {
    /// Takes up a stored chat, of which no process runs. The step puts right what the log still shows of one.
    pub fn recover(
        stored: Stored,
        traits: AgentTraits,
        idle_limit: Duration,
        outage: Outage,
        now: Duration,
    ) -> (Self, Step) {
        let mut chat = Self {
            traits,
            idle_limit,
            state: stored.state,
            resume: stored.resume,
            head: stored.head,
            process: Process::None,
            work: Work::default(),
            watchdog: None,
            rules: Vec::new(),
            remounts: false,
            now,
            step: Step::default(),
        };
        chat.end_lost_process(outage);
        let step = std::mem::take(&mut chat.step);
        (chat, step)
    }

    pub fn obey(&mut self, command: Command, now: Duration) -> Result<Step, Problem> {
        debug_assert!(!self.is_ending_process());
        self.now = now;
        match command {
            Command::Send(message) => self.send(message)?,
            Command::Post(message) => self.post(message),
            Command::ChangeQueued(user, id, change) => self.change_queued(user, id, change)?,
            Command::SendNow(id) => self.send_now(id)?,
            Command::Stop => self.stop(),
            Command::Answer(user, id, answer) => self.answer(user, id, answer)?,
            Command::SetAccess(access) => self.set_access(access),
            Command::SetModel(model) => self.set_model(model),
            Command::SetEffort(effort) => self.set_effort(effort),
            Command::RetryNow => self.stop_waiting(),
            Command::Quiesce => self.quiesce(false)?,
            Command::QuiesceForSwitch => self.quiesce(true)?,
            Command::SwitchAgent {
                name,
                traits,
                choices,
            } => {
                self.require_rest(true)?;
                self.switch_agent(name, traits, choices);
            }
            Command::GoBack(turn, before, message) => {
                self.require_rest(false)?;
                self.go_back(turn, before, message);
            }
            Command::Clear => {
                self.require_rest(false)?;
                self.clear();
            }
            Command::Forked { name, at, aside } => self.forked(name, at, aside),
            Command::Rewound { paths, is_undo } => self.rewound(&paths, is_undo),
            Command::Outdate => self.work.outdated = self.has_process(),
            Command::Restart(cause) => self.end_process(EndReason::Restart(cause)),
            Command::SwitchOff if self.state.turn.is_some() => self.fail(StopReason::SwitchedOff),
            Command::SwitchOff => self.end_process(EndReason::Quiesced),
            Command::FillsDisk => self.fail(StopReason::DiskFull),
            Command::Dismiss(user) => self.dismiss(user),
            Command::Retire => self.end_process(EndReason::Retired),
        }
        self.step.flush = true;
        Ok(std::mem::take(&mut self.step))
    }

    pub fn step(&mut self, input: Input, now: Duration) -> Step {
        self.now = now;
        match input {
            Input::Rules(rules) => self.rules = rules,
            Input::Remounts(remounts) => self.remounts = remounts,
            Input::Launching(phase) => self.launching(phase),
            Input::Launched { session, resumed } => self.launched(session, resumed),
            Input::Prepared(notices, watchdog) => self.prepared(notices, *watchdog),
            Input::Failed(stop) => self.effect_failed(stop),
            Input::Steered(id, notices) => self.steered(id, notices),
            Input::Examined { id, is_ordinary } => self.examined(id, is_ordinary),
            Input::Reports(reports) => reports.into_iter().for_each(|it| self.take_report(it)),
            Input::SlotWanted if self.can_make_way() => self.check_work(),
            Input::SlotWanted => {}
            Input::WorkChecked { has_work } => self.work_checked(has_work),
            Input::ProcessEnded {
                had_work,
                out_of_memory,
            } => self.process_ended(had_work, out_of_memory),
            Input::Tick => self.tick(),
        }
        std::mem::take(&mut self.step)
    }

    pub fn state(&self) -> &ChatState {
        &self.state
    }

    pub fn resume_state(&self) -> &ResumeState {
        &self.resume
    }

    pub fn head(&self) -> Seq {
        self.head
    }

    /// The event that began the running turn.
    pub fn turn(&self) -> Option<Seq> {
        self.state.turn.as_ref().map(|_| self.resume.turn)
    }

    /// When the chat needs a [`Tick`](Input::Tick).
    pub fn deadline(&self) -> Option<Duration> {
        match &self.process {
            Process::Ending(ending) => ending.cancel_deadline,
            Process::Retired => None,
            Process::Live(Prompt::Sent(Some(cancel))) => cancel.deadline().or(self.idle_deadline()),
            _ => [
                self.waits_until(),
                self.own_wait_deadline(),
                self.idle_deadline(),
            ]
            .into_iter()
            .flatten()
            .min(),
        }
    }

    fn tick(&mut self) {
        let now = self.now;
        let is_due = |deadline: Option<Duration>| deadline.is_some_and(|it| it <= now);
        match &self.process {
            _ if !is_due(self.deadline()) => {}
            Process::Ending(_) => self.stop_waiting_for_cancel(),
            Process::Live(Prompt::Sent(Some(cancel))) if cancel.deadline().is_some() => {
                self.end_process(EndReason::Restart(RestartCause::IgnoredCancel));
            }
            _ if is_due(self.waits_until()) => {
                self.stop_waiting();
                if let Some(Effect::Launch { after_wait, .. }) = self.step.effects.last_mut() {
                    *after_wait = true;
                }
            }
            _ if is_due(self.own_wait_deadline())
                && let Some((limit, _)) = self.work.refusal.take() =>
            {
                self.fail(limit);
            }
            _ => self.check_work(),
        }
    }

    fn push(&mut self, event: Event) {
        self.step.changes_state |= self.state.apply(&event);
        match (self.step.events.last_mut(), event) {
            (Some(Event::Text(text)), Event::Text(more))
            | (Some(Event::Thought(text)), Event::Thought(more)) => text.push_str(&more),
            (_, event) => {
                self.step.events.push(event);
                self.head += 1;
            }
        }
    }

    fn notify(&mut self, notice: Notice) {
        self.push(Event::Notice(notice));
    }

    fn run(&mut self, effect: Effect) {
        self.step.effects.push(effect);
    }
}
