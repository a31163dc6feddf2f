//! The browser's local storage, which may be switched off or full.

use leptos::prelude::window;
use serde::{Serialize, de::DeserializeOwned};
use web_sys::Storage;

/// Begins the key of a user's choice to be notified, which outlasts their login.
pub const PUSH: &str = "berth.push.";

fn storage() -> Option<Storage> {
    window().local_storage().ok().flatten()
}

pub fn read(key: &str) -> Option<String> {
    storage()?.get_item(key).ok().flatten()
}

/// `None` removes the key. Returns whether it worked.
pub fn write(key: &str, value: Option<&str>) -> bool {
    storage().is_some_and(|storage| match value {
        Some(value) => storage.set_item(key, value).is_ok(),
        None => storage.remove_item(key).is_ok(),
    })
}

/// Empty for what is missing or cannot be read.
pub fn read_list<T: DeserializeOwned>(key: &str) -> Vec<T> {
    serde_json::from_str(&read(key).unwrap_or_default()).unwrap_or_default()
}

/// An empty list removes the key. Returns whether it worked.
pub fn write_list<T: Serialize>(key: &str, list: &[T]) -> bool {
    let json = serde_json::to_string(list).ok();
    write(key, json.filter(|_| !list.is_empty()).as_deref())
}

fn keys() -> Vec<String> {
    let all = |storage: Storage| {
        Vec::from_iter(
            (0..storage.length().unwrap_or(0)).filter_map(|index| storage.key(index).ok()?),
        )
    };
    storage().map(all).unwrap_or_default()
}

/// Moves each value for whose key there is a new one.
pub fn rename(new_key: impl Fn(&str) -> Option<String>) {
    for key in keys() {
        if new_key(&key).is_some_and(|new| write(&new, read(&key).as_deref())) {
            write(&key, None);
        }
    }
}

/// Removes drafts and all else that the browser's next user should not find, and returns it.
pub fn take_private() -> Vec<(String, String)> {
    let keys = keys()
        .into_iter()
        .filter(|key| key.starts_with("berth.") && !key.starts_with(PUSH));
    let taken: Vec<_> = keys
        .filter_map(|key| read(&key).map(|value| (key, value)))
        .collect();
    for (key, _) in &taken {
        write(key, None);
    }
    taken
}

pub fn put_back(taken: Vec<(String, String)>) {
    for (key, value) in taken {
        write(&key, Some(&value));
    }
}
