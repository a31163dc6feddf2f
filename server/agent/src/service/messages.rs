//! A request in Anthropic's Messages.

mod reader;

pub use reader::Blocks;
use serde_json::{Value, json};

use super::request::{Dialect, Entry, Request, mark_cached, with_lists};
use crate::{Model, message::Message};

pub const VERSION: &str = "2023-06-01";
const SMALLEST_BUDGET: u64 = 1_024;

pub fn body(request: &Request, model: &Model, dialect: &Dialect, entries: &[Entry]) -> String {
    // The limit is required. A fifth of the context is what compaction keeps free.
    let most = (model.context_size / 5).clamp(8_192, 64_000) >> dialect.quirks.output_halvings;
    let mut system = json!({"type": "text", "text": request.system});
    if request.marks_cache(dialect) {
        mark_cached(&mut system);
    }
    let mut settings =
        json!({"model": dialect.model, "stream": true, "max_tokens": most, "system": [system]});
    match request.effort {
        None | Some("none" | "off") => {}
        Some(effort) if !dialect.quirks.thinking_budget => {
            // Newer models show no thoughts unless asked.
            settings["thinking"] = json!({"type": "adaptive", "display": "summarized"});
            settings["output_config"] = json!({"effort": effort});
        }
        Some(_) if turn_began_without_thinking(request.messages, dialect) => {}
        Some(effort) => {
            let budget = budget(effort).min(most / 4 * 3).max(SMALLEST_BUDGET);
            settings["thinking"] = json!({"type": "enabled", "budget_tokens": budget});
        }
    }
    let tools = Vec::from_iter(request.tools.iter().map(|tool| {
        let (heading, schema) = (&tool.heading, &tool.schema);
        format!(r#"{{{heading},"input_schema":{schema}}}"#)
    }));
    // The results of one answer's calls must share a message, and roles must alternate.
    let runs = entries.chunk_by(|one, next| one.message.is_answer() == next.message.is_answer());
    let messages = Vec::from_iter(runs.filter_map(|run| {
        let role = match run[0].message.is_answer() {
            true => "assistant",
            false => "user",
        };
        let blocks = run.iter().map(|entry| &*entry.json);
        let blocks = Vec::from_iter(blocks.filter(|json| !json.is_empty())).join(",");
        (!blocks.is_empty()).then(|| format!(r#"{{"role":"{role}","content":[{blocks}]}}"#))
    }));
    let [tools, messages] = [&tools, &messages].map(|it| it.iter().map(String::as_str).collect());
    with_lists(&settings, [("tools", tools), ("messages", messages)])
}

fn budget(effort: &str) -> u64 {
    match effort {
        "minimal" => SMALLEST_BUDGET,
        "low" => 4_000,
        "high" => 20_000,
        "xhigh" | "max" => 32_000,
        _ => 10_000,
    }
}

/// With a budget, Anthropic refuses to begin thinking between the calls of a turn.
fn turn_began_without_thinking(messages: &[Message], dialect: &Dialect) -> bool {
    let answers = messages.iter().rev().filter_map(|message| match message {
        Message::Assistant(answer) => Some(answer),
        Message::User(_) | Message::Tool { .. } => None,
    });
    let first = answers.take_while(|it| !it.calls.is_empty()).last();
    first.is_some_and(|answer| !dialect.wrote(answer) || answer.blocks.is_empty())
}

/// Returns content blocks.
pub fn encode(
    dialect: &Dialect,
    earlier: &[Message],
    message: &Message,
    marked: bool,
) -> Vec<Value> {
    let mut blocks = match message {
        Message::User(input) => {
            let (text, images) = dialect.content(input);
            let images = images.iter().filter_map(|url| image(url));
            images
                .chain([json!({"type": "text", "text": text})])
                .collect()
        }
        Message::Assistant(answer) if dialect.wrote(answer) && !answer.blocks.is_empty() => {
            answer.blocks.clone()
        }
        Message::Assistant(answer) => {
            let text = (!answer.text.trim().is_empty())
                .then(|| json!({"type": "text", "text": answer.text}));
            let calls = answer.calls.iter().enumerate().map(|(number, call)| {
                let input: Value = serde_json::from_str(call.sound_arguments()).unwrap_or_default();
                let id = dialect.call_id(answer, earlier.len(), number);
                json!({"type": "tool_use", "id": id, "name": call.sound_name(), "input": input})
            });
            text.into_iter().chain(calls).collect()
        }
        Message::Tool { call, text } => {
            let id = dialect.result_id(earlier, call);
            vec![json!({"type": "tool_result", "tool_use_id": id, "content": text})]
        }
    };
    if let Some(last) = blocks.last_mut().filter(|_| marked) {
        mark_cached(last);
    }
    blocks
}

fn image(url: &str) -> Option<Value> {
    let (kind, data) = url.strip_prefix("data:")?.split_once(";base64,")?;
    Some(json!({"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}))
}
