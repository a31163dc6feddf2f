//! A request in OpenAI's Responses. Nothing is stored at the service, so reasoning travels with the
//! conversation, encrypted.

mod reader;

pub use reader::Items;
use serde_json::{Value, json};

use super::request::{Dialect, Entry, Request, with_lists};
use crate::message::Message;

pub fn body(request: &Request, dialect: &Dialect, entries: &[Entry]) -> String {
    let quirks = dialect.quirks;
    let mut settings = json!({
        "model": dialect.model, "stream": true, "store": false, "instructions": request.system,
    });
    // A model may reason though no level is named.
    if !quirks.no_encrypted_reasoning {
        settings["include"] = json!(["reasoning.encrypted_content"]);
    }
    if let Some(effort) = request.effort {
        settings["reasoning"] = json!({"effort": effort});
        if !quirks.no_summaries {
            settings["reasoning"]["summary"] = "auto".into();
        }
    }
    if let Some(key) = request.cache_key.filter(|_| !quirks.no_cache_key) {
        settings["prompt_cache_key"] = key.into();
    }
    // Here a tool is strict unless it says otherwise, which makes every argument required.
    let tools = Vec::from_iter(request.tools.iter().map(|tool| {
        let (heading, schema) = (&tool.heading, &tool.schema);
        format!(r#"{{"type":"function",{heading},"parameters":{schema},"strict":false}}"#)
    }));
    let tools = tools.iter().map(String::as_str).collect();
    let input = entries.iter().map(|entry| &*entry.json);
    let input = input.filter(|json| !json.is_empty()).collect();
    with_lists(&settings, [("tools", tools), ("input", input)])
}

pub fn encode(dialect: &Dialect, earlier: &[Message], message: &Message) -> Vec<Value> {
    match message {
        Message::User(input) => {
            let (text, images) = dialect.content(input);
            let image = |url| json!({"type": "input_image", "image_url": url, "detail": "auto"});
            let mut content = vec![json!({"type": "input_text", "text": text})];
            content.extend(images.iter().map(image));
            vec![json!({"type": "message", "role": "user", "content": content})]
        }
        Message::Assistant(answer) if dialect.wrote(answer) && !answer.blocks.is_empty() => {
            answer.blocks.clone()
        }
        Message::Assistant(answer) => {
            let text = (!answer.text.is_empty())
                .then(|| json!({"type": "message", "role": "assistant", "content": answer.text}));
            let calls = answer.calls.iter().enumerate().map(|(number, call)| {
                json!({
                    "type": "function_call",
                    "call_id": dialect.call_id(answer, earlier.len(), number),
                    "name": call.sound_name(),
                    "arguments": call.sound_arguments(),
                })
            });
            text.into_iter().chain(calls).collect()
        }
        Message::Tool { call, text } => {
            let id = dialect.result_id(earlier, call);
            vec![json!({"type": "function_call_output", "call_id": id, "output": text})]
        }
    }
}
