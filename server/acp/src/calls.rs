//! The tool calls of one agent process, and the events that show them.

use std::collections::{HashMap, VecDeque};

use agent_client_protocol::v1::schema::ToolCallUpdate;
use berth_model::{Event, ToolCall, ToolKind, ToolStatus};
use serde_json::Value;
use uuid::Uuid;

use crate::prose::Prose;
use crate::tool_call::Call;

/// How many ended calls are kept for updates that come late.
const ENDED_CALLS: usize = 1000;

/// How a call is known to the agent.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Key {
    Tool {
        session: String,
        id: String,
    },
    /// A subagent that has a session of its own.
    Session(String),
}

#[derive(Default)]
pub struct Calls {
    project: String,
    /// Agents use their ids again, so ours are numbered under this random prefix.
    process: String,
    count: u64,
    rows: HashMap<Key, Row>,
    ended: VecDeque<Key>,
}

#[derive(Default)]
pub struct Row {
    pub merged: Call,
    shown: Option<ToolCall>,
    counted_as_ended: bool,
    prose: Prose,
}

impl Calls {
    pub fn new(project: &str) -> Self {
        Self {
            project: project.trim_end_matches('/').to_owned(),
            process: format!("{:016x}", Uuid::new_v4().as_u64_pair().1),
            ..Self::default()
        }
    }

    pub fn knows(&self, key: &Key) -> bool {
        self.rows.contains_key(key)
    }

    /// With `begins`, the id of a call that has ended names a new one.
    pub fn merge(
        &mut self,
        key: &Key,
        parent: Option<&Key>,
        update: ToolCallUpdate,
        begins: bool,
    ) -> &mut Row {
        if begins && self.rows.get(key).is_some_and(|row| row.merged.is_over()) {
            self.rows.remove(key);
        }
        let project = self.project.clone();
        let row = self.row(key, parent);
        row.merged.merge(update, &project);
        row
    }

    /// Shows a child session as a call.
    pub fn merge_subagent(&mut self, key: &Key, parent: Option<&Key>, update: &Value) {
        let row = self.row(key, parent);
        let call = &mut row.merged.call;
        call.kind = ToolKind::Subagent;
        if let Some(title) = update["title"].as_str() {
            call.title = title.into();
        }
        if update["state"]["state"] == "idle" {
            call.status = match update["state"]["stopReason"].as_str() {
                Some("end_turn") | None => ToolStatus::Done,
                Some("cancelled") => ToolStatus::Cancelled,
                Some(_) => ToolStatus::Failed,
            };
        }
    }

    /// A subagent's words are its call's output.
    pub fn add_prose(&mut self, key: &Key, message: Option<&str>, chunk: &str) {
        if let Some(row) = self.rows.get_mut(key)
            && let Some(text) = row.prose.add(message, chunk)
        {
            row.merged.output.append(&text);
        }
    }

    /// The events that bring the call's row up to date. A `hidden` call gets no row.
    pub fn events(&mut self, key: &Key, hidden: bool) -> Vec<Event> {
        let Some(row) = self.rows.get_mut(key) else {
            return Vec::new();
        };
        let events = if hidden && row.shown.is_none() {
            Vec::new()
        } else {
            row.events()
        };
        if row.merged.is_over() {
            row.merged.slim();
            if !std::mem::replace(&mut row.counted_as_ended, true) {
                self.retire(key.clone());
            }
        }
        events
    }

    fn row(&mut self, key: &Key, parent: Option<&Key>) -> &mut Row {
        let parent = parent.and_then(|key| Some(self.rows.get(key)?.merged.call.id.clone()));
        let row = self.rows.entry(key.clone()).or_default();
        let call = &mut row.merged.call;
        if call.id.is_empty() {
            self.count += 1;
            call.id = format!("{}-{}", self.process, self.count);
        }
        if call.parent.is_none() {
            call.parent = parent.filter(|parent| *parent != call.id);
        }
        row
    }

    fn retire(&mut self, key: Key) {
        // A subagent in the background goes on making calls after its own has ended.
        if self.rows[&key].merged.call.kind == ToolKind::Subagent {
            return;
        }
        self.ended.push_back(key);
        if self.ended.len() > ENDED_CALLS
            && let Some(oldest) = self.ended.pop_front()
            && self
                .rows
                .get(&oldest)
                .is_some_and(|row| row.merged.is_over())
        {
            self.rows.remove(&oldest);
        }
    }
}

impl Row {
    fn events(&mut self) -> Vec<Event> {
        let call = &self.merged.call;
        let mut events = Vec::new();
        let shown = self.shown.get_or_insert_with(|| {
            let started = ToolCall {
                status: ToolStatus::Running,
                exit_code: None,
                ..call.clone()
            };
            events.push(Event::ToolStarted(started.clone()));
            started
        });
        if let Some(text) = self.merged.output.take() {
            events.push(Event::ToolOutput {
                id: call.id.clone(),
                text,
            });
        }
        if let Some(text) = self.merged.output.take_start() {
            events.push(Event::ToolOutputStart {
                id: call.id.clone(),
                text,
            });
        }
        if shown != call {
            *shown = call.clone();
            events.push(Event::ToolUpdated(call.clone()));
        }
        events
    }
}
