//! A chat with its log, its agent and its people, all moved by one seed.

use std::{collections::HashMap, time::Duration};

use berth_chat::{Chat, Checkpoint, Effect, Outage, Part, Stored};
use berth_model::*;
use fastrand::Rng;

use crate::agent::{Agent, Kind, Session};

pub const IDLE_LIMIT: Duration = Duration::from_secs(60);
const STEPS: std::ops::Range<u32> = 20..200;
/// Far more steps than any chat needs to come to rest.
const PATIENCE: u32 = 5000;

pub struct World {
    pub rng: Rng,
    pub prints: bool,
    pub kind: Kind,
    pub now: Duration,
    /// Whether things still go wrong.
    pub mischief: bool,
    /// `Err` while the server is down, or the log cannot be written.
    pub chat: Result<Chat, Outage>,
    pub log: Log,
    /// What a power cut would leave.
    pub flushed: Log,
    /// Effects that have begun and have no result yet.
    pub jobs: Vec<Effect>,
    pub prepared: Vec<Part>,
    pub agent: Option<Agent>,
    pub sessions: Vec<Session>,
    /// The text of each acknowledged message that nobody has removed.
    pub messages: HashMap<MessageId, String>,
    /// Texts that were removed from the queue or edited away.
    pub retracted: Vec<String>,
    pub comments: Vec<String>,
    /// For each command, its stored approvals that no call has used yet.
    pub allowances: HashMap<String, u32>,
    pub rules: Vec<Rule>,
    /// Stop has been stored, and its answer waits for the process to end.
    pub is_stopping: bool,
}

#[derive(Clone, Default)]
pub struct Log {
    pub events: Vec<Logged>,
    pub stored: Stored,
    /// As a page builds them from the events.
    pub state: ChatState,
    pub feed: Feed,
    /// The event that began each turn, and what the agent of that kind knew before it.
    pub checkpoints: Vec<(Seq, Kind, Checkpoint)>,
}

impl World {
    /// A chat at rest, in which nothing goes wrong.
    pub fn new(kind: Kind) -> Self {
        let mut world = Self {
            rng: Rng::with_seed(0),
            prints: false,
            kind,
            now: Duration::ZERO,
            mischief: false,
            chat: Err(Outage::Restart),
            log: Log::default(),
            flushed: Log::default(),
            jobs: Vec::new(),
            prepared: Vec::new(),
            agent: None,
            sessions: Vec::new(),
            messages: HashMap::new(),
            retracted: Vec::new(),
            comments: Vec::new(),
            allowances: HashMap::new(),
            rules: Vec::new(),
            is_stopping: false,
        };
        world.recover();
        world
    }

    pub fn random(seed: u64, prints: bool) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            prints,
            mischief: true,
            ..Self::new(Kind::ALL[seed as usize % Kind::ALL.len()])
        }
    }

    pub fn run(mut self) {
        // Some runs are calm and get far, and others are interrupted all the time.
        let people = self.rng.u8(3..30);
        let outages = self.rng.u8(..5);
        for _ in 0..self.rng.u32(STEPS) {
            match self.rng.u8(..100) {
                _ if self.chat.is_err() => self.recover(),
                roll if roll < outages => self.crash(),
                roll if roll < outages + people => self.someone_acts(),
                97.. => self.wait(),
                _ => self.advance(),
            }
            self.check();
        }
        self.mischief = false;
        self.come_to_rest();
        self.send();
        self.come_to_rest();
        self.check_all_was_told();
        self.check_idle_agent_ends();
    }

    /// Lets everything finish, and allows all that is asked.
    pub fn come_to_rest(&mut self) {
        for _ in 0..PATIENCE {
            let state = &self.log.state;
            match (&self.chat, state.approvals.first()) {
                (Err(_), _) => self.recover(),
                (Ok(chat), Some(approval)) if !chat.is_ending_process() => {
                    self.answer(approval.id, Answer::AllowOnce);
                }
                // An agent that has ignored a cancel keeps busy until its time is up.
                (Ok(chat), _) if chat.is_ending_process() && self.rng.u8(..8) == 0 => self.wait(),
                _ if self.is_busy() => self.advance(),
                (Ok(chat), _) if state.turn.is_some() || chat.is_ending_process() => self.wait(),
                _ => return,
            }
            self.check();
        }
        panic!("the chat never came to rest");
    }

    pub fn is_busy(&self) -> bool {
        !self.jobs.is_empty() || self.agent.as_ref().is_some_and(Agent::is_busy)
    }

    /// One of the things that are under way takes a step.
    pub fn advance(&mut self) {
        match (self.rng.u8(..3), &mut self.agent) {
            (0, Some(agent)) => {
                let session = &mut self.sessions[agent.session];
                agent.act(session, &mut self.rng, self.mischief, self.now);
            }
            (1, Some(_)) => self.pass_reports(),
            _ => self.finish_job(),
        }
    }

    /// Whether something goes wrong this time, as it does once in so many.
    pub fn mishap(&mut self, odds: u8) -> bool {
        self.mischief && self.rng.u8(..odds) == 0
    }

    pub fn print(&self, what: &dyn std::fmt::Debug) {
        if self.prints {
            println!("{what:?}");
        }
    }
}
