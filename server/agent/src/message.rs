//! What a conversation holds. These types are stored, so a change must still read older records.

use berth_model::Protocol;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text;

pub const BYTES_PER_TOKEN: usize = 4;
const IMAGE_TOKENS: usize = 1_200;
const FRAMING_TOKENS: usize = 4;
const NAME_CHARS: usize = 64;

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
    /// Chat Completions' reasoning, in the fields that it came in. DeepSeek and OpenRouter refuse a
    /// request that lacks it, and other services one that has it, so only `model` gets it back.
    #[serde(skip_serializing_if = "serde_json::Map::is_empty")]
    pub reasoning: serde_json::Map<String, Value>,
    /// The whole answer as Responses or Messages gave it, if it has reasoning. That is signed, and
    /// must go back unchanged and in its place among the text and the calls.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blocks: Vec<Value>,
    pub model: String,
    pub protocol: Protocol,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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
}

impl Message {
    pub fn is_answer(&self) -> bool {
        matches!(self, Self::Assistant(_))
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
    /// Words that Berth puts into the model's mouth.
    pub fn text(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    /// Returns whether there was any.
    pub fn drop_reasoning(&mut self) -> bool {
        let mut had_any = !self.reasoning.is_empty() || !self.blocks.is_empty();
        self.reasoning.clear();
        self.blocks.clear();
        for call in &mut self.calls {
            had_any |= call.extra_content.take().is_some();
        }
        had_any
    }
}

/// Services check the earlier calls of a conversation, and would refuse a bad one for good.
impl Call {
    pub fn is_sound(&self) -> bool {
        self.sound_name() == self.name && self.sound_arguments() == self.arguments
    }

    pub fn sound_name(&self) -> String {
        text::tool_name(&self.name, NAME_CHARS)
    }

    pub fn sound_arguments(&self) -> &str {
        match serde_json::from_str(&self.arguments) {
            Ok(Value::Object(_)) => &self.arguments,
            _ => "{}",
        }
    }
}
