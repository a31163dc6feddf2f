//! One file's diff, unified or side by side.

use std::sync::Arc;

use berth_model::review::{Diff, FilePath, Line, ReviewScope, TextDiff};
use futures::TryFutureExt;
use leptos::{ev, prelude::*};
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement, Node};

use super::{
    Review,
    changes::Changes,
    code::Colours,
    comments::{self, Anchor},
};
use crate::{
    api,
    live::Loaded,
    ui::{Note, folded, keyed, paged},
    wording::{labelled, tr},
};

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

/// The diff reloads after the list of `changes`, which may have lost the file and so end this view.
pub fn view(
    review: Review,
    scope: ReviewScope,
    path: FilePath,
    changes: Loaded<Changes>,
) -> AnyView {
    let path = StoredValue::new(path);
    let diff = Loaded::in_browser(move || {
        api::diff(review.chat, scope, path.get_value()).map_ok(Arc::new)
    })
    .reload_when(move || changes.track_replies());
    let content = move |diff: Arc<Diff>| match &*diff {
        Diff::Text(diff) => text_diff(review, path, diff.clone()),
        Diff::Binary => view! { <Note>{tr!(review.diff.binary)}</Note> }.into_any(),
        Diff::Repository => view! { <Note>{tr!(review.diff.repository)}</Note> }.into_any(),
        Diff::Untracked => view! { <Note>{tr!(review.diff.untracked)}</Note> }.into_any(),
        Diff::TooLarge => view! { <Note>{tr!(review.diff.too_large)}</Note> }.into_any(),
    };
    view! {
        <div class="file-body" tabindex="0" on:keydown=move_between_lines>
            {diff.status()}
            {keyed(move || diff.get(), content)}
        </div>
    }
    .into_any()
}

fn text_diff(review: Review, path: StoredValue<FilePath>, diff: TextDiff) -> AnyView {
    let modes = diff.old_mode.zip(diff.new_mode);
    let mode = modes.filter(|(old, new)| old != new).map(|(old, new)| {
        view! { <Note>{labelled(tr!(review.diff.mode), format!("{old:o} → {new:o}"))}</Note> }
    });
    if diff.sections.is_empty() {
        return view! { {mode}<Note>{tr!(review.diff.same)}</Note> }.into_any();
    }
    let file = File {
        review,
        path,
        new_lines: StoredValue::new(diff.new.split_terminator('\n').map(str::to_owned).collect()),
        old: Colours::of(&path.read_value(), &diff.old),
        new: Colours::of(&path.read_value(), &diff.new),
    };
    let lines = move |split| {
        let rows = rows(&diff, file.new_lines.read_value().len(), split);
        let lines = paged(rows.len(), move |index| file.row(&rows[index]));
        view! { <div class="code-lines">{lines}</div> }
    };
    view! {
        {mode}
        {keyed(move || Some(review.split.get()), lines)}
        <div class="help comment-hint">{tr!(review.comments.hint)}</div>
    }
    .into_any()
}

fn rows(diff: &TextDiff, new_lines: usize, split: bool) -> Vec<Row> {
    let mut rows = Vec::new();
    let mut old = 1;
    let mut new = 1;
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
                let unchanged = move |index: usize| {
                    let line = Line {
                        old: Some(old + index as u32),
                        new: Some(new + index as u32),
                        text: self.new_lines.read_value()[new as usize - 1 + index].clone(),
                        words: Vec::new(),
                        missing_newline: false,
                    };
                    self.row(&match self.review.split.get_untracked() {
                        true => Row::Split(Some(line.clone()), Some(line)),
                        false => Row::Unified(line),
                    })
                };
                folded(tr!(review.diff.unchanged), lines, unchanged)
            }
            Row::Unified(line) => {
                vec![self.line(line, line.new.or(line.old)), self.comment(line)].into_any()
            }
            Row::Split(old, new) => {
                let absent = || view! { <div class="code-line absent" /> }.into_any();
                let sides = [
                    old.as_ref().map_or_else(absent, |it| self.line(it, it.old)),
                    new.as_ref().map_or_else(absent, |it| self.line(it, it.new)),
                ];
                let removed = old.iter().filter(|line| line.new.is_none());
                let comments: Vec<_> = removed.chain(new).map(|line| self.comment(line)).collect();
                view! { <div class="split-row">{sides}</div>{comments} }.into_any()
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
        let anchor = self.anchor(line);
        let comments = self.review.comments;
        let code = colours.line(anchor.number, &line.text, &line.words);
        let unended = line
            .missing_newline
            .then(|| view! { <span class="line-remark">{tr!(review.diff.no_newline)}</span> });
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
    let step = match event.key().as_str() {
        "ArrowDown" => 1,
        "ArrowUp" => -1,
        _ => return,
    };
    let focused = event_target::<Element>(&event);
    if focused.matches(".file-body, .line-number") == Ok(true)
        && let Some(next) = nearby_line(&focused, step)
    {
        event.prevent_default();
        _ = next.unchecked_into::<HtmlElement>().focus();
    }
}

fn nearby_line(focused: &Element, step: i32) -> Option<Node> {
    let body = focused.closest(".file-body").ok()??;
    let lines = body.query_selector_all(".line-number").ok()?;
    let now = (0..lines.length()).find(|index| focused.is_same_node(lines.get(*index).as_ref()));
    lines.get(now.map_or(Some(0), |now| now.checked_add_signed(step))?)
}
