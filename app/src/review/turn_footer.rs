use berth_model::{Problem, Seq, review::TurnChanges};
use leptos::prelude::*;

use super::{
    Review,
    change_tree::{line_counts, summary},
    parts::{block, button, counted, icon, note, text, tree_row, with_each},
};
use crate::wording::{ProblemNote, tr};

const LISTED_FILES: usize = 6;

/// The files that a turn changed, with their line counts, or nothing. `turn` is the key of the
/// entry that began it.
pub fn turn_footer(turn: Seq) -> AnyView {
    let review = expect_context::<Review>();
    review.reach(turn);
    let changes = Memo::new(move |_| {
        let turns = review.turns.value.read();
        turns
            .iter()
            .flatten()
            .find(|each| each.turn == turn)
            .cloned()
    });
    with_each(changes, move |changes| footer(review, changes))
}

fn footer(review: Review, changes: TurnChanges) -> AnyView {
    let turn = changes.turn;
    if let Some(problem) = changes.problem {
        let why = view! { <ProblemNote problem=Some(Problem::Review(problem)) /> }.into_any();
        return block(
            "turn-unrecorded",
            vec![
                note("warning", vec![text("", tr!(review.changes.not_recorded))]),
                why,
            ],
        );
    }
    let title = counted(tr!(review.changes.files), changes.count);
    let head = vec![
        icon("file-diff"),
        text("", title),
        line_counts(changes.added, changes.removed),
        text("spacer", ""),
        button("button ghost", None, tr!(review.title), move || {
            review.open_turn(turn, None)
        }),
    ];
    let mut parts = vec![block("turn-changes-head", head)];
    parts.extend(changes.files.iter().take(LISTED_FILES).map(|change| {
        let path = change.path.clone();
        let open = Callback::new(move |()| review.open_turn(turn, Some(path.clone())));
        tree_row(
            &change.path,
            summary(change, change.path.label().into_owned()),
            None.into(),
            false.into(),
            open,
        )
    }));
    if changes.count > LISTED_FILES {
        let more = counted(tr!(review.show_more), changes.count - LISTED_FILES);
        parts.push(button("tree-row muted", None, more, move || {
            review.open_turn(turn, None)
        }));
    }
    parts.extend(
        changes
            .shared
            .then(|| text("help", tr!(review.changes.shared))),
    );
    view! { <div class="turn-changes" role="group" aria-label=title>{parts}</div> }.into_any()
}
