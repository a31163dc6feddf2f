//! An agent's questions, which arrive as a JSON schema of a form.

use std::collections::BTreeMap;

use agent_client_protocol::v1::schema::ElicitationContentValue;
use berth_model::{Choice, Question};
use serde_json::{Number, Value};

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
pub fn content(
    schema: &Value,
    replies: Vec<(String, Vec<String>)>,
) -> BTreeMap<String, ElicitationContentValue> {
    use ElicitationContentValue as Content;

    let typed = |(id, mut values): (String, Vec<String>)| {
        values.retain(|value| !value.trim().is_empty());
        let first = values.first()?.clone();
        let value = match schema["properties"].get(&id)?["type"].as_str() {
            Some("array") => Content::StringArray(values),
            Some("boolean") => Content::Boolean(first == "true"),
            // What is not a number goes as it was typed, for the agent to object to.
            Some("number" | "integer") => (first.trim().parse::<Number>().ok())
                .and_then(|number| serde_json::from_value(number.into()).ok())
                .unwrap_or(Content::String(first)),
            _ => Content::String(first),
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
