//! An agent's questions, which arrive as a JSON schema of a form.

use berth_model::{Choice, Question};
use serde_json::{Map, Value};

pub fn questions(schema: &Value) -> Vec<Question> {
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let fields = schema["properties"].as_object().into_iter().flatten();
    fields
        .map(|(id, field)| {
            let multiple = field["type"] == "array";
            Question {
                id: id.clone(),
                title: field["title"].as_str().unwrap_or(id).into(),
                description: field["description"].as_str().unwrap_or_default().into(),
                choices: choices(if multiple { &field["items"] } else { field }),
                multiple,
                required: required.iter().any(|name| name == id),
            }
        })
        .collect()
}

/// The replies, with the types that the schema asks for.
pub fn content(schema: &Value, replies: Vec<(String, Vec<String>)>) -> Map<String, Value> {
    let typed = |(id, mut values): (String, Vec<String>)| {
        values.retain(|value| !value.trim().is_empty());
        let first = values.first()?;
        let value = match schema["properties"].get(&id)?["type"].as_str() {
            Some("array") => values.into(),
            Some("boolean") => (first == "true").into(),
            // What is not a number goes as it was typed, for the agent to object to.
            Some("number" | "integer") => first
                .trim()
                .parse()
                .map_or_else(|_| first.as_str().into(), Value::Number),
            _ => first.as_str().into(),
        };
        Some((id, value))
    };
    replies.into_iter().filter_map(typed).collect()
}

fn choices(field: &Value) -> Vec<Choice> {
    let choice = |id: &str, name: &str, description: &str| Choice {
        id: id.into(),
        name: name.into(),
        description: description.into(),
    };
    if field["type"] == "boolean" {
        return vec![choice("true", "Yes", ""), choice("false", "No", "")];
    }
    let entries = ["oneOf", "anyOf", "enum"]
        .iter()
        .find_map(|key| field[key].as_array());
    entries
        .into_iter()
        .flatten()
        .filter_map(|entry| {
            let id = entry.as_str().or(entry["const"].as_str())?;
            let description = entry["description"].as_str().unwrap_or_default();
            Some(choice(
                id,
                entry["title"].as_str().unwrap_or(id),
                description,
            ))
        })
        .collect()
}
