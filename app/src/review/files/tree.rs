//! A project's folders. Each is listed when it opens.

use berth_model::review::{FileEntry, FileKind, FilePath, Listing};
use leptos::prelude::*;

use super::Browser;
use crate::{
    api,
    live::Loaded,
    ui::{Icon, Show, TreeRow, keyed, paged},
    wording::{counted, tr},
};

pub fn view(browser: Browser) -> AnyView {
    let cursor = browser.cursor;
    view! {
        <TreeRow
            path=FilePath::default()
            current=move || cursor.chosen.read().0.is_root()
            on_press=move || cursor.reveal(FilePath::default(), true)
        >
            <Icon name=Icon::FolderOpen />
            <span class="truncate">{tr!(review.files.root)}</span>
        </TreeRow>
        {level(browser, FilePath::default())}
    }
    .into_any()
}

fn level(browser: Browser, folder: FilePath) -> AnyView {
    let listing = browser.follow(Loaded::in_browser(move || {
        let listing = api::list_files(browser.bot, browser.place.get_value(), folder.clone());
        async move {
            let mut listing = listing.await?;
            // Sizes are not shown, so a change of one must not redraw the folder.
            listing.entries.iter_mut().for_each(|entry| entry.bytes = 0);
            Ok(listing)
        }
    }));
    let rows = move |Listing { entries, omitted }| {
        let remark = match (entries.len(), omitted) {
            (0, _) => Some(tr!(review.files.empty)),
            (_, 0) => None,
            _ => Some(counted(tr!(review.files.omitted), omitted)),
        };
        let rows = paged(entries.len(), move |index| row(browser, &entries[index]));
        view! { {rows}{remark.map(|remark| view! { <span class="help">{remark}</span> })} }
    };
    view! { <div class="tree-level">{listing.status()}{keyed(move || listing.get(), rows)}</div> }
        .into_any()
}

fn row(browser: Browser, entry: &FileEntry) -> AnyView {
    let cursor = browser.cursor;
    let kind = entry.kind;
    let path = StoredValue::new(entry.path.clone());
    let is_open =
        move || kind != FileKind::File && cursor.expanded.read().contains(&path.read_value());
    let is_chosen = Signal::derive(move || cursor.chosen.read().0 == *path.read_value());
    let press = move |()| {
        if is_open() {
            let path = path.get_value();
            cursor.expanded.write().retain(|folder| *folder != path);
            cursor.chosen.set((path, true));
        } else {
            // The viewer finds out whether a link leads to a folder.
            cursor.reveal(path.get_value(), kind == FileKind::Folder);
        }
    };
    let (icon, class) = match kind {
        FileKind::Folder => (Icon::ChevronRight, "chevron"),
        FileKind::Link => (Icon::FileSymlink, ""),
        FileKind::File | FileKind::Special => (Icon::File, ""),
    };
    let expanded = move || (kind == FileKind::Folder || is_open()).then(is_open);
    let name = entry.path.name().into_owned();
    view! {
        <TreeRow path=path.get_value() expanded current=is_chosen on_press=press>
            <Icon name=icon class />
            <span class="truncate">{name}</span>
        </TreeRow>
        <Show when=is_open>{level(browser, path.get_value())}</Show>
    }
    .into_any()
}
