//! A request in OpenAI's Chat Completions, in a form that the compatible servers all take.

mod calls;
mod reader;

pub use reader::Chunks;
use serde_json::{Value, json};

use super::request::{Dialect, Entry, Request, mark_cached, with_lists};
use crate::{
    Model,
    message::{AssistantMessage, Message},
};

/// Groq, Cerebras and Gemini refuse the field, so only those known to use it get it.
const CACHE_KEY_HOSTS: [&str; 3] = ["api.openai.com", "api.mistral.ai", "openrouter.ai"];
/// Mistral and many chat templates refuse a user's message straight after a result.
const AFTER_RESULTS: &str = "(I have the results.)";
/// What Gemini takes in place of a signature, on a call that it did not make.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub fn body(request: &Request, model: &Model, dialect: &Dialect, entries: &[Entry]) -> String {
    let mut settings = json!({"model": dialect.model, "stream": true});
    if !dialect.quirks.no_stream_options {
        settings["stream_options"] = json!({"include_usage": true});
    }
    if let Some(effort) = request.effort {
        settings["reasoning_effort"] = effort.into();
    }
    if let Some(key) = request.cache_key
        && CACHE_KEY_HOSTS.contains(&model.base_url.host_str().unwrap_or_default())
        && !dialect.quirks.no_cache_key
    {
        settings["prompt_cache_key"] = key.into();
    }
    let tools = Vec::from_iter(request.tools.iter().map(|tool| {
        let (heading, schema) = (&tool.heading, &tool.schema);
        format!(r#"{{"type":"function","function":{{{heading},"parameters":{schema}}}}}"#)
    }));
    let system = content(request.system, &[], request.marks_cache(dialect));
    let system = json!({"role": "system", "content": system}).to_string();
    let mut messages = vec![system.as_str()];
    messages.extend(entries.iter().map(|entry| &*entry.json));
    let tools = tools.iter().map(String::as_str).collect();
    with_lists(&settings, [("tools", tools), ("messages", messages)])
}

pub fn encode(
    dialect: &Dialect,
    earlier: &[Message],
    message: &Message,
    marked: bool,
) -> Vec<Value> {
    match message {
        Message::User(input) => {
            let mut messages = Vec::new();
            if matches!(earlier.last(), Some(Message::Tool { .. })) {
                let answer = AssistantMessage::text(AFTER_RESULTS);
                messages.push(assistant(dialect, &answer, earlier.len()));
            }
            let (text, images) = dialect.content(input);
            messages.push(json!({"role": "user", "content": content(&text, images, marked)}));
            messages
        }
        Message::Assistant(answer) => vec![assistant(dialect, answer, earlier.len())],
        Message::Tool { call, text } => {
            let id = dialect.result_id(earlier, call);
            vec![json!({"role": "tool", "tool_call_id": id, "content": content(text, &[], marked)})]
        }
    }
}

/// A plain string where that is enough, since some templates take nothing else.
fn content(text: &str, images: &[String], marked: bool) -> Value {
    if images.is_empty() && !marked {
        return text.into();
    }
    let mut text = json!({"type": "text", "text": text});
    if marked {
        mark_cached(&mut text);
    }
    let image = |url| json!({"type": "image_url", "image_url": {"url": url}});
    [text].into_iter().chain(images.iter().map(image)).collect()
}

fn assistant(dialect: &Dialect, answer: &AssistantMessage, place: usize) -> Value {
    let own = dialect.wrote(answer);
    let quirks = dialect.quirks;
    let mut message = json!({"role": "assistant", "content": answer.text});
    let calls = answer.calls.iter().enumerate().map(|(number, call)| {
        let id = dialect.call_id(answer, place, number);
        let function = json!({"name": call.sound_name(), "arguments": call.sound_arguments()});
        let mut encoded = json!({"id": id, "type": "function", "function": function});
        if let Some(extra) = call.extra_content.as_ref().filter(|_| own) {
            encoded["extra_content"] = extra.clone();
        } else if quirks.signature_on_every_call && number == 0 {
            encoded["extra_content"] = json!({"google": {"thought_signature": NO_SIGNATURE}});
        }
        encoded
    });
    if !answer.calls.is_empty() {
        message["tool_calls"] = calls.collect();
    }
    if quirks.reasoning_on_every_answer {
        // Kimi takes an empty one for none.
        message["reasoning_content"] = " ".into();
    }
    if own && !quirks.no_reasoning_back {
        for (field, value) in &answer.reasoning {
            message[field] = value.clone();
        }
    }
    message
}
