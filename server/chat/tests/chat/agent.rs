//! An agent's process, as the three real ones behave and worse.

use std::{collections::VecDeque, time::Duration};

use berth_chat::Report;
use berth_model::*;
use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    BuiltIn,
    ClaudeCode,
    Codex,
    /// It cannot be steered, forgets failed prompts, ignores cancels, and leaves calls open.
    Worse,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::BuiltIn, Self::ClaudeCode, Self::Codex, Self::Worse];

    pub fn traits(self) -> AgentTraits {
        let is_built_in = self == Self::BuiltIn;
        AgentTraits {
            defers_modes: self == Self::Codex,
            keeps_failed_prompts: self != Self::Worse,
            keeps_cancelled_input: is_built_in,
            stops_at_denial: is_built_in,
            uses_connected_models: is_built_in,
        }
    }
}

/// Something in a model's context.
#[derive(Clone, Debug, PartialEq)]
pub struct Told {
    pub text: String,
    /// It came with the word that the agent may have it already.
    pub as_repeat: bool,
}

pub type Session = Vec<Told>;

#[derive(Debug)]
pub enum ToAgent {
    Prompt(Vec<Told>),
    Steer(MessageId, Told),
    Cancel,
    Respond(ApprovalId, Decision),
}

struct Call {
    call: ToolCall,
    /// It waits for this answer.
    request: Option<ApprovalId>,
    in_prompt: bool,
}

#[derive(Default)]
struct Running {
    /// Where this prompt begins in the session.
    from: usize,
    has_spoken: bool,
    /// Taken, and held back until the next model request.
    steered: Vec<Told>,
}

pub struct Agent {
    kind: Kind,
    pub session: usize,
    pub read_only: bool,
    pub can_write: bool,
    pub inbox: VecDeque<ToAgent>,
    pub reports: VecDeque<Report>,
    pub steer_answers: Vec<(MessageId, bool)>,
    pub has_exited: bool,
    /// It sits out a limit of hours by itself.
    sleeps: bool,
    running: Option<Running>,
    calls: Vec<Call>,
    /// The ids of the calls that it left open when a prompt ended without a cancel.
    pub forgotten_calls: Vec<String>,
    /// Requests that are not about a call.
    questions: Vec<ApprovalId>,
    /// Every request, in the order in which it was made.
    pub asked: Vec<(ApprovalId, Subject)>,
    /// Commands that it has been told to run again, or has run before.
    known_commands: Vec<String>,
}

/// Ids come from the seed, so that a run repeats exactly.
pub fn id<T: std::str::FromStr<Err: std::fmt::Debug>>(rng: &mut Rng) -> T {
    format!("{:032x}", rng.u128(..)).parse().unwrap()
}

impl Agent {
    pub fn new(kind: Kind, session: usize, access: Access) -> Self {
        Self {
            kind,
            session,
            read_only: access == Access::ReadOnly,
            can_write: access.may_write(),
            inbox: VecDeque::new(),
            reports: VecDeque::new(),
            steer_answers: Vec::new(),
            has_exited: false,
            sleeps: false,
            running: None,
            calls: Vec::new(),
            forgotten_calls: Vec::new(),
            questions: Vec::new(),
            asked: Vec::new(),
            known_commands: Vec::new(),
        }
    }

    /// Whether it will do anything more without being told.
    pub fn is_busy(&self) -> bool {
        let has_news = !self.reports.is_empty() || !self.steer_answers.is_empty();
        has_news
            || !self.has_exited
                && ((self.running.is_some() && !self.sleeps) || !self.inbox.is_empty())
    }

    pub fn has_call(&self, id: &str) -> bool {
        self.calls.iter().any(|it| it.call.id == id)
    }

    pub fn awaits(&self, id: ApprovalId) -> bool {
        self.questions.contains(&id) || self.calls.iter().any(|it| it.request == Some(id))
    }

    /// One small step. Without `mischief` it only works towards a completed prompt.
    pub fn act(&mut self, session: &mut Session, rng: &mut Rng, mischief: bool, now: Duration) {
        if self.has_exited || (self.sleeps && self.inbox.is_empty()) {
            return;
        }
        if (!mischief || self.sleeps || rng.u8(..4) > 0)
            && let Some(message) = self.inbox.pop_front()
        {
            return self.read(message, session, rng, mischief);
        }
        if !mischief {
            return self.go_on(session, rng);
        }
        match (rng.u8(..40), self.running.is_some()) {
            (0, _) => {
                self.has_exited = true;
                self.report(Report::Exited(StopReason::Crashed.into()));
            }
            (1 | 2, _) => self.connect(rng),
            (3, _) => self.give_up_request(rng),
            (4, _) => self.report(Report::OptionsChanged),
            (5, false) => self.begin_call(rng, Some("a subagent".into())),
            (5..=16, true) => self.begin_call(rng, None),
            (17..=20, true) => self.speak(Event::Text("Word. ".into())),
            (21, true) => {
                let markdown = "A plan".into();
                self.ask_question(rng, Subject::Plan { markdown });
            }
            (22 | 23, true) => self.fail(session, rng, now),
            (24, true) if self.kind == Kind::Worse => self.end(session, StopReason::ByUser),
            (25, true) if self.kind == Kind::Worse => {
                let left = self.calls.extract_if(.., |it| it.request.is_none());
                self.forgotten_calls.extend(left.map(|it| it.call.id));
                self.go_on(session, rng);
            }
            _ => self.go_on(session, rng),
        }
    }

    fn read(&mut self, message: ToAgent, session: &mut Session, rng: &mut Rng, mischief: bool) {
        match message {
            ToAgent::Prompt(told) => {
                assert!(
                    self.running.is_none(),
                    "a second prompt ran beside the first"
                );
                let commands = told.iter().filter_map(|it| it.text.rsplit_once(": "));
                let commands = commands.filter(|(_, command)| command.starts_with("run "));
                (self.known_commands).extend(commands.map(|(_, command)| command.to_owned()));
                self.running = Some(Running {
                    from: session.len(),
                    ..Running::default()
                });
                session.extend(told);
            }
            ToAgent::Steer(id, told) => {
                let running = self.running.as_mut().filter(|_| self.kind != Kind::Worse);
                let taken = running.map(|running| running.steered.push(told));
                self.steer_answers.push((id, taken.is_some()));
            }
            ToAgent::Cancel if mischief && self.kind == Kind::Worse && rng.bool() => {}
            ToAgent::Cancel => self.end(session, StopReason::ByUser),
            ToAgent::Respond(id, decision) => {
                self.questions.retain(|question| *question != id);
                let Some(at) = self.calls.iter().position(|it| it.request == Some(id)) else {
                    return;
                };
                self.calls[at].request = None;
                if decision != Decision::Allow {
                    let in_prompt = self.calls[at].in_prompt;
                    self.end_call(at, ToolStatus::Failed);
                    if in_prompt && matches!(self.kind, Kind::Codex | Kind::BuiltIn) {
                        self.end(session, StopReason::ByUser);
                    }
                }
            }
        }
    }

    /// Ends a call, or makes the next model request, or completes the prompt.
    fn go_on(&mut self, session: &mut Session, rng: &mut Rng) {
        if let Some(at) = self.calls.iter().position(|it| it.request.is_none()) {
            return self.end_call(at, ToolStatus::Done);
        }
        let waits = self.calls.iter().any(|it| it.in_prompt);
        let Some(running) = self.running.as_mut().filter(|_| !waits) else {
            return;
        };
        if running.steered.is_empty() && (running.has_spoken || rng.u8(..8) == 0) {
            return self.end(session, StopReason::Completed);
        }
        session.append(&mut running.steered);
        self.speak(Event::Text("Answer. ".into()));
    }

    fn fail(&mut self, session: &mut Session, rng: &mut Rng, now: Duration) {
        let running = self.running.as_ref().unwrap();
        if self.kind == Kind::Worse && !running.has_spoken {
            session.truncate(running.from);
        }
        use StopReason::*;
        let reason = rng
            .choice([
                RateLimit,
                RateLimit,
                Overloaded,
                Network,
                Quota,
                CredentialRejected,
                Budget,
            ])
            .unwrap();
        let resets_in = rng
            .choice([None, Some(10), Some(7200), Some(30 * 86_400)])
            .flatten();
        let stop = Stop {
            resets_at: resets_in
                .map(|seconds| now.as_millis() as Timestamp + seconds * 1000)
                .filter(|_| reason == RateLimit),
            ..reason.into()
        };
        match (self.kind, reason) {
            (Kind::BuiltIn, _) => {}
            (Kind::Worse, RateLimit)
                if resets_in == Some(7200) && self.calls.is_empty() && running.has_spoken =>
            {
                self.sleeps = true;
                return self.report(Report::ModelRefused(stop));
            }
            (Kind::Worse, _) => {}
            (_, CredentialRejected | Budget) => self.report(Report::ModelFailed(stop.clone())),
            _ => self.report(Report::ModelRefused(stop.clone())),
        }
        self.end(session, stop);
    }

    fn end(&mut self, session: &mut Session, stop: impl Into<Stop>) {
        let stop = stop.into();
        let reason = stop.reason;
        self.sleeps = false;
        let Some(mut running) = self.running.take() else {
            return;
        };
        if self.kind == Kind::BuiltIn {
            session.append(&mut running.steered);
        }
        while let Some(at) = self.calls.iter().position(|it| it.in_prompt) {
            if let Some(id) = self.calls[at].request {
                self.report(Report::Withdrawn(id));
            }
            // Codex's adapter 2.14 leaves the calls of a cancelled prompt open.
            match (reason, self.kind) {
                (StopReason::ByUser, Kind::Codex | Kind::Worse) => drop(self.calls.remove(at)),
                _ => self.end_call(at, ToolStatus::Failed),
            }
        }
        if matches!(self.kind, Kind::ClaudeCode | Kind::Codex) {
            self.report(Report::Cursor(session.len().to_string()));
        }
        self.report(Report::PromptEnded(stop));
    }

    fn begin_call(&mut self, rng: &mut Rng, parent: Option<String>) {
        let known = rng.choice(&self.known_commands).filter(|_| rng.bool());
        let command = known
            .cloned()
            .unwrap_or_else(|| format!("run {}", rng.u32(..)));
        self.known_commands.push(command.clone());
        let call = ToolCall {
            id: rng.u64(..).to_string(),
            kind: ToolKind::Execute,
            command: Some(command),
            parent,
            ..ToolCall::default()
        };
        let in_prompt = call.parent.is_none();
        match in_prompt {
            true => self.speak(Event::ToolStarted(call.clone())),
            false => self.report(Report::Event(Event::ToolStarted(call.clone()))),
        }
        let action = Action {
            call: call.clone(),
            ordinary_edit: false,
            ..Action::default()
        };
        let request = (rng.u8(..4) > 0).then(|| self.ask(rng, Subject::Action(Box::new(action))));
        self.calls.push(Call {
            call,
            request,
            in_prompt,
        });
    }

    fn end_call(&mut self, at: usize, status: ToolStatus) {
        let call = self.calls.remove(at).call;
        let update = Event::ToolUpdated(ToolCall { status, ..call });
        self.report(Report::Event(update));
    }

    fn connect(&mut self, rng: &mut Rng) {
        let subject = match rng.u16(..3) {
            0 => Subject::Push {
                lfs_files: 0,
                always_asks: false,
                repository: "origin".into(),
                updates: Vec::new(),
            },
            port => Subject::Host {
                host: "example.test".into(),
                port,
            },
        };
        self.ask_question(rng, subject);
    }

    fn ask_question(&mut self, rng: &mut Rng, subject: Subject) {
        if let (Some(running), false) = (&mut self.running, subject.is_connection()) {
            running.has_spoken = true;
        }
        let id = self.ask(rng, subject);
        self.questions.push(id);
    }

    fn give_up_request(&mut self, rng: &mut Rng) {
        if let Some(at) = rng.choice(0..self.questions.len()) {
            let id = self.questions.remove(at);
            self.report(Report::Withdrawn(id));
        }
    }

    fn ask(&mut self, rng: &mut Rng, subject: Subject) -> ApprovalId {
        let id = id(rng);
        self.asked.push((id, subject.clone()));
        self.report(Report::Request(id, subject));
        id
    }

    fn speak(&mut self, event: Event) {
        self.running.as_mut().unwrap().has_spoken = true;
        self.report(Report::Event(event));
    }

    fn report(&mut self, report: Report) {
        self.reports.push_back(report);
    }
}
