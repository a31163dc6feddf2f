//! A server with no reasoning parser leaves thoughts in the text, between tags. Only a tag at the
//! very start counts, so an answer can speak of one.

use super::Delta;

/// How a thought opens and closes.
const TAGS: [(&str, &str); 6] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    // Gemini, Gemma, Magistral and Kimi.
    ("<thought>", "</thought>"),
    ("<|channel>thought", "<channel|>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
];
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
    /// With the tag that closes it.
    Thought(&'static str),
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
                    let start = &rest[blank..];
                    let tag = TAGS.iter().find_map(|(open, close)| {
                        let opened = start
                            .strip_prefix(open)
                            .map(|it| (Position::Thought(close), it));
                        // A template that opens the thought itself leaves the model to close it.
                        opened.or(start.strip_prefix(close).map(|it| (Position::Start, it)))
                    });
                    let mut all_tags = TAGS.iter().flat_map(|(open, close)| [open, close]);
                    if let Some(tag) = tag {
                        (self.position, rest) = tag;
                    } else if all_tags.any(|tag| tag.starts_with(start)) {
                        // A model may send blanks without end.
                        let start = rest.ceil_char_boundary(rest.len().saturating_sub(HELD_BYTES));
                        return self.held = rest[start..].into();
                    } else {
                        // Indentation may begin a code block.
                        let line = rest[..blank].rfind('\n').map_or(0, |at| at + 1);
                        (self.position, rest) = (Position::Text, &rest[line..]);
                    }
                }
                Position::Thought(close) => {
                    let closed = rest.split_once(close);
                    let mut starts = rest.char_indices().map(|(at, _)| at);
                    let open_end = starts.find(|at| close.starts_with(&rest[*at..]));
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
            Position::Thought(_) => show(Delta::Thought(&self.held)),
            Position::Start | Position::Text => show(Delta::Text(&self.held)),
        }
    }
}
