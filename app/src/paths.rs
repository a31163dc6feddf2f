//! Berth may be served below a path, such as `/berth`. Every address that a page hands to the browser
//! goes through [`at`]. The router adds the prefix by itself.

use std::{fmt::Display, sync::OnceLock};

static BASE: OnceLock<String> = OnceLock::new();

/// The server calls this before it renders anything. `base` is empty, or has no slash at its end.
pub fn set_base(base: &str) {
    BASE.get_or_init(|| base.to_owned());
}

pub fn base() -> &'static str {
    BASE.get_or_init(|| {
        let html = cfg!(feature = "hydrate")
            .then(leptos::prelude::document)
            .and_then(|page| page.document_element());
        html.and_then(|html| html.get_attribute("data-base"))
            .unwrap_or_default()
    })
}

pub fn at(path: impl Display) -> String {
    format!("{}{path}", base())
}

/// The reverse of [`at`].
pub fn below_base(path: &str) -> &str {
    path.strip_prefix(base()).unwrap_or(path)
}
