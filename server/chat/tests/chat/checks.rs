//! The promises. Each is judged by what is stored and by what the agent has, never by the machine's insides.

use berth_chat::{Chat, Effect, Part};
use berth_model::*;

use crate::world::World;

pub fn sent_messages(feed: &Feed) -> impl Iterator<Item = &Message> {
    feed.entries.iter().filter_map(|entry| match &entry.kind {
        EntryKind::User {
            message,
            returned: false,
            ..
        } => Some(message),
        _ => None,
    })
}

impl World {
    /// After every step.
    pub fn check(&mut self) {
        self.check_messages();
        let Ok(chat) = &self.chat else { return };
        assert_eq!(*chat.state(), self.log.state, "a page would differ");
        assert_eq!(
            self.log.stored.state, self.log.state,
            "a reload would differ"
        );
        assert_eq!(chat.head(), self.log.events.len() as Seq);
        self.check_nothing_hangs(chat);
        if let Some(Turn {
            phase: Phase::Waiting { cause, until },
            ..
        }) = &self.log.state.turn
        {
            let is_long = cause.reason == StopReason::RateLimit
                && *until > self.now.as_millis() as Timestamp + 600_000;
            assert!(
                !is_long || self.agent.is_none() || chat.is_ending_process(),
                "a process sits out a limit"
            );
        }
        if self.is_stopping && !chat.is_ending_process() {
            let state = &self.log.state;
            assert!(
                self.agent.is_none() && self.jobs.is_empty(),
                "Stop left a process"
            );
            assert!(
                !state.is_working() && state.approvals.is_empty(),
                "Stop left {state:?}"
            );
            self.is_stopping = false;
        }
    }

    fn check_messages(&self) {
        let queue = || self.log.state.queue.iter().map(|queued| &queued.message);
        for (id, text) in &self.messages {
            let shown = queue().chain(sent_messages(&self.log.feed));
            let mut shown = shown.filter(|message| message.id == *id);
            assert_eq!(
                shown.next().map(|it| &it.text),
                Some(text),
                "it is not shown"
            );
            assert!(shown.next().is_none(), "{text} is shown twice");
        }
        for session in &self.sessions {
            for (at, told) in session
                .iter()
                .enumerate()
                .filter(|(_, it)| it.text.starts_with('<'))
            {
                let text = &told.text;
                let is_unsent = self.retracted.contains(text) || queue().any(|it| it.text == *text);
                assert!(
                    !is_unsent,
                    "the agent has {text}, which the page calls not sent"
                );
                let is_first = session[..at].iter().all(|earlier| earlier.text != *text);
                assert!(
                    is_first || told.as_repeat,
                    "the agent was sent {text} twice"
                );
            }
        }
    }

    fn check_nothing_hangs(&self, chat: &Chat) {
        let state = &self.log.state;
        let agent = self.agent.as_ref();
        assert_eq!(state.agent_live, agent.is_some() || !self.jobs.is_empty());
        if let Some(agent) = agent {
            assert_eq!(agent.read_only, state.choices.access == Access::ReadOnly);
            if !chat.is_ending_process() || !state.choices.access.may_write() {
                assert_eq!(agent.can_write, state.choices.access.may_write());
            }
        }
        // Whatever is on its way may still put the log right.
        let has_news = agent.is_some_and(|it| !it.reports.is_empty() || !it.inbox.is_empty());
        if has_news || chat.is_ending_process() {
            return;
        }
        let waits = self.is_busy() || !state.approvals.is_empty() || chat.deadline().is_some();
        assert!(state.turn.is_none() || waits, "nothing is behind the turn");
        let next = state.queue.iter().find(|queued| !queued.held);
        assert!(
            state.turn.is_some() || next.is_none_or(|it| it.editors > 0),
            "the queue is stuck"
        );

        for entry in &self.log.feed.entries {
            let EntryKind::Tool { call, .. } = &entry.kind else {
                continue;
            };
            let is_open = agent.is_some_and(|agent| {
                // A cancelled prompt's calls are closed once it has answered for its steered messages.
                let is_steering = !agent.steer_answers.is_empty()
                    || self.jobs.iter().any(|job| matches!(job, Effect::Steer(_)));
                agent.has_call(&call.id) || agent.forgotten_calls.contains(&call.id) || is_steering
            });
            assert!(
                call.status != ToolStatus::Running || is_open,
                "nothing is behind {call:?}"
            );
        }
        for Approval { id, subject } in &state.approvals {
            let is_behind = match agent {
                // A connection that has given up may come again.
                _ if matches!(subject, Subject::Host { .. }) && state.turn.is_some() => {
                    state.agent_live
                }
                Some(agent) => (agent.asked.iter()).any(|(asked, about)| {
                    (asked == id || about == subject) && agent.awaits(*asked)
                }),
                None => state.turn.is_some() && !subject.is_connection(),
            };
            assert!(is_behind, "nothing is behind the request for {subject:?}");
        }
    }

    /// Before the event is stored.
    pub fn check_event(&mut self, event: &Event) {
        let state = &self.log.state;
        match event {
            Event::TurnStarted(_) => assert!(state.turn.is_none(), "a turn began inside another"),
            Event::TurnEnded(_) | Event::Steered(_) => assert!(state.turn.is_some()),
            Event::Requested(approval) => {
                let Some(agent) = &self.agent else { return };
                let order = |id| agent.asked.iter().position(|(asked, _)| *asked == id);
                let last = state.approvals.iter().filter_map(|it| order(it.id)).max();
                assert!(last < order(approval.id), "requests are out of order");
            }
            Event::Settled { id, outcome } => {
                let approval = state.approvals.iter().find(|it| it.id == *id);
                let subject = &approval.expect("a request was settled twice").subject;
                if let Subject::Action(action) = subject
                    && !outcome.is_denial()
                    && *outcome != Outcome::Withdrawn
                {
                    *self.allowances.entry(action.summary().into()).or_default() += 1;
                }
            }
            _ => {}
        }
    }

    /// No effect precedes its record.
    pub fn check_effect(&self, effect: &Effect) {
        let is_shown =
            |message: &Message| sent_messages(&self.flushed.feed).any(|it| it == message);
        match effect {
            Effect::Launch { .. } => {
                assert!(self.log.state.agent_live && self.agent.is_none() && self.jobs.is_empty());
            }
            Effect::Prompt => {
                assert!(!self.log.state.is_waiting(), "a prompt went during a wait");
                for part in &self.prepared {
                    assert!(!matches!(part, Part::Message(message) if !is_shown(message)));
                }
            }
            Effect::Steer(message) => assert!(is_shown(message)),
            Effect::Respond(id, _) => {
                assert!(self.log.state.approvals.iter().all(|it| it.id != *id));
            }
            _ => {}
        }
    }

    /// An action that the mode does not let through uses up one approval.
    pub fn check_allowed(&mut self, id: ApprovalId) {
        let asked = self.agent.iter().flat_map(|agent| &agent.asked);
        let Some((_, subject @ Subject::Action(action))) = asked.into_iter().find(|it| it.0 == id)
        else {
            return;
        };
        let left = self.allowances.entry(action.summary().into()).or_default();
        match self
            .flushed
            .state
            .choices
            .access
            .decide(subject, &self.rules)
        {
            Verdict::Allow => *left = left.saturating_sub(1),
            Verdict::AskUser => *left = left.checked_sub(1).expect("it ran with no approval left"),
            Verdict::Refuse => panic!("it ran in a mode that refuses it"),
        }
    }

    /// After a completed turn.
    pub fn check_all_was_told(&self) {
        let session = &self.sessions[self.agent.as_ref().unwrap().session];
        let (entries, state) = (&self.log.feed.entries, &self.log.state);
        let is_clearing = |it: &&Entry| {
            it.kind == EntryKind::Notice(Notice::Cleared) && !state.is_abandoned(it.key)
        };
        let known_from = entries.iter().rfind(is_clearing).map_or(0, |it| it.key);
        for Entry { key, kind } in entries {
            if let EntryKind::User {
                message: Message { text, .. },
                returned: false,
                ..
            } = kind
            {
                assert_eq!(
                    session.iter().any(|told| told.text == *text),
                    *key > known_from && !state.is_abandoned(*key),
                    "whether the model has {text} is not as the page shows"
                );
            }
        }
        for comment in &self.comments {
            let is_told = self
                .sessions
                .iter()
                .flatten()
                .any(|it| it.text.contains(comment));
            assert!(is_told, "the comment {comment} was lost");
        }
    }

    pub fn check_idle_agent_ends(&mut self) {
        self.wait();
        self.come_to_rest();
        assert!(self.agent.is_none(), "the agent is never let go");
    }
}
