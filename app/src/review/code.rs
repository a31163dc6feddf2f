//! A line of code, with its colours and its changed words.

use std::ops::Range;

use berth_model::review::FilePath;
use leptos::prelude::*;

use crate::{
    chat::{MAX_CODE_BYTES, Piece, coloured},
    wording::{counted, tr},
};

/// Laying out a whole minified file as one line would freeze the page.
const LINE_BYTES: usize = 4000;

/// The CSS class and the length of each piece of a line.
type LineColours = Vec<(Option<&'static str>, usize)>;

/// The colours of each line, once the server has answered.
#[derive(Clone, Copy)]
pub struct Colours(Memo<Vec<LineColours>>);

impl Colours {
    /// The lines after the most that the highlighter takes stay plain.
    pub fn of(path: &FilePath, code: &str) -> Self {
        let start = code[..code.floor_char_boundary(MAX_CODE_BYTES)].to_owned();
        let language = path.name().rsplit('.').next().map(str::to_owned);
        let pieces = coloured(language.unwrap_or_default(), start);
        Self(Memo::new(move |_| by_line(&pieces.read())))
    }

    /// `number` starts at 1. `words` are byte ranges of `line`.
    pub fn line(self, number: u32, line: &str, words: &[Range<usize>]) -> AnyView {
        let shown = line[..line.floor_char_boundary(LINE_BYTES)].to_owned();
        let clipped = line.len() - shown.len();
        let words = words.to_vec();
        let painted = move || {
            let colours = self.0.read().get(number as usize - 1).cloned();
            paint(&shown, colours.unwrap_or_default(), &words)
        };
        let clipped =
            (clipped > 0).then(|| view! { <span class="line-remark">{counted(tr!(review.diff.clipped), clipped)}</span> });
        (painted, clipped).into_any()
    }
}

fn by_line(pieces: &[Piece]) -> Vec<LineColours> {
    let mut lines = vec![Vec::new()];
    for (class, text) in pieces {
        let mut parts = text.split('\n').map(|part| (*class, part.len()));
        let last = lines.len() - 1;
        lines[last].extend(parts.next());
        lines.extend(parts.map(|part| vec![part]));
    }
    lines
}

/// Cuts the line wherever a colour or a changed word begins or ends.
fn paint(line: &str, colours: LineColours, words: &[Range<usize>]) -> Vec<AnyView> {
    let mut painted = Vec::new();
    let mut start = 0;
    let mut words = words.iter().peekable();
    for (colour, bytes) in colours.into_iter().chain([(None, line.len())]) {
        let end = line.len().min(start + bytes);
        while start < end {
            while words.next_if(|word| word.end <= start).is_some() {}
            let (changed, cut) = match words.peek() {
                Some(word) if word.start <= start => (true, word.end.min(end)),
                Some(word) => (false, word.start.min(end)),
                None => (false, end),
            };
            let mut piece = line.get(start..cut).unwrap_or_default().to_owned();
            if changed {
                // Otherwise a change of line ends would look like no change.
                piece = piece.replace('\r', "␍");
                painted.push(view! { <mark class=colour>{piece}</mark> }.into_any());
            } else {
                painted.push(view! { <span class=colour>{piece}</span> }.into_any());
            }
            start = cut;
        }
    }
    painted
}
