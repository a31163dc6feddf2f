use serde::{Deserialize, Serialize};

use crate::{
    Approval, ApprovalId, Event, Logged, Message, Notice, Outcome, Seq, Stop, Subject, ToolCall,
    ToolStatus, limits,
};

/// The rows of a chat, from some turn onwards. Entries are only ever added or changed in place.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Feed {
    pub entries: Vec<Entry>,
    /// Older turns end before this event.
    pub older_before: Option<Seq>,
    /// Tool calls that are running and requests that are unanswered, by index.
    open: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The event that began it.
    pub key: Seq,
    pub kind: EntryKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    /// A `returned` message shows in the queue instead.
    User {
        message: Message,
        returned: bool,
        /// It was neither steered into a turn nor posted to a discussion.
        begins_turn: bool,
    },
    Text(String),
    Thought(String),
    /// `output` is the end of the whole, of which `omitted` bytes come before.
    Tool {
        call: ToolCall,
        output: String,
        omitted: u64,
    },
    Request {
        approval: Approval,
        outcome: Option<Outcome>,
    },
    Notice(Notice),
    /// Closes every turn, also a completed one.
    Stop(Stop),
}

/// How far back a late update looks for a call that had already ended.
const LATE_UPDATE_REACH: usize = 1000;

impl Feed {
    /// Returns the indexes of the entries that were changed or added.
    pub fn apply(&mut self, logged: &Logged) -> Vec<usize> {
        let kind = match (
            &logged.event,
            self.entries.last_mut().map(|entry| &mut entry.kind),
        ) {
            (Event::Text(more), Some(EntryKind::Text(text)))
            | (Event::Thought(more), Some(EntryKind::Thought(text))) => {
                text.push_str(more);
                return vec![self.entries.len() - 1];
            }
            (Event::Text(text), _) => EntryKind::Text(text.clone()),
            (Event::Thought(text), _) => EntryKind::Thought(text.clone()),
            (Event::TurnStarted(message) | Event::Steered(message) | Event::Posted(message), _) => {
                EntryKind::User {
                    message: message.clone(),
                    returned: false,
                    begins_turn: matches!(logged.event, Event::TurnStarted(_)),
                }
            }
            (Event::ToolStarted(call), _) => EntryKind::Tool {
                call: call.clone(),
                output: String::new(),
                omitted: 0,
            },
            (Event::Requested(approval), _) => EntryKind::Request {
                approval: approval.clone(),
                outcome: None,
            },
            (Event::Notice(notice), _) => EntryKind::Notice(notice.clone()),
            (Event::TurnEnded(stop), _) => EntryKind::Stop(stop.clone()),
            (event, _) => return self.amend(event),
        };
        let index = self.entries.len();
        if kind.is_open() {
            self.open.push(index);
        }
        self.entries.push(Entry {
            key: logged.seq,
            kind,
        });
        vec![index]
    }

    fn amend(&mut self, event: &Event) -> Vec<usize> {
        let changed = match event {
            Event::Returned(message) => Vec::from_iter(self.mark_returned(message)),
            Event::ToolUpdated(update) => Vec::from_iter(self.update_call(update)),
            Event::ToolOutput { id, text } => Vec::from_iter(self.add_output(id, "", text)),
            Event::ToolOutputStart { id, text } => Vec::from_iter(self.add_output(id, text, "")),
            Event::Settled { id, outcome } => self.settle(*id, outcome),
            Event::AgentEnded => self.cancel_running_calls(),
            _ => return Vec::new(),
        };
        self.open
            .retain(|index| self.entries[*index].kind.is_open());
        changed
    }

    fn find_call(&self, id: &str) -> Option<usize> {
        let recent = (0..self.entries.len()).rev().take(LATE_UPDATE_REACH);
        self.open.iter().copied().rev().chain(recent).find(
            |index| matches!(&self.entries[*index].kind, EntryKind::Tool { call, .. } if call.id == id),
        )
    }

    fn mark_returned(&mut self, which: &Message) -> Option<usize> {
        for (index, entry) in self.entries.iter_mut().enumerate().rev() {
            if let EntryKind::User {
                message, returned, ..
            } = &mut entry.kind
                && message.id == which.id
            {
                *returned = true;
                return Some(index);
            }
        }
        None
    }

    fn update_call(&mut self, update: &ToolCall) -> Option<usize> {
        let index = self.find_call(&update.id)?;
        if let EntryKind::Tool { call, .. } = &mut self.entries[index].kind {
            let before = std::mem::replace(call, update.clone());
            // Agents report a denied call as failed, and no call runs again once it has ended.
            if before.status == ToolStatus::Denied || update.status == ToolStatus::Running {
                call.status = before.status;
            }
        }
        Some(index)
    }

    fn add_output(&mut self, id: &str, before: &str, after: &str) -> Option<usize> {
        let index = self.find_call(id)?;
        if let EntryKind::Tool {
            output, omitted, ..
        } = &mut self.entries[index].kind
        {
            match *omitted {
                0 => output.insert_str(0, before),
                _ => *omitted += before.len() as u64,
            }
            crate::terminal::append(output, after);
            let excess =
                output.ceil_char_boundary(output.len().saturating_sub(limits::SHOWN_OUTPUT_BYTES));
            output.drain(..excess);
            *omitted += excess as u64;
        }
        Some(index)
    }

    fn settle(&mut self, id: ApprovalId, settled: &Outcome) -> Vec<usize> {
        let mut changed = Vec::new();
        let mut denied_call = None;
        for &index in &self.open {
            if let EntryKind::Request { approval, outcome } = &mut self.entries[index].kind
                && approval.id == id
            {
                *outcome = Some(settled.clone());
                changed.push(index);
                if let (Subject::Action(action), true) = (&approval.subject, settled.is_denial()) {
                    denied_call = Some(action.call.id.clone());
                }
            }
        }
        if let Some(index) = denied_call.and_then(|id| self.find_call(&id))
            && let EntryKind::Tool { call, .. } = &mut self.entries[index].kind
        {
            call.status = ToolStatus::Denied;
            changed.push(index);
        }
        changed
    }

    fn cancel_running_calls(&mut self) -> Vec<usize> {
        let mut changed = Vec::new();
        for &index in &self.open {
            if let EntryKind::Tool { call, .. } = &mut self.entries[index].kind {
                call.status = ToolStatus::Cancelled;
                changed.push(index);
            }
        }
        changed
    }
}

impl EntryKind {
    fn is_open(&self) -> bool {
        match self {
            Self::Tool { call, .. } => call.status == ToolStatus::Running,
            Self::Request { outcome, .. } => outcome.is_none(),
            _ => false,
        }
    }
}
