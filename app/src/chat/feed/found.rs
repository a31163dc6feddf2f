//! Marks a search's match and brings it into view. The words are painted with the CSS highlight
//! API, which leaves the message's own nodes alone.

use berth_model::Seq;
use js_sys::JsString;
use leptos::prelude::document;
use wasm_bindgen::prelude::*;
use web_sys::{DomRect, Element, Node};

use super::scroll::Scroll;

/// Both the message's class and the highlight's name.
const FOUND: &str = "found";

#[wasm_bindgen]
extern "C" {
    type Range;

    #[wasm_bindgen(constructor)]
    fn new() -> Range;

    #[wasm_bindgen(method, js_name = setStart)]
    fn set_start(this: &Range, node: &Node, offset: u32);

    #[wasm_bindgen(method, js_name = setEnd)]
    fn set_end(this: &Range, node: &Node, offset: u32);

    #[wasm_bindgen(method, js_name = getBoundingClientRect)]
    fn bounds(this: &Range) -> DomRect;

    type Highlight;

    /// It fails in a browser without the API, where the message's own mark has to do.
    #[wasm_bindgen(constructor, catch)]
    fn new(range: &Range) -> Result<Highlight, JsValue>;

    #[wasm_bindgen(js_namespace = ["CSS", "highlights"], js_name = set)]
    fn paint(name: &str, highlight: &Highlight);

    #[wasm_bindgen(js_namespace = ["CSS", "highlights"], js_name = delete, catch)]
    fn erase(name: &str) -> Result<bool, JsValue>;
}

pub fn message(entry: Seq) -> Option<Element> {
    let found = document().query_selector(&format!("[data-entry='{entry}']"));
    found.ok().flatten()
}

pub fn unmark() {
    if let Ok(Some(marked)) = document().query_selector(".message.found") {
        _ = marked.class_list().remove_1(FOUND);
        _ = erase(FOUND);
    }
}

pub fn mark(entry: Seq, text: &str, scroll: Scroll) {
    unmark();
    let Some(message) = message(entry) else {
        return;
    };
    _ = message.class_list().add_1(FOUND);
    let range = match message.query_selector(".bubble > p, .markdown") {
        Ok(Some(words)) if !text.is_empty() => find(&words, text),
        _ => None,
    };
    if let Some(Ok(highlight)) = range.as_ref().map(Highlight::new) {
        paint(FOUND, &highlight);
    }
    let bounds = range.map_or(message.get_bounding_client_rect(), |range| range.bounds());
    scroll.reveal(bounds.top());
}

fn find(node: &Node, text: &str) -> Option<Range> {
    if node.node_type() != Node::TEXT_NODE {
        let mut children = std::iter::successors(node.first_child(), Node::next_sibling);
        return children.find_map(|child| find(&child, text));
    }
    // A range counts UTF-16 units, as the browser's own strings do.
    let start = JsString::from(node.node_value()?).index_of(text, 0);
    let range = Range::new();
    let start = u32::try_from(start).ok()?;
    range.set_start(node, start);
    range.set_end(node, start + JsString::from(text).length());
    Some(range)
}
