//! Carries what the server loaded for a page to the browser, inside that page.
//!
//! Leptos numbers its resources in the order in which they are made. That order differs between the
//! server and the browser once one is made inside another's view, so these go by their line of code.

use std::{
    future::ready,
    hash::{DefaultHasher, Hash, Hasher},
    panic::Location,
};

use hydration_context::SerializedDataId;
use leptos::prelude::Owner;
use serde::{Serialize, de::DeserializeOwned};

pub fn write(caller: &Location, value: &impl Serialize) {
    if let (Some(page), Ok(json)) = (
        Owner::current_shared_context(),
        serde_json::to_string(value),
    ) {
        page.write_async(id(caller), Box::pin(ready(json)));
    }
}

/// `None` except during hydration.
pub fn read<T: DeserializeOwned>(caller: &Location) -> Option<T> {
    serde_json::from_str(&Owner::current_shared_context()?.read_data(&id(caller))?).ok()
}

fn id(caller: &Location) -> SerializedDataId {
    let mut hasher = DefaultHasher::new();
    (caller.file(), caller.line()).hash(&mut hasher);
    // The browser uses it as the index of a sparse array.
    SerializedDataId::new((hasher.finish() % (1 << 31)) as usize)
}
