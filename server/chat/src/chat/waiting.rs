//! An outage or a limit is a wait: the turn stays open, and its next prompt comes later.

use std::time::Duration;

use berth_model::{Notice, Phase, Stop, StopReason, Timestamp};

use super::{
    CONTINUE, Chat,
    ending::EndReason,
    process::{Process, Prompt},
};
use crate::resume::{Content, Trouble};

const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
/// How long failures are tried again when the service names no time.
const OUTAGE_PATIENCE: Duration = Duration::from_secs(3600);
/// The longest window of a subscription is a week.
const LIMIT_PATIENCE: Duration = Duration::from_secs(8 * 24 * 3600);
/// A request may be above a limit whenever that resets.
const MOST_TRIES: u32 = 40;
/// The service's clock and ours differ.
const RESET_MARGIN: Duration = Duration::from_secs(2);
/// A limit that lasts longer ends the agent's background work too, and is worth an alert.
const LONG_LIMIT: Duration = Duration::from_secs(60);
/// How long an agent may sit out a long limit by itself before it is ended for the wait.
const OWN_WAIT: Duration = Duration::from_secs(20);

impl Chat {
    /// The gateway has seen the status and the headers, of which an agent tells little.
    pub(super) fn explained(&mut self, stop: Stop) -> Stop {
        use StopReason::*;

        let named = self.work.limit_resets_at.take();
        let Some((seen, _)) = self.work.refusal.take() else {
            let resets_at = stop
                .resets_at
                .or(named.filter(|_| stop.reason == RateLimit));
            return Stop { resets_at, ..stop };
        };
        match stop.reason {
            RateLimit | Quota | Network | Overloaded | Provider | Crashed => Stop {
                reason: seen.reason,
                resets_at: seen.resets_at.or(stop.resets_at),
                detail: stop.detail,
            },
            // An unknown agent may print the error as its answer.
            Completed if !self.traits.keeps_failed_prompts && !self.work.model_has_answered => seen,
            _ => stop,
        }
    }

    /// Goes on from a failure that passes: with a wait, or by ending the turn.
    pub(super) fn wait_or_close(&mut self, cause: Stop) {
        let now = self.now;
        let trouble = self.resume.trouble.get_or_insert(Trouble {
            since: timestamp(now),
            tries: 0,
            is_told: false,
        });
        let pause = (FIRST_PAUSE * 2u32.pow(trouble.tries.min(16))).min(LONGEST_PAUSE);
        let reset = (cause.resets_at.map(time)).filter(|reset| *reset > now);
        let until = match reset {
            // A service that keeps naming the next second is not asked every second.
            Some(reset) if trouble.tries > 0 => (reset + RESET_MARGIN).max(now + pause),
            Some(reset) => reset + RESET_MARGIN,
            None => now + pause,
        };
        trouble.since = trouble.since.min(timestamp(now));
        let is_limit = cause.reason == StopReason::RateLimit;
        let is_long = is_limit && reset.is_some_and(|reset| reset > now + LONG_LIMIT);
        let patience = match self.resume.max_wait_seconds {
            Some(seconds) => Duration::from_secs(seconds.into()),
            None if is_long => LIMIT_PATIENCE,
            None => OUTAGE_PATIENCE,
        };
        if until > time(trouble.since) + patience || trouble.tries >= MOST_TRIES {
            return self.close_turn(cause);
        }
        trouble.tries += 1;
        let is_news = is_long && !std::mem::replace(&mut trouble.is_told, true);
        if is_long && self.resume.max_wait_seconds.is_none() {
            // An outage after the reset gets its own hour.
            trouble.since = timestamp(until);
        }
        let until = timestamp(until);
        self.step.flush = true;
        if !self.owes_prompt() {
            self.owe(Content::Outcome(format!(
                "{CONTINUE} The model service was unavailable for a while. Go on from where you stopped, and do no step twice."
            )));
        }
        if is_news {
            self.notify(Notice::LimitReached { until });
        }
        self.show_phase(Phase::Waiting { cause, until });
        match self.has_process() {
            true if is_long => self.end_process(EndReason::Quiesced),
            true if is_limit => self.check_work(),
            _ => {}
        }
    }

    pub(super) fn waits_until(&self) -> Option<Duration> {
        match self.state.turn.as_ref()?.phase {
            Phase::Waiting { until, .. } => Some(time(until)),
            _ => None,
        }
    }

    /// Does nothing unless the turn waits.
    pub(super) fn stop_waiting(&mut self) {
        if self.state.is_waiting() {
            self.note_activity();
            self.show_phase(Phase::Answering);
            self.drive();
        }
    }

    /// Some agents sleep through a limit of hours, and hold their process all the while.
    pub(super) fn own_wait_deadline(&self) -> Option<Duration> {
        let (stop, seen_at) = self.work.refusal.as_ref()?;
        let is_long = stop.reason == StopReason::RateLimit
            && time(stop.resets_at?) > *seen_at + OWN_WAIT + LONG_LIMIT;
        let is_stuck = matches!(self.process, Process::Live(Prompt::Sent(None)))
            && self.work.model_streams == 0
            && self.work.calls.is_empty();
        (is_long && is_stuck).then(|| *seen_at + OWN_WAIT)
    }
}

fn time(at: Timestamp) -> Duration {
    Duration::from_millis(at.max(0) as u64)
}

fn timestamp(time: Duration) -> Timestamp {
    time.as_millis() as Timestamp
}
