//! One file's diff, unified or side by side.

use std::sync::Arc;

use berth_model::review::{Diff, FilePath, Line, ReviewScope, TextDiff};
use futures::TryFutureExt;
use leptos::{ev, prelude::*};
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement};

use super::{
    Review,
    code::Colours,
    comments::{self, Anchor},
    fetched::{Cue, Fetching, fetched},
    parts::{anew, block, folded, named, note, paged, text, with_each},
};
use crate::{api, wording::tr};

enum Row {
    /// Unchanged lines that start at these numbers.
    Gap {
        old: u32,
        new: u32,
        lines: usize,
    },
    Unified(Line),
    Split(Option<Line>, Option<Line>),
}

#[derive(Clone, Copy)]
struct File {
    review: Review,
    path: StoredValue<FilePath>,
    new_lines: StoredValue<Vec<String>>,
    old: Colours,
    new: Colours,
}

/// It loads again after the list of `changes`, unless that has lost the file.
pub fn view(
    review: Review,
    scope: ReviewScope,
    path: FilePath,
    shown: Memo<Option<FilePath>>,
    changes: Fetching,
) -> AnyView {
    let path = StoredValue::new(path);
    let diff = fetched(Cue::Reply(changes), move || {
        let path = shown
            .get_untracked()
            .filter(|shown| *shown == *path.read_value())?;
        Some(api::diff(review.chat, scope, path).map_ok(Arc::new))
    });
    let content = with_each(diff.value, move |diff: Arc<Diff>| match &*diff {
        Diff::Text(diff) => text_diff(review, path, diff),
        Diff::Binary => note("", vec![text("", tr!(review.diff.binary))]),
        Diff::TooLarge => note("", vec![text("", tr!(review.diff.too_large))]),
    });
    view! { <div class="file-body" tabindex="0" on:keydown=move_between_lines>{diff.state.view()}{content}</div> }
        .into_any()
}

fn text_diff(review: Review, path: StoredValue<FilePath>, diff: &TextDiff) -> AnyView {
    let mut parts = Vec::new();
    if let Some((old, new)) = diff
        .old_mode
        .zip(diff.new_mode)
        .filter(|(old, new)| old != new)
    {
        parts.push(note(
            "",
            vec![text(
                "",
                named(tr!(review.diff.mode), format!("{old:o} → {new:o}")),
            )],
        ));
    }
    if diff.sections.is_empty() {
        parts.push(note("", vec![text("", tr!(review.diff.same))]));
        return parts.into_any();
    }
    let file = File {
        review,
        path,
        new_lines: StoredValue::new(diff.new.split_terminator('\n').map(str::to_owned).collect()),
        old: Colours::of(&path.read_value(), &diff.old),
        new: Colours::of(&path.read_value(), &diff.new),
    };
    let diff = diff.clone();
    let lines = move || {
        let rows = rows(&diff, file.new_lines.read_value().len(), review.split.get());
        block(
            "code-lines",
            vec![paged(
                0..rows.len(),
                Arc::new(move |place| file.row(&rows[place])),
            )],
        )
    };
    parts.push(anew(move || review.split.track(), lines));
    parts.push(block(
        "help comment-hint",
        vec![text("", tr!(review.comments.hint))],
    ));
    parts.into_any()
}

fn rows(diff: &TextDiff, new_lines: usize, split: bool) -> Vec<Row> {
    let (mut rows, mut old, mut new) = (Vec::new(), 1, 1);
    for section in &diff.sections {
        // A section that follows a gap opens with context, which has both numbers.
        let first = section.lines.first().and_then(|line| line.new);
        let lines = first.map_or(0, |first| first.saturating_sub(new)) as usize;
        rows.push(Row::Gap { old, new, lines });
        for line in &section.lines {
            old = line.old.map_or(old, |number| number + 1);
            new = line.new.map_or(new, |number| number + 1);
        }
        if split {
            let pairs = section.side_by_side().into_iter();
            rows.extend(pairs.map(|(old, new)| Row::Split(old.cloned(), new.cloned())));
        } else {
            rows.extend(section.lines.iter().cloned().map(Row::Unified));
        }
    }
    let lines = (new_lines + 1).saturating_sub(new as usize);
    rows.push(Row::Gap { old, new, lines });
    rows
}

impl File {
    fn row(self, row: &Row) -> AnyView {
        match row {
            &Row::Gap { old, new, lines } => {
                let unchanged = move |place: usize| {
                    let line = Line {
                        old: Some(old + place as u32),
                        new: Some(new + place as u32),
                        text: self.new_lines.read_value()[new as usize - 1 + place].clone(),
                        words: Vec::new(),
                        missing_newline: false,
                    };
                    self.row(&match self.review.split.get_untracked() {
                        true => Row::Split(Some(line.clone()), Some(line)),
                        false => Row::Unified(line),
                    })
                };
                folded(tr!(review.diff.unchanged), 0..lines, Arc::new(unchanged))
            }
            Row::Unified(line) => {
                vec![self.line(line, line.new.or(line.old)), self.comment(line)].into_any()
            }
            Row::Split(old, new) => {
                let sides = [
                    old.as_ref().map(|line| (line, line.old)),
                    new.as_ref().map(|line| (line, line.new)),
                ];
                let sides = sides.map(|side| match side {
                    Some((line, number)) => self.line(line, number),
                    None => block("code-line absent", Vec::new()),
                });
                let removed = old.iter().filter(|line| line.new.is_none());
                let mut parts = vec![block("split-row", sides.into())];
                parts.extend(removed.chain(new).map(|line| self.comment(line)));
                parts.into_any()
            }
        }
    }

    fn anchor(self, line: &Line) -> Anchor {
        Anchor::new(self.path.get_value(), line)
    }

    fn comment(self, line: &Line) -> AnyView {
        comments::at_line(self.review.comments, self.anchor(line))
    }

    fn line(self, line: &Line, shown_number: Option<u32>) -> AnyView {
        let (class, colours) = match (line.old, line.new) {
            (Some(_), Some(_)) => ("code-line", self.new),
            (None, _) => ("code-line added", self.new),
            (_, None) => ("code-line removed", self.old),
        };
        let (anchor, comments) = (self.anchor(line), self.review.comments);
        let code = colours.line(anchor.number, &line.text, &line.words);
        let unended = line
            .missing_newline
            .then(|| text("line-remark", tr!(review.diff.no_newline)));
        view! {
            <div class=class>
                <button
                    type="button"
                    class="line-number"
                    tabindex="-1"
                    aria-label=anchor.label()
                    on:click=move |_| comments.begin(anchor.clone())
                >
                    {shown_number.unwrap_or_default().to_string()}
                </button>
                <code>{code}{unended}</code>
            </div>
        }
        .into_any()
    }
}

/// The diff is one stop for Tab. The arrows go from line to line, where Enter comments.
fn move_between_lines(event: ev::KeyboardEvent) {
    let forward = match event.key().as_str() {
        "ArrowDown" => true,
        "ArrowUp" => false,
        _ => return,
    };
    let focused = event_target::<Element>(&event);
    let next = || {
        focused
            .matches(".file-body, .line-number")
            .ok()
            .filter(|it| *it)?;
        let numbers = focused
            .closest(".file-body")
            .ok()??
            .query_selector_all(".line-number")
            .ok()?;
        let now =
            (0..numbers.length()).find(|place| focused.is_same_node(numbers.get(*place).as_ref()));
        numbers.get(now.map_or(Some(0), |now| {
            now.checked_add_signed(if forward { 1 } else { -1 })
        })?)
    };
    if let Some(next) = next() {
        event.prevent_default();
        _ = next.unchecked_into::<HtmlElement>().focus();
    }
}
