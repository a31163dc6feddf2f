//! What it takes to go on with another process of the agent. It is stored with the events.

use berth_model::{Action, Message, Seq, Timestamp, UserId};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "AnyFormat")]
pub struct ResumeState {
    /// The agent's session, once it is known to hold something.
    pub session: Option<String>,
    /// All that the session is not known to hold yet, oldest first.
    pub(crate) outbox: Vec<Delivery>,
    /// Approved while no process was there to ask. Each may run once without asking again.
    pub(crate) grants: Vec<Action>,
    /// The id and summary of each call that was approved in this turn and has not reported its end.
    pub(crate) approved_calls: Vec<(String, String)>,
    /// Where the latest turn began.
    pub(crate) turn: Seq,
    /// In a discussion, those whose messages the running turn answers.
    pub(crate) authors: Vec<UserId>,
    /// The agent's name for the end of its session, at which it can fork that later.
    pub(crate) cursor: Option<String>,
    /// The session goes on past the cursor, so the next process forks it there.
    pub(crate) must_fork: bool,
    /// The conversation was cleared at this event.
    pub(crate) known_from: Seq,
    /// The model service has failed the running turn, which has got no further since.
    pub(crate) trouble: Option<Trouble>,
    /// Of the message that began the running turn.
    pub(crate) max_wait_seconds: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Trouble {
    pub since: Timestamp,
    pub tries: u32,
    /// People have been told of a long limit.
    pub is_told: bool,
}

/// What an agent knew between two turns, to go on from there later.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// A session, and the cursor at which to fork it.
    pub(crate) fork: Option<(String, String)>,
    /// What that fork, or else a new session, lacks.
    pub(crate) owed: Vec<Content>,
    pub(crate) known_from: Seq,
}

impl Checkpoint {
    /// For a turn that has none stored.
    pub fn unknown() -> Self {
        Self::default().for_other_agent()
    }

    pub fn for_other_agent(self) -> Self {
        Self {
            fork: None,
            owed: vec![Content::Transcript(self.known_from.max(1))],
            known_from: self.known_from,
        }
    }

    pub fn needs_session(&self) -> bool {
        self.fork.is_some()
    }
}

impl ResumeState {
    pub fn checkpoint(&self) -> Checkpoint {
        let checkpoint = Checkpoint {
            fork: self.session.clone().zip(self.cursor.clone()),
            owed: self.outbox.iter().map(|it| it.content.clone()).collect(),
            known_from: self.known_from,
        };
        match self.session.is_some() && self.cursor.is_none() {
            true => checkpoint.for_other_agent(),
            false => checkpoint,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Delivery {
    pub content: Content,
    pub stage: Stage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Content {
    /// A message of the running turn, and the event that shows it.
    Message(Seq, Message),
    /// Typed with a denial in the running turn.
    Comment(String),
    /// What became of a request or a call whose process has ended. It lapses with the turn.
    Outcome(String),
    /// Goes along with the next prompt, whenever that is.
    Aside(String),
    /// A post in a discussion.
    Post(Seq),
    /// A message of an ended turn that the agent may not have read.
    EarlierMessage(Seq),
    /// The chat from this event on, for a session that lacks it.
    Transcript(Seq),
}

/// A delivery leaves the outbox once the agent is known to have it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stage {
    /// No agent has it. Only such a message may go back to the queue as not sent.
    Unsent,
    /// In the running prompt. The agent's first word shows that it arrived.
    Prompted,
    /// Offered to the running prompt, which has not answered yet.
    Offered,
    /// Taken by the running prompt. Claude Code and Codex hold it back until their next model
    /// request, drop it on a cancel, and tell of neither. Only a completed prompt shows that it arrived.
    Steered,
    /// The agent may or may not have it. It goes again, with a word that says so.
    Unconfirmed,
}

impl Content {
    /// Whether it gives the agent something to do, so that the turn cannot end before it is told.
    pub fn needs_prompt(&self) -> bool {
        match self {
            Self::Message(..) | Self::Comment(_) | Self::Outcome(_) => true,
            Self::Aside(_) | Self::Post(_) | Self::EarlierMessage(_) | Self::Transcript(_) => false,
        }
    }
}

/// Format 1 had no outbox, but a field for each kind of content.
#[derive(Default, Deserialize)]
#[serde(default)]
struct AnyFormat {
    session: Option<String>,
    outbox: Vec<Delivery>,
    grants: Vec<Action>,
    approved_calls: Vec<(String, String)>,
    turn: Seq,
    authors: Vec<UserId>,
    cursor: Option<String>,
    must_fork: bool,
    known_from: Seq,
    trouble: Option<Trouble>,
    max_wait_seconds: Option<u32>,
    untold_from: Option<Seq>,
    unread_posts: Vec<Seq>,
    asides: Vec<String>,
    unheard: Option<(Seq, Message)>,
    follow_ups: Vec<String>,
}

impl From<AnyFormat> for ResumeState {
    fn from(stored: AnyFormat) -> Self {
        let message = stored.unheard.map(|(at, it)| Content::Message(at, it));
        let first_format = (stored.untold_from.map(Content::Transcript).into_iter())
            .chain(stored.unread_posts.into_iter().map(Content::Post))
            .chain(stored.asides.into_iter().map(Content::Aside))
            .chain(message)
            .chain(stored.follow_ups.into_iter().map(Content::Outcome))
            .map(|content| Delivery {
                content,
                stage: Stage::Unconfirmed,
            });
        Self {
            session: stored.session,
            outbox: first_format.chain(stored.outbox).collect(),
            grants: stored.grants,
            approved_calls: stored.approved_calls,
            turn: stored.turn,
            authors: stored.authors,
            cursor: stored.cursor,
            must_fork: stored.must_fork,
            known_from: stored.known_from,
            trouble: stored.trouble,
            max_wait_seconds: stored.max_wait_seconds,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_first_format_keeps_all_that_the_agent_has_yet_to_be_told() {
        let message = json!({"id": "6f1f0e5c-3f0c-4a0e-9f55-0d6a5d1d3c11", "text": "Hello"});
        let first_format = json!({
            "session": "s", "untold_from": 2, "unheard": [9, message], "follow_ups": ["Use make"],
            "grants": [], "unread_posts": [7], "asides": ["Rewound"], "turn": 9,
        });
        let state: ResumeState = serde_json::from_value(first_format).unwrap();
        let stored = serde_json::to_value(&state).unwrap();
        let contents = [
            json!({"transcript": 2}),
            json!({"post": 7}),
            json!({"aside": "Rewound"}),
            json!({"message": [9, message]}),
            json!({"outcome": "Use make"}),
        ];
        let outbox = contents.map(|content| json!({"content": content, "stage": "unconfirmed"}));
        assert_eq!(
            stored,
            json!({
                "session": "s", "outbox": outbox, "grants": [], "approved_calls": [], "turn": 9, "authors": [],
                "cursor": null, "must_fork": false, "known_from": 0, "trouble": null, "max_wait_seconds": null,
            })
        );
        assert_eq!(state, serde_json::from_value(stored).unwrap());
    }
}
