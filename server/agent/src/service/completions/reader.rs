//! Reading a reply in Chat Completions.

use serde_json::Value;

use super::calls::Calls;
use crate::service::{
    Failure, Finish,
    reply::{Draft, Reader, append, filled, listed},
};

#[derive(Default)]
pub struct Chunks {
    calls: Calls,
    details: Vec<Value>,
}

impl Reader for Chunks {
    fn take(&mut self, chunk: &Value, draft: &mut Draft) -> Result<(), Failure> {
        let choice = &chunk["choices"][0];
        if !chunk["error"].is_null() || chunk["object"] == "error" {
            return Err(Failure::of_event(chunk));
        }
        if !choice["error"].is_null() {
            return Err(Failure::of_event(choice));
        }
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        self.take_reasoning(delta, draft);
        draft.text(&delta["content"]);
        // Mistral sends content as a list of parts.
        for part in listed(&delta["content"]) {
            draft.text(&part["text"]);
            for thought in listed(&part["thinking"]) {
                draft.thought(&thought["text"]);
            }
        }
        if filled(&delta["refusal"]).is_some() {
            draft.refused = true;
            draft.text(&delta["refusal"]);
        }
        for call in listed(&delta["tool_calls"]) {
            self.calls.take(call);
        }
        // The finish reason does not tell whether there are calls: many servers say `stop` with them.
        draft.finish = match filled(&choice["finish_reason"]) {
            None => draft.finish,
            Some("length" | "max_tokens" | "model_length") => Some(Finish::Cut),
            Some("content_filter") => Some(Finish::Refused),
            Some(reason @ ("error" | "abort" | "insufficient_system_resource")) => {
                let reason = filled(&choice["native_finish_reason"]).unwrap_or(reason);
                let words = format!("The model service ended the answer with: {reason}");
                return Err(Failure::of_event(&words.into()));
            }
            Some(_) => draft.finish.or(Some(Finish::Whole)),
        };
        Ok(())
    }

    fn finish(self: Box<Self>, draft: &mut Draft) {
        draft.message.calls = self.calls.finish();
        if !self.details.is_empty() {
            let reasoning = &mut draft.message.reasoning;
            reasoning.insert("reasoning_details".into(), self.details.into());
        }
    }
}

impl Chunks {
    fn take_reasoning(&mut self, delta: &Value, draft: &mut Draft) {
        // Some servers send the same text in several of these places.
        let mut fields = ["reasoning_content", "reasoning"].into_iter();
        let plain = fields.find_map(|name| Some((name, filled(&delta[name])?)));
        if let Some((field, text)) = plain {
            let reasoning = draft.message.reasoning.entry(field);
            append(reasoning.or_insert(Value::Null), text);
            draft.thought(&delta[field]);
        }
        for detail in listed(&delta["reasoning_details"]) {
            if draft.message.reasoning.is_empty() {
                draft.thought(detail.get("text").unwrap_or(&detail["summary"]));
            }
            self.take_detail(detail);
        }
    }

    /// OpenRouter streams a signed block in pieces, and wants it back whole.
    fn take_detail(&mut self, detail: &Value) {
        let Some(fields) = detail.as_object() else {
            return;
        };
        let continued = self.details.last_mut().filter(|last| {
            (&last["type"], &last["index"]) == (&detail["type"], &detail["index"])
                && detail["type"] != "reasoning.encrypted"
        });
        let Some(block) = continued else {
            return self.details.push(detail.clone());
        };
        for (field, value) in fields {
            match (field.as_str(), filled(value)) {
                ("text" | "summary", Some(text)) => append(&mut block[field], text),
                (_, Some(_)) => block[field] = value.clone(),
                (_, None) => {}
            }
        }
    }
}
