//! Spaces out announcements of one topic, since each makes the page load something.

use std::time::Duration;

use berth_model::Topic;
use tokio::time::{Instant, sleep_until};

const GAP: Duration = Duration::from_millis(200);

/// The topics that were told within the last gap, oldest first.
#[derive(Default)]
pub struct Repeats(Vec<Told>);

struct Told {
    topic: Topic,
    quiet_until: Instant,
    changed_since: bool,
}

impl Repeats {
    /// Whether to tell it now. If not, [`Repeats::due`] gives it later.
    pub fn admit(&mut self, topic: Topic) -> bool {
        let now = Instant::now();
        self.0
            .retain(|told| told.changed_since || told.quiet_until > now);
        if let Some(told) = self.0.iter_mut().find(|told| told.topic == topic) {
            told.changed_since = true;
            return false;
        }
        self.0.push(Told {
            topic,
            quiet_until: now + GAP,
            changed_since: false,
        });
        true
    }

    /// Cancelling it loses nothing.
    pub async fn due(&mut self) -> Topic {
        let Some(place) = self.0.iter().position(|told| told.changed_since) else {
            return std::future::pending().await;
        };
        sleep_until(self.0[place].quiet_until).await;
        let topic = self.0.remove(place).topic;
        self.admit(topic);
        topic
    }
}
