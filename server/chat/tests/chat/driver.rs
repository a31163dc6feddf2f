//! Drives the machine by the rules of the real driver, with a log that fails and a server that dies.

use berth_chat::{Chat, Command, Effect, Input, Outage, Part, Step, Stored};
use berth_model::*;

use crate::{
    agent::{Agent, ToAgent, Told},
    world::{IDLE_LIMIT, World},
};

impl World {
    pub fn recover(&mut self) {
        let Err(outage) = self.chat else { return };
        self.print(&("recover", outage));
        let stored = self.log.stored.clone();
        let (chat, step) = Chat::recover(stored, self.kind.traits(), IDLE_LIMIT, outage, self.now);
        self.chat = Ok(chat);
        if !self.commit(step) {
            self.chat = Err(outage);
        }
    }

    pub fn crash(&mut self) {
        self.go_down(Outage::Restart);
        if self.mishap(3) {
            self.print(&"power cut");
            self.log = self.flushed.clone();
        }
    }

    pub fn go_down(&mut self, outage: Outage) {
        self.print(&("down", outage));
        self.chat = Err(outage);
        self.jobs.clear();
        self.agent = None;
        self.is_stopping = false;
    }

    /// Returns whether the command was stored.
    pub fn command(&mut self, command: Command) -> bool {
        self.print(&command);
        self.input(Input::Rules(self.rules.clone()));
        let remounts = self.rng.bool() && self.agent.is_some();
        let can_write = self.log.state.choices.access.may_write();
        if let (Some(agent), Command::SetAccess(Access::Plan), true) =
            (&mut self.agent, &command, remounts && can_write)
        {
            agent.can_write = false;
        }
        self.input(Input::Remounts(remounts));
        match self.chat.as_mut().map(|chat| chat.obey(command, self.now)) {
            Ok(Ok(step)) => self.commit(step),
            _ => false,
        }
    }

    pub fn input(&mut self, input: Input) {
        if !matches!(
            input,
            Input::Rules(_) | Input::Remounts(_) | Input::Prepared(..)
        ) {
            self.print(&input);
        }
        if let Ok(chat) = &mut self.chat {
            let step = chat.step(input, self.now);
            self.commit(step);
        }
    }

    /// Time passes until the chat's deadline.
    pub fn wait(&mut self) {
        if let Some(deadline) = self.chat.as_ref().ok().and_then(Chat::deadline) {
            self.now = self.now.max(deadline);
            self.input(Input::Tick);
        }
    }

    fn commit(&mut self, step: Step) -> bool {
        let chat = self.chat.as_ref().unwrap();
        let changed = step.changes_state || *chat.resume_state() != self.log.stored.resume;
        if changed || !step.events.is_empty() {
            if self.mishap(150) {
                self.go_down(Outage::Storage);
                return false;
            }
            self.store(step.events, changed);
            let turn = self.log.feed.entries.iter().rfind(|it| {
                matches!(
                    it.kind,
                    EntryKind::User {
                        begins_turn: true,
                        ..
                    }
                )
            });
            let checkpoint = turn
                .zip(step.checkpoint)
                .map(|(turn, it)| (turn.key, self.kind, it));
            self.log.checkpoints.extend(checkpoint);
            if step.flush {
                self.flushed = self.log.clone();
            }
        }
        for effect in step.effects {
            if self.mishap(200) {
                self.crash();
                break;
            }
            self.print(&("    run", &effect));
            self.check_effect(&effect);
            self.start(effect);
        }
        true
    }

    fn store(&mut self, events: Vec<Event>, changed: bool) {
        for event in events {
            self.print(&("    store", &event));
            self.check_event(&event);
            let log = &mut self.log;
            let seq = log.events.len() as Seq + 1;
            let logged = Logged { seq, at: 0, event };
            log.state.apply(&logged.event);
            log.feed.apply(&logged);
            log.events.push(logged);
        }
        let chat = self.chat.as_ref().unwrap();
        self.log.stored.head = chat.head();
        if changed {
            self.log.stored = Stored {
                state: chat.state().clone(),
                resume: chat.resume_state().clone(),
                head: chat.head(),
            };
        }
    }

    fn start(&mut self, effect: Effect) {
        let message = match effect {
            Effect::Prompt => ToAgent::Prompt(self.word_prompt()),
            Effect::Cancel => ToAgent::Cancel,
            Effect::Respond(id, decision) => {
                if decision == Decision::Allow {
                    self.check_allowed(id);
                }
                ToAgent::Respond(id, decision)
            }
            Effect::RecordAnswer(_, subject @ Subject::Action(_), Answer::AllowAlways) => {
                return self.rules.extend(subject.offered_rules());
            }
            Effect::EndProcess { kill } => {
                self.jobs = vec![effect];
                if let Some(agent) = &mut self.agent {
                    agent.has_exited |= kill;
                }
                return;
            }
            Effect::Unlock => return self.agent.as_mut().unwrap().can_write = true,
            Effect::RecordAnswer(..) | Effect::MarkCredentialRejected | Effect::FinishTurn => {
                return;
            }
            job => return self.jobs.push(job),
        };
        if let Some(agent) = &mut self.agent {
            agent.inbox.push_back(message);
        }
    }

    fn word_prompt(&mut self) -> Vec<Told> {
        let parts = std::mem::take(&mut self.prepared);
        let as_repeat =
            matches!(parts.last(), Some(Part::Text(it)) if it.contains("nothing twice"));
        let mut told = Vec::new();
        let mut tell = |text: &str, as_repeat| {
            let text = text.to_owned();
            told.push(Told { text, as_repeat });
        };
        for part in parts {
            match part {
                Part::Text(text) | Part::Message(Message { text, .. }) => tell(&text, as_repeat),
                Part::Post(at) => match &self.log.events[at as usize - 1].event {
                    // A post asks for nothing, so it does no harm twice.
                    Event::Posted(message) => tell(&message.text, true),
                    event => panic!("{event:?} is no post"),
                },
                // From these events alone, as the server reads them.
                Part::Transcript(stretches) => {
                    for stretch in stretches {
                        let mut feed = Feed::default();
                        let events = self.log.events.iter();
                        for logged in events.filter(|it| stretch.contains(&it.seq)) {
                            feed.apply(logged);
                        }
                        crate::checks::sent_messages(&feed).for_each(|it| tell(&it.text, true));
                    }
                }
            }
        }
        told
    }

    pub fn pass_reports(&mut self) {
        let agent = self.agent.as_mut().unwrap();
        let is_ending = matches!(self.jobs[..], [Effect::EndProcess { .. }]);
        // The answer to a steering request may overtake reports, or fall behind them.
        if (agent.reports.is_empty() || self.rng.bool())
            && let Some((id, taken)) = agent.steer_answers.pop()
        {
            if !is_ending {
                self.input(Input::Steered(id, taken.then(Vec::new)));
            }
            return;
        }
        let count = agent.reports.len().min(self.rng.usize(1..4));
        let reports = agent.reports.drain(..count).collect();
        self.input(Input::Reports(reports));
    }

    pub fn finish_job(&mut self) {
        let Some(at) = self.rng.choice(0..self.jobs.len()) else {
            return;
        };
        let input = match self.jobs.remove(at) {
            Effect::Launch { .. } if self.mishap(15) => {
                Input::Failed(StopReason::NotStarted.into())
            }
            Effect::Launch {
                access,
                resume,
                fork_at,
                ..
            } => {
                let resumed = resume.filter(|_| !self.mishap(10));
                let session = resumed.as_ref().map(|id| id.parse().unwrap());
                let session = session.filter(|_| fork_at.is_none()).unwrap_or_else(|| {
                    let copied = |(it, cursor): (usize, String)| {
                        self.sessions[it][..cursor.parse().unwrap()].to_vec()
                    };
                    let start = session.zip(fork_at).map(copied).unwrap_or_default();
                    self.sessions.push(start);
                    self.sessions.len() - 1
                });
                self.agent = Some(Agent::new(self.kind, session, access));
                Input::Launched {
                    session: session.to_string(),
                    resumed: resumed.is_some(),
                }
            }
            Effect::Prepare { .. } if self.mishap(15) => {
                Input::Failed(StopReason::ModelUnavailable.into())
            }
            Effect::Prepare { parts, .. } => {
                self.prepared = parts;
                Input::Prepared(Vec::new(), Box::new(Watchdog::new(&BotSettings::default())))
            }
            Effect::Configure(_) if self.mishap(30) => {
                Input::Failed(StopReason::AccessUnavailable.into())
            }
            Effect::Configure(_) => return,
            Effect::Steer(message) if self.mishap(10) => Input::Steered(message.id, None),
            Effect::Steer(Message { id, text, .. }) => {
                let as_repeat = false;
                let agent = self.agent.as_mut().unwrap();
                return (agent.inbox).push_back(ToAgent::Steer(id, Told { text, as_repeat }));
            }
            Effect::Examine { id, .. } => {
                self.input(Input::Rules(self.rules.clone()));
                let is_ordinary = false;
                Input::Examined { id, is_ordinary }
            }
            Effect::CheckWork => Input::WorkChecked {
                has_work: self.mishap(3),
            },
            Effect::EndProcess { .. } => {
                if let Some(agent) = self.agent.take() {
                    self.input(Input::Reports(agent.reports.into()));
                }
                Input::ProcessEnded {
                    had_work: self.mishap(4),
                    out_of_memory: self.mishap(10),
                }
            }
            effect => unreachable!("{effect:?} is no job"),
        };
        self.input(input);
    }
}
