//! A server with no reasoning parser leaves thoughts in the text, between tags. Only a tag at the
//! very start counts, so an answer can speak of one.

use super::Delta;

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";
const HELD_BYTES: usize = 256;

#[derive(Default)]
pub struct ThinkTags {
    position: Position,
    /// What may yet turn out to be a tag.
    held: String,
}

#[derive(Default, PartialEq)]
enum Position {
    #[default]
    Start,
    Thought,
    Text,
}

impl ThinkTags {
    pub fn take(&mut self, piece: &str, mut show: impl FnMut(Delta)) {
        let text = std::mem::take(&mut self.held) + piece;
        let mut rest = text.as_str();
        while !rest.is_empty() {
            match self.position {
                Position::Start => {
                    let blank = rest.len() - rest.trim_start().len();
                    if let Some(thought) = rest[blank..].strip_prefix(OPEN) {
                        (self.position, rest) = (Position::Thought, thought);
                    } else if OPEN.starts_with(&rest[blank..]) {
                        // A model may send blanks without end.
                        let start = rest.ceil_char_boundary(rest.len().saturating_sub(HELD_BYTES));
                        return self.held = rest[start..].into();
                    } else {
                        // Indentation may begin a code block.
                        let line = rest[..blank].rfind('\n').map_or(0, |at| at + 1);
                        (self.position, rest) = (Position::Text, &rest[line..]);
                    }
                }
                Position::Thought => {
                    let closed = rest.split_once(CLOSE);
                    let open_end = rest.rfind('<').filter(|at| CLOSE.starts_with(&rest[*at..]));
                    let (thought, after) =
                        closed.unwrap_or(rest.split_at(open_end.unwrap_or(rest.len())));
                    if !thought.is_empty() {
                        show(Delta::Thought(thought));
                    }
                    if closed.is_none() {
                        return self.held = after.into();
                    }
                    (self.position, rest) = (Position::Start, after);
                }
                Position::Text => return show(Delta::Text(rest)),
            }
        }
    }

    pub fn finish(self, mut show: impl FnMut(Delta)) {
        match self.position {
            _ if self.held.trim().is_empty() => {}
            Position::Thought => show(Delta::Thought(&self.held)),
            Position::Start | Position::Text => show(Delta::Text(&self.held)),
        }
    }
}
