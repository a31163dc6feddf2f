use std::{
    collections::{HashMap, VecDeque},
    hash::{DefaultHasher, Hash, Hasher},
    time::Duration,
};

use crate::{BotSettings, Event, StopReason, ToolCall, ToolStatus};

/// The longest cycle of calls that is recognised as a loop.
const LONGEST_CYCLE: usize = 6;

/// A call that has one of these words in it and takes its time is waiting, as for a silent build.
const WAITING_WORDS: [&str; 5] = ["sleep", "wait", "watch", "job", "taskoutput"];
const SHORTEST_WAIT: Duration = Duration::from_secs(1);
/// A model call that only waits counts as one of so many, so that waiting for ever ends too.
const WAITS_PER_CALL: u32 = 10;

/// Far above any answer. A page has to hold the text, and the disk all the output.
const TEXT_BYTES: usize = 8 << 20;
const OUTPUT_BYTES: usize = 256 << 20;

/// Watches one turn for loops, endless work and floods, whatever the agent.
#[derive(Debug, Default)]
pub struct Watchdog {
    repeat_limit: usize,
    call_limit: u32,
    model_calls: u32,
    waits: u32,
    text_bytes: usize,
    output_bytes: usize,
    model_has_results: bool,
    /// When each running call began, and the digest so far of its output.
    running: HashMap<String, (Duration, DefaultHasher)>,
    /// Digests of the last finished calls with their results, newest first.
    finished: VecDeque<u64>,
    /// For each cycle length, how many calls in a row equalled the one a cycle before.
    streaks: [usize; LONGEST_CYCLE],
}

impl Watchdog {
    pub fn new(settings: &BotSettings) -> Self {
        Self {
            repeat_limit: settings.repeat_limit as usize,
            call_limit: settings.call_limit,
            model_has_results: true,
            ..Self::default()
        }
    }

    pub fn observe(&mut self, event: &Event, now: Duration) -> Option<StopReason> {
        match event {
            Event::ToolStarted(call) => {
                // Calls that start with none ending in between came from one answer of the model.
                self.model_calls += u32::from(std::mem::take(&mut self.model_has_results));
                self.running
                    .insert(call.id.clone(), (now, DefaultHasher::new()));
                let spared = self.waits - self.waits / WAITS_PER_CALL;
                if self.model_calls.saturating_sub(spared) > self.call_limit {
                    return Some(StopReason::TooManyCalls);
                }
                self.finish(call, now)
            }
            Event::ToolUpdated(call) => self.finish(call, now),
            Event::ToolOutput { id, text } | Event::ToolOutputStart { id, text } => {
                if let Some((_, digest)) = self.running.get_mut(id) {
                    digest.write(text.as_bytes());
                }
                self.output_bytes += text.len();
                (self.output_bytes > OUTPUT_BYTES).then_some(StopReason::OutputLimit)
            }
            Event::Text(text) | Event::Thought(text) => {
                self.text_bytes += text.len();
                (self.text_bytes > TEXT_BYTES).then_some(StopReason::OutputLimit)
            }
            _ => None,
        }
    }

    fn finish(&mut self, call: &ToolCall, now: Duration) -> Option<StopReason> {
        if call.status == ToolStatus::Running {
            return None;
        }
        let (began, mut digest) = self.running.remove(&call.id)?;
        self.model_has_results = true;
        let text = call.command.as_ref().unwrap_or(&call.title).to_lowercase();
        let mut words = text.split(|letter: char| !letter.is_alphanumeric());
        if now >= began + SHORTEST_WAIT && words.any(|word| WAITING_WORDS.contains(&word)) {
            self.waits += 1;
            self.finished.clear();
            return None;
        }
        (
            call.kind,
            &call.title,
            &call.command,
            &call.paths,
            &call.diffs,
            &call.input,
            call.exit_code,
        )
            .hash(&mut digest);
        let digest = digest.finish();

        for (back, streak) in self.streaks.iter_mut().enumerate() {
            *streak = if self.finished.get(back) == Some(&digest) {
                *streak + 1
            } else {
                0
            };
        }
        self.finished.push_front(digest);
        self.finished.truncate(LONGEST_CYCLE);
        let mut cycles = self.streaks.iter().zip(1..);
        cycles
            .any(|(streak, length)| streak + length >= length * self.repeat_limit)
            .then_some(StopReason::Looping)
    }
}
