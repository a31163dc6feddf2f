//! Tool calls, and requests to run them.

use agent_client_protocol::v1::{self, schema::ToolCallUpdate};
use berth_model::{Action, Event, Subject, ToolKind};
use serde::Deserialize;
use serde_json::Value;

use super::{Translator, named_parent};
use crate::calls::Key;
use crate::requests::Offer;
use crate::shell::plain_script;
use crate::tool_call::description;

const KEPT_REASONS: usize = 20;
const NO_WAY_TO_ALLOW: &str =
    "Berth refused this: the agent offered no way to allow it only once.\n";

impl Translator {
    pub(super) fn tool_update(
        &mut self,
        session: &str,
        parent: Option<Key>,
        update: ToolCallUpdate,
        begins: bool,
    ) {
        let key = key_of(session, &update);
        if !begins && update.fields.title.is_none() && !self.calls.knows(&key) {
            return tracing::debug!("ignored an update of an unknown call");
        }
        let (planning, plan_folder) = (self.options.is_planning(), self.dialect.plan_folder);
        let merged = &self
            .calls
            .merge(&key, parent.as_ref(), update, begins)
            .merged;
        let call = &merged.call;
        // While planning, an edit that has no path yet is probably the draft.
        let drafts_plan = call.kind == ToolKind::Edit
            && plan_folder.is_some_and(|folder| match call.paths.as_slice() {
                [] => planning && !merged.is_over(),
                paths => paths
                    .iter()
                    .all(|path| path.starts_with(folder) && !path.contains("..")),
            });
        let is_carrier = merged.is_carrier();
        // OpenCode has its step list only in the tool's arguments.
        if is_carrier && parent.is_none() {
            let todos = merged.input["todos"].clone();
            self.show_steps(&todos);
        }
        self.show_call(&key, is_carrier || drafts_plan);
    }

    pub(super) fn subagent_update(&mut self, parent: Option<Key>, update: &Value) {
        if let Some(session) = update["sessionId"].as_str() {
            let key = Key::Session(session.into());
            self.calls.merge_subagent(&key, parent.as_ref(), update);
            self.show_call(&key, false);
        }
    }

    pub(super) fn note_reason(&mut self, params: &Value) {
        if let (Some(call), Some(text)) = (params["call"].as_str(), description(&params["text"])) {
            self.reasons.insert(0, (call.into(), text));
            self.reasons.truncate(KEPT_REASONS);
        }
    }

    pub(super) fn permission(&mut self, params: &Value, responder: v1::Responder) {
        let offer = Offer::permission(&params["options"]);
        let Ok(update) = ToolCallUpdate::deserialize(&params["toolCall"]) else {
            tracing::warn!("refused a request that names no tool call");
            return offer.refuse(responder);
        };
        let session = params["sessionId"].as_str().unwrap_or_default();
        let key = key_of(session, &update);
        let parent =
            named_parent(session, &params["toolCall"]).unwrap_or(Key::Session(session.into()));
        let reason = self
            .reasons
            .iter()
            .find(|it| *it.0 == *update.tool_call_id.0)
            .cloned();
        // The request may leave out what the call said earlier, such as its diff.
        let merged = &mut self.calls.merge(&key, Some(&parent), update, true).merged;
        if let Some((_, text)) = reason {
            merged.call.description = Some(text);
        }

        if !offer.can_be_allowed() {
            merged.output.append(NO_WAY_TO_ALLOW);
            self.show_call(&key, false);
            offer.refuse(responder);
        } else if merged.switches_mode() {
            let plan = merged.input["plan"].as_str().or(merged.text.as_deref());
            let markdown = plan.unwrap_or(&merged.call.title).to_owned();
            self.drop_aside_that_says(&markdown);
            self.ask(Subject::Plan { markdown }, offer, responder);
        } else {
            let action = Action {
                // A call that asks for more than its command shows its arguments too.
                script: (merged
                    .call
                    .command
                    .as_ref()
                    .filter(|_| merged.call.input.is_none()))
                .and_then(|line| plain_script(line, &self.project)),
                call: merged.call.clone(),
                ..Action::default()
            };
            self.show_call(&key, false);
            self.ask(Subject::Action(Box::new(action)), offer, responder);
        }
    }

    pub(super) fn show_call(&mut self, key: &Key, hidden: bool) {
        for event in self.calls.events(key, hidden) {
            if matches!(event, Event::ToolStarted(_)) {
                self.end_prose();
            }
            self.emit(event);
        }
    }
}

fn key_of(session: &str, update: &ToolCallUpdate) -> Key {
    Key::Tool {
        session: session.into(),
        id: update.tool_call_id.0.to_string(),
    }
}
