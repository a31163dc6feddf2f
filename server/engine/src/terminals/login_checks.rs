//! Decides when to look whether an agent was signed in from the terminal.
//!
//! Each check starts a sandbox, so output alone must not cause one. A sign-in is something that a
//! person typed, and it ends with output that then stops.

use std::time::Duration;

use tokio::time::Instant;

const QUIET: Duration = Duration::from_secs(2);
/// A device login prints, waits for the browser and prints again, all after one typed line.
const CHECKS_PER_LINE: u8 = 5;

#[derive(Default)]
pub struct LoginChecks {
    left: u8,
    due: Option<Instant>,
}

impl LoginChecks {
    pub fn typed(&mut self, keys: &[u8]) {
        if keys.contains(&b'\r') || keys.contains(&b'\n') {
            self.left = CHECKS_PER_LINE;
        }
    }

    pub fn printed(&mut self, now: Instant) {
        self.due = (self.left > 0).then(|| now + QUIET);
    }

    pub fn due(&self) -> Option<Instant> {
        self.due
    }

    /// Whether to check now. If so, the check counts as made.
    pub fn take(&mut self, now: Instant) -> bool {
        let is_due = self.due.take_if(|due| *due <= now).is_some();
        self.left -= u8::from(is_due);
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds of an hour at which a check is made, after `keys` were typed at its start.
    fn checks(keys: &str, prints_at: impl Fn(u64) -> bool) -> Vec<u64> {
        let start = Instant::now();
        let mut checks = LoginChecks::default();
        checks.typed(keys.as_bytes());
        let is_checked = |second: &u64| {
            let now = start + Duration::from_secs(*second);
            if prints_at(*second) {
                checks.printed(now);
            }
            checks.take(now)
        };
        (0..3600).filter(is_checked).collect()
    }

    #[test]
    fn a_terminal_that_keeps_printing_is_checked_only_once_it_stops() {
        assert_eq!(checks("make\r", |second| second <= 3000), [3002]);
    }

    #[test]
    fn output_with_pauses_is_checked_a_few_times_for_each_typed_line() {
        let every_ten = |second| second % 10 == 0;
        assert_eq!(checks("watch date\r", every_ten), [2, 12, 22, 32, 42]);
        assert!(checks("no line end", every_ten).is_empty());
    }

    #[test]
    fn a_device_login_is_noticed_however_long_it_takes() {
        let prints_at = |second| [0, 5, 900].contains(&second);
        assert_eq!(checks("codex login\r", prints_at), [2, 7, 902]);
    }
}
