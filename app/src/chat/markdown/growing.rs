//! Splits a text that is still being written into blocks that are settled and a tail that is not.

use super::tree::{self, Block, Kind, Node};

/// No list marker is longer, so a line of this length cannot yet join the block before it.
const DECIDED_LINE_BYTES: usize = 16;
/// A longer list is settled in parts while it grows.
const LIST_PART_ITEMS: usize = 40;

#[derive(Default)]
pub struct Progress {
    /// How many blocks more text will not change.
    pub settled: usize,
    /// Where the first block after those begins.
    tail_start: usize,
    /// The tail goes on with a numbered list from this number.
    next_number: Option<u64>,
}

impl Progress {
    /// Returns the blocks that were not settled before this call. `text` may only have grown.
    pub fn advance(&mut self, text: &str) -> Vec<Node> {
        let tail = &text[self.tail_start..];
        let mut blocks = tree::parse(tail);
        if let (Some(number), Some(first)) = (self.next_number, blocks.first_mut())
            && let Node::Element(Kind::List { start }, _) = &mut first.node
        {
            *start = Some(number);
        }
        let next_number = split_long_list(&mut blocks, tail);
        let first_open = blocks
            .iter()
            .rposition(|block| is_decided(&tail[block.start..]));
        if let Some(place @ 1..) = first_open {
            let before = &tail[..blocks[place].start];
            self.tail_start += before.rfind(['\n', '\r']).map_or(0, |end| end + 1);
            self.settled += place;
            self.next_number = next_number;
        }
        blocks.into_iter().map(|block| block.node).collect()
    }
}

fn is_decided(block: &str) -> bool {
    block.len() > DECIDED_LINE_BYTES || block.contains('\n')
}

/// Makes the last item of a long last list a list of its own. Returns that item's number.
fn split_long_list(blocks: &mut Vec<Block>, source: &str) -> Option<u64> {
    let last = blocks.last_mut()?;
    let start = last.last_item.filter(|item| is_decided(&source[*item..]))?;
    let Node::Element(Kind::List { start: first }, items) = &mut last.node else {
        return None;
    };
    if items.len() <= LIST_PART_ITEMS {
        return None;
    }
    let rest = items.split_off(items.len() - 1);
    let number = first.map(|first| first + items.len() as u64);
    blocks.push(Block {
        node: Node::Element(Kind::List { start: number }, rest),
        start,
        last_item: None,
    });
    number
}
