//! Changed files as a tree.

use std::ops::Range;

use berth_model::review::{Change, ChangeStatus, Extent, FilePath};
use leptos::prelude::*;

use super::{Review, Span, changes::Changes, commit_draft::CommitDraft};
use crate::{
    ui::{Badge, Checkbox, Icon, Show, TreeRow, paged},
    wording::{labelled, tr},
};

/// With more files than this, folders start closed.
const OPEN_FILES: usize = 200;

#[derive(Clone)]
struct Tree {
    review: Review,
    changes: Changes,
    shown: Memo<Option<FilePath>>,
}

pub fn view(review: Review, changes: Changes, shown: Memo<Option<FilePath>>) -> AnyView {
    let tree = Tree {
        review,
        changes,
        shown,
    };
    tree.level(0..tree.changes.len(), 0)
}

impl Tree {
    /// The files of `range` share their first `depth` folders.
    fn level(&self, range: Range<usize>, depth: usize) -> AnyView {
        let mut groups: Vec<(Option<FilePath>, Range<usize>)> = Vec::new();
        for index in range {
            let folder = self.changes[index].path.folders().nth(depth);
            match groups.last_mut() {
                Some((last, group)) if folder.is_some() && *last == folder => group.end += 1,
                _ => groups.push((folder, index..index + 1)),
            }
        }
        let tree = self.clone();
        let count = groups.len();
        let row = move |index: usize| match groups[index].clone() {
            (Some(folder), group) => tree.folder(folder, group, depth),
            (None, group) => tree.file(&tree.changes[group.start]),
        };
        paged(count, row)
    }

    fn folder(&self, folder: FilePath, group: Range<usize>, depth: usize) -> AnyView {
        let shown = self.shown.get_untracked();
        let holds_shown = shown.is_some_and(|path| path.is_below(&folder));
        let tree = self.clone();
        let open = RwSignal::new(holds_shown || self.changes.len() <= OPEN_FILES);
        let name = folder.name().into_owned();
        view! {
            <TreeRow path=folder expanded=move || Some(open.get()) on_press=move || open.set(!open.get())>
                <Icon name=Icon::ChevronRight class="chevron" />
                <span class="truncate">{name}</span>
            </TreeRow>
            <Show when=open><div class="tree-level">{tree.level(group.clone(), depth + 1)}</div></Show>
        }
        .into_any()
    }

    fn file(&self, change: &Change) -> AnyView {
        let Self { review, shown, .. } = *self;
        let path = StoredValue::new(change.path.clone());
        let can_be_left_out = review.span.get_untracked() == Span::Uncommitted;
        let checkbox = can_be_left_out.then(|| {
            let label = labelled(tr!(review.ship.include), change.path.label().into_owned());
            let (own, listed) = (change.clone(), self.changes.clone());
            let checked = move || review.commit.includes(&own);
            let on_change = move |on| review.commit.tick(path.get_value(), on, &listed);
            view! { <Checkbox label checked on_change disabled=!CommitDraft::can_include(change) /> }
        });
        let current = move || shown.read().as_ref() == Some(&path.read_value());
        let summary = summary(change, change.path.name().into_owned());
        view! {
            <div class="tree-line">
                {checkbox}
                <TreeRow path=path.get_value() current on_press=move || review.file.set(Some(path.get_value()))>{summary}</TreeRow>
            </div>
        }
        .into_any()
    }
}

/// A file's status, name and line counts.
pub fn summary(change: &Change, name: String) -> AnyView {
    let (colour, letter, label) = match change.status {
        ChangeStatus::Added => ("token-added", "A", tr!(review.changes.added)),
        ChangeStatus::Modified => ("", "M", tr!(review.changes.modified)),
        ChangeStatus::Deleted => ("token-removed", "D", tr!(review.changes.deleted)),
        ChangeStatus::Renamed { .. } => ("", "R", tr!(review.changes.renamed)),
    };
    view! {
        <span class=format!("change-mark {colour}") role="img" aria-label=label title=label>{letter}</span>
        <span class="truncate">{name}</span>
        {extent(change.extent)}
    }
    .into_any()
}

pub fn extent(extent: Extent) -> AnyView {
    match extent {
        Extent::Lines { added, removed } => line_counts(added.into(), removed.into()),
        Extent::Binary => view! { <Badge text=tr!(review.changes.binary) /> }.into_any(),
        Extent::Repository => view! { <Badge text=tr!(review.changes.repository) /> }.into_any(),
        Extent::Untracked => view! { <Badge text=tr!(review.changes.untracked) /> }.into_any(),
        Extent::TooLarge => view! { <Badge text=tr!(review.changes.large) /> }.into_any(),
    }
}

pub fn line_counts(added: u64, removed: u64) -> AnyView {
    let count = |class, sign, lines| {
        (lines > 0).then(|| view! { <span class=class>{format!(" {sign}{lines}")}</span> })
    };
    let counts = (count("added", '+', added), count("removed", '−', removed));
    view! { <span class="line-counts">{counts}</span> }.into_any()
}
