//! What a chat's agent is doing, as far as its folder is concerned. The chat's driver keeps it current.

use std::{ops::RangeInclusive, sync::Mutex};

use berth_model::{Seq, Timestamp};

use crate::now;

/// An agent may start a command before its report of that arrives.
const REPORT_LAG: Timestamp = 2000;

/// Each with the turn that its changes belong to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Presence {
    /// It has no process, or none that can write.
    #[default]
    Away,
    Working(Seq),
    /// It waits for a person, and something that it started runs on.
    Background(Seq),
    Resting(Seq),
}

#[derive(Default)]
pub struct Activity(Mutex<State>);

#[derive(Clone, Default)]
pub struct State {
    pub presence: Presence,
    /// When it last stopped working.
    pub stopped_at: Option<Timestamp>,
    /// When it last went on by itself after a rest.
    pub woke_at: Timestamp,
    /// When tool calls ran. One that still does has no end.
    pub calls: Vec<RangeInclusive<Timestamp>>,
}

impl Presence {
    pub fn turn(self) -> Option<Seq> {
        match self {
            Self::Away => None,
            Self::Working(turn) | Self::Background(turn) | Self::Resting(turn) => Some(turn),
        }
    }
}

impl Activity {
    /// Of an agent that went down with the last server.
    pub fn ended(stopped_at: Option<Timestamp>) -> Self {
        Self(Mutex::new(State {
            stopped_at,
            ..State::default()
        }))
    }

    pub fn presence(&self) -> Presence {
        self.0.lock().unwrap().presence
    }

    pub fn set(&self, presence: Presence) {
        let mut state = self.0.lock().unwrap();
        if matches!(state.presence, Presence::Working(_)) {
            state.stopped_at = Some(now());
        }
        if matches!(
            (state.presence, presence),
            (Presence::Resting(_), Presence::Background(_))
        ) {
            state.woke_at = now();
        }
        state.presence = presence;
    }

    /// Unless the driver has found it at work since. Returns whether it is at rest.
    pub fn rest(&self, turn: Seq) -> bool {
        let mut state = self.0.lock().unwrap();
        let is_calling = state
            .calls
            .last()
            .is_some_and(|it| *it.end() == Timestamp::MAX);
        let rests = state.presence == Presence::Background(turn) && !is_calling;
        if rests {
            state.presence = Presence::Resting(turn);
        }
        rests
    }

    /// `has_ended_one` covers a call that began and ended since the last note.
    pub fn note_calls(&self, is_calling: bool, has_ended_one: bool) {
        let calls = &mut self.0.lock().unwrap().calls;
        let running = calls
            .pop_if(|it| *it.end() == Timestamp::MAX)
            .map(|it| *it.start());
        if let Some(start) = running.or((is_calling || has_ended_one).then(|| now() - REPORT_LAG)) {
            calls.push(start..=if is_calling { Timestamp::MAX } else { now() });
        }
    }

    /// Forgets the calls that ended before `since`.
    pub(super) fn since(&self, since: Timestamp) -> State {
        let mut state = self.0.lock().unwrap();
        state.calls.retain(|it| *it.end() > since);
        state.clone()
    }
}
