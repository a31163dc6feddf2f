use berth_model::{Problem, Seq, review::TurnChanges};
use leptos::prelude::*;

use super::{
    Review,
    change_tree::{line_counts, summary},
};
use crate::{
    ui::{Button, Icon, Look, Note, Tone, TreeRow, keyed},
    wording::{ProblemNote, counted, tr},
};

const LISTED_FILES: usize = 6;

/// The files that a turn changed, with their line counts, or nothing. `turn` is the key of the
/// entry that began it.
pub fn turn_footer(turn: Seq) -> AnyView {
    let review = expect_context::<Review>();
    review.load_back_to(turn);
    let find = move |turns: &Vec<TurnChanges>| turns.iter().find(|it| it.turn == turn).cloned();
    let changes = move || review.turns.with(find)?;
    keyed(changes, move |changes| footer(review, changes))
}

fn footer(review: Review, changes: TurnChanges) -> AnyView {
    let turn = changes.turn;
    if let Some(problem) = changes.problem {
        return view! {
            <div class="turn-unrecorded">
                <Note tone=Tone::Warning>{tr!(review.changes.not_recorded)}</Note>
                <ProblemNote problem=Some(Problem::Review(problem)) />
            </div>
        }
        .into_any();
    }
    let title = counted(tr!(review.changes.files), changes.count);
    let open = move || review.open_turn(turn, None);
    let files = changes.files.into_iter().take(LISTED_FILES).map(|change| {
        let summary = summary(&change, change.path.label().into_owned());
        let path = change.path.clone();
        let on_press = move || review.open_turn(turn, Some(change.path.clone()));
        view! { <TreeRow path on_press>{summary}</TreeRow> }
    });
    let more = (changes.count > LISTED_FILES).then(|| {
        let label = counted(tr!(review.show_more), changes.count - LISTED_FILES);
        view! { <Button look=Look::Bare class="tree-row muted" label on_press=open /> }
    });
    view! {
        <div class="turn-changes" role="group" aria-label=title>
            <div class="turn-changes-head">
                <Icon name=Icon::FileDiff />
                <span>{title}</span>
                {line_counts(changes.added, changes.removed)}
                <span class="spacer" />
                <Button look=Look::Ghost label=tr!(review.title) on_press=open />
            </div>
            {files.collect_view()}
            {more}
            {changes.shared.then(|| view! { <span class="help">{tr!(review.changes.shared)}</span> })}
        </div>
    }
    .into_any()
}
