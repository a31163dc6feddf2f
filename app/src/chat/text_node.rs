//! A text node that grows by appending. Replacing its text, as a `String` view does, would clear
//! what the reader has selected in it.

use leptos::tachys::{
    html::attribute::{Attribute, any_attribute::AnyAttribute},
    hydration::Cursor,
    renderer::types::{Element, Node, Text},
    view::{Mountable, Position, PositionState, Render, RenderHtml, add_attr::AddAnyAttr},
};
use wasm_bindgen::JsCast;

pub struct TextNode(pub String);

pub struct Shown {
    node: Text,
    text: String,
}

impl Render for TextNode {
    type State = Shown;

    fn build(self) -> Shown {
        let node = leptos::prelude::document().create_text_node(&self.0);
        Shown { node, text: self.0 }
    }

    fn rebuild(self, shown: &mut Shown) {
        match self.0.strip_prefix(&shown.text) {
            Some("") => {}
            // The server writes an empty text as a space, which must not stay.
            Some(more) if !shown.text.is_empty() => _ = shown.node.append_data(more),
            _ => shown.node.set_data(&self.0),
        }
        shown.text = self.0;
    }
}

impl RenderHtml for TextNode {
    type AsyncOutput = Self;
    type Owned = Self;

    const MIN_LENGTH: usize = 0;

    fn dry_resolve(&mut self) {}

    async fn resolve(self) -> Self {
        self
    }

    fn to_html_with_buf(
        self,
        html: &mut String,
        position: &mut Position,
        escape: bool,
        mark_branches: bool,
        attributes: Vec<AnyAttribute>,
    ) {
        // The HTML parser drops NUL, and with it a node that holds nothing else.
        let text = self.0.replace('\0', "\u{fffd}");
        text.to_html_with_buf(html, position, escape, mark_branches, attributes);
    }

    fn hydrate<const FROM_SERVER: bool>(self, cursor: &Cursor, position: &PositionState) -> Shown {
        self.0.as_str().hydrate::<FROM_SERVER>(cursor, position);
        Shown {
            node: cursor.current().unchecked_into(),
            text: self.0,
        }
    }

    fn into_owned(self) -> Self {
        self
    }
}

impl AddAnyAttr for TextNode {
    type Output<Added: Attribute> = Self;

    fn add_any_attr<Added: Attribute>(self, _: Added) -> Self {
        self
    }
}

impl Mountable for Shown {
    fn unmount(&mut self) {
        self.node.unmount();
    }

    fn mount(&mut self, parent: &Element, marker: Option<&Node>) {
        self.node.mount(parent, marker);
    }

    fn insert_before_this(&self, child: &mut dyn Mountable) -> bool {
        self.node.insert_before_this(child)
    }

    fn elements(&self) -> Vec<Element> {
        Vec::new()
    }
}
