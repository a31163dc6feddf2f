//! The Review tab: which changes, their tree, and one file's diff.

use std::sync::Arc;

use berth_model::{
    Topic,
    review::{Change, ChangeStatus, ReviewScope, TurnChanges},
};
use futures::TryFutureExt;
use leptos::prelude::*;

use super::{Review, Span, change_tree, comments, diff, ship};
use crate::{
    api,
    live::Loaded,
    ui::{Button, Empty, Icon, IconButton, Look, Note, Segments, Show, TreeAndContent, keyed},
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
    let reload = move || {
        review.turns.reload();
        refresh.notify();
    };
    let body = move |scope| match scope {
        Some(scope) => in_scope(review, scope, refresh),
        None => view! {
            <Show when=move || review.oldest.read().is_some()>{review.turns.status()}</Show>
            {no_changes(false)}
        }
        .into_any(),
    };
    view! {
        <div class="review-tab">
            <div class="review-bar">
                <Segments name="review-scope" label=tr!(review.scope.label) options value=review.span />
                <span class="spacer" />
                <IconButton
                    class="split-button"
                    icon=Icon::Columns2
                    label=tr!(review.diff.split)
                    pressed=review.split
                    on_press=move || review.split.set(!review.split.get())
                />
                <IconButton icon=Icon::RefreshCw label=tr!(review.refresh) on_press=reload />
            </div>
            <Show when=move || review.span.get() == Span::Turn && review.turn.read().is_some()>
                <div class="review-bar">
                    <span class="help">{tr!(review.changes.earlier_turn)}</span>
                    <Button look=Look::Ghost label=tr!(review.changes.show_latest) on_press=move || review.turn.set(None) />
                </div>
            </Show>
            {keyed(move || Some(scope.get()), body)}
            <Show when=move || !review.comments.written().is_empty()>{comments::tray(review)}</Show>
        </div>
    }
    .into_any()
}

fn in_scope(review: Review, scope: ReviewScope, refresh: Trigger) -> AnyView {
    let changes = Loaded::in_browser(move || api::changes(review.chat, scope).map_ok(Arc::new))
        .follow(Topic::Files(review.bot))
        .reload_when(move || refresh.track());
    let is_uncommitted = scope == ReviewScope::Uncommitted;
    let count = move || changes.with(|changes| changes.len());
    let is_shared = move || {
        let is_this = |turn: &TurnChanges| turn.shared && scope == ReviewScope::Turn(turn.turn);
        review.turns.with(|turns| turns.iter().any(is_this)) == Some(true)
    };
    view! {
        {changes.status()}
        <Show when=is_shared><Note>{tr!(review.changes.shared)}</Note></Show>
        <Show when=move || count() == Some(0)>{no_changes(is_uncommitted)}</Show>
        <Show when=move || { count() > Some(0) }>{files(review, scope, changes)}</Show>
        <Show when=move || is_uncommitted && count().is_some()>{ship::view(review, changes, refresh)}</Show>
    }
    .into_any()
}

fn files(review: Review, scope: ReviewScope, changes: Loaded<Changes>) -> AnyView {
    let index = Signal::derive(move || {
        let file = review.file.get()?;
        changes.with(|changes| changes.iter().position(|change| change.path == file))?
    });
    // The change that is this many away from the one that is shown.
    let nearby = move |offset| {
        let index = index.get().unwrap_or(0).checked_add_signed(offset)?;
        changes.with(|all| all.get(index).cloned())?
    };
    let shown = Memo::new(move |_| Some(nearby(0)?.path));
    let step = move |icon, label: Signal<String>, offset| {
        let on_press = move || review.file.set(nearby(offset).map(|change| change.path));
        view! { <IconButton icon label disabled=move || nearby(offset).is_none() on_press /> }
    };
    let is_deleted = move || nearby(0).is_none_or(|change| change.status == ChangeStatus::Deleted);
    let open = move || review.open_file(shown.get().unwrap_or_default());
    let tree = move |changes| change_tree::view(review, changes, shown);
    let tree = keyed(move || changes.get(), tree);
    view! {
        <TreeAndContent label=tr!(review.changes.files) tree>
            <div class="review-bar file-head">
                {keyed(move || nearby(0), title)}
                <IconButton icon=Icon::FileText label=tr!(review.changes.open) disabled=is_deleted on_press=open />
                {step(Icon::ArrowUp, tr!(review.changes.previous), -1)}
                {step(Icon::ArrowDown, tr!(review.changes.next), 1)}
            </div>
            {keyed(move || shown.get(), move |path| diff::view(review, scope, path, changes))}
        </TreeAndContent>
    }
    .into_any()
}

fn title(change: Change) -> AnyView {
    let name = match &change.status {
        ChangeStatus::Renamed { from } => format!("{} → {}", from.label(), change.path.label()),
        _ => change.path.label().into_owned(),
    };
    view! { <span class="file-path">{name}</span>{change_tree::extent(change.extent)} }.into_any()
}

fn no_changes(is_uncommitted: bool) -> AnyView {
    let help = tr!(if is_uncommitted => review.changes.all_committed, review.changes.none_help);
    view! { <Empty icon=Icon::FileDiff title=tr!(review.changes.none) help /> }.into_any()
}
