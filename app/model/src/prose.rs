//! Markdown as a tree that is safe to show, and that a browser's HTML parser leaves as it is.

mod growing;

pub use growing::Progress;
pub use pulldown_cmark::Alignment;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

/// Deeper markup keeps its text only, since building and dropping the tree both recurse.
const MAX_DEPTH: usize = 24;

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Text(String),
    Element(Kind, Vec<Node>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Paragraph,
    Heading(u8),
    Quote,
    CodeBlock {
        language: String,
    },
    List {
        start: Option<u64>,
    },
    Item,
    Task {
        done: bool,
    },
    Table,
    Row,
    Cell {
        header: bool,
        align: Alignment,
    },
    Rule,
    Emphasis,
    Strong,
    Struck,
    Code,
    Link {
        url: String,
    },
    /// A link that is not followed, such as one to a file of the workspace.
    Reference {
        target: String,
    },
}

/// A top-level block.
pub struct Block {
    pub node: Node,
    /// Where it begins in the source.
    pub start: usize,
    /// Where its last item or row begins, if it is a list or a table.
    pub last_item: Option<usize>,
}

pub fn parse(source: &str) -> Vec<Block> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS | Options::ENABLE_STRIKETHROUGH;
    let mut builder = Builder::default();
    for (event, range) in Parser::new_ext(source, options).into_offset_iter() {
        if builder.open.is_empty() {
            builder.start = range.start;
        }
        match event {
            Event::Start(tag) => builder.begin(tag, range.start),
            Event::End(_) => builder.end(),
            Event::Text(text)
            | Event::Html(text)
            | Event::InlineHtml(text)
            | Event::InlineMath(text)
            | Event::DisplayMath(text)
            | Event::FootnoteReference(text) => builder.text(&text),
            Event::Code(code) => builder.leaf(Kind::Code, vec![Node::Text(code.into_string())]),
            Event::SoftBreak | Event::HardBreak => builder.text("\n"),
            Event::Rule if builder.flattened == 0 => builder.leaf(Kind::Rule, Vec::new()),
            Event::Rule => {}
            Event::TaskListMarker(done) => builder.leaf(Kind::Task { done }, Vec::new()),
        }
    }
    builder.blocks
}

#[derive(Default)]
struct Builder {
    blocks: Vec<Block>,
    start: usize,
    last_item: Option<usize>,
    open: Vec<(Kind, Vec<Node>)>,
    /// How many open tags lie beyond [`MAX_DEPTH`].
    flattened: usize,
    columns: Vec<Alignment>,
    in_table_head: bool,
}

impl Builder {
    fn begin(&mut self, tag: Tag, offset: usize) {
        // A list or a table without its parts would be rearranged by the HTML parser.
        let is_part = matches!(
            tag,
            Tag::Item | Tag::TableHead | Tag::TableRow | Tag::TableCell
        );
        if self.flattened > 0 || (self.open.len() >= MAX_DEPTH && !is_part) {
            self.flattened += 1;
            return;
        }
        if is_part && self.open.len() == 1 {
            self.last_item = Some(offset);
        }
        let kind = match tag {
            Tag::Heading { level, .. } => Kind::Heading(level as u8),
            Tag::BlockQuote(_) => Kind::Quote,
            Tag::CodeBlock(kind) => Kind::CodeBlock {
                language: language(&kind),
            },
            Tag::List(start) => Kind::List { start },
            Tag::Item => Kind::Item,
            Tag::Table(columns) => {
                self.columns = columns;
                Kind::Table
            }
            Tag::TableHead | Tag::TableRow => {
                self.in_table_head = tag == Tag::TableHead;
                Kind::Row
            }
            Tag::TableCell => {
                let column = self.open.last().map_or(0, |(_, cells)| cells.len());
                Kind::Cell {
                    header: self.in_table_head,
                    align: self.columns.get(column).copied().unwrap_or(Alignment::None),
                }
            }
            Tag::Emphasis => Kind::Emphasis,
            Tag::Strong => Kind::Strong,
            Tag::Strikethrough => Kind::Struck,
            Tag::Link {
                link_type: pulldown_cmark::LinkType::Email,
                dest_url,
                ..
            } => self.link(format!("mailto:{dest_url}")),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.link(dest_url.into_string())
            }
            _ => Kind::Paragraph,
        };
        self.open.push((kind, Vec::new()));
    }

    fn link(&self, url: String) -> Kind {
        match is_followed(&url) && !self.in_link() {
            true => Kind::Link { url },
            false => Kind::Reference { target: url },
        }
    }

    fn in_link(&self) -> bool {
        let mut open = self.open.iter();
        open.any(|(kind, _)| matches!(kind, Kind::Link { .. }))
    }

    fn end(&mut self) {
        if self.flattened > 0 {
            self.flattened -= 1;
            return;
        }
        let Some((kind, mut children)) = self.open.pop() else {
            return;
        };
        match &kind {
            Kind::Link { url: target } | Kind::Reference { target } if children.is_empty() => {
                children.push(Node::Text(target.clone()));
            }
            Kind::Link { .. } | Kind::Reference { .. } | Kind::CodeBlock { .. } => {}
            _ if self.in_link() => {}
            _ => children = link_addresses(children),
        }
        self.leaf(kind, children);
    }

    fn leaf(&mut self, kind: Kind, children: Vec<Node>) {
        let node = Node::Element(kind, children);
        match self.open.last_mut() {
            Some((_, siblings)) => siblings.push(node),
            None => self.blocks.push(Block {
                node,
                start: self.start,
                last_item: self.last_item.take(),
            }),
        }
    }

    fn text(&mut self, more: &str) {
        if let Some((_, children)) = self.open.last_mut() {
            match children.last_mut() {
                Some(Node::Text(text)) => text.push_str(more),
                _ => children.push(Node::Text(more.to_owned())),
            }
        }
    }
}

fn language(kind: &CodeBlockKind) -> String {
    match kind {
        CodeBlockKind::Fenced(info) => info.split([' ', ',', '{']).next().unwrap_or("").to_owned(),
        CodeBlockKind::Indented => String::new(),
    }
}

fn is_followed(url: &str) -> bool {
    ["http://", "https://", "mailto:"].iter().any(|scheme| {
        url.get(..scheme.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(scheme))
    })
}

/// Turns bare web addresses into links, which CommonMark leaves as text.
fn link_addresses(children: Vec<Node>) -> Vec<Node> {
    let mut linked = Vec::with_capacity(children.len());
    for child in children {
        let text = match child {
            Node::Text(text) if text.contains("://") => text,
            other => {
                linked.push(other);
                continue;
            }
        };
        let mut done = 0;
        for (start, _) in text.match_indices("http") {
            if start < done || !is_followed(&text[start..]) {
                continue;
            }
            let url = leading_address(&text[start..]);
            if start > done {
                linked.push(Node::Text(text[done..start].to_owned()));
            }
            let link = Kind::Link { url: url.into() };
            linked.push(Node::Element(link, vec![Node::Text(url.into())]));
            done = start + url.len();
        }
        if done < text.len() {
            linked.push(Node::Text(text[done..].to_owned()));
        }
    }
    linked
}

/// The address that `text` begins with, less the punctuation of the sentence around it.
fn leading_address(text: &str) -> &str {
    let ends = |character: char| character.is_whitespace() || "<>\"«»".contains(character);
    let word = text.split(ends).next().unwrap_or(text);
    let has_bracket = word.contains('(');
    word.trim_end_matches(|last| ".,;:!?'…".contains(last) || (last == ')' && !has_bracket))
}
