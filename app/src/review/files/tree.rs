//! A project's folders. Each is listed when it opens.

use std::sync::Arc;

use berth_model::review::{FileEntry, FileKind, FilePath, Listing};
use leptos::prelude::*;

use super::Browser;
use crate::{
    api::{self, ApiError},
    review::{
        fetched::fetched,
        parts::{block, chevron, counted, icon, paged, text, tree_row, when, with_each},
    },
    wording::tr,
};

pub fn view(browser: Browser) -> Vec<AnyView> {
    let cursor = browser.cursor;
    let root = tree_row(
        &FilePath::default(),
        vec![
            icon("folder-open"),
            text("truncate", tr!(review.files.root)),
        ],
        None.into(),
        Signal::derive(move || cursor.chosen.read().0.is_root()),
        Callback::new(move |()| cursor.reveal(FilePath::default(), true)),
    );
    vec![root, level(browser, FilePath::default())]
}

fn level(browser: Browser, folder: FilePath) -> AnyView {
    let listing = fetched(browser.bot, move || {
        browser.refresh.track();
        let listing = api::list_files(browser.bot, browser.place.get_value(), folder.clone());
        Some(async move {
            let mut listing = listing.await?;
            // Sizes are not shown, so a change of one must not redraw the folder.
            listing.entries.iter_mut().for_each(|entry| entry.bytes = 0);
            Ok::<_, ApiError>(listing)
        })
    });
    let rows = move |Listing { entries, omitted }| {
        let remark = match (entries.len(), omitted) {
            (0, _) => Some(tr!(review.files.empty)),
            (_, 0) => None,
            _ => Some(counted(tr!(review.files.omitted), omitted)),
        };
        let mut rows = vec![paged(
            0..entries.len(),
            Arc::new(move |place| row(browser, &entries[place])),
        )];
        rows.extend(remark.map(|remark| text("help", remark)));
        rows.into_any()
    };
    block(
        "tree-level",
        vec![listing.state.view(), with_each(listing.value, rows)],
    )
}

fn row(browser: Browser, entry: &FileEntry) -> AnyView {
    let (cursor, kind, path) = (
        browser.cursor,
        entry.kind,
        StoredValue::new(entry.path.clone()),
    );
    let is_open =
        move || kind != FileKind::File && cursor.expanded.read().contains(&path.read_value());
    let is_chosen = Signal::derive(move || cursor.chosen.read().0 == *path.read_value());
    let press = move |()| {
        if is_open() {
            cursor
                .expanded
                .write()
                .retain(|folder| *folder != *path.read_value());
            cursor.chosen.set((path.get_value(), true));
        } else {
            // The viewer finds out whether a link leads to a folder.
            cursor.reveal(path.get_value(), kind == FileKind::Folder);
        }
    };
    let mark = match kind {
        FileKind::Folder => chevron(),
        FileKind::Link => icon("file-symlink"),
        FileKind::File | FileKind::Special => icon("file"),
    };
    let row = tree_row(
        &entry.path,
        vec![mark, text("truncate", entry.path.name().into_owned())],
        Signal::derive(move || (kind == FileKind::Folder || is_open()).then(is_open)),
        is_chosen,
        Callback::new(press),
    );
    vec![row, when(is_open, move || level(browser, path.get_value()))].into_any()
}
