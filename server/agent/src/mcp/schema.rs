//! An MCP tool's schema, in the small part of JSON Schema that model services agree on. The MCP
//! server still checks the arguments against its own.

use serde_json::{Map, Value, json};

type Schema = Map<String, Value>;

/// Each use of a definition copies it, so a small schema could otherwise grow without bounds.
const MOST_REFERENCES: usize = 200;
const DEEPEST: usize = 16;
const TYPES: [&str; 6] = ["string", "number", "integer", "boolean", "array", "object"];
/// Told in the description instead: llama.cpp fails to build a grammar from patterns and large
/// bounds, and Gemini refuses most formats and an enum of anything but words.
const TOLD: [&str; 12] = [
    "enum",
    "default",
    "format",
    "pattern",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
];

pub fn portable(root: &Value) -> Value {
    let mut walk = Walk {
        root,
        open: vec!["#".into()],
        references: 0,
    };
    let mut schema = walk.flattened(root, 0);
    // OpenAI and Anthropic take no choice at the top, so all branches' arguments become optional.
    for branch in take_branches(&mut schema) {
        let mut branch = walk.flattened(&branch, 1);
        branch.retain(|key, _| key == "properties");
        merge(&mut schema, branch);
    }
    walk.open.truncate(1);
    let mut portable = walk.typed(&schema, "object", 0);
    portable.entry("properties").or_insert(json!({}));
    portable.into()
}

struct Walk<'a> {
    root: &'a Value,
    /// The references that lead here.
    open: Vec<String>,
    references: usize,
}

impl Walk<'_> {
    /// With one type, or with `anyOf` and none: Kimi refuses both together, and neither.
    fn convert(&mut self, schema: &Value, depth: usize) -> Value {
        let outside = self.open.len();
        let mut schema = self.flattened(schema, depth);
        if depth >= DEEPEST {
            schema.retain(|key, _| key == "type" || key == "description");
        }
        let mut branches = take_branches(&mut schema);
        let offered = branches.len();
        branches.retain(|branch| branch["type"] != "null");
        let mut is_nullable = branches.len() < offered;
        is_nullable |= names(schema.get("type")).contains(&"null");
        if let Some(only) = schema.remove("const") {
            schema.insert("enum".into(), json!([only]));
        }
        let words = schema.get("enum").and_then(Value::as_array);
        let words = words.filter(|words| {
            let is_word = |word: &Value| word.as_str().is_some_and(|word| !word.is_empty());
            !words.is_empty() && words.iter().all(is_word)
        });
        let words = words.cloned();
        if words.is_some() {
            schema.remove("enum");
        }

        let mut choices = Vec::new();
        // A branch that only names required arguments adds nothing to an object's own.
        if schema.contains_key("properties") || branches.is_empty() {
            for kind in types(&schema, words.is_some()) {
                let mut choice = self.typed(&schema, kind, depth);
                if let Some(words) = words.as_ref().filter(|_| kind == "string") {
                    choice.insert("enum".into(), json!(words));
                }
                choices.push(choice.into());
            }
        } else {
            for mut branch in branches {
                if let (Some(fields), Some(kind)) = (branch.as_object_mut(), schema.get("type")) {
                    fields.entry("type").or_insert(kind.clone());
                }
                let mut choice = self.convert(&branch, depth + 1);
                match choice.get_mut("anyOf").and_then(Value::as_array_mut) {
                    Some(nested) => choices.append(nested),
                    None => choices.push(choice),
                }
            }
        }
        self.open.truncate(outside);
        let mut converted = match choices.len() {
            0 => any_value(),
            1 => choices.remove(0),
            _ => json!({"anyOf": choices}),
        };
        let description = description(&schema, &converted["description"], is_nullable);
        if !description.is_empty() {
            converted["description"] = description.into();
        }
        converted
    }

    /// Without `$ref` and `allOf`. A definition inside itself keeps only its type.
    fn flattened(&mut self, schema: &Value, depth: usize) -> Schema {
        let mut schema = schema.as_object().cloned().unwrap_or_default();
        if let Some(Value::String(reference)) = schema.remove("$ref") {
            let root = self.root;
            let target = reference.strip_prefix('#').and_then(|at| root.pointer(at));
            let target = target.unwrap_or(&Value::Null);
            self.references += 1;
            if self.open.contains(&reference) || self.references > MOST_REFERENCES {
                schema.entry("type").or_insert(target["type"].clone());
            } else {
                self.open.push(reference);
                merge(&mut schema, self.flattened(target, depth));
            }
        }
        if let Some(Value::Array(parts)) = schema.remove("allOf").filter(|_| depth < DEEPEST) {
            for part in parts {
                merge(&mut schema, self.flattened(&part, depth + 1));
            }
        }
        schema
    }

    fn typed(&mut self, schema: &Schema, kind: &str, depth: usize) -> Schema {
        let mut typed = Schema::from_iter([("type".into(), kind.into())]);
        if kind == "array" {
            // OpenAI and Gemini refuse a list without `items`, and a tuple.
            let items = match schema.get("prefixItems").or(schema.get("items")) {
                Some(Value::Array(tuple)) => self.convert(&json!({"anyOf": tuple}), depth + 1),
                Some(items) => self.convert(items, depth + 1),
                None => any_value(),
            };
            typed.insert("items".into(), items);
        }
        if kind != "object" {
            return typed;
        }
        if let Some(Value::Object(properties)) = schema.get("properties") {
            let mut required = names(schema.get("required"));
            required.retain(|name| properties.contains_key(*name));
            required.sort_unstable();
            required.dedup();
            if !required.is_empty() {
                typed.insert("required".into(), required.into());
            }
            let properties = properties.iter();
            let properties = properties.map(|(name, it)| (name, self.convert(it, depth + 1)));
            typed.insert("properties".into(), properties.collect());
        }
        let others = match schema.get("additionalProperties") {
            Some(Value::Object(others)) if !others.is_empty() => {
                self.convert(&json!(others), depth + 1)
            }
            Some(Value::Object(_) | Value::Bool(true)) => true.into(),
            _ => return typed,
        };
        typed.insert("additionalProperties".into(), others);
        typed
    }
}

/// What `schema` says itself comes first.
fn merge(schema: &mut Schema, other: Schema) {
    for (key, value) in other {
        match (schema.get_mut(&key), value) {
            (Some(Value::Object(own)), Value::Object(more)) if key == "properties" => {
                for (name, property) in more {
                    own.entry(name).or_insert(property);
                }
            }
            (Some(Value::Array(own)), Value::Array(more)) if key == "required" => own.extend(more),
            (Some(_), _) => {}
            (None, value) => drop(schema.insert(key, value)),
        }
    }
}

fn take_branches(schema: &mut Schema) -> Vec<Value> {
    let lists = ["anyOf", "oneOf"].map(|key| match schema.remove(key) {
        Some(Value::Array(branches)) => branches,
        _ => Vec::new(),
    });
    lists.concat()
}

/// A string, or the strings of a list.
fn names(value: Option<&Value>) -> Vec<&str> {
    match value {
        Some(Value::Array(names)) => names.iter().filter_map(Value::as_str).collect(),
        other => Vec::from_iter(other.and_then(Value::as_str)),
    }
}

/// Those that the schema names, or else the one that its other keywords imply.
fn types(schema: &Schema, has_words: bool) -> Vec<&'static str> {
    let named = names(schema.get("type"));
    let is_named = |kind: &&str| named.iter().any(|name| name.eq_ignore_ascii_case(kind));
    let known = Vec::from_iter(TYPES.into_iter().filter(is_named));
    match known.is_empty() {
        false => known,
        true if has_words => vec!["string"],
        true if schema.contains_key("properties") => vec!["object"],
        true if schema.contains_key("items") => vec!["array"],
        true => Vec::new(),
    }
}

fn any_value() -> Value {
    let single = ["string", "number", "boolean", "object"].map(|kind| json!({"type": kind}));
    let list = json!({"type": "array", "items": {"anyOf": single}});
    json!({"anyOf": Vec::from_iter(single.into_iter().chain([list]))})
}

/// `inner` is the description of the schema's only branch.
fn description(schema: &Schema, inner: &Value, is_nullable: bool) -> String {
    let own = schema.get("description").and_then(Value::as_str);
    let mut parts = Vec::from_iter(
        [own, inner.as_str()]
            .into_iter()
            .flatten()
            .map(String::from),
    );
    let told = TOLD.iter().filter_map(|key| Some((key, schema.get(*key)?)));
    let told = told.filter(|(_, value)| !value.is_null());
    parts.extend(told.map(|(key, value)| format!("({key}: {value})")));
    // Where null is the default, leaving the argument out says the same.
    if is_nullable && schema.get("default") != Some(&Value::Null) {
        parts.push("(or null)".into());
    }
    parts.join(" ")
}

#[cfg(test)]
mod tests;
