//! What model requests used, and what that cost.

use serde::{Deserialize, Serialize};

/// The four kinds of token that have a price of their own. None includes another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// With reasoning.
    pub output: u64,
}

impl Tokens {
    pub fn total(self) -> u64 {
        [self.input, self.cache_read, self.cache_write, self.output]
            .into_iter()
            .fold(0, u64::saturating_add)
    }
}
