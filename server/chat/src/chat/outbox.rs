//! What the agent has yet to be told, and what shows that it has been.

use std::{mem::replace, ops::Range};

use berth_model::{Event, Notice, Seq, Stop, StopReason};

use super::Chat;
use crate::{
    Part,
    resume::{Content, Delivery, Stage},
};

/// All that an agent is told after a restart in mid-turn, in any mode.
pub const CONTINUE: &str = "Continue.";
const MAY_REPEAT: &str =
    "(You were interrupted, so you may have been sent the above before. Do nothing twice.)";
const STOPPED: &str = "(The user stopped that turn. Do not go on with it unless they ask you to.)";
/// More than any context holds.
const MOST_UNREAD_POSTS: usize = 2000;
const NAMED_FILES: usize = 100;

impl Chat {
    pub(super) fn owe(&mut self, content: Content) {
        if let Content::Message(_, message) = &content {
            self.resume
                .authors
                .extend(message.author.as_ref().map(|it| it.id));
        }
        let outbox = &mut self.resume.outbox;
        let is_post = |delivery: &Delivery| matches!(delivery.content, Content::Post(_));
        if outbox.iter().filter(|it| is_post(it)).count() >= MOST_UNREAD_POSTS {
            outbox.extract_if(.., |it| is_post(it)).next();
        }
        outbox.push(Delivery {
            content,
            stage: Stage::Unsent,
        });
        self.outdate_preparation();
    }

    /// Keeps a denial's comment that no prompt of its turn will carry.
    pub(super) fn owe_comment_later(&mut self, comment: &str) {
        let aside = format!("The user denied one of your requests, and said: {comment}");
        self.owe(Content::Aside(aside));
    }

    pub(super) fn owes_prompt(&self) -> bool {
        let mut outbox = self.resume.outbox.iter();
        outbox.any(|delivery| delivery.content.needs_prompt())
    }

    /// The place in the outbox of a slash command that is next. The rest waits for a later prompt.
    pub(super) fn lone_command(&self) -> Option<usize> {
        let outbox = &self.resume.outbox;
        let next = outbox.iter().position(|it| it.content.needs_prompt())?;
        let is_new = outbox[next].stage == Stage::Unsent;
        matches!(&outbox[next].content, Content::Message(_, it) if it.is_command && is_new)
            .then_some(next)
    }

    /// The whole outbox, or else a lone command.
    pub(super) fn next_prompt(&self) -> Vec<Part> {
        if let Some(Content::Message(_, command)) = self
            .lone_command()
            .map(|at| &self.resume.outbox[at].content)
        {
            return vec![Part::Message(command.clone())];
        }
        let mut parts = Vec::new();
        let mut stretches = Vec::new();
        let mut transcript_from = None;
        let mut message_events = Vec::new();
        let mut may_repeat = false;
        for Delivery { content, stage } in &self.resume.outbox {
            may_repeat |= content.needs_prompt() && *stage != Stage::Unsent;
            match content {
                Content::Message(at, message) => {
                    message_events.push(*at);
                    parts.push(Part::Message(message.clone()));
                }
                Content::Comment(text) | Content::Outcome(text) | Content::Aside(text) => {
                    parts.push(Part::Text(text.clone()));
                }
                Content::Post(at) => parts.push(Part::Post(*at)),
                Content::EarlierMessage(at) => stretches.push(*at..at + 1),
                Content::Transcript(from) => transcript_from = Some(*from),
            }
        }
        // A transcript has the earlier messages, and leaves out those that go as themselves.
        if let Some(mut from) = transcript_from {
            let ends = message_events.into_iter().chain([self.head + 1]);
            stretches = Vec::from_iter(ends.map(|end| replace(&mut from, end + 1)..end));
        }
        for abandoned in &self.state.abandoned {
            let around = |it: Range<Seq>| {
                [
                    it.start..it.end.min(abandoned.start),
                    it.start.max(abandoned.end + 1)..it.end,
                ]
            };
            stretches = stretches
                .into_iter()
                .flat_map(around)
                .filter(|it| !it.is_empty())
                .collect();
        }
        if !stretches.is_empty() {
            parts.insert(0, Part::Transcript(stretches));
        }
        if may_repeat {
            parts.push(Part::Text(MAY_REPEAT.into()));
        } else if !self.owes_prompt() {
            parts.push(Part::Text(CONTINUE.into()));
        }
        parts
    }

    /// The agent works on the prompt, so its session holds all that the prompt told it.
    pub(super) fn confirm_prompt(&mut self) {
        self.confirm(Stage::Prompted);
    }

    fn confirm(&mut self, stage: Stage) {
        let outbox = &mut self.resume.outbox;
        if outbox.extract_if(.., |it| it.stage == stage).count() > 0 {
            self.resume.session = Some(self.work.session.clone());
            if std::mem::take(&mut self.resume.must_fork) {
                self.resume.cursor = None;
            }
        }
    }

    /// The prompt is over: with this stop, or with its process. What it has not shown to have arrived stays owed.
    pub(super) fn confirm_deliveries(&mut self, stop: Option<&Stop>) {
        use StopReason::*;

        match stop.map(|stop| stop.reason) {
            None | Some(Crashed | Storage) => {}
            Some(reason) if reason == Completed || self.traits.keeps_cancelled_input => {
                self.confirm(Stage::Prompted);
                self.confirm(Stage::Steered);
            }
            Some(
                RateLimit | Quota | Network | Overloaded | Provider | OutputLimit | Refusal
                | CredentialRejected,
            ) if self.traits.keeps_failed_prompts => self.confirm_prompt(),
            Some(_) => {}
        }
        self.restage(|stage| stage != Stage::Unsent, Stage::Unconfirmed);
    }

    pub(super) fn restage(&mut self, which: impl Fn(Stage) -> bool, stage: Stage) {
        let outbox = self.resume.outbox.iter_mut();
        for delivery in outbox.filter(|delivery| which(delivery.stage)) {
            delivery.stage = stage;
        }
    }

    /// At a turn's end, a message that no agent has goes back to the queue. One that the agent may
    /// have stays in the feed as sent, and the next prompt tells of it.
    pub(super) fn settle_outbox(&mut self, reason: StopReason) {
        let outbox = &mut self.resume.outbox;
        let left: Vec<_> = (outbox.extract_if(.., |it| it.content.needs_prompt())).collect();
        let mut returned = Vec::new();
        let mut is_unconfirmed = false;
        for Delivery { content, stage } in left {
            match content {
                Content::Message(_, message) if stage == Stage::Unsent => returned.push(message),
                Content::Message(at, _) => {
                    is_unconfirmed = true;
                    self.owe(Content::EarlierMessage(at));
                }
                Content::Comment(comment) => self.owe_comment_later(&comment),
                _ => {}
            }
        }
        for message in returned.into_iter().rev() {
            self.push(Event::Returned(message));
        }
        if is_unconfirmed {
            self.notify(Notice::Unconfirmed);
        }
        if is_unconfirmed && reason == StopReason::ByUser {
            self.owe(Content::Aside(STOPPED.into()));
        }
    }

    pub(super) fn rewound(&mut self, paths: &[String], is_undo: bool) {
        let files = paths.len();
        self.notify(Notice::Rewound { files, is_undo });
        let what = match is_undo {
            true => "undid a rewind, which changed",
            false => "rewound earlier turns of this conversation, which undid your changes to",
        };
        let names = paths[..files.min(NAMED_FILES)].join("\n- ");
        self.owe(Content::Aside(format!(
            "The user {what} {files} file(s). Read them again before you rely on them:\n- {names}"
        )));
    }
}
