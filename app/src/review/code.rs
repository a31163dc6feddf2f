//! A line of code, with its colours and its changed words.

use std::ops::Range;

use berth_model::review::FilePath;
use leptos::{prelude::*, task::spawn_local_scoped_with_cancellation};

use crate::{
    chat::{ColouredLine, highlight_lines},
    wording::{counted, tr},
};

/// The most that the highlighter takes. The lines after it stay plain.
const COLOURED_BYTES: usize = 64 * 1024;
/// Laying out a whole minified file as one line would freeze the page.
const LINE_BYTES: usize = 4000;

/// The colours of each line, once the server has answered.
#[derive(Clone, Copy)]
pub struct Colours(RwSignal<Vec<ColouredLine>>);

impl Colours {
    pub fn of(path: &FilePath, code: &str) -> Self {
        let colours = RwSignal::new(Vec::new());
        let start = &code[..code.floor_char_boundary(COLOURED_BYTES)];
        let name = path.name().into_owned();
        let start = start.to_owned();
        if !start.is_empty() {
            spawn_local_scoped_with_cancellation(async move {
                if let Some(lines) = highlight_lines(name, start).await {
                    colours.try_set(lines);
                }
            });
        }
        Self(colours)
    }

    /// `number` starts at 1. `words` are byte ranges of `line`.
    pub fn line(self, number: u32, line: &str, words: &[Range<usize>]) -> AnyView {
        let shown = line[..line.floor_char_boundary(LINE_BYTES)].to_owned();
        let clipped = line.len() - shown.len();
        let words = words.to_vec();
        let painted = move || {
            let colours = self.0.read();
            paint(
                &shown,
                colours.get(number as usize - 1).map_or(&[], Vec::as_slice),
                &words,
            )
        };
        let clipped =
            (clipped > 0).then(|| view! { <span class="line-remark">{counted(tr!(review.diff.clipped), clipped)}</span> });
        (painted, clipped).into_any()
    }
}

/// Cuts the line wherever a colour or a changed word begins or ends.
fn paint(
    line: &str,
    colours: &[(Option<&'static str>, String)],
    words: &[Range<usize>],
) -> Vec<AnyView> {
    let pieces = colours.iter().map(|(class, piece)| (*class, piece.len()));
    let mut painted = Vec::new();
    let mut start = 0;
    let mut words = words.iter().peekable();
    for (colour, bytes) in pieces.chain([(None, line.len())]) {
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
