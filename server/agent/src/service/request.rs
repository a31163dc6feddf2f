//! What a model is asked, in no protocol's terms, and what the protocols' encoders share.

use std::borrow::Cow;

use berth_model::Protocol;
use serde_json::{Value, json};

use super::{completions, messages, quirks::Quirks, responses};
use crate::{
    Model,
    message::{AssistantMessage, Input, Message},
};

#[derive(Clone, Copy, Default)]
pub struct Request<'a> {
    pub effort: Option<&'a str>,
    pub system: &'a str,
    pub tools: &'a [&'a Definition],
    pub messages: &'a [Message],
    /// Follows `messages` in this request alone.
    pub postscript: &'a [Message],
    /// Names the conversation. A request without one is not worth the price of caching it.
    pub cache_key: Option<&'a str>,
}

/// A tool, as a model is offered it.
pub struct Definition {
    pub name: String,
    pub properties: Value,
    /// The JSON members `name` and `description`.
    pub(super) heading: String,
    pub(super) schema: String,
}

/// Everything that the encoding of a message depends on.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Dialect {
    pub protocol: Protocol,
    pub model: String,
    pub takes_images: bool,
    pub quirks: Quirks,
}

/// A conversation's first messages as they were last sent, so that a request costs only a copy.
#[derive(Default)]
pub struct Encoded {
    dialect: Dialect,
    messages: Vec<String>,
}

/// A message of a request.
pub(super) struct Entry<'a> {
    pub message: &'a Message,
    /// JSON objects with commas between them.
    pub json: Cow<'a, str>,
}

impl Definition {
    pub fn new(name: &str, description: &str, schema: &Value) -> Self {
        Self {
            name: name.into(),
            properties: schema["properties"].clone(),
            heading: format!(
                r#""name":{},"description":{}"#,
                json!(name),
                json!(description)
            ),
            schema: schema.to_string(),
        }
    }

    pub fn bytes(&self) -> usize {
        self.heading.len() + self.schema.len()
    }
}

impl Encoded {
    /// For when the message at `place` has changed.
    pub fn forget_from(&mut self, place: usize) {
        self.messages.truncate(place);
    }
}

impl Request<'_> {
    pub(super) fn body(&self, model: &Model, quirks: Quirks, encoded: &mut Encoded) -> String {
        let dialect = Dialect {
            protocol: model.protocol,
            model: model.model.clone(),
            takes_images: model.takes_images,
            quirks,
        };
        if encoded.dialect != dialect {
            encoded.dialect = dialect.clone();
            encoded.messages.clear();
        }
        for place in encoded.messages.len()..self.messages.len() {
            let json = dialect.encode(self.messages, place, false);
            encoded.messages.push(json);
        }
        let kept = self.messages.iter().zip(&encoded.messages);
        let kept = kept.map(|(message, json)| (message, json.into()));
        let added = (self.postscript.iter().zip(0..)).map(|(message, place)| {
            (
                message,
                dialect.encode(self.postscript, place, false).into(),
            )
        });
        let entries = kept.chain(added);
        let mut entries = Vec::from_iter(entries.map(|(message, json)| Entry { message, json }));
        if self.marks_cache(&dialect) {
            for place in self.cache_marks() {
                entries[place].json = dialect.encode(self.messages, place, true).into();
            }
        }
        match dialect.protocol {
            Protocol::ChatCompletions => completions::body(self, model, &dialect, &entries),
            Protocol::Responses => responses::body(self, &dialect, &entries),
            Protocol::Messages => messages::body(self, model, &dialect, &entries),
        }
    }

    /// Claude caches only up to a mark, whoever serves it. Other models cache by themselves.
    pub(super) fn marks_cache(&self, dialect: &Dialect) -> bool {
        let needs_marks = match dialect.protocol {
            Protocol::ChatCompletions => dialect.model.to_lowercase().contains("claude"),
            Protocol::Responses => false,
            Protocol::Messages => true,
        };
        needs_marks && self.cache_key.is_some() && !dialect.quirks.no_cache_marks
    }

    /// Where this request ends, and where the last one did: Anthropic looks for a cached prefix
    /// only twenty blocks back from a mark, and one answer may bring more than that.
    fn cache_marks(&self) -> impl Iterator<Item = usize> {
        let last_answer = self.messages.iter().rposition(Message::is_answer);
        let ends = [last_answer, Some(self.messages.len())].into_iter();
        ends.filter_map(|end| end?.checked_sub(1))
            .filter(|place| !self.messages[*place].is_answer())
    }
}

impl Dialect {
    fn encode(&self, all: &[Message], place: usize, marked: bool) -> String {
        let (earlier, message) = (&all[..place], &all[place]);
        let objects = match self.protocol {
            Protocol::ChatCompletions => completions::encode(self, earlier, message, marked),
            Protocol::Responses => responses::encode(self, earlier, message),
            Protocol::Messages => messages::encode(self, earlier, message, marked),
        };
        Vec::from_iter(objects.iter().map(Value::to_string)).join(",")
    }

    /// Only the model that gave an answer gets its reasoning and its call ids back.
    pub fn wrote(&self, answer: &AssistantMessage) -> bool {
        answer.model == self.model && answer.protocol == self.protocol
    }

    /// The id of call `number` of the answer at `place`. Another service's ids may repeat, be too
    /// long or hold refused characters, and Mistral takes only nine letters or digits.
    pub fn call_id(&self, answer: &AssistantMessage, place: usize, number: usize) -> String {
        match self.wrote(answer) {
            true => answer.calls[number].id.clone(),
            false => format!("c{place:05x}{number:03}"),
        }
    }

    /// The id that a result after `earlier` is sent with.
    pub fn result_id(&self, earlier: &[Message], call: &str) -> String {
        let mut messages = earlier.iter().enumerate().rev();
        let id = messages.find_map(|(place, message)| {
            let Message::Assistant(answer) = message else {
                return None;
            };
            let number = answer.calls.iter().position(|it| it.id == call)?;
            Some(self.call_id(answer, place, number))
        });
        id.unwrap_or_else(|| call.into())
    }

    /// The text, which is never blank as Anthropic refuses that, and the images that can be sent.
    pub fn content<'a>(&self, input: &'a Input) -> (Cow<'a, str>, &'a [String]) {
        let text = &input.text;
        if !self.takes_images && !input.images.is_empty() {
            let text = format!("{text}\n[An image is left out: this model takes none.]");
            return (text.into(), &[]);
        }
        match text.trim() {
            "" => ("(no text)".into(), &input.images),
            _ => (text.into(), &input.images),
        }
    }
}

pub(super) fn mark_cached(block: &mut Value) {
    block["cache_control"] = json!({"type": "ephemeral"});
}

/// The object `settings` with more members: lists of what is encoded already. An empty one is left out.
pub(super) fn with_lists(settings: &Value, lists: [(&str, Vec<&str>); 2]) -> String {
    let settings = settings.to_string();
    let mut parts = vec![&settings[..settings.len() - 1]];
    for (name, items) in lists.iter().filter(|(_, items)| !items.is_empty()) {
        parts.extend([",\"", name, "\":["]);
        parts.extend(items.iter().flat_map(|item| [*item, ","]));
        parts.pop();
        parts.push("]");
    }
    parts.push("}");
    parts.concat()
}
