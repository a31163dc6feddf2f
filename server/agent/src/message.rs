//! What a conversation holds. These types are stored, so a change must still read older records.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Model;

pub const BYTES_PER_TOKEN: usize = 4;
const IMAGE_TOKENS: usize = 1_200;
const FRAMING_TOKENS: usize = 4;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    User(Input),
    Assistant(AssistantMessage),
    Tool { call: String, text: String },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub text: String,
    /// `data:` URLs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AssistantMessage {
    pub text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
    /// Reasoning, in the fields that it came in. DeepSeek and OpenRouter refuse a request that
    /// lacks it, and other services one that has it, so only `model` gets it back.
    #[serde(skip_serializing_if = "serde_json::Map::is_empty")]
    pub reasoning: serde_json::Map<String, Value>,
    pub model: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    pub arguments: String,
    /// Gemini's thought signature.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extra_content: Option<Value>,
}

impl Input {
    pub fn text(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            images: Vec::new(),
        }
    }

    /// Something that Berth, not a person, tells the model.
    pub fn notice(text: &str) -> Self {
        Self::text(format!("<notice>\n{text}\n</notice>"))
    }

    fn content(&self, model: &Model) -> Value {
        if self.images.is_empty() {
            return json!(self.text);
        }
        if !model.takes_images {
            return json!(format!(
                "{}\n[An image is left out: this model takes none.]",
                self.text
            ));
        }
        let text = (!self.text.is_empty()).then(|| json!({"type": "text", "text": self.text}));
        let image = |url| json!({"type": "image_url", "image_url": {"url": url}});
        let images = self.images.iter().map(image);
        text.into_iter().chain(images).collect()
    }
}

impl Message {
    /// As Chat Completions takes it.
    pub fn encode(&self, model: &Model) -> String {
        match self {
            Self::User(input) => json!({"role": "user", "content": input.content(model)}),
            Self::Assistant(answer) => answer.encode(model),
            Self::Tool { call, text } => {
                json!({"role": "tool", "tool_call_id": call, "content": text})
            }
        }
        .to_string()
    }

    /// The tokens of what every server must put into the prompt, roughly.
    pub fn text_tokens(&self) -> u64 {
        let bytes = match self {
            Self::User(Input { text, .. }) | Self::Tool { text, .. } => text.len(),
            Self::Assistant(answer) => {
                let calls = answer.calls.iter();
                answer.text.len() + calls.map(|call| call.arguments.len()).sum::<usize>()
            }
        };
        (bytes / BYTES_PER_TOKEN + FRAMING_TOKENS) as u64
    }

    pub fn tokens(&self) -> u64 {
        let more = match self {
            Self::User(input) => input.images.len() * IMAGE_TOKENS,
            Self::Assistant(answer) => {
                let texts = answer.reasoning.values().filter_map(Value::as_str);
                texts.map(str::len).sum::<usize>() / BYTES_PER_TOKEN
            }
            Self::Tool { .. } => 0,
        };
        self.text_tokens() + more as u64
    }
}

impl AssistantMessage {
    fn encode(&self, model: &Model) -> Value {
        let own = self.model == model.model;
        let mut message = json!({"role": "assistant", "content": self.text});
        if !self.calls.is_empty() {
            message["tool_calls"] = self.calls.iter().map(|call| call.encode(own)).collect();
        }
        for (field, value) in self.reasoning.iter().filter(|_| own) {
            message[field] = value.clone();
        }
        message
    }
}

impl Call {
    fn encode(&self, own: bool) -> Value {
        // Servers parse earlier arguments for their template, and would fail on bad ones for good.
        let arguments = match serde_json::from_str(&self.arguments) {
            Ok(Value::Object(_)) => &self.arguments,
            _ => "{}",
        };
        let function = json!({"name": self.name, "arguments": arguments});
        let mut call = json!({"id": self.id, "type": "function", "function": function});
        if let Some(extra) = self.extra_content.as_ref().filter(|_| own) {
            call["extra_content"] = extra.clone();
        }
        call
    }
}
