//! Putting a reply together from its chunks. Any field may be absent or null.

use berth_model::StopReason;
use serde_json::Value;

use super::{Cause, Failure, calls::Calls, think::ThinkTags};
use crate::{Model, message::AssistantMessage};

pub struct Reply {
    pub message: AssistantMessage,
    pub finish: Finish,
    pub usage: Usage,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Finish {
    Whole,
    Cut,
    Refused,
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub prompt_tokens: Option<u64>,
    pub cost: Option<f64>,
}

#[derive(Clone, Copy)]
pub enum Delta<'a> {
    Text(&'a str),
    Thought(&'a str),
}

pub struct Assembly<F> {
    show: F,
    message: AssistantMessage,
    tags: ThinkTags,
    calls: Calls,
    details: Vec<Value>,
    finish: Option<Finish>,
    refused: bool,
    usage: Usage,
}

impl<F: FnMut(Delta)> Assembly<F> {
    pub fn new(show: F) -> Self {
        Self {
            show,
            message: AssistantMessage::default(),
            tags: ThinkTags::default(),
            calls: Calls::default(),
            details: Vec::new(),
            finish: None,
            refused: false,
            usage: Usage::default(),
        }
    }

    pub fn is_finished(&self) -> bool {
        self.finish.is_some()
    }

    pub fn take(&mut self, chunk: &Value) -> Result<(), Failure> {
        let choice = &chunk["choices"][0];
        if !chunk["error"].is_null() || chunk["object"] == "error" {
            return Err(Failure::of_event(chunk));
        }
        if !choice["error"].is_null() {
            return Err(Failure::of_event(choice));
        }
        let usage = &chunk["usage"];
        let counted = usage["prompt_tokens"].as_u64();
        let counted = counted.filter(|tokens| *tokens <= u32::MAX.into());
        self.usage.prompt_tokens = counted.or(self.usage.prompt_tokens);
        self.usage.cost = usage["cost"].as_f64().or(self.usage.cost);

        // A server that ignores `stream` sends one whole message.
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        self.take_reasoning(delta);
        match &delta["content"] {
            Value::Array(parts) => parts.iter().for_each(|part| self.take_part(part)),
            content => self.take_text(content.as_str()),
        }
        if let Some(refusal) = filled(&delta["refusal"]) {
            self.refused = true;
            self.take_text(Some(refusal));
        }
        for call in delta["tool_calls"].as_array().into_iter().flatten() {
            self.calls.take(call);
        }
        // The finish reason does not tell whether there are calls: many servers say `stop` with them.
        self.finish = match filled(&choice["finish_reason"]) {
            None => self.finish,
            Some("length" | "max_tokens" | "model_length") => Some(Finish::Cut),
            Some("content_filter") => Some(Finish::Refused),
            Some(reason @ ("error" | "abort" | "insufficient_system_resource")) => {
                let reason = filled(&choice["native_finish_reason"]).unwrap_or(reason);
                let words = format!("The model service ended the answer with: {reason}");
                return Err(Failure::of_event(&words.into()));
            }
            Some(_) => self.finish.or(Some(Finish::Whole)),
        };
        Ok(())
    }

    fn take_reasoning(&mut self, delta: &Value) {
        // Some servers send the same text in both fields.
        let mut fields = ["reasoning_content", "reasoning"].into_iter();
        if let Some((field, text)) = fields.find_map(|name| Some((name, filled(&delta[name])?))) {
            let reasoning = self.message.reasoning.entry(field);
            append(reasoning.or_insert(Value::Null), text);
            (self.show)(Delta::Thought(text));
        }
        for detail in delta["reasoning_details"].as_array().into_iter().flatten() {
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

    /// Mistral sends content as a list of parts.
    fn take_part(&mut self, part: &Value) {
        self.take_text(part["text"].as_str());
        let thoughts = part["thinking"].as_array().into_iter().flatten();
        for thought in thoughts.filter_map(|thought| filled(&thought["text"])) {
            (self.show)(Delta::Thought(thought));
        }
    }

    fn take_text(&mut self, text: Option<&str>) {
        if let Some(text) = text {
            let pass = |delta: Delta| pass(delta, &mut self.message, &mut self.show);
            self.tags.take(text, pass);
        }
    }

    pub fn finish(mut self, model: &Model) -> Result<Reply, Failure> {
        self.tags
            .finish(|delta| pass(delta, &mut self.message, &mut self.show));
        let mut message = self.message;
        message.model.clone_from(&model.model);
        message.calls = self.calls.finish();
        if !self.details.is_empty() {
            let details = self.details.into();
            message
                .reasoning
                .insert("reasoning_details".into(), details);
        }
        let finish = match self.finish {
            _ if self.refused => Finish::Refused,
            finish => finish.unwrap_or(Finish::Whole),
        };
        // LM Studio answers so when the prompt does not fit.
        if finish == Finish::Whole && message.text.is_empty() && message.calls.is_empty() {
            let detail = "The model's answer was empty. If that happens again, check that the \
                server's context is as large as Settings → Models says.";
            return Err(Failure {
                stop: StopReason::Provider.because(detail),
                cause: Cause::Empty,
            });
        }
        Ok(Reply {
            message,
            finish,
            usage: self.usage,
        })
    }
}

fn pass(delta: Delta, message: &mut AssistantMessage, show: &mut impl FnMut(Delta)) {
    if let Delta::Text(text) = delta {
        message.text += text;
    }
    show(delta);
}

pub fn filled(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

fn append(value: &mut Value, more: &str) {
    match value {
        Value::String(text) => text.push_str(more),
        _ => *value = more.into(),
    }
}
