//! What model requests used, and what that cost.

use serde::{Deserialize, Serialize};

use crate::{BotId, ChatId, ScheduleId, Timestamp};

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

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Price {
    pub input: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    pub output: f64,
}

impl Price {
    pub fn of(self, tokens: Tokens) -> f64 {
        (self.input * tokens.input as f64
            + self.cache_read * tokens.cache_read as f64
            + self.cache_write * tokens.cache_write as f64
            + self.output * tokens.output as f64)
            / 1e6
    }
}

/// What some model requests came to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    pub tokens: Tokens,
    /// For the tokens whose price is known.
    pub dollars: f64,
    /// How many of the tokens have no known price.
    pub unpriced: u64,
    /// How many a subscription has paid for.
    pub subscribed: u64,
}

impl std::ops::AddAssign for Spent {
    fn add_assign(&mut self, more: Self) {
        self.tokens.input += more.tokens.input;
        self.tokens.cache_read += more.tokens.cache_read;
        self.tokens.cache_write += more.tokens.cache_write;
        self.tokens.output += more.tokens.output;
        self.dollars += more.dollars;
        self.unpriced += more.unpriced;
        self.subscribed += more.subscribed;
    }
}

/// The same spend, summed in five ways. Days are oldest first, and the others largest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UsageReport {
    pub total: Spent,
    pub days: Vec<UsageRow>,
    pub bots: Vec<UsageRow>,
    pub projects: Vec<UsageRow>,
    pub people: Vec<UsageRow>,
    pub models: Vec<UsageRow>,
    /// Those that an administrator has set, by model.
    pub prices: Vec<(String, Price)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UsageRow {
    /// A day is written as `2027-01-31`. It is empty for what has been deleted or has no name.
    pub name: String,
    pub spent: Spent,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Budget {
    Dollars(f64),
    /// Of all four kinds together.
    Tokens(u64),
}

impl Budget {
    /// 1 when it is used up.
    pub fn share(self, spent: &Spent) -> f64 {
        match self {
            Self::Dollars(most) => spent.dollars / most,
            Self::Tokens(most) => spent.tokens.total() as f64 / most as f64,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BudgetScope {
    Chat(ChatId),
    /// Each of its runs.
    Schedule(ScheduleId),
    /// Each calendar month, in UTC.
    Bot(BotId),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct BudgetState {
    pub scope: BudgetScope,
    pub budget: Option<Budget>,
    /// What counts against it now.
    pub spent: Spent,
}

/// One window of a subscription.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Meter {
    pub window_minutes: u32,
    /// The model that it is for, where it is not for all.
    pub label: Option<String>,
    pub used_percent: u8,
    pub resets_at: Option<Timestamp>,
}

impl Meter {
    pub const WARNS_AT_PERCENT: u8 = 85;

    /// A window that has ended since is empty again.
    pub fn percent_at(&self, now: Timestamp) -> u8 {
        match self.resets_at {
            Some(end) if end <= now => 0,
            _ => self.used_percent,
        }
    }
}

/// Such as `$0.0042` or `$12.50`.
pub fn dollars_text(dollars: f64) -> String {
    let digits = if dollars > 0.0 && dollars < 0.01 {
        4
    } else {
        2
    };
    format!("${dollars:.digits$}")
}

/// Such as `950`, `12.4k` or `3.2M`.
pub fn tokens_text(tokens: u64) -> String {
    let (unit, letter) = match tokens {
        ..1_000 => return tokens.to_string(),
        1_000..999_950 => (1e3, "k"),
        999_950..999_950_000 => (1e6, "M"),
        _ => (1e9, "B"),
    };
    format!("{:.1}{letter}", tokens as f64 / unit).replace(".0", "")
}
