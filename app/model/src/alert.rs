use serde::{Deserialize, Serialize};

use crate::{Approval, ChatId, ChatState, ChatSummary, Event, Notice, StopReason};

/// News of a chat for someone who is not looking at it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    pub chat: ChatId,
    pub title: String,
    pub kind: AlertKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AlertKind {
    Finished,
    NeedsYou,
    Stopped(StopReason),
    /// It waits for a limit to reset.
    Limited,
}

impl AlertKind {
    /// What one commit of `events`, which led from `before` to `after`, is worth telling.
    pub fn of(events: &[Event], before: &ChatState, after: &ChatState) -> Option<Self> {
        let ended = events.iter().rev().find_map(|event| match event {
            Event::TurnEnded(stop) => Some(stop.reason),
            _ => None,
        });
        let is_limited = |it: &Event| matches!(it, Event::Notice(Notice::LimitReached { .. }));
        match ended {
            None if events.iter().any(is_limited) => Some(Self::Limited),
            Some(StopReason::Completed) if after.turn.is_none() => Some(Self::Finished),
            Some(StopReason::Completed | StopReason::ByUser) => None,
            Some(reason) => Some(Self::Stopped(reason)),
            None => (before.approvals.is_empty() && !after.approvals.is_empty())
                .then_some(Self::NeedsYou),
        }
    }
}

/// A browser's `PushSubscription`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PushSubscription {
    pub endpoint: String,
    pub p256dh: String,
    pub auth: String,
    /// The language to word notifications in.
    pub locale: String,
}

/// A row of the Needs you list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waiting {
    pub chat: ChatSummary,
    pub bot_name: String,
    pub approvals: Vec<Approval>,
}
