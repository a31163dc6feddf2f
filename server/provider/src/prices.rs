//! Anthropic's list prices, as Claude Code 2.1.341 has them. An administrator sets any other.

use berth_model::Price;

use crate::Used;

/// Input, cache read and output.
const LIST: [(&str, [f64; 3]); 4] = [
    ("claude-fable-5-2", [8.0, 0.2, 40.0]),
    ("claude-opus-5-5", [4.0, 0.2, 20.0]),
    ("claude-sonnet-5-5", [2.0, 0.1, 10.0]),
    (HAIKU, [0.1, 0.01, 0.5]),
];
const HAIKU: &str = "claude-haiku-5-5";
/// A longer prompt costs five times as much on Haiku.
const SHORT_PROMPT: u64 = 100_000;
const CACHE_WRITE_FACTOR: f64 = 1.25;

impl Used {
    /// What the service itself has named, or else its list price.
    pub fn dollars(&self) -> Option<f64> {
        let listed = || {
            let (name, [input, cache_read, output]) = LIST.into_iter().find(|(name, _)| {
                // A model's id may end in its date.
                self.model
                    .strip_prefix(name)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with("-20"))
            })?;
            let price = Price {
                input,
                cache_read,
                cache_write: input * CACHE_WRITE_FACTOR,
                output,
            };
            let is_long = name == HAIKU && self.tokens.total() - self.tokens.output > SHORT_PROMPT;
            Some(price.of(self.tokens) * if is_long { 5.0 } else { 1.0 })
        };
        self.cost.filter(|cost| *cost >= 0.0).or_else(listed)
    }
}
