//! Markdown as views. No text of the agent's is ever parsed as HTML.

#[cfg(feature = "ssr")]
mod grammar;
mod highlight;

use berth_model::prose::{self, Alignment, Kind, Node, Progress};
use leptos::prelude::*;

use super::{
    file_link::{file_link, linked_file},
    text_node::TextNode,
};
use crate::ui::effect;
pub use highlight::{MAX_CODE_BYTES, Piece, coloured};

pub fn markdown(source: &str) -> AnyView {
    let blocks = prose::parse(source);
    let blocks: Vec<_> = blocks.iter().map(|block| show(&block.node, true)).collect();
    view! { <div class="markdown">{blocks}</div> }.into_any()
}

#[derive(Clone, PartialEq)]
struct Block {
    node: Node,
    settled: bool,
}

/// For a text that only grows while `writing`. `lend` passes it to its argument, and subscribes.
pub fn growing_markdown(
    writing: Memo<bool>,
    lend: impl Fn(&mut dyn FnMut(&str)) + Copy + 'static,
) -> AnyView {
    let blocks = RwSignal::new(Vec::new());
    let progress = StoredValue::new(Progress::default());
    let refresh = move || {
        let writing = writing.get();
        lend(&mut |text| {
            let mut progress = progress.write_value();
            if writing {
                let first = progress.settled;
                let nodes = progress.advance(text);
                replace_from(blocks, first, nodes, progress.settled);
            } else {
                // Once as a whole, since a link may be defined far from where it is used.
                *progress = Progress::default();
                let nodes = prose::parse(text).into_iter().map(|block| block.node);
                replace_from(blocks, 0, nodes.collect(), usize::MAX);
            }
        });
    };
    untrack(refresh);
    effect(refresh);
    let block = |(_, block): (usize, ArcRwSignal<Block>)| {
        move || block.with(|block| show(&block.node, block.settled))
    };
    view! {
        <div class="markdown">
            <For each=move || blocks.get().into_iter().enumerate() key=|(index, _)| *index children=block />
        </div>
    }
    .into_any()
}

fn replace_from(
    blocks: RwSignal<Vec<ArcRwSignal<Block>>>,
    first: usize,
    nodes: Vec<Node>,
    settled: usize,
) {
    blocks.maybe_update(|blocks| {
        let before = blocks.len();
        let after = first + nodes.len();
        blocks.truncate(after);
        for (index, node) in (first..).zip(nodes) {
            let settled = index < settled;
            let block = Block { node, settled };
            match blocks.get(index) {
                Some(shown) if *shown.read_untracked() == block => {}
                Some(shown) => shown.set(block),
                None => blocks.push(ArcRwSignal::new(block)),
            }
        }
        before != after
    });
}

fn show(node: &Node, settled: bool) -> AnyView {
    let (kind, children) = match node {
        Node::Text(text) => return TextNode(text.clone()).into_any(),
        Node::Element(kind, children) => (kind, children),
    };
    let mut inner: Vec<_> = children.iter().map(|child| show(child, settled)).collect();
    match kind {
        Kind::Paragraph => view! { <p dir="auto">{inner}</p> }.into_any(),
        // The page's own title is the first level.
        Kind::Heading(1) => view! { <h2>{inner}</h2> }.into_any(),
        Kind::Heading(2) => view! { <h3>{inner}</h3> }.into_any(),
        Kind::Heading(_) => view! { <h4>{inner}</h4> }.into_any(),
        Kind::Quote => view! { <blockquote>{inner}</blockquote> }.into_any(),
        Kind::CodeBlock { language } => {
            let code = match children.first() {
                Some(Node::Text(code)) => code.strip_suffix('\n').unwrap_or(code),
                _ => "",
            };
            highlight::code_block(language.clone(), code.to_owned(), settled)
        }
        Kind::List { start: None } => view! { <ul>{inner}</ul> }.into_any(),
        Kind::List { start: Some(start) } => view! { <ol start=*start>{inner}</ol> }.into_any(),
        Kind::Item => view! { <li>{inner}</li> }.into_any(),
        Kind::Task { done } => {
            view! { <input type="checkbox" disabled checked=*done /> }.into_any()
        }
        Kind::Table => {
            let body = inner.split_off(inner.len().min(1));
            view! {
                <div class="table-scroll">
                    <table><thead>{inner}</thead><tbody>{body}</tbody></table>
                </div>
            }
            .into_any()
        }
        Kind::Row => view! { <tr>{inner}</tr> }.into_any(),
        Kind::Cell { header, align } => {
            let class = match align {
                Alignment::None | Alignment::Left => None,
                Alignment::Center => Some("align-center"),
                Alignment::Right => Some("align-right"),
            };
            match header {
                true => view! { <th class=class>{inner}</th> }.into_any(),
                false => view! { <td class=class>{inner}</td> }.into_any(),
            }
        }
        Kind::Rule => view! { <hr /> }.into_any(),
        Kind::Emphasis => view! { <em>{inner}</em> }.into_any(),
        Kind::Strong => view! { <strong>{inner}</strong> }.into_any(),
        Kind::Struck => view! { <del>{inner}</del> }.into_any(),
        Kind::Code => view! { <code>{inner}</code> }.into_any(),
        Kind::Link { url } => {
            view! { <a href=url.clone() target="_blank" rel="noopener noreferrer">{inner}</a> }
                .into_any()
        }
        Kind::Reference { target } => {
            let words = view! { <span class="reference" title=target.clone()>{inner}</span> };
            file_link(&linked_file(target), words.into_any())
        }
    }
}
