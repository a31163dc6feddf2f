//! Saves only what a form has changed, so that two saves of different fields do not undo each other.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, from_value, to_value};

use crate::{Result, failure::internal};

/// `saved` with the changes from `before`, where the form began, to `edited`. Lacking either, `edited`.
pub fn merged<T: Serialize + DeserializeOwned>(
    before: Option<T>,
    edited: T,
    saved: Option<&T>,
) -> Result<T> {
    let (Some(before), Some(saved)) = (before, saved) else {
        return Ok(edited);
    };
    let merging = || {
        from_value(merge(
            &to_value(before)?,
            to_value(edited)?,
            to_value(saved)?,
        ))
    };
    merging().map_err(internal)
}

fn merge(before: &Value, edited: Value, saved: Value) -> Value {
    match (before, edited, saved) {
        (_, edited, saved) if *before == edited => saved,
        (_, edited, saved) if *before == saved => edited,
        // Other keys mean another variant of an enum.
        (Value::Object(before), Value::Object(edited), Value::Object(mut saved))
            if edited.keys().eq(before.keys()) && saved.keys().eq(before.keys()) =>
        {
            let field = |(key, edited): (String, Value)| {
                let merged = merge(&before[&key], edited, saved[&key].take());
                (key, merged)
            };
            edited.into_iter().map(field).collect()
        }
        (Value::Array(before), Value::Array(mut edited), Value::Array(saved))
            if edited.iter().chain(&saved).all(Value::is_string) =>
        {
            edited.retain(|item| saved.contains(item) || !before.contains(item));
            let added = Vec::from_iter(
                saved
                    .into_iter()
                    .filter(|it| !before.contains(it) && !edited.contains(it)),
            );
            edited.into_iter().chain(added).collect()
        }
        (_, edited, _) => edited,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn each_side_keeps_its_fields_and_list_items() {
        let before = json!({ "name": "a", "hosts": ["x", "y", "z"], "limits": { "cpus": 1, "memory": 1 }, "kind": { "one": 1 } });
        let edited = json!({ "name": "b", "hosts": ["y", "z", "mine"], "limits": { "cpus": 2, "memory": 1 }, "kind": { "two": 1 } });
        let saved = json!({ "name": "a", "hosts": ["x", "y", "theirs"], "limits": { "cpus": 1, "memory": 2 }, "kind": { "one": 2 } });
        assert_eq!(
            super::merge(&before, edited, saved),
            json!({ "name": "b", "hosts": ["y", "mine", "theirs"], "limits": { "cpus": 2, "memory": 2 }, "kind": { "two": 1 } })
        );
    }
}
