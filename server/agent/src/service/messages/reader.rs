//! Reading a reply in Messages.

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
pub struct Blocks(BTreeMap<u64, Block>);

struct Block {
    /// An object.
    fields: Value,
    /// A call's input, as far as it has streamed.
    input: String,
}

impl Reader for Blocks {
    fn take(&mut self, event: &Value, draft: &mut Draft) -> Result<(), Failure> {
        let index = event["index"].as_u64();
        match event["type"].as_str() {
            Some("content_block_start") => self.start(index, &event["content_block"], draft),
            Some("content_block_delta") => self.extend(index, &event["delta"], draft),
            Some("message_delta") => draft.finish = finish(&event["delta"]).or(draft.finish),
            Some("message_stop") => draft.finish = draft.finish.or(Some(Finish::Whole)),
            Some("message") => {
                for block in listed(&event["content"]) {
                    self.start(None, block, draft);
                }
                draft.finish = finish(event);
            }
            _ if !event["error"].is_null() => return Err(Failure::of_event(event)),
            _ => {}
        }
        Ok(())
    }

    fn finish(self: Box<Self>, draft: &mut Draft) {
        let mut blocks = Vec::new();
        for Block { mut fields, input } in self.0.into_values() {
            if fields["type"] == "tool_use" {
                let input = match input.as_str() {
                    "" => arguments(&fields["input"]),
                    _ => input,
                };
                fields["input"] = serde_json::from_str(&input).unwrap_or_default();
                draft.message.calls.push(Call {
                    id: filled(&fields["id"]).unwrap_or_default().into(),
                    name: filled(&fields["name"]).unwrap_or_default().into(),
                    arguments: input,
                    extra_content: None,
                });
            }
            // Anthropic sends blank text, and refuses it in a request.
            if !(fields["text"].as_str()).is_some_and(|text| text.trim().is_empty()) {
                blocks.push(fields);
            }
        }
        let is_thinking =
            |block: &Value| block["type"] == "thinking" || block["type"] == "redacted_thinking";
        if blocks.iter().any(is_thinking) && !blocks.last().is_some_and(is_thinking) {
            draft.message.blocks = blocks;
        }
    }
}

impl Blocks {
    fn start(&mut self, index: Option<u64>, fields: &Value, draft: &mut Draft) {
        if !fields.is_object() {
            return;
        }
        draft.text(&fields["text"]);
        draft.thought(&fields["thinking"]);
        let block = Block {
            fields: fields.clone(),
            input: String::new(),
        };
        // Some compatible servers give every block the same index.
        let index = index.filter(|index| !self.0.contains_key(index));
        self.0.insert(index.unwrap_or(self.next_index()), block);
    }

    fn next_index(&self) -> u64 {
        let last = self.0.keys().next_back();
        last.map_or(0, |last| last.saturating_add(1))
    }

    fn extend(&mut self, index: Option<u64>, delta: &Value, draft: &mut Draft) {
        draft.text(&delta["text"]);
        draft.thought(&delta["thinking"]);
        let kinds = [
            ("text", "text"),
            ("thinking", "thinking"),
            ("signature", "thinking"),
            ("partial_json", "tool_use"),
        ];
        for (field, kind) in kinds {
            let Some(piece) = filled(&delta[field]) else {
                continue;
            };
            let block = self.open(index, kind);
            match field {
                "partial_json" => block.input += piece,
                _ => append(&mut block.fields[field], piece),
            }
        }
    }

    /// The block of this kind that a piece belongs to, which a loose server may not have begun.
    fn open(&mut self, index: Option<u64>, kind: &str) -> &mut Block {
        let last = self.0.keys().next_back().copied();
        let fits = |at: &u64| self.0.get(at).is_some_and(|it| it.fields["type"] == kind);
        // Where indexes repeat, the first call of that index has all its input already.
        let is_whole = |at: &u64| {
            Some(*at) != last && serde_json::from_str::<Value>(&self.0[at].input).is_ok()
        };
        let found = index.filter(|at| fits(at) && !is_whole(at));
        let place = found.or(last.filter(fits)).unwrap_or(self.next_index());
        self.0.entry(place).or_insert_with(|| Block {
            fields: json!({"type": kind}),
            input: String::new(),
        })
    }
}

fn finish(holder: &Value) -> Option<Finish> {
    Some(match filled(&holder["stop_reason"])? {
        "max_tokens" | "model_context_window_exceeded" => Finish::Cut,
        "refusal" => Finish::Refused,
        _ => Finish::Whole,
    })
}
