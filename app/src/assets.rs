//! Addresses of the embedded files. They hold a hash of the contents, which the browser half cannot
//! know of itself, so the page tells it.

use std::sync::OnceLock;

static ROOT: OnceLock<String> = OnceLock::new();

/// The server calls this before it renders anything. `root` includes the base path.
pub fn set_root(root: &str) {
    ROOT.get_or_init(|| root.to_owned());
}

pub fn url(file: &str) -> String {
    let root = ROOT.get_or_init(|| {
        let html = leptos::prelude::document().document_element();
        html.and_then(|html| html.get_attribute("data-assets"))
            .unwrap_or_default()
    });
    format!("{root}/{file}")
}
