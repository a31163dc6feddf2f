//! Splits a text that is still being written into blocks that are settled and a tail that is not.

use super::{Block, Kind, Node, parse};

/// No list marker is longer, so a line of this length cannot yet join the block before it.
const DECIDED_LINE_BYTES: usize = 16;
/// A longer list or table is settled in parts while it grows.
const PART_ITEMS: usize = 60;

#[derive(Default)]
pub struct Progress {
    /// How many blocks more text will not change.
    pub settled: usize,
    /// Where the first block after those begins.
    tail_start: usize,
    carried: Carried,
}

/// What the tail needs to go on with a block that was settled in part.
#[derive(Default)]
struct Carried {
    list_number: Option<u64>,
    /// The source of a table's first two lines.
    table_head: String,
}

impl Progress {
    /// Returns the blocks that were not settled before this call. `text` may only have grown.
    pub fn advance(&mut self, text: &str) -> Vec<Node> {
        let head = self.carried.table_head.as_str();
        let tail = [head, &text[self.tail_start..]].concat();
        let mut blocks = parse(&tail);
        if let (Some(number), Some(first)) = (self.carried.list_number, blocks.first_mut())
            && let Node::Element(Kind::List { start }, _) = &mut first.node
        {
            *start = Some(number);
        }
        let carried = split_long_block(&mut blocks, &tail).unwrap_or_default();
        let first_open = blocks
            .iter()
            .rposition(|block| is_decided(&tail[block.start..]));
        if let Some(place @ 1..) = first_open {
            let before = &tail[..blocks[place].start];
            let line_start = before.rfind(['\n', '\r']).map_or(0, |end| end + 1);
            self.tail_start += line_start.saturating_sub(head.len());
            self.settled += place;
            self.carried = carried;
        }
        blocks.into_iter().map(|block| block.node).collect()
    }
}

/// A fence becomes inline code if another backtick follows on its line.
fn is_decided(block: &str) -> bool {
    block.contains('\n') || (block.len() > DECIDED_LINE_BYTES && !block.starts_with("```"))
}

/// Makes the last item or row of a long last block the start of a block of its own.
fn split_long_block(blocks: &mut Vec<Block>, source: &str) -> Option<Carried> {
    let last = blocks.last_mut()?;
    let start = last.last_item.filter(|item| is_decided(&source[*item..]))?;
    let (kind, items) = match &mut last.node {
        Node::Element(kind, items) if items.len() > PART_ITEMS => (kind, items),
        _ => return None,
    };
    let mut rest = items.split_off(items.len() - 1);
    let mut carried = Carried::default();
    let kind = match kind {
        Kind::List { start } => {
            carried.list_number = start.map(|first| first + items.len() as u64);
            Kind::List {
                start: carried.list_number,
            }
        }
        table => {
            carried.table_head = source[last.start..].split_inclusive('\n').take(2).collect();
            rest.insert(0, items[0].clone());
            table.clone()
        }
    };
    blocks.push(Block {
        node: Node::Element(kind, rest),
        start,
        last_item: None,
    });
    Some(carried)
}
