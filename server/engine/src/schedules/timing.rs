//! When a schedule runs. Where the clocks change, a time that is skipped runs right after the gap
//! and a time that occurs twice runs once.

use berth_model::{Field, Problem, Repeat, Timestamp, Timing, validate};
use croner::Cron;
use jiff::{civil::DateTime, tz::TimeZone};

use crate::Result;

const CRON_FIELDS: usize = 5;

pub struct Parsed {
    zone: TimeZone,
    rule: Rule,
}

enum Rule {
    Once(Timestamp),
    Cron(Box<Cron>),
}

impl Parsed {
    pub fn new(timing: &Timing) -> Result<Self> {
        let zone = validate::value(&timing.time_zone, Field::TimeZone)?.replace(' ', "_");
        let zone = TimeZone::get(&zone).map_err(|_| Problem::Malformed(Field::TimeZone))?;
        let rule = match &timing.repeat {
            Repeat::Once(time) => {
                let time = validate::value(time, Field::Time)?
                    .parse::<DateTime>()
                    .and_then(|time| zone.to_timestamp(time));
                let time = time.map_err(|_| Problem::Malformed(Field::Time))?;
                Rule::Once(time.as_millisecond())
            }
            Repeat::Cron(pattern) => {
                let pattern = validate::value(pattern, Field::Cron)?;
                let fields = Vec::from_iter(pattern.split_whitespace());
                let cron = fields.join(" ").parse().ok();
                // A sixth field would be taken for seconds.
                let cron = cron.filter(|_| fields.len() <= CRON_FIELDS);
                Rule::Cron(Box::new(cron.ok_or(Problem::Malformed(Field::Cron))?))
            }
        };
        Ok(Self { zone, rule })
    }

    pub fn next_after(&self, after: Timestamp) -> Option<Timestamp> {
        match &self.rule {
            Rule::Once(at) => (*at > after).then_some(*at),
            Rule::Cron(cron) => {
                let after = jiff::Timestamp::from_second(after / 1000).ok()?;
                let after = after.to_zoned_datetime(self.zone.clone());
                let next = cron.find_next_occurrence(&after, false).ok()?;
                Some(next.timestamp().as_millisecond())
            }
        }
    }

    pub fn in_zone(&self, at: Timestamp) -> String {
        let at = jiff::Timestamp::from_millisecond(at).unwrap_or_default();
        at.display_with_offset(self.zone.to_offset(at)).to_string()
    }

    /// Why it has no next run.
    pub fn never(&self) -> Problem {
        match self.rule {
            Rule::Once(_) => Problem::TimeHasPassed,
            Rule::Cron(_) => Problem::Malformed(Field::Cron),
        }
    }
}

#[cfg(test)]
mod tests;
