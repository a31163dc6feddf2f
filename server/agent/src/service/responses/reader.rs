//! Reading a reply in Responses.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{
    message::Call,
    service::{
        Failure, Finish,
        reply::{Draft, Reader, append, arguments, filled, listed},
    },
};

#[derive(Default)]
pub struct Items {
    by_index: BTreeMap<u64, Value>,
    streamed_text: bool,
    streamed_thought: bool,
}

impl Reader for Items {
    fn take(&mut self, event: &Value, draft: &mut Draft) -> Result<(), Failure> {
        let index = event["output_index"].as_u64();
        let last = self.by_index.keys().next_back().copied();
        let (item, delta) = (&event["item"], &event["delta"]);
        let kind = event["type"].as_str().unwrap_or_default();
        match kind.trim_start_matches("response.") {
            "output_item.added" if item.is_object() => {
                if item["type"] == "message" && self.streamed_text {
                    draft.text(&json!("\n\n"));
                }
                let index = index.unwrap_or(self.by_index.len() as u64);
                self.by_index.insert(index, item.clone());
            }
            "output_item.done" if item.is_object() => {
                let is_open = |last: &u64| self.by_index[last]["id"] == item["id"];
                let index = index.or(last.filter(is_open));
                let index = index.unwrap_or(self.by_index.len() as u64);
                self.by_index.insert(index, item.clone());
            }
            kind @ ("output_text.delta" | "refusal.delta") => {
                draft.refused |= kind == "refusal.delta";
                self.streamed_text = true;
                draft.text(delta);
            }
            "reasoning_summary_part.added" if self.streamed_thought => {
                draft.thought(&json!("\n\n"));
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" | "reasoning.delta" => {
                self.streamed_thought = true;
                draft.thought(delta);
            }
            "function_call_arguments.delta" => {
                if let Some(item) = index.or(last).and_then(|at| self.by_index.get_mut(&at)) {
                    append(&mut item["arguments"], delta.as_str().unwrap_or_default());
                }
            }
            "failed" => return Err(failed(&event["response"])),
            "completed" | "incomplete" | "done" => return self.end(&event["response"], draft),
            "error" => return Err(Failure::of_event(event)),
            _ if event["output"].is_array() => return self.end(event, draft),
            _ if !event["error"].is_null() => return Err(Failure::of_event(event)),
            _ => {}
        }
        Ok(())
    }

    fn finish(self: Box<Self>, draft: &mut Draft) {
        let mut items = Vec::from_iter(self.by_index.into_values());
        for item in &mut items {
            match item["type"].as_str() {
                Some("function_call") => draft.message.calls.push(Call {
                    id: filled(&item["call_id"]).unwrap_or_default().into(),
                    name: filled(&item["name"]).unwrap_or_default().into(),
                    arguments: arguments(&item["arguments"]),
                    extra_content: None,
                }),
                Some("message") if !self.streamed_text => {
                    for part in listed(&item["content"]) {
                        draft.refused |= part["type"] == "refusal";
                        draft.text(part.get("text").unwrap_or(&part["refusal"]));
                    }
                }
                _ => {}
            }
            // Azure refuses in a request the nulls that it puts into a reply.
            if let Some(fields) = item.as_object_mut() {
                fields.retain(|_, value| !value.is_null());
            }
        }
        if can_go_back(&items) {
            draft.message.blocks = items;
        }
    }
}

impl Items {
    fn end(&mut self, response: &Value, draft: &mut Draft) -> Result<(), Failure> {
        if response["status"] == "failed" {
            return Err(failed(response));
        }
        // Some servers list the items only here, and others only in their own events.
        let output = listed(&response["output"]);
        if output.len() >= self.by_index.len() {
            self.by_index = (0..).zip(output.iter().cloned()).collect();
        }
        draft.finish = Some(match filled(&response["incomplete_details"]["reason"]) {
            Some("content_filter") => Finish::Refused,
            None if response["status"] != "incomplete" => Finish::Whole,
            _ => Finish::Cut,
        });
        Ok(())
    }
}

/// The rest of a response repeats the request, whose words must not be taken for the error's.
fn failed(response: &Value) -> Failure {
    match &response["error"] {
        Value::Null => Failure::of_event(&json!("The model service failed to answer.")),
        error => Failure::of_event(error),
    }
}

/// Whether the items hold more than text and calls, in a form that OpenAI takes back. It refuses
/// reasoning that is only an id, or that nothing follows. Without its `phase`, a model takes its
/// remark between calls for a final answer.
fn can_go_back(items: &[Value]) -> bool {
    let is_reasoning = |item: &Value| item["type"] == "reasoning";
    let has_content = |item: &Value| {
        filled(&item["encrypted_content"]).is_some() || !listed(&item["content"]).is_empty()
    };
    (items.iter()).any(|item| is_reasoning(item) || item["phase"].is_string())
        && (items.iter()).all(|item| !is_reasoning(item) || has_content(item))
        && !items.last().is_some_and(is_reasoning)
}
