//! A visible page does not prove that anyone is there, so a request left unanswered is pushed after all.

use std::{collections::HashMap, time::Duration};

use berth_model::{Alert, ApprovalId, ChatId, Topic, UserId};
use futures::future::join_all;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use super::Alerts;
use crate::{Result, changes::Change};

const PATIENCE: Duration = Duration::from_secs(60);

impl Alerts {
    /// Pushes `alert` once. It replaces the chat's earlier reminder, whose requests are all answered.
    pub(super) async fn remind(&self, viewers: Vec<UserId>, alert: &Alert) {
        let replaced = CancellationToken::new();
        let _ended = replaced.clone().drop_guard();
        {
            let mut reminders = self.reminders.lock().unwrap();
            if let Some(earlier) = reminders.insert(alert.chat, replaced.clone()) {
                earlier.cancel();
            }
            reminders.retain(|_, reminder| !reminder.is_cancelled());
        }
        if viewers.is_empty() {
            return;
        }
        let waiting = replaced.run_until_cancelled(self.is_left_unanswered(alert.chat));
        if let Some(Ok(true)) = waiting.await {
            let push = async |user| {
                self.push(&self.reader(user, alert.chat).await?, alert)
                    .await
            };
            join_all(viewers.into_iter().map(push)).await;
        }
    }

    /// Returns once nothing waits, or something has waited for [`PATIENCE`].
    async fn is_left_unanswered(&self, chat: ChatId) -> Result<bool> {
        let mut changes = self.changes.subscribe();
        let mut unanswered = Unanswered::default();
        loop {
            let (state, _) = self.chats.state(chat).await?;
            let now = Instant::now();
            let waiting = Vec::from_iter(state.approvals.iter().map(|approval| approval.id));
            let due = match unanswered.due(&waiting, now) {
                Some(due) if due > now => due,
                due => return Ok(due.is_some()),
            };
            let changed = async {
                while let Ok(change) = changes.recv().await
                    && !matches!(change, Change::Topic(Topic::Waiting))
                {}
            };
            timeout_at(due, changed).await.ok();
        }
    }
}

/// Since when each request has waited.
#[derive(Default)]
struct Unanswered(HashMap<ApprovalId, Instant>);

impl Unanswered {
    /// When to push, given the requests that wait `now`.
    fn due(&mut self, waiting: &[ApprovalId], now: Instant) -> Option<Instant> {
        self.0.retain(|id, _| waiting.contains(id));
        for id in waiting {
            self.0.entry(*id).or_insert(now);
        }
        Some(*self.0.values().min()? + PATIENCE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_push_is_due_a_minute_after_the_oldest_request_that_still_waits() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let (first, second) = (ApprovalId::random(), ApprovalId::random());
        let mut unanswered = Unanswered::default();

        assert_eq!(unanswered.due(&[first], at(0)), Some(at(60)));
        assert_eq!(unanswered.due(&[first, second], at(30)), Some(at(60)));
        assert_eq!(unanswered.due(&[second], at(50)), Some(at(90)));
        assert_eq!(unanswered.due(&[], at(89)), None);
    }
}
