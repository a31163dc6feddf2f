//! A model's reply, and the part of putting it together that all protocols share.

use std::collections::HashSet;

use berth_model::StopReason;
use serde_json::Value;
use uuid::Uuid;

use super::{Cause, Failure, think::ThinkTags};
use crate::{
    Model,
    message::{AssistantMessage, Call},
};

/// A model that goes beyond this is stuck, and the rest of its calls are dropped.
pub const MOST_CALLS: usize = 128;
/// The only form that Mistral's template takes is nine letters or digits.
const ID_CHARS: usize = 9;

pub struct Reply {
    pub message: AssistantMessage,
    pub finish: Finish,
    /// As the service counted them, cached or not.
    pub prompt_tokens: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Finish {
    Whole,
    Cut,
    Refused,
}

#[derive(Clone, Copy)]
pub enum Delta<'a> {
    Text(&'a str),
    Thought(&'a str),
}

/// One protocol's events. Any field of one may be absent, null or of another type.
pub trait Reader: Send {
    /// Takes an event, or the whole reply of a server that ignores `stream`.
    fn take(&mut self, event: &Value, draft: &mut Draft) -> Result<(), Failure>;

    /// Adds what could not be passed on piece by piece.
    fn finish(self: Box<Self>, draft: &mut Draft);
}

/// The reply so far.
pub struct Draft<'a> {
    pub message: AssistantMessage,
    pub finish: Option<Finish>,
    /// The text is a refusal, whatever the finish reason will say.
    pub refused: bool,
    tags: ThinkTags,
    show: &'a mut (dyn FnMut(Delta) + Send),
}

impl<'a> Draft<'a> {
    pub fn new(show: &'a mut (dyn FnMut(Delta) + Send)) -> Self {
        Self {
            message: AssistantMessage::default(),
            finish: None,
            refused: false,
            tags: ThinkTags::default(),
            show,
        }
    }

    pub fn text(&mut self, piece: &Value) {
        if let Some(piece) = piece.as_str() {
            let pass = |delta: Delta| pass(delta, &mut self.message, self.show);
            self.tags.take(piece, pass);
        }
    }

    pub fn thought(&mut self, piece: &Value) {
        if let Some(piece) = filled(piece) {
            (self.show)(Delta::Thought(piece));
        }
    }

    pub fn into_reply(self, model: &Model, prompt_tokens: Option<u64>) -> Result<Reply, Failure> {
        let mut message = self.message;
        (self.tags).finish(|delta| pass(delta, &mut message, self.show));
        message.model.clone_from(&model.model);
        message.protocol = model.protocol;
        let calls = repaired(&message.calls);
        // The blocks would bring back what was wrong with the calls.
        if calls != message.calls || !calls.iter().all(Call::is_sound) {
            message.blocks.clear();
        }
        message.calls = calls;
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
            prompt_tokens,
        })
    }
}

fn pass(delta: Delta, message: &mut AssistantMessage, show: &mut (dyn FnMut(Delta) + Send)) {
    if let Delta::Text(text) = delta {
        message.text += text;
    }
    show(delta);
}

/// Each with a name, and with an id of its own.
fn repaired(calls: &[Call]) -> Vec<Call> {
    let mut ids = HashSet::new();
    let calls = calls.iter().take(MOST_CALLS).cloned();
    calls
        .filter(|call| !call.name.is_empty() || !call.arguments.is_empty())
        .map(|mut call| {
            if call.id.is_empty() || !ids.insert(call.id.clone()) {
                call.id = Uuid::new_v4().simple().to_string()[..ID_CHARS].into();
            }
            // Servers of gpt-oss leave pieces of its markup around the name.
            let name = call.name.split("<|").next().unwrap_or_default().trim();
            call.name = match name.trim_start_matches("functions.") {
                "" => "unnamed".into(),
                name => name.into(),
            };
            call
        })
        .collect()
}

pub fn filled(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// Nothing, unless `value` is a list.
pub fn listed(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A call's arguments, or a piece of them. Some servers give them as an object.
pub fn arguments(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        whole => whole.to_string(),
    }
}

pub fn append(value: &mut Value, more: &str) {
    match value {
        Value::String(text) => text.push_str(more),
        _ => *value = more.into(),
    }
}
