//! Changed files as a tree.

use std::{ops::Range, sync::Arc};

use berth_model::review::{Change, ChangeStatus, Extent, FilePath};
use leptos::prelude::*;

use super::{
    Review,
    changes::Changes,
    parts::{block, checkbox, chevron, named, paged, text, tree_row, when},
};
use crate::wording::tr;

/// With more files than this, folders start closed.
const OPEN_FILES: usize = 200;

#[derive(Clone)]
struct Tree {
    review: Review,
    changes: Changes,
    shown: Memo<Option<FilePath>>,
    /// Whether files can be left out of a commit.
    choosing: bool,
}

pub fn view(
    review: Review,
    changes: Changes,
    shown: Memo<Option<FilePath>>,
    choosing: bool,
) -> AnyView {
    let all = 0..changes.len();
    Tree {
        review,
        changes,
        shown,
        choosing,
    }
    .level(all, 0)
}

impl Tree {
    /// The files of `range` share their first `depth` folders.
    fn level(&self, range: Range<usize>, depth: usize) -> AnyView {
        let mut groups: Vec<(Option<FilePath>, Range<usize>)> = Vec::new();
        for place in range {
            let folder = self.changes[place].path.folders().nth(depth);
            match groups.last_mut() {
                Some((last, group)) if folder.is_some() && *last == folder => group.end += 1,
                _ => groups.push((folder, place..place + 1)),
            }
        }
        let (tree, count) = (self.clone(), groups.len());
        let row = move |place: usize| match groups[place].clone() {
            (Some(folder), group) => tree.folder(folder, group, depth),
            (None, group) => tree.file(&tree.changes[group.start]),
        };
        paged(0..count, Arc::new(row))
    }

    fn folder(&self, folder: FilePath, group: Range<usize>, depth: usize) -> AnyView {
        let holds_shown = self
            .shown
            .get_untracked()
            .is_some_and(|path| path.is_below(&folder));
        let (tree, open) = (
            self.clone(),
            RwSignal::new(holds_shown || self.changes.len() <= OPEN_FILES),
        );
        let row = tree_row(
            &folder,
            vec![chevron(), text("truncate", folder.name().into_owned())],
            Signal::derive(move || Some(open.get())),
            false.into(),
            Callback::new(move |()| open.set(!open.get())),
        );
        let inside = move || block("tree-level", vec![tree.level(group.clone(), depth + 1)]);
        vec![row, when(move || open.get(), inside)].into_any()
    }

    fn file(&self, change: &Change) -> AnyView {
        let (review, shown, path) = (
            self.review,
            self.shown,
            StoredValue::new(change.path.clone()),
        );
        let mut parts = Vec::new();
        if self.choosing {
            parts.push(checkbox(
                named(tr!(review.ship.include), change.path.label().into_owned()),
                Signal::derive(move || !review.left_out.read().contains(&path.read_value())),
                true,
                Callback::new(move |chosen: bool| {
                    let mut left_out = review.left_out.write();
                    left_out.retain(|each| *each != *path.read_value());
                    left_out.extend((!chosen).then(|| path.get_value()));
                }),
            ));
        }
        parts.push(tree_row(
            &change.path,
            summary(change, change.path.name().into_owned()),
            None.into(),
            Signal::derive(move || shown.read().as_ref() == Some(&path.read_value())),
            Callback::new(move |()| review.file.set(Some(path.get_value()))),
        ));
        block("tree-line", parts)
    }
}

/// A file's status, name and line counts.
pub fn summary(change: &Change, name: String) -> Vec<AnyView> {
    let (class, letter, label) = match change.status {
        ChangeStatus::Added => ("change-mark token-added", "A", tr!(review.changes.added)),
        ChangeStatus::Modified => ("change-mark", "M", tr!(review.changes.modified)),
        ChangeStatus::Deleted => (
            "change-mark token-removed",
            "D",
            tr!(review.changes.deleted),
        ),
        ChangeStatus::Renamed { .. } => ("change-mark", "R", tr!(review.changes.renamed)),
    };
    let mark = view! { <span class=class role="img" aria-label=label title=label>{letter}</span> };
    vec![
        mark.into_any(),
        text("truncate", name),
        extent(change.extent),
    ]
}

pub fn extent(extent: Extent) -> AnyView {
    match extent {
        Extent::Lines { added, removed } => line_counts(added.into(), removed.into()),
        Extent::Binary => text("badge", tr!(review.changes.binary)),
        Extent::TooLarge => text("badge", tr!(review.changes.large)),
    }
}

pub fn line_counts(added: u64, removed: u64) -> AnyView {
    let counts = [("added", " +", added), ("removed", " −", removed)].into_iter();
    let counts = counts.filter(|(.., lines)| *lines > 0);
    let counts: Vec<_> = counts
        .map(|(class, sign, lines)| text(class, format!("{sign}{lines}")))
        .collect();
    view! { <span class="line-counts">{counts}</span> }.into_any()
}
