use serde_json::{Value, json};

use super::{any_value, portable};

/// What becomes of `schema` as a tool's argument.
fn argument(schema: Value) -> Value {
    let definitions = json!({
        "Colour": {"type": "string", "enum": ["red"], "description": "Inner."},
        "Tree": {"type": "object", "properties": {"child": {"$ref": "#/$defs/Tree"}}},
    });
    portable(&json!({"properties": {"a": schema}, "$defs": definitions}))["properties"]["a"].take()
}

#[test]
fn arguments_lose_what_services_refuse() {
    let string = || json!({"type": "string"});
    let told = |kind: &str, words: &str| json!({"type": kind, "description": words});
    let cases = [
        (
            json!({"$ref": "#/$defs/Colour", "description": "Outer."}),
            json!({"type": "string", "enum": ["red"], "description": "Outer."}),
        ),
        (
            json!({"allOf": [{"$ref": "#/$defs/Tree"}]}),
            json!({"type": "object", "properties": {"child": {"type": "object"}}}),
        ),
        (json!({"$ref": "other.json#/a"}), any_value()),
        (json!(true), any_value()),
        (json!({"type": "dict"}), any_value()),
        (json!({"type": "STRING", "required": true}), string()),
        (
            json!({"anyOf": [string(), {"type": "null"}], "default": null}),
            string(),
        ),
        (
            json!({"type": ["string", "null"]}),
            told("string", "(or null)"),
        ),
        (
            json!({"type": ["string", "integer"]}),
            json!({"anyOf": [string(), {"type": "integer"}]}),
        ),
        (
            json!({"type": "string", "oneOf": [{"const": "x"}, {"minLength": 2}]}),
            json!({"anyOf": [{"type": "string", "enum": ["x"]}, told("string", "(minLength: 2)")]}),
        ),
        (
            json!({"type": "integer", "enum": [1, 2]}),
            told("integer", "(enum: [1,2])"),
        ),
        (
            json!({"type": "string", "format": "uri", "pattern": "a", "maxLength": 9999, "x-y": 1}),
            told(
                "string",
                r#"(format: "uri") (pattern: "a") (maxLength: 9999)"#,
            ),
        ),
        (
            json!({"type": "array"}),
            json!({"type": "array", "items": any_value()}),
        ),
        (
            json!({"items": [string(), {"type": "number"}]}),
            json!({"type": "array", "items": {"anyOf": [string(), {"type": "number"}]}}),
        ),
        (
            json!({"properties": {"pattern": string()}, "required": ["pattern", "gone", "pattern"]}),
            json!({"type": "object", "properties": {"pattern": string()}, "required": ["pattern"]}),
        ),
    ];
    for (schema, expected) in cases {
        assert_eq!(argument(schema.clone()), expected, "{schema}");
    }
}

#[test]
fn the_top_is_always_an_object_with_properties() {
    let empty = json!({"type": "object", "properties": {}});
    for schema in [
        json!({}),
        json!({"$schema": "x", "type": "object", "properties": null, "required": null}),
        json!({"$ref": "#"}),
    ] {
        assert_eq!(portable(&schema), empty, "{schema}");
    }
    let branch = |name: &str| json!({"properties": {name: {"type": "string"}}, "required": [name]});
    assert_eq!(
        portable(&json!({"type": "object", "oneOf": [branch("a"), branch("b")]})),
        json!({"type": "object", "properties": {"a": {"type": "string"}, "b": {"type": "string"}}})
    );
}

#[test]
fn definitions_that_multiply_stay_small() {
    let level = |number: u32| {
        let next = json!({"$ref": format!("#/$defs/{}", number + 1)});
        let properties = json!({"a": next, "b": next, "c": next});
        let level = json!({"type": "object", "properties": properties});
        (number.to_string(), level)
    };
    let schema = json!({"$ref": "#/$defs/0", "$defs": Value::from_iter((0..40).map(level))});
    assert!(portable(&schema).to_string().len() < 50_000);
}
