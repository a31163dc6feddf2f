//! Rewinding a chat's files, with a preview first.

use std::sync::Arc;

use berth_model::{
    Problem, Seq,
    review::{Reversal, RewindAction, RewindFile, RewindScope},
};
use leptos::prelude::*;

use super::{
    Review,
    fetched::{Fetched, fetched},
    parts::{
        Control, block, button, checkbox, counted, icon, icon_button, note, paged, text, when,
        with_each,
    },
};
use crate::{
    Deferred, api,
    ui::{Call, Dialog},
    wording::{ProblemNote, tr},
};

/// Previews a rewind to before the turn that the entry `turn` began.
pub fn rewind_button(turn: Seq) -> AnyView {
    let review = expect_context::<Review>();
    review.reach(turn);
    icon_button("history", tr!(review.rewind.button), move || {
        preview(review, RewindScope::From(turn))
    })
}

/// The feed's row for a rewind, which offers to undo it.
pub fn rewind_notice(entry: Seq, files: usize, is_undo: bool) -> AnyView {
    let review = expect_context::<Review>();
    review.reach(entry);
    let words = if is_undo {
        tr!(review.rewind.undone)
    } else {
        tr!(review.rewind.done)
    };
    let mut parts = vec![
        icon("history"),
        text("", counted(words, files)),
        button("button ghost", None, tr!(review.title), move || {
            review.open_turn(entry, None)
        }),
    ];
    if !is_undo {
        let undo = move || preview(review, RewindScope::Only(entry));
        parts.push(button(
            "button ghost",
            Some("undo-2"),
            tr!(review.rewind.undo),
            undo,
        ));
    }
    block("rewind-notice", parts)
}

fn preview(review: Review, scope: RewindScope) {
    review.rewind.set(scope);
    review.rewind_open.set(true);
}

pub(super) fn dialog(review: Review) -> AnyView {
    let (rewind, undo) = (tr!(review.rewind.title), tr!(review.rewind.undo_title));
    let title = Signal::derive(move || match review.rewind.get() {
        RewindScope::From(_) => rewind.get(),
        RewindScope::Only(_) => undo.get(),
    });
    view! { <Dialog open=review.rewind_open title>{Deferred::RewindForm.view()}</Dialog> }
        .into_any()
}

pub fn rewind_form() -> AnyView {
    let review = expect_context::<Review>();
    let scope = review.rewind.get_untracked();
    let (call, chosen) = (Call::default(), RwSignal::new(Vec::<bool>::new()));
    let files = fetched(review.bot, move || {
        Some(api::preview_rewind(review.chat, scope))
    });
    let (help, action) = match scope {
        RewindScope::From(_) => (tr!(review.rewind.help), tr!(review.rewind.action)),
        RewindScope::Only(_) => (tr!(review.rewind.undo_help), tr!(review.rewind.undo)),
    };
    let rewind = move || {
        let Fetched { value, state } = files;
        let files = value
            .get()
            .unwrap_or_default()
            .into_iter()
            .zip(chosen.get());
        let files = files
            .filter_map(|(file, chosen)| chosen.then_some(file))
            .collect();
        call.run(async move {
            // A file that changed meanwhile needs a new preview.
            api::rewind(review.chat, scope, files)
                .await
                .inspect_err(|_| state.reload())?;
            review.rewind_open.try_set(false);
            Ok(())
        });
    };
    let list = move |files: Vec<RewindFile>| {
        chosen.set(
            files
                .iter()
                .map(|file| file.reversal.is_chosen_by_default())
                .collect(),
        );
        if files.is_empty() {
            return note("", vec![text("", tr!(review.rewind.nothing))]);
        }
        block(
            "rewind-files",
            vec![paged(
                0..files.len(),
                Arc::new(move |place| row(&files[place], place, chosen)),
            )],
        )
    };
    let count = move || chosen.read().iter().filter(|chosen| **chosen).count();
    let action = Signal::derive(move || format!("{} ({})", action.read(), count()));
    let actions = vec![
        button("button", None, tr!(common.cancel), move || {
            review.rewind_open.set(false)
        }),
        Control::new("button primary", None, action)
            .disabled(move || count() == 0 || call.pending.get() || review.working.get())
            .view(rewind),
    ];
    let note_of = |problem: Signal<Option<Problem>>| view! { <ProblemNote problem /> }.into_any();
    vec![
        text("muted", help),
        files.state.view(),
        with_each(files.value, list),
        when(
            move || review.working.get(),
            move || note_of(Some(Problem::StillRunning).into()),
        ),
        note_of(call.problem.into()),
        block("actions end", actions),
    ]
    .into_any()
}

fn row(file: &RewindFile, place: usize, chosen: RwSignal<Vec<bool>>) -> AnyView {
    let action = match file.action {
        RewindAction::Restore => tr!(review.rewind.restore),
        RewindAction::Recreate => tr!(review.rewind.recreate),
        RewindAction::Delete => tr!(review.rewind.delete),
    };
    let remark = match file.reversal {
        Reversal::Clean => None,
        Reversal::Merged => Some(tr!(review.rewind.merged)),
        Reversal::Overlapping => Some(tr!(review.rewind.overlapping)),
        Reversal::Unattributed { overlapping: false } => Some(tr!(review.rewind.unattributed)),
        Reversal::Unattributed { overlapping: true } => {
            Some(tr!(review.rewind.unattributed_overlapping))
        }
        Reversal::Uncaptured => Some(tr!(review.rewind.uncaptured)),
        Reversal::Blocked => Some(tr!(review.rewind.blocked)),
    };
    let tone = if file.reversal.is_chosen_by_default() {
        "help"
    } else {
        "help warning"
    };
    let name = Signal::from(file.path.label().into_owned());
    let mut parts = vec![
        checkbox(
            name,
            Signal::derive(move || chosen.read().get(place) == Some(&true)),
            file.reversal.can_be_chosen(),
            Callback::new(move |on| chosen.write()[place] = on),
        ),
        text("file-path", name),
        text("badge", action),
    ];
    parts.extend(remark.map(|remark| text(tone, remark)));
    view! { <label class="rewind-file">{parts}</label> }.into_any()
}
