//! The Review tab: which changes, their tree, and one file's diff.

use std::sync::Arc;

use berth_model::review::{Change, ChangeStatus, ReviewScope};
use futures::TryFutureExt;
use leptos::prelude::*;

use super::{
    Review, Span, change_tree, comments, diff,
    fetched::fetched,
    parts::{
        Control, anew, block, button, icon_button, note, text, tree_and_content, when, with_each,
    },
    ship,
};
use crate::{
    api,
    ui::{Empty, Segments},
    wording::tr,
};

/// Sorted by path, which keeps the files of a folder together.
pub type Changes = Arc<Vec<Change>>;

pub fn view(review: Review) -> AnyView {
    let refresh = Trigger::new();
    let scope = Memo::new(move |_| match review.span.get() {
        Span::Turn => review
            .turn
            .get()
            .or_else(|| review.latest_turn())
            .map(ReviewScope::Turn),
        Span::Chat => Some(ReviewScope::Chat),
        Span::Uncommitted => Some(ReviewScope::Uncommitted),
    });
    let options = vec![
        (Span::Turn, tr!(review.scope.turn)),
        (Span::Chat, tr!(review.scope.chat)),
        (Span::Uncommitted, tr!(review.scope.uncommitted)),
    ];
    let toolbar = vec![
        view! { <Segments name="review-scope" label=tr!(review.scope.label) options value=review.span /> }.into_any(),
        text("spacer", ""),
        Control::new("icon-button split-button", Some("columns-2"), tr!(review.diff.split))
            .pressed(move || review.split.get())
            .view(move || review.split.set(!review.split.get())),
        icon_button("refresh-cw", tr!(review.refresh), move || {
            review.turns.state.reload();
            refresh.notify();
        }),
    ];
    let earlier = move || {
        let latest = button(
            "button ghost",
            None,
            tr!(review.changes.show_latest),
            move || review.turn.set(None),
        );
        block(
            "review-bar",
            vec![text("help", tr!(review.changes.earlier_turn)), latest],
        )
    };
    let body = move || match scope.get() {
        Some(scope) => in_scope(review, scope, refresh),
        None => vec![
            when(
                move || review.oldest.read().is_some(),
                move || review.turns.state.view(),
            ),
            no_changes(false),
        ]
        .into_any(),
    };
    block(
        "review-tab",
        vec![
            block("review-bar", toolbar),
            when(
                move || review.span.get() == Span::Turn && review.turn.read().is_some(),
                earlier,
            ),
            anew(move || _ = scope.get(), body),
            comments::tray(review),
        ],
    )
}

fn in_scope(review: Review, scope: ReviewScope, refresh: Trigger) -> AnyView {
    let changes = fetched(review.bot, move || {
        refresh.track();
        Some(api::changes(review.chat, scope).map_ok(Arc::new))
    });
    let (state, changes) = (changes.state, changes.value);
    let is_uncommitted = scope == ReviewScope::Uncommitted;
    let count = move || changes.read().as_ref().map(|changes| changes.len());
    let place = Signal::derive(move || {
        let (changes, file) = (changes.get().unwrap_or_default(), review.file.get());
        let found = changes
            .iter()
            .position(|change| Some(&change.path) == file.as_ref());
        found.unwrap_or(0)
    });
    let at = move |place: usize| Some(changes.read().as_ref()?.get(place)?.path.clone());
    let shown = Memo::new(move |_| at(place.get()));

    let step = move |icon, label, by: isize| {
        let target = move || at(place.get().checked_add_signed(by)?);
        Control::new("icon-button", Some(icon), label)
            .disabled(move || target().is_none())
            .view(move || review.file.set(target()))
    };
    let files = move || {
        let change = Signal::derive(move || changes.read().as_ref()?.get(place.get()).cloned());
        let is_deleted = move || {
            change
                .get()
                .is_none_or(|change| change.status == ChangeStatus::Deleted)
        };
        let head = vec![
            with_each(change, title),
            Control::new("icon-button", Some("file-text"), tr!(review.changes.open))
                .disabled(is_deleted)
                .view(move || review.open_file(shown.get().unwrap_or_default())),
            step("arrow-up", tr!(review.changes.previous), -1),
            step("arrow-down", tr!(review.changes.next), 1),
        ];
        let content = vec![
            block("review-bar file-head", head),
            with_each(shown, move |path| {
                diff::view(review, scope, path, shown, state)
            }),
        ];
        let tree = with_each(changes, move |changes| {
            change_tree::view(review, changes, shown, is_uncommitted)
        });
        tree_and_content(tr!(review.changes.files), vec![tree], content.into_any())
    };
    let is_shared = move || {
        let turns = review.turns.value.read();
        let mut turns = turns.iter().flatten();
        turns.any(|turn| turn.shared && scope == ReviewScope::Turn(turn.turn))
    };
    vec![
        state.view(),
        when(is_shared, || {
            note("", vec![text("", tr!(review.changes.shared))])
        }),
        when(
            move || count() == Some(0),
            move || no_changes(is_uncommitted),
        ),
        when(move || count() > Some(0), files),
        when(
            move || is_uncommitted && count().is_some(),
            move || ship::view(review, changes, refresh),
        ),
    ]
    .into_any()
}

fn title(change: Change) -> AnyView {
    let name = match &change.status {
        ChangeStatus::Renamed { from } => format!("{} → {}", from.label(), change.path.label()),
        _ => change.path.label().into_owned(),
    };
    vec![text("file-path", name), change_tree::extent(change.extent)].into_any()
}

fn no_changes(is_uncommitted: bool) -> AnyView {
    let help = match is_uncommitted {
        true => tr!(review.changes.all_committed),
        false => tr!(review.changes.none_help),
    };
    view! { <Empty icon="file-diff" title=tr!(review.changes.none) help /> }.into_any()
}
